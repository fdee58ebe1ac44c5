"""A simulated drive into a field, past a pond and out again, with a satellite receiver."""

import cmath

import numpy as np
from zone_files import box, degrees, feature, write_zones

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


def drive_past_a_pond(folder, sigma, length, seed):
    """The sprayer's totals, the spray's places from the pond's near edge, and its least gap to forbidden ground."""
    world = World(Scenario(length=length, speed=(2.0, 3.0), crop_rows=(), frame_rate=15, weeds_per_m2=12), seed)
    first, middle, last = (world.course.position(share * length) for share in (0.08, 0.5, 0.92))
    field = complex(first.real, middle.imag - 30), complex(last.real, middle.imag + 30)
    pond = middle - 2 + 0.1j, middle + 2 + 9j  # under the left half of the boom
    zones = [feature("boundary", box(*field, TURN)), feature("no-spray", box(*pond, TURN))]
    outcome = WithReceiver(world, write_zones(folder / "zones", *zones), sigma).run()

    spray = outcome.spray
    wet = world.course.position(np.linspace(spray.start, spray.end, 5), world.nozzle_y[spray.nozzle])
    gap = min(depth(wet, *field).min(), -depth(wet, *pond).max()) - world.scenario.pattern_diameter / 2
    return outcome.totals, wet - middle - 0.1j, gap
