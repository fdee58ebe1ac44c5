import numpy as np
import pytest
from sprayer_drive import Drive
from zone_files import box, degrees, feature, write_zones
from zoned_field import ZONED, drive_past_a_pond

from weed_core.errors import WeedError
from weed_sprayer.readings import Fix
from weed_sprayer.settings import Settings


@pytest.mark.parametrize(("sigma", "length", "seed"), [(0.02, 24, 1), (2.0, 80, 2)])
def test_no_simulated_spray_lands_in_a_zone_or_outside_the_boundary(tmp_path, sigma, length, seed):
    totals, wet, gap = drive_past_a_pond(tmp_path, sigma, length, seed)
    assert gap > 0
    assert totals.area_tended > (0.5 if sigma < 1 else 0.2) * length and totals.area_skipped["no-spray zone"] > 4
    if sigma < 1:
        assert (np.abs(wet.real) < 1).any(), "the nozzles beside the pond spray on"


class Zoned(Drive):
    def __init__(self, tmp_path, **settings):
        zones = write_zones(tmp_path / "zones", feature("boundary", box(-50 - 50j, 50 + 0.9j)))
        super().__init__(zones=zones, antenna_x=0, antenna_y=0, **settings)
        self.receiver = lambda fix: fix

    def tick(self, *motion):
        fix = Fix(self.now, complex(*degrees(self.position)), True, 0.02)
        if round(self.now / 0.02) % 5 == 0 and (fix := self.receiver(fix)):
            self.sprayer.add_fix(self.now, fix)
        return super().tick(*motion)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda fix: None, "stale"),
        (lambda fix: fix._replace(degrees=complex(*degrees(1.0))), "stale"),
        (lambda fix: fix._replace(degrees=complex(*degrees(1 + 0.01 * np.sin(40 * fix.stamp)))), "jumped"),
        (lambda fix: fix._replace(valid=False), "has none"),
        (lambda fix: fix._replace(sigma=None), "set fix_sigma"),
        (lambda fix: fix._replace(sigma=float("inf")), "above 10 m"),
        (lambda fix: fix._replace(stamp=fix.stamp - 3), "old"),
        (lambda fix: fix._replace(degrees=fix.degrees - 1e-5j), "jumped"),
        (lambda fix: fix._replace(degrees=1j * fix.degrees.conjugate()), "longitude, latitude"),
    ],
)
def test_without_a_good_fix_the_valves_close_until_it_is_back(tmp_path, fault, cause):
    drive = Zoned(tmp_path).go(1.0)
    assert drive.status().state == "spraying"
    drive.receiver, honest = fault, drive.receiver
    status = drive.go(1.9).status()
    assert status.state == "paused" and cause in status.reasons[0]
    drive.receiver = honest
    assert drive.go(2.3).status().state == "spraying"


def test_firing_by_hand_obeys_the_zones(tmp_path):
    drive = Zoned(tmp_path).go(3.0).go(1.0, yaw_rate=0.4).go(0.5).wait(0.2)
    drive.sprayer.disarm()
    for _ in range(5):
        drive.sprayer.fire(drive.now, drive.now, "a", range(25))
        drive.tick(0.0)
    assert {0} & (closed := set(range(25)) - drive.command.open_nozzles(drive.now)) and 24 not in closed
    drive.receiver = lambda fix: None
    assert "good fix" in drive.wait(1.6).status().fire_refusals[0]


def test_zones_need_the_antenna_and_change_only_while_disarmed(tmp_path):
    with pytest.raises(ValueError, match="antenna_x"):
        Settings(zones="field.geojson")
    drive = Zoned(tmp_path)
    assert "zones need a good fix: none has come" in drive.status().reasons
    with pytest.raises(WeedError, match="disarm first"):
        drive.sprayer.configure(Settings(crop="soy"))
    drive.sprayer.disarm()
    with pytest.raises(WeedError, match="cannot read it"):
        drive.sprayer.configure(Settings(crop="soy", zones="absent", **ZONED))
    assert "good fix" in str(drive.status().reasons)
    drive.sprayer.configure(Settings(crop="soy"))
    assert "good fix" not in str(drive.status().reasons)
