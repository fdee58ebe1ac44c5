"""The detector and the classifier as real processes."""

import json
import re
import shutil

import cv2
import numpy as np
import pytest
from builtin_interfaces.msg import Time
from camera_frames import COLOUR_ENCODINGS, encode, painted_ground, real_frame
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String
from vision_msgs.msg import Detection2DArray, LabelInfo
from weed_msgs.msg import ModelInfo

from weed_classifier import Classifier
from weed_core.detections import overlaps
from weed_core.models import model_folder
from weed_core.pixels import read_picture
from weed_detector import Detector
from weed_ros.boxes import read_boxes
from weed_ros.messages import to_nanoseconds
from weed_ros.qos import LATCHED

PERCEPTION = "weed_bringup.perception"
GROUND = painted_ground()
EAGER = {"threshold": 0.02, "device": "cpu"}  # so that any weights find something on painted ground


class Camera:
    def __init__(self, graph, prefix="", topic="image_raw", message_type=Image, qos=1):
        self.graph = graph
        self.publisher = graph.publisher(message_type, prefix + topic, qos)
        self.results = {
            name: graph.collect(Detection2DArray, prefix + name, raw=True) for name in ("detections", "species")
        }
        self.faults = graph.collect(String, prefix + "image_fault", LATCHED)

    def send(self, message):
        message.header.stamp = self.graph.node.get_clock().now().to_msg()
        self.publisher.publish(message)
        return to_nanoseconds(message.header.stamp)

    def show(self, message, topic="detections"):
        """Send an image until it is answered."""
        stamps, results = [], self.results[topic]
        results.clear()
        self.graph.until(
            lambda: results and read_boxes(results[-1]).nanoseconds in stamps,
            lambda: stamps.append(self.send(message)),
            period=0.1,
        )
        return read_boxes(results[-1])

    def wait_for_fault(self, fault, doing):
        self.graph.until(lambda: self.faults and self.faults[-1].data == fault, doing)


@pytest.fixture
def own_model(tmp_path):
    return shutil.copytree(model_folder("soy"), tmp_path / "own")


def retrain_for_maize(folder):
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"crop": "maize"}))


def test_a_frame_gives_boxes_mask_species_and_announcements(graph):
    child = graph.start(PERCEPTION, detector=EAGER, classifier={"looks": 3, "device": "cpu"})
    camera = Camera(graph)
    masks, drawn = graph.collect(Image, "crop_mask"), graph.collect(Image, "annotated", 1)
    detector = Detector("soy", "cpu", threshold=0.02)
    for bgr in (cv2.resize(GROUND, (640, 480)), cv2.resize(GROUND, (1920, 1080)), GROUND):
        boxes, expected = camera.show(encode(bgr, "rgb8")), detector(bgr)
        assert len(expected) > 3 and boxes.frame_id == "camera"
        np.testing.assert_allclose(boxes.detections.xyxy, expected.xyxy, atol=0.01)
        assert list(boxes.detections.labels) == list(expected.labels)
    mask = graph.until(lambda: next((m for m in masks if to_nanoseconds(m.header.stamp) == boxes.nanoseconds), None))
    np.testing.assert_array_equal(np.reshape(mask.data, (mask.height, mask.width)), expected.crop_mask)

    species = camera.show(encode(GROUND), "species").detections
    assert len(species) == 3
    assert list(species.labels) == list(Classifier("soy", "cpu")(GROUND, species.xyxy).labels)
    graph.until(lambda: drawn and drawn[-1].width == 960, lambda: camera.send(encode(GROUND)))

    for role in ("detector", "classifier"):
        announcements = graph.collect(ModelInfo, f"{role}_info", LATCHED)
        assert graph.until(lambda a=announcements: a)[0].crop == "soy"
    graph.until(lambda: int(graph.diagnosis("detector").get("frames", 0)) >= 3)
    assert "OpenVINO" in graph.diagnosis("detector")["engine"]
    assert "threshold 0.02 from the parameter" in child.output
    assert child.interrupt() == 0 and "Traceback" not in child.output


def test_thresholds_change_at_run_time(graph):
    graph.start("weed_detector.node", **EAGER)
    camera, labels = Camera(graph), graph.collect(LabelInfo, "detector_labels", LATCHED)
    assert len(camera.show(encode(GROUND)).detections) > 0
    assert "less than or equal to 1" in graph.set_parameter("detector", "threshold", 30).reason
    assert graph.set_parameter("detector", "threshold", 1).successful
    assert graph.set_parameter("detector", "crop_threshold", 1).successful
    assert len(camera.show(encode(GROUND)).detections) == 0
    graph.until(lambda: labels and labels[-1].threshold == 1)
    assert [entry.class_name for entry in labels[-1].class_map] == ["crop", "weed"]


def test_bad_frames_are_named_and_the_node_lives_on(graph):
    child = graph.start("weed_detector.node", **EAGER)
    camera = Camera(graph)
    good = iter(lambda: encode(np.roll(GROUND, np.random.randint(999), 1)), None)
    camera.wait_for_fault("", lambda: camera.send(next(good)))
    truncated = encode(GROUND)
    truncated.data = truncated.data[:1000]
    for message, cause in ((truncated, "is truncated"), (Image(encoding="16UC1"), "16UC1 is a depth image")):
        graph.until(lambda c=cause: c in child.output, lambda m=message: camera.send(m))
    camera.wait_for_fault("unreadable", None)
    camera.wait_for_fault("black", lambda: camera.send(encode(GROUND // 40)))
    camera.wait_for_fault("frozen", lambda: camera.send(encode(GROUND)))

    def send_stamped(seconds):
        message = next(good)
        message.header.stamp = Time(sec=seconds)
        camera.publisher.publish(message)

    now = graph.node.get_clock().now().to_msg().sec
    camera.wait_for_fault("stamp is zero", lambda: send_stamped(0))
    camera.wait_for_fault("stamp is in the future", lambda: send_stamped(now + 1000))
    graph.until(
        lambda: "stamps lag by" in graph.diagnosis("detector").get("message", ""), lambda: send_stamped(now - 5)
    )

    assert graph.set_parameter("detector", "stamp_offset", 5).successful
    results = camera.results["detections"]
    graph.until(lambda: results and read_boxes(results[-1]).stamp == now, lambda: send_stamped(now - 5))


def test_each_camera_is_heard_in_its_own_way(graph):
    remaps = {"right/image_raw": "usb/image"}
    graph.start(PERCEPTION, remaps, cameras=["left", "right"], detector=EAGER)
    left = Camera(graph, "left/", qos=qos_profile_sensor_data)
    right = Camera(graph, "right/", topic="unused")
    right.publisher = graph.publisher(CompressedImage, "usb/image/compressed")
    small = cv2.resize(GROUND, (320, 180))
    assert left.show(encode(small, "yuyv"), "species").detections.xyxy.max() <= 320
    assert right.show(encode(GROUND, "jpeg"), "species").detections.xyxy.max() <= 1024
    assert right.show(encode(GROUND, "jpeg")).detections.xyxy.max() > 320


def test_a_classifier_in_its_own_process_reads_the_images_itself(graph, own_model):
    graph.start("weed_detector.node", **EAGER)
    graph.start("weed_classifier.node", looks=2)
    retrain_for_maize(own_model / "classifier")
    stranger = graph.start("weed_classifier.node", {"__node": "stranger", "species": "other"}, model=str(own_model))
    assert len(Camera(graph).show(encode(GROUND), "species").detections) == 2
    assert stranger.wait() == 2 and "trained for maize, but the detector for soy" in stranger.output


def test_a_model_without_a_classifier_runs_on_its_detector_alone(graph, own_model):
    shutil.rmtree(own_model / "classifier")
    retrain_for_maize(own_model / "detector")
    child = graph.start(PERCEPTION, detector={**EAGER, "model": str(own_model)})
    assert len(Camera(graph).show(encode(GROUND)).detections) > 0
    assert "has no classifier" in child.output
    assert graph.node.count_publishers(f"{graph.namespace}/species") == 0


def test_start_up_stops_with_one_line(graph, own_model, tmp_path):
    corrupt = shutil.copytree(own_model, tmp_path / "corrupt")
    (corrupt / "detector/int8.onnx").write_bytes(b"not a graph")
    retrain_for_maize(own_model / "classifier")
    cases = {
        "is neither a folder nor a shipped model": {"model": "nowhere"},
        "int8.onnx is corrupt": {"model": str(corrupt), "device": "cpu"},
        "trained for maize, but the detector for soy": {"model": str(own_model), "device": "cpu"},
        "unknown parameter 'treshold'": {"treshold": 0.5},
    }
    for cause, parameters in cases.items():
        child = graph.start(PERCEPTION, detector=parameters)
        assert child.wait() == 2
        # OpenVINO 2025.0 warns of one of its own modules.
        output = re.sub(r".*DeprecationWarning: The `openvino.*\n.*\n", "", child.output)
        (line,) = [line for line in output.splitlines() if not line.startswith("[INFO]")]
        assert line.startswith("error: ") and cause in line


def test_doubtful_frames_are_saved(graph, tmp_path):
    graph.start("weed_detector.node", threshold=0.001, device="cpu", save_folder=str(tmp_path / "doubts"))
    camera = Camera(graph)
    saved = graph.until(
        lambda: list(tmp_path.glob("doubts/images/*")),
        lambda: camera.send(encode(np.roll(GROUND, np.random.randint(999), 1))),
    )
    assert cv2.imread(str(saved[0])).shape == GROUND.shape


def test_a_real_frame_gives_the_same_plants_in_every_colour_encoding(graph, shared_data):
    graph.start("weed_detector.node", threshold=0.1, crop_threshold=0.1, device="cpu")
    bgr = cv2.resize(real_frame(shared_data), (1920, 1080), interpolation=cv2.INTER_CUBIC)
    camera = Camera(graph)
    found = {}
    for encoding in COLOUR_ENCODINGS:
        if encoding == "jpeg":
            graph.node.destroy_publisher(camera.publisher)
            camera.publisher = graph.publisher(CompressedImage, "image_raw/compressed")
        found[encoding] = camera.show(encode(bgr, encoding, padding=8)).detections

    def has_twins(plants, others):
        sure = plants[plants.scores > 0.8 * plants.scores.max()]
        assert len(plants) >= 3
        iou = overlaps(sure.xyxy, others.xyxy)
        return ((iou > 0.6) & (sure.labels[:, None] == others.labels)).any(1).all()

    for encoding, plants in found.items():
        assert has_twins(found["bgr8"], plants) and has_twins(plants, found["bgr8"]), encoding


def test_cameras_that_perception_opens_itself_are_detected_and_shared_on_request(graph, tmp_path):
    frames = {"left": [GROUND, GROUND[::-1]], "right": [GROUND[:, ::-1], GROUND[::-1, ::-1]]}
    for name, pictures in frames.items():
        (tmp_path / name).mkdir()
        for number, picture in enumerate(pictures):
            cv2.imwrite(str(tmp_path / name / f"{number}.png"), picture)
    detector = EAGER | {"cameras": list(frames), "sources": [str(tmp_path / name) for name in frames]}
    child = graph.start(PERCEPTION, detector=detector, source={"rate": 5.0, "frame_id": "{camera}_optical"})
    reference = Detector("soy", "cpu", threshold=0.02)
    for name in frames:
        results, images = graph.collect(Detection2DArray, f"{name}/detections", raw=True), {}
        shared = graph.collect(Image, f"{name}/image_raw")

        def answered_image(results=results, shared=shared, images=images):
            images |= {to_nanoseconds(image.header.stamp): image for image in shared}
            return next((boxes for boxes in map(read_boxes, results) if boxes.nanoseconds in images), None)

        boxes = graph.until(answered_image)
        picture = read_picture(images[boxes.nanoseconds]).bgr
        assert boxes.frame_id == f"{name}_optical" and any(np.array_equal(picture, own) for own in frames[name])
        np.testing.assert_allclose(boxes.detections.xyxy, reference(picture).xyxy, atol=0.01)
    assert graph.node.count_subscribers(f"{graph.namespace}/left/image_raw") == 1
    assert graph.transition("detector", "deactivate") and graph.transition("detector", "activate")
    results.clear()
    graph.until(lambda: len(results) > 2)
    assert child.interrupt() == 0 and "Traceback" not in child.output


def test_a_camera_that_cannot_be_opened_stops_start_up(graph, tmp_path):
    child = graph.start(PERCEPTION, detector={"sources": [str(tmp_path / "nothing.mp4")]})
    assert child.wait() == 2 and child.output.endswith("nothing.mp4 does not exist\n")
