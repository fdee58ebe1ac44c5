import cmath

import numpy as np
import pytest
from sprayer_drive import Drive
from zone_files import box, degrees, feature, write_zones

from weed_core.errors import WeedError
from weed_sprayer.readings import Fix
from weed_sprayer.settings import Settings
from weed_tools.simulator.drive import Simulation
from weed_tools.simulator.scenario import Scenario
from weed_tools.simulator.world import START_TIME, World

TURN = cmath.rect(1, 2.0)  # from the map to the Earth; the sprayer is not told
ANTENNA = 1.5 + 0.3j
ZONED = {"antenna_x": ANTENNA.real, "antenna_y": ANTENNA.imag}


class WithReceiver(Simulation):
    """Its fixes come at 5 Hz, stamped 0.1 s late, with an error that mostly wanders."""

    def __init__(self, world, zones, sigma):
        super().__init__(world)
        self.sprayer.disarm()
        self.sprayer.configure(Settings(**self.sprayer.settings.model_dump() | ZONED | {"zones": zones}))
        assert not self.sprayer.arm(START_TIME)
        self.world, self.sigma, self.random, self.steps = world, sigma, world.random("fixes"), 0
        self.wander = self.noise()

    def noise(self):
        return complex(*self.random.normal(0, self.sigma, 2))

    def step(self, now, odometry, frames):
        self.steps += 1
        if self.steps % 10 == 0:
            s, course = self.world.drive.s(now - 0.1), self.world.course
            self.wander = 0.98 * self.wander + 0.2 * self.noise()
            place = (course.position(s) + ANTENNA * np.exp(1j * course.heading(s))) * TURN
            place += 0.9 * self.wander + 0.43 * self.noise()
            self.sprayer.add_fix(now, Fix(now, complex(*degrees(place)), True, self.sigma))
        return super().step(now, odometry, frames)


def depth(points, low, high):
    """How far inside a box; negative outside it."""
    return np.min([points.real - low.real, high.real - points.real, points.imag - low.imag, high.imag - points.imag], 0)


@pytest.mark.parametrize(("sigma", "length", "seed"), [(0.02, 24, 1), (2.0, 80, 2)])
def test_no_simulated_spray_lands_in_a_zone_or_outside_the_boundary(tmp_path, sigma, length, seed):
    world = World(Scenario(length=length, speed=(2.0, 3.0), crop_rows=(), frame_rate=15, weeds_per_m2=12), seed)
    first, middle, last = (world.course.position(share * length) for share in (0.08, 0.5, 0.92))
    field = complex(first.real, middle.imag - 30), complex(last.real, middle.imag + 30)
    pond = middle - 2 + 0.1j, middle + 2 + 9j  # under the left half of the boom
    zones = [feature("boundary", box(*field, TURN)), feature("no-spray", box(*pond, TURN))]
    outcome = WithReceiver(world, write_zones(tmp_path / "zones", *zones), sigma).run()

    spray, radius = outcome.spray, world.scenario.pattern_diameter / 2
    wet = world.course.position(np.linspace(spray.start, spray.end, 5), world.nozzle_y[spray.nozzle])
    assert depth(wet, *field).min() > radius and depth(wet, *pond).max() < -radius
    assert outcome.totals.area_tended > (0.5 if sigma < 1 else 0.2) * length
    assert outcome.totals.area_skipped["no-spray zone"] > 4
    if sigma < 1:
        assert (np.abs(wet.real - middle.real) < 1).any(), "the nozzles beside the pond spray on"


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
