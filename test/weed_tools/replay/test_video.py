import json

import pytest
import yaml
from camera_frames import write_video
from drive_bag import FIRST_X, SPEED, field
from label_sets import weedctl

from weed_core.errors import WeedError
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import example_rig_path

RATE = 20


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("video")
    write_video(folder / "drive.avi", [field().strip.view(FIRST_X + SPEED * n / RATE) for n in range(50)], RATE)
    rig = yaml.safe_load(example_rig_path().read_text())
    (camera,) = rig["cameras"].values()
    k = list(Lens.ideal(864, 486, camera.pop("field_of_view_deg")).k)
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig))
    for name, width in (("lens", 864), ("other", 1920)):
        lens = {"image_width": width, "image_height": 486, "camera_matrix": k, "distortion_coefficients": []}
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(lens))
    return folder


def replay(folder, name, *options):
    weedctl("replay", folder / "drive.avi", "--device", "cpu", "--out", folder / name, *options)
    return [json.loads(line) for line in (folder / name / "result.jsonl").read_text().splitlines()[1:]]


def sprayed(records):
    return [complex(record["x"], record["y"]) for record in records if record.get("state") == "sprayed"]


def misplaced(known, seen, shift):
    return sum(all(abs(place + shift - other) > 0.02 for other in known) for place in seen)


def test_a_video_is_sprayed_by_the_cameras_motion_where_a_known_speed_sprays_it(folder):
    records = replay(folder, "a", "--speed", SPEED, "--rig", folder / "rig.yaml", "--camera-info", folder / "lens.yaml")
    stamps = [record["stamp"] for record in records if record["type"] == "frame"]
    assert stamps == [10**9 + n * 10**9 // RATE for n in range(50)]
    known, seen = sprayed(records), sprayed(replay(folder, "alone"))
    assert len(known) >= 3 and len(seen) >= len(known) - 1 and (folder / "alone/report.html").exists()
    # The two drives need not start at the same place.
    shift = min((a - b for a in known for b in seen), key=lambda shift: misplaced(known, seen, shift))
    assert misplaced(known, seen, shift) <= 1 and abs(shift.imag) < 0.02


def test_a_video_whose_lens_is_not_stated_or_is_another_sizes_is_refused(folder):
    with pytest.raises(WeedError, match=r"give --camera-info FILE, or cameras\.\w+\.field_of_view_deg"):
        replay(folder, "b", "--rig", folder / "rig.yaml")
    with pytest.raises(WeedError, match=r"is for 1920×486, but the frames .* are 864×486"):
        replay(folder, "b", "--camera-info", folder / "other.yaml")
