"""Degrees on the Earth, as longitude + i·latitude, and metres east + i·north of a place near them."""

from __future__ import annotations

from typing import Any

import numpy as np

_SEMI_MAJOR_AXIS, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669437999014  # WGS 84


def to_metres(degrees: Any, origin: Any) -> Any:
    (east, north), offset = _metres_per_degree(origin.imag), degrees - origin
    return _wrap(offset.real) * east + 1j * offset.imag * north


def to_degrees(metres: Any, origin: Any) -> Any:
    east, north = _metres_per_degree(origin.imag)
    return _wrap(origin.real + metres.real / east) + 1j * (origin.imag + metres.imag / north)


def _metres_per_degree(latitude: Any) -> tuple[Any, Any]:
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(np.radians(latitude)) ** 2
    across = np.radians(_SEMI_MAJOR_AXIS) / np.sqrt(flattening)
    return across * np.cos(np.radians(latitude)), across * (1 - _ECCENTRICITY_SQUARED) / flattening


def _wrap(longitude: Any) -> Any:
    return (longitude + 180) % 360 - 180
