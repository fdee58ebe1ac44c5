import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zone_files import box, degrees, feature, write_zones

from weed_core.errors import WeedError
from weed_sprayer.geometry.earth import to_degrees, to_metres
from weed_sprayer.zones.zone_map import ZoneMap

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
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


def within(metres):
    return st.builds(complex, st.floats(-metres, metres), st.floats(-metres, metres))


@seeded
@given(st.builds(complex, st.floats(-180, 180), st.floats(-85, 85)), within(20_000))
def test_metres_come_back_from_degrees_anywhere(origin, metres):
    assert to_metres(to_degrees(metres, origin), origin) == pytest.approx(metres, abs=1e-4)


@seeded
@given(within(40), within(20), st.floats(0, 8), st.floats(0.1, 10), st.floats(0, 7))
def test_a_stroke_is_clear_only_beyond_buffer_and_margin(tmp_path_factory, start, step, margin, buffer, angle):
    turn = np.exp(1j * angle)
    pond = feature("no-spray", box(-10 - 5j, 10 + 5j, turn), buffer=buffer)
    zones = ZoneMap.load(write_zones(tmp_path_factory.getbasetemp() / "pond", pond))
    stroke = np.linspace(start, start + step, 3000)
    gap = np.hypot((np.abs(stroke.real) - 10).clip(0), (np.abs(stroke.imag) - 5).clip(0)).min()
    ends = to_metres(np.array([complex(*degrees(end * turn)) for end in stroke[[0, -1]]]), zones.origin)
    (is_clear,) = zones.clear(ends[:1], ends[1:], np.array([margin]))
    assert gap > buffer + margin if is_clear else gap < 1.02 * (buffer + margin) + 0.01


JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["", "Point", "Polygon", "boundary"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "coordinates"]), inner),
    max_leaves=6,
)


@seeded
@given(st.sampled_from(["geometry", "properties", "type", "coordinates", "buffer", "kind", "crs"]), JUNK)
def test_junk_in_any_member_is_refused_or_leaves_the_zone_closed(tmp_path_factory, member, junk):
    pond = feature("no-spray", box(0j, 9 + 9j), buffer=1)
    holder = {"geometry": pond, "properties": pond, "type": pond["geometry"], "coordinates": pond["geometry"]}
    members = {"crs": junk} if member == "crs" else {}
    holder.get(member, pond["properties"])[member] = junk
    try:
        zones = ZoneMap.load(write_zones(tmp_path_factory.getbasetemp() / "junk", pond, **members))
    except WeedError as error:
        assert str(error).startswith("zones file")
    else:
        assert junk == "boundary" or clear(zones, 5 + 5j) == [False]
