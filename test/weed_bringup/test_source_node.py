import functools
import http.server
import threading
import time

import numpy as np
import pytest
import yaml
from camera_frames import painted_ground, write_video
from sensor_msgs.msg import CameraInfo, Image

from weed_core.pixels import read_picture
from weed_ros.messages import to_seconds

SOURCE = "weed_bringup.source_node"
FRAMES = [painted_ground(320, 240, seed=seed) for seed in range(3)]
CALIBRATION = {
    "image_width": 320,
    "image_height": 240,
    "camera_matrix": {"rows": 3, "cols": 3, "data": [300, 0, 160, 0, 300, 120, 0, 0, 1]},
    "distortion_model": "plumb_bob",
    "distortion_coefficients": {"data": [0.1, 0, 0, 0, 0]},
    "rectification_matrix": {"data": [1, 0, 0, 0, 1, 0, 0, 0, 1]},
    "projection_matrix": {"data": [300, 0, 160, 0, 0, 300, 120, 0, 0, 0, 1, 0]},
}


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "drive.avi", FRAMES)


def shown(images):
    """Which of FRAMES have arrived."""
    pictures = [read_picture(image).bgr.astype(int) for image in images[-20:]]
    return {index for index, frame in enumerate(FRAMES) if any(np.abs(bgr - frame).mean() < 4 for bgr in pictures)}


def test_a_video_loops_with_its_calibration(graph, video, tmp_path):
    (tmp_path / "camera.yaml").write_text(yaml.safe_dump(CALIBRATION))
    child = graph.start(SOURCE, source=str(video), calibration=str(tmp_path / "camera.yaml"))
    images, infos = graph.collect(Image, "image_raw"), graph.collect(CameraInfo, "camera_info")
    graph.until(lambda: len(images) > 3 and infos and shown(images) == {0, 1, 2})
    assert (infos[0].k[0], infos[0].d[0], infos[0].header.frame_id) == (300, 0.1, "camera")
    assert all(to_seconds(image.header.stamp) == pytest.approx(time.time(), abs=60) for image in images)
    assert child.interrupt() == 0


def test_a_stream_is_opened_again_when_it_ends(graph, video):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=video.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        graph.start(SOURCE, source=f"http://127.0.0.1:{server.server_port}/drive.avi")
        images = graph.collect(Image, "image_raw")
        graph.until(lambda: len(images) > len(FRAMES))
        server.shutdown()
    assert shown(images)


def test_a_missing_file_stops_start_up(graph, tmp_path):
    child = graph.start(SOURCE, source=str(tmp_path / "nothing.mp4"))
    assert child.wait() == 2 and child.output.endswith("nothing.mp4 does not exist\n")
