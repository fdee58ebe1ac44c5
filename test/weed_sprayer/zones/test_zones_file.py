import numpy as np
import pytest
from zone_files import box, degrees, feature, write_zones

from weed_core.errors import WeedError
from weed_sprayer.geometry.earth import to_metres
from weed_sprayer.zones.zone_map import ZoneMap

FIELD = box(0j, 100 + 100j)
DITCH = {"type": "LineString", "coordinates": [[*degrees(50), 210.0], [*degrees(50 + 100j), 212.0]]}
BOW_TIE = {"type": "Polygon", "coordinates": [[degrees(corner) for corner in (0j, 9 + 9j, 9 + 0j, 9j, 0j)]]}


def clear(zones, *points, margin=0.0):
    places = to_metres(np.array([complex(*degrees(point)) for point in points]), zones.origin)
    return zones.clear(places, places, np.full(len(points), margin)).tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_a_gis_saves_it(tmp_path, encoding):
    holed = {"type": "MultiPolygon", "coordinates": [FIELD["coordinates"] + box(10 + 10j, 20 + 20j)["coordinates"]]}
    features = [
        feature("Boundary", holed, buffer=None, name="Nørremark"),
        {"type": "Feature", "geometry": DITCH, "properties": {"KIND": "no spray", "Buffer": "5"}},
        feature("no_spray", {"type": "Point", "coordinates": degrees(80 + 80j)}, buffer=3),
    ]
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}
    zones = ZoneMap.load(write_zones(tmp_path / "zones", *features, encoding=encoding, crs=crs))
    assert all(clear(zones, 1 + 1j, 44.8 + 50j, 55.2 + 50j, 80 + 83.2j))
    assert not any(clear(zones, -0.1 + 1j, 15 + 15j, 45.01 + 50j, 54.99 + 50j, 80 + 82.99j))
    assert clear(zones, 1.9 + 50j, 2.1 + 50j, margin=2) == [False, True]


def test_without_a_boundary_all_but_the_zones_is_open_also_across_the_date_line(tmp_path):
    line = {"type": "MultiPoint", "coordinates": [[179.9999, -17], [-179.9999, -17]]}
    zones = ZoneMap.load(write_zones(tmp_path / "zones", feature("no-spray", line, buffer=15)))
    places = to_metres(np.array([180 - 17j, -179.999 - 17j]), zones.origin)
    assert zones.clear(places, places, np.zeros(2)).tolist() == [False, True]


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ([], "1 to 5000 features"),
        ([feature("boundary", FIELD), feature(None, FIELD)], 'feature 2: give it the property "kind"'),
        ([feature("no-spray", DITCH)], 'needs the property "buffer"'),
        ([feature("no-spray", FIELD, buffer_m=5)], 'name its property .buffer_m. "buffer"'),
        *(([feature("no-spray", DITCH, buffer=bad)], "number of metres") for bad in ("5 ft", -1, True, "nan", [5])),
        ([feature("boundary", DITCH, buffer=1)], "must be a polygon"),
        ([feature("boundary", BOW_TIE)], "Self-intersection"),
        ([feature("boundary", None)], "no geometry"),
        ([feature("no-spray", {"type": "Point", "coordinates": [500000, 4e6]}, buffer=1)], "EPSG:4326"),
        ([feature("no-spray", {"type": "Point", "coordinates": [7, float("nan")]}, buffer=1)], "EPSG:4326"),
        ([feature("boundary", FIELD), feature("boundary", box(9e4, 91e3 + 9j))], "km apart"),
        ([feature("boundary", FIELD), feature("no-spray", FIELD)], "no ground"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, features, cause):
    with pytest.raises(WeedError, match=cause):
        ZoneMap.load(write_zones(tmp_path / "zones", *features))


@pytest.mark.parametrize(
    ("content", "cause"),
    [("<kml/>", "not JSON"), ("[" * 100_000, "not JSON"), ('{"a":1,"a":2}', "twice"), (" " * (9 << 20), "8 MB")],
    ids=["kml", "deep", "twice", "large"],
)
def test_another_file_is_refused(tmp_path, content, cause):
    (tmp_path / "zones").write_text(content)
    with pytest.raises(WeedError, match=cause):
        ZoneMap.load(str(tmp_path / "zones"))
