"""Makes noisy poses smooth, and gives a velocity to those that have none. Clean odometry passes unchanged."""

from __future__ import annotations

import cmath
import math
import statistics
from collections import deque

from weed_sprayer.motion.odometry import Odometry

_SAMPLES = 41
_HARD_BRAKING = 5.0  # m/s², and rad/s²


class _Channel:
    """The position, or the yaw: a Kalman filter that takes its rate from the twist or else from the values.

    Noise below `clean` is left alone, and none above `worst` is believed to be noise.
    """

    def __init__(self, value: complex, rate: complex, clean: float, worst: float) -> None:
        self.value, self.rate = value, rate
        self._clean, self._worst = clean, worst
        self._measured = value
        self._surprises: deque[complex] = deque(maxlen=3)
        self._samples: deque[float] = deque(maxlen=_SAMPLES)
        self.noise = self.rate_error = 0.0
        self._variance, self._shared, self._rate_variance = (worst / 3) ** 2, 0.0, 100.0

    @property
    def most_noise(self) -> float:
        """While there are few samples, the noise may be well above what they show."""
        count = len(self._samples)
        return min(self.noise * (1 + 8 / count), self._worst) if count else self._worst / 3

    @property
    def error(self) -> float:
        return math.sqrt(self._variance) if self.noise else 0.0

    def jumps_to(self, measured: complex, elapsed: float, tolerance: float) -> bool:
        unseen = _HARD_BRAKING * elapsed**2 + 3 * math.sqrt(self._rate_variance) * elapsed
        return abs(measured - self.value - self.rate * elapsed) > tolerance + unseen

    def add(self, measured: complex, elapsed: float, rate: complex | None, step: complex) -> None:
        """`rate` is the twist's, if there is one, and `step` what the twist makes of the time since the last."""
        self._weigh((measured - self._measured - (0 if rate is None else step)) / elapsed, elapsed)
        self._measured = measured
        noise = self.noise**2
        if rate is not None:
            self._variance += (0.01 * abs(rate) + 0.002) ** 2 * 0.3 * elapsed
            share = self._variance / (self._variance + noise)
            self.value = measured - (1 - share) * (measured - self.value - step)
            self.rate, self.rate_error = rate, share * self.noise / math.sqrt(0.03 * elapsed)
            self._variance, self._shared, self._rate_variance = self._variance * (1 - share), 0.0, 0.01
            return
        wander = 0.3 * elapsed
        variance = self._variance + elapsed * (2 * self._shared + elapsed * (self._rate_variance + wander / 3))
        shared = self._shared + elapsed * (self._rate_variance + wander / 2)
        total, surprise = variance + noise + (self._clean / 4) ** 2, measured - self.value - self.rate * elapsed
        self.value = measured - (1 - variance / total) * surprise * bool(noise)
        self.rate += shared / total * surprise
        self._rate_variance += wander - shared**2 / total
        self._variance, self._shared = variance * (1 - variance / total), shared * (1 - variance / total)
        self.rate_error = math.sqrt(self._rate_variance)

    def _weigh(self, surprise: complex, elapsed: float) -> None:
        """Driving changes smoothly and noise does not, so the third difference of the values is nearly all noise."""
        self._surprises.append(surprise)
        if len(self._surprises) == 3:
            first, second, third = self._surprises
            self._samples.append(abs(first - 2 * second + third) * elapsed / math.sqrt(20))
            noise = statistics.median_low(self._samples)
            self.noise = noise if noise > self._clean else 0.0


class Smoother:
    """A part of the twist counts from when it is first not zero."""

    def __init__(self, first: Odometry, twist_is_usable: bool) -> None:
        self._dropped = not twist_is_usable
        self.last = first = first._replace(vx=0.0, vy=0.0) if self._dropped else first
        self.has_velocity, self.has_yaw_rate = bool(first.velocity), bool(first.yaw_rate)
        self.position = _Channel(first.pose.position, first.velocity * first.pose.heading, 0.001, 0.06)
        self.yaw = _Channel(first.yaw, first.yaw_rate, 0.0005, 0.03)

    def jumps_to(self, odometry: Odometry, tolerance: float, yaw_tolerance: float) -> bool:
        """For the parts without a twist, which nothing else can check."""
        elapsed, by_poses = odometry.stamp - self.last.stamp, self._dropped or not odometry.velocity
        return (
            by_poses and not self.has_velocity and self.position.jumps_to(odometry.pose.position, elapsed, tolerance)
        ) or (
            not (self.has_yaw_rate or odometry.yaw_rate)
            and self.yaw.jumps_to(self._unwrapped(odometry.yaw), elapsed, yaw_tolerance)
        )

    def add(self, odometry: Odometry) -> Odometry:
        last, self.last = self.last, odometry
        self.has_velocity |= bool(odometry.velocity) and not self._dropped
        self.has_yaw_rate |= bool(odometry.yaw_rate)
        elapsed, was = odometry.stamp - last.stamp, self.yaw.value.real
        turn = (last.yaw_rate + odometry.yaw_rate) / 2 * elapsed
        self.yaw.add(self._unwrapped(odometry.yaw), elapsed, odometry.yaw_rate if self.has_yaw_rate else None, turn)
        yaw = self.yaw.value.real
        heading = cmath.rect(1.0, yaw)
        step = (last.velocity + odometry.velocity) / 2 * elapsed * cmath.rect(1.0, (was + yaw) / 2)
        self.position.add(
            odometry.pose.position, elapsed, odometry.velocity * heading if self.has_velocity else None, step
        )
        place, velocity = self.position.value, odometry.velocity if self.has_velocity else self.position.rate / heading
        yaw = math.remainder(yaw, math.tau) if self.yaw.noise else odometry.yaw
        return Odometry(odometry.stamp, place.real, place.imag, yaw, velocity.real, velocity.imag, self.yaw.rate.real)

    def _unwrapped(self, yaw: float) -> float:
        return self.yaw.value.real + math.remainder(yaw - self.yaw.value.real, math.tau)
