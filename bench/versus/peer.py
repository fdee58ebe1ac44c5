"""YOLO26n as its users run it: on pictures or a video, over a bag, and in a node that works as yolo_ros does."""

import contextlib
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np

INPUT = (256, 416)
NODE_CONFIDENCE = 0.5
CONVERSIONS = {"rgb8": cv2.COLOR_RGB2BGR, "yuv422_yuy2": cv2.COLOR_YUV2BGR_YUY2, "bayer_rggb8": cv2.COLOR_BayerBG2BGR}


def load(weights, side=None):
    from ultralytics import YOLO

    return partial(YOLO(weights, task="detect").predict, imgsz=int(side) if side else INPUT, verbose=False)


def to_bgr(message):
    """What cv_bridge does, which fails under NumPy 2."""
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format"):
        return cv2.imdecode(data, cv2.IMREAD_COLOR)
    pixels = data.reshape(message.height, message.width, -1)
    return pixels if message.encoding == "bgr8" else cv2.cvtColor(pixels, CONVERSIONS[message.encoding])


def files(predict, source):
    print(sum(len(result.boxes.data.tolist()) for result in predict(source, stream=True)))


def bag(predict, path):
    from rosbags.highlevel import AnyReader

    with AnyReader([Path(path)]) as reader:
        images = (reader.deserialize(data, connection.msgtype) for connection, _, data in reader.messages())
        print(sum(len(predict(to_bgr(image))[0].boxes.data.tolist()) for image in images))


def node(predict, *_):
    import rclpy
    from rclpy.executors import ExternalShutdownException
    from sensor_msgs.msg import CompressedImage, Image
    from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

    def on_image(image):
        result, found = predict(to_bgr(image), conf=NODE_CONFIDENCE)[0], Detection2DArray(header=image.header)
        boxes = result.boxes
        for xywh, score, number in zip(boxes.xywh.tolist(), boxes.conf.tolist(), boxes.cls.tolist(), strict=True):
            one = Detection2D(header=image.header, results=[guess := ObjectHypothesisWithPose()])
            guess.hypothesis.class_id, guess.hypothesis.score = result.names[int(number)], score
            one.bbox.center.position.x, one.bbox.center.position.y, one.bbox.size_x, one.bbox.size_y = xywh
            found.detections.append(one)
        publisher.publish(found)

    rclpy.init()
    baseline = rclpy.create_node("baseline")
    publisher = baseline.create_publisher(Detection2DArray, "detections", 10)
    baseline.create_subscription(Image, "image_raw", on_image, 1)
    baseline.create_subscription(CompressedImage, "image_raw/compressed", on_image, 1)
    with contextlib.suppress(ExternalShutdownException):
        rclpy.spin(baseline)


def main(use, weights, *arguments):
    {"files": files, "bag": bag, "node": node}[use](load(weights), *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
