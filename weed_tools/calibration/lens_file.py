"""The YAML file in which ROS's camera_calibration saves a lens."""

from __future__ import annotations

from pathlib import Path

from pydantic import ConfigDict

from weed_sprayer.description import Description, read_description
from weed_sprayer.geometry.lens import Lens


class Matrix(Description):
    model_config = ConfigDict(extra="ignore")
    data: tuple[float, ...]


class Calibration(Description):
    model_config = ConfigDict(extra="ignore")
    image_width: int
    image_height: int
    camera_matrix: Matrix
    distortion_model: str = "plumb_bob"
    distortion_coefficients: Matrix


def read_lens(path: Path) -> Lens:
    saved = read_description(path, Calibration)
    return Lens(
        saved.image_width,
        saved.image_height,
        saved.camera_matrix.data,
        saved.distortion_coefficients.data,
        saved.distortion_model,
    )
