"""Zones files for shapes that are given in metres east + i·north of one place."""

import json

ORIGIN = 7 + 45j
METRES_A_DEGREE = 78_846.8 + 111_131.8j  # east and north, at 45° on WGS 84


def degrees(point):
    return [ORIGIN.real + point.real / METRES_A_DEGREE.real, ORIGIN.imag + point.imag / METRES_A_DEGREE.imag]


def box(low, high, turn=1):
    corners = (low, complex(high.real, low.imag), high, complex(low.real, high.imag), low)
    return {"type": "Polygon", "coordinates": [[degrees(corner * turn) for corner in corners]]}


def feature(kind, geometry, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": {"kind": kind, **properties}}


def write_zones(path, *features, encoding="utf-8", **members):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}), encoding)
    return str(path)
