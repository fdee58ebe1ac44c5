"""The YAML file in which ROS's camera_calibration saves a lens."""

from __future__ import annotations

from pathlib import Path

from pydantic import ConfigDict, Field

from weed_sprayer.description import Description, read_description
from weed_sprayer.geometry.lens import Lens


class Matrix(Description):
    model_config = ConfigDict(extra="ignore")
    data: tuple[float, ...]


class Square(Matrix):
    data: tuple[float, ...] = Field(min_length=9, max_length=9)


class Projection(Matrix):
    data: tuple[float, ...] = Field(min_length=12, max_length=12)


class Calibration(Description):
    model_config = ConfigDict(extra="ignore")
    image_width: int
    image_height: int
    camera_matrix: Square
    distortion_model: str = "plumb_bob"
    distortion_coefficients: Matrix
    rectification_matrix: Square = Square(data=(1, 0, 0, 0, 1, 0, 0, 0, 1))
    projection_matrix: Projection = Projection(data=(0,) * 12)

    @property
    def lens(self) -> Lens:
        size = self.image_width, self.image_height
        return Lens(*size, self.camera_matrix.data, self.distortion_coefficients.data, self.distortion_model)


def read_calibration(path: Path) -> Calibration:
    return read_description(path, Calibration)
