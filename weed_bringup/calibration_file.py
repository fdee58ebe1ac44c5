"""A lens's calibration, as ROS's camera_calibration or OpenCV's FileStorage saves it in YAML."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from weed_core.errors import WeedError, prefixed
from weed_core.yaml_files import read_yaml
from weed_sprayer.description import Description, describe
from weed_sprayer.geometry.lens import IDENTITY, LARGEST, Lens

# OpenCV fixes no names. These are its samples' and tutorials', in lower case and less the underscores.
_OTHER_NAMES = {
    "image_width": ["width"],
    "image_height": ["height"],
    "camera_matrix": ["k", "mtx"],
    "distortion_coefficients": ["d", "dist", "distcoeff", "distcoeffs"],
}


def _numbers(matrix: Any) -> Any:
    """From `data`, or from a list of numbers or of rows."""
    if isinstance(matrix, dict) and "data" not in matrix:
        raise ValueError("it lacks 'data'")
    rows = matrix["data"] if isinstance(matrix, dict) else matrix
    if not isinstance(rows, list):
        raise ValueError("expected a list of numbers")
    return [value for row in rows for value in (row if isinstance(row, list) else [row])]


Matrix = Annotated[tuple[Annotated[float, Field(ge=-LARGEST, le=LARGEST)], ...], BeforeValidator(_numbers)]


class Calibration(Description):
    image_width: int
    image_height: int
    camera_matrix: Matrix = Field(min_length=9, max_length=9)
    distortion_coefficients: Matrix
    distortion_model: str = ""
    fisheye_model: bool | None = None  # OpenCV's sample writes this in place of the model's name
    rectification_matrix: Matrix = Field(IDENTITY, min_length=9, max_length=9)
    projection_matrix: Matrix = Field((), min_length=12, max_length=12)

    @property
    def lens(self) -> Lens:
        """Of the raw image."""
        d = self.distortion_coefficients
        if len(d) == 4 and any(d) and not self.distortion_model and self.fisheye_model is None:
            raise WeedError("4 coefficients fit two models: add distortion_model: equidistant (fisheye) or plumb_bob")
        usual = "equidistant" if self.fisheye_model else "rational_polynomial" if len(d) > 5 else "plumb_bob"
        return Lens(self.image_width, self.image_height, self.camera_matrix, d, self.distortion_model or usual)

    def camera_info(self) -> Any:
        from sensor_msgs.msg import CameraInfo

        k = self.camera_matrix
        info = CameraInfo(width=self.image_width, height=self.image_height, distortion_model=self.lens.model)
        info.k, info.d, info.r = list(k), list(self.distortion_coefficients), list(self.rectification_matrix)
        info.p = list(self.projection_matrix or (*k[:3], 0.0, *k[3:6], 0.0, *k[6:], 0.0))
        return info


def read_calibration(path: Path) -> Calibration:
    where = f"calibration file {path}"
    with prefixed(f"{where}:"):
        fields = _fields(read_yaml(path, as_text=True))  # as text, since OpenCV has tags of its own
    calibration = describe(fields, Calibration, where)
    with prefixed(f"{where}:"):
        _ = calibration.lens
    return calibration


def _fields(content: Any) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise WeedError("it holds no `key: value` lines; OpenCV saves YAML under a name that ends in .yaml")
    given = {str(key).lower().replace("_", ""): value for key, value in content.items()}
    size = given.get("cameraresolution", given.get("imagesize"))
    if isinstance(size, list) and len(size) == 2:
        given |= {"width": size[0], "height": size[1]}
    names = {field: [field.replace("_", ""), *_OTHER_NAMES.get(field, [])] for field in Calibration.model_fields}
    return {field: given[name] for field in names for name in reversed(names[field]) if name in given}
