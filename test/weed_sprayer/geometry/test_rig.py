import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from weed_core.errors import WeedError
from weed_sprayer.geometry.rig import Mount, example_rig_path, load_rig

EXAMPLE = example_rig_path().read_text(encoding="utf-8")


def load(tmp_path, content):
    path = tmp_path / "rig.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_rig(path)


def test_the_example_is_marked_and_nozzle_0_is_leftmost():
    rig = load_rig()
    assert rig.example
    assert rig.boom.nozzle_y[[0, -1]] == pytest.approx([0.48, -0.48])


@pytest.mark.parametrize(
    "content",
    [
        EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        EXAMPLE.encode("utf-16"),
        EXAMPLE.replace("pitch: 0.04", "pitch: 4e-2")
        .replace("z: 1.0", 'z: "1"')
        .replace("nozzles: 25", "nozzles: 025"),
    ],
    ids=["notepad", "powershell", "other spellings"],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, content):
    assert load(tmp_path, content) == load_rig()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pitch: 0.04", "pich: 0.04", "boom.pich: unknown key"),
        ("pitch: 0.04", "pitch: 0,04", "boom.pitch.*number.*0,04"),
        ("x: 0.8,", "x: 0,8,", "cameras.camera.mount.8"),
        ("pitch: 0.04", "pitch: 4", "boom.pitch.*less than or equal to 1"),
        ("pitch: 0.04", "pitch: true", "boom.pitch: true is not a value"),
        ("pitch: 0.04", "pitch: .nan", "boom.pitch.*finite"),
        ("pitch: 0.04", "pitch: 0.04\n  pitch: 0.05", "line 18.*duplicate key"),
        ("open_delay: 0.015", "open_delay: 15", "timing.open_delay"),
        ("  nozzles: 25", "\tnozzles: 25", "line 16"),
        ("z: 1.0", "z: -1.0", "not above the ground"),
        ("max: 3.5", "max: 0.1", "min must be below max"),
        ("version: 1", "version: 2", "version"),
        (EXAMPLE, "", "no `key: value` lines"),
        (EXAMPLE, "a: " + "[" * 1000, "nested"),
        (EXAMPLE, "#" * 70_000, "larger than 64 KiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_in_one_line(tmp_path, old, new, message):
    with pytest.raises(WeedError, match=message) as error:
        load(tmp_path, EXAMPLE.replace(old, new))
    assert "\n" not in str(error.value)


def test_a_section_with_every_line_commented_out_takes_its_defaults(tmp_path):
    rig = load(tmp_path, EXAMPLE.replace("  z: 0.0", "#").replace("    mount", "#").replace("    field_of", "#"))
    assert rig.ground.z == 0 and rig.cameras["camera"].mount is None


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(WeedError, match=r"rig file .*none\.yaml: cannot read"):
        load_rig(tmp_path / "none.yaml")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, len(EXAMPLE)), st.binary(max_size=4))
def test_a_damaged_file_loads_or_gets_a_message(tmp_path_factory, place, noise):
    try:
        rig = load(tmp_path_factory.getbasetemp(), EXAMPLE.encode()[:place] + noise + EXAMPLE.encode()[place + 1 :])
    except WeedError as error:
        assert "rig file" in str(error)
    else:
        assert rig.boom.nozzles >= 1


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.floats(-170, 170), st.floats(-85, 85), st.floats(-170, 170))
def test_a_mount_survives_the_trip_through_a_pose(roll, pitch, yaw):
    mount = Mount(x=1, y=2, z=3, roll_deg=roll, pitch_deg=pitch, yaw_deg=yaw)
    assert Mount.from_pose(mount.rotation, mount.position).model_dump() == pytest.approx(mount.model_dump(), abs=1e-6)


def test_the_angles_turn_the_view_as_documented():
    def looks(**angle):
        return np.sign(Mount(x=0, y=0, z=1, **angle).rotation[:, 2].round(6)).tolist()

    assert [looks(), looks(roll_deg=10), looks(pitch_deg=10)] == [[0, 0, -1], [0, 1, -1], [-1, 0, -1]]
