import contextlib

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from weed_bringup.calibration_file import read_calibration
from weed_core.errors import WeedError
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import Ground, Mount
from weed_sprayer.geometry.view import View

K, D = (500.5, 0.0, 320.0, 0.0, 501.0, 240.0, 0.0, 0.0, 1.0), (-0.1, 1e-5, 0.0, 0.0, 0.0)
LENS = Lens(640, 480, K, D)
ROS = {
    "image_width": 640,
    "image_height": 480,
    "camera_name": "no",
    "camera_matrix": {"rows": 3, "cols": 3, "data": list(K)},
    "distortion_coefficients": {"rows": 1, "cols": 5, "data": list(D)},
}


def read(folder, text):
    (folder / "lens.yaml").write_text(text)
    return read_calibration(folder / "lens.yaml")


def by_opencv(**fields):
    storage = cv2.FileStorage(".yaml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in fields.items():
        storage.write(name, value)
    return storage.releaseAndGetString().partition("---\n")[2]


@pytest.mark.parametrize("header", ["%YAML:1.0\n", "%YAML:1.0\n---\n", "%YAML 1.2\n---\n"])
@pytest.mark.parametrize("names", [("camera_matrix", "distortion_coefficients"), ("cameraMatrix", "distCoeffs"), "KD"])
def test_what_any_version_of_opencv_saves_is_the_same_lens(tmp_path, header, names):
    matrices = dict(zip(names, (np.reshape(K, (3, 3)), np.array([D]).T), strict=True))
    text = by_opencv(calibration_time="Mon 4 Jan 10:00:00", image_width=640, image_height=480, **matrices)
    calibration = read(tmp_path, header + text)
    assert calibration.lens == LENS == read(tmp_path, yaml.safe_dump(ROS)).lens
    assert np.reshape(calibration.camera_info().p, (3, 4))[:, :3].ravel().tolist() == list(K)


def test_opencvs_fisheye_flag_names_the_model(tmp_path):
    fields = ROS | {"distortion_coefficients": [[0.1], [0], [0], [0]], "fisheye_model": 1}
    assert read(tmp_path, yaml.safe_dump(fields)).camera_info().distortion_model == "equidistant"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"camera_matrix": {}}, "lacks 'data'"),
        ({"camera_matrix": {"data": [1]}}, "at least 9"),
        ({"camera_matrix": np.reshape(K, (3, 3)).T.tolist()}, "transposed"),
        ({"distortion_coefficients": [0.1, 0, 0, 0]}, "fit two models"),
        *(
            (change, next(iter(change)) if "width" not in str(change) else "image")
            for wild in (float("inf"), float("nan"), 1e30)
            for change in (
                {"image_width": wild},
                {"camera_matrix": [wild, *K[1:]]},
                {"distortion_coefficients": [wild, *D[1:]]},
                {"projection_matrix": [wild] * 12},
            )
        ),
        ({"image_width": 10**30}, "image"),
    ],
)
def test_a_broken_calibration_is_named(tmp_path, change, cause):
    with pytest.raises(WeedError, match=rf"lens\.yaml: .*{cause}"):
        read(tmp_path, yaml.safe_dump(ROS | change))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.sampled_from([0, 2, 4, 5, 9, 10, 11, 13]), st.sampled_from([1e30, 1e6, -1e6, 1e3, -30.0, 33.0, 1e-30]))
def test_any_figure_gives_a_view_or_a_plain_error(place, value):
    figures = [*K, *D]
    figures[place] = value
    with contextlib.suppress(WeedError):
        if (lens := Lens(640, 480, tuple(figures[:9]), tuple(figures[9:]))).calibrated:
            assert View(lens, Mount(x=1, y=0, z=1), Ground()).reach < 5
