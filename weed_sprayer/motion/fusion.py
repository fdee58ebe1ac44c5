"""A Kalman filter over the cameras' steps: the vehicle's velocity, the odometry's error, and each camera's bounce.

A camera sees the sum of travel and bounce. They come apart because a bounce returns to the mount within a second,
while speed and slip change slowly.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from weed_sprayer.arrays import Floats
from weed_sprayer.geometry.bounce import Bounce
from weed_sprayer.motion.camera_step import CameraStep

# The state. Velocities are means over the last step; triples are forward, left and turn.
_TRAVEL, _VELOCITY, _ACCELERATION, _GAIN, _SHARED = slice(0, 3), slice(3, 6), 6, slice(7, 9), 9
# Then, for each camera, three each: its bounce, the bounce's rate, and the false bounce that a metre of travel shows
# through a lens or a mount that is a little off.
_EACH = 9

# Standard deviations of what changes in a second, or in a metre.
_VELOCITY_CHANGE = np.array([0.05, 0.03, 0.3])
_JERK = 0.7
_SLIP_CHANGE = np.array([0.008, 0.004])  # at the least
_SLIP_SPAN, _SLIP_UNREST = 0.5, 2.0
_FALSE_BOUNCE, _FALSE_BOUNCE_CHANGE = 0.003, 0.0005
_FIRST_GAIN = np.array([0.1, 0.03])
_SWAY, _DAMPING = 8.0, 0.12  # a boom's natural frequency in rad/s, and its share of critical damping
_CALM, _FIRST_RATE = 0.015, 0.1  # rad/s and m/s: the least bounce that is allowed for, and the first
_CALMING = 1.0  # s in which the bounce's strength is learnt
_GOOD_WHEELS = 0.02  # m/s of error, and as much again for each m/s
_UNTRUE = np.array([0.15, 0.15, 0.15])  # share of a bounce that a step gets wrong, so that errors do not add up
_MAP_LENGTH = 0.5  # m; hindsight must not move the vehicle against plants that were mapped on the way


class Wheels(NamedTuple):
    """What the odometry says of a step, and the standard deviation of each; a turn that it cannot tell has inf."""

    velocity: complex
    yaw_rate: float
    velocity_error: float
    yaw_rate_error: float


class Fusion:
    def __init__(self, cameras: int) -> None:
        each = [_FIRST_RATE / _SWAY] * 3 + [_FIRST_RATE] * 3 + [_FALSE_BOUNCE] * 3
        self._covariance = np.diag(np.array([0] * _GAIN.start + [*_FIRST_GAIN] + each * cameras) ** 2)
        self._state = np.zeros(len(self._covariance))
        self._state[_GAIN] = 1, 0
        self._strength = np.full((cameras, 3), _FIRST_RATE**2)
        self._recent_gain, self._unrest = 1.0, 0.03**2
        self._bounced_at = [-math.inf] * cameras
        self._time = -math.inf  # the middle of the last step

    @property
    def gain(self) -> complex:
        """The true velocity over the odometry's."""
        return complex(*self._state[_GAIN])

    def velocity_at(self, time: float) -> tuple[complex, float]:
        """In the vehicle's frame, and the yaw rate."""
        forward, left, turn, acceleration = self._state[_VELOCITY.start : _ACCELERATION + 1].tolist()
        return complex(forward + acceleration * min(max(time - self._time, -0.3), 0.3), left), turn

    def bounce(self, camera: int, time: float) -> Bounce:
        """It is known at the camera's last step, and only for a moment after."""
        first = _SHARED + _EACH * camera
        elapsed = time - self._bounced_at[camera]
        if abs(elapsed) > 1:
            return Bounce()
        return Bounce(*(_swing(elapsed)[0] @ self._state[first : first + 6].reshape(2, 3)).tolist())

    def coast(self, distance: float, usual_gain: complex) -> None:
        """Without a camera, the slip returns to what has been usual."""
        gain = usual_gain + (self.gain - usual_gain) * math.exp(-distance / _MAP_LENGTH)
        self._state[_GAIN] = gain.real, gain.imag
        doubt = np.diag(self._covariance)[_GAIN]
        self._covariance[_GAIN, _GAIN] += np.diag(np.minimum(_SLIP_CHANGE**2 * distance, abs(_FIRST_GAIN**2 - doubt)))

    def add(
        self,
        camera: int,
        span: tuple[float, float],
        new_time: float,
        step: CameraStep,
        place: tuple[complex, float],
        wheels: Wheels | None,
    ) -> tuple[complex, float, complex]:
        """Take in a step, of which the last `new_time` seconds are later than any before.

        `place` is the camera's nadir and height. Returns the vehicle's shift and turn in `new_time`, and the travel
        under this camera without its bounce.
        """
        duration, first = span[1] - span[0], _SHARED + _EACH * camera
        levelled = np.array(self.bounce(camera, span[0]))
        self._predict(camera, span, new_time, abs(step.travel), wheels)
        if wheels:
            self._hear_wheels(wheels)

        (nadir, height), rate = place, slice(first + 3, first + 6)
        sees = np.zeros((6, len(self._state)))
        sees[:3, _VELOCITY] = duration * np.array([[1, 0, -nadir.imag], [0, 1, nadir.real], [0, 0, 1]])
        expected = sees[:2] @ self._state  # the measured travel would do harm here, its noise being in the step too
        sees[3:, rate], sees[3:, first + 6 : first + 9] = duration * _EYE, expected[0] * _EYE
        # Tilted into the travel by more than was thought, the camera seems to sink.
        sees[5, first : first + 2], sees[5, first + 3 : first + 5] = -expected, duration * expected
        seen = step.values.copy()
        seen[5] -= expected @ levelled[:2]
        # What is wrongly taken for tilt is missing from the travel.
        mistakes = np.vstack([np.diag([-height, -height, 0]), _EYE]) * (
            _UNTRUE * duration * self._strength[camera] ** 0.5
        )
        self._update(sees, seen, step.covariance + mistakes @ mistakes.T)

        self._strength[camera] += (self._state[rate] ** 2 - self._strength[camera]) * min(duration / _CALMING, 1)
        forward, left, turn = self._state[_TRAVEL].tolist()
        self._state[_TRAVEL] = 0
        return complex(forward, left), turn, complex(*(sees[:2, _VELOCITY] @ self._state[_VELOCITY]))

    def _predict(
        self, camera: int, span: tuple[float, float], new_time: float, distance: float, wheels: Wheels | None
    ) -> None:
        middle, first = sum(span) / 2, _SHARED + _EACH * camera
        elapsed, self._time = min(max(middle - self._time, -1.0), 10.0), middle
        change, noise = np.eye(len(self._state)), np.zeros(len(self._state))
        change[_VELOCITY.start, _ACCELERATION] = elapsed
        change[_ACCELERATION, _ACCELERATION] = math.exp(-abs(elapsed) / 2)
        noise[_VELOCITY] = _VELOCITY_CHANGE**2 * abs(elapsed) + (elapsed / 0.5) ** 6
        noise[_ACCELERATION] = _JERK**2 * min(abs(elapsed), 1)
        if wheels and wheels.velocity_error <= _GOOD_WHEELS * (1 + abs(wheels.velocity)):
            # Good odometry knows of a sudden change, however unlikely that was.
            surprise = self.gain * wheels.velocity - complex(*self._state[_VELOCITY][:2])
            noise[_VELOCITY] += surprise.real**2, surprise.imag**2, 0
        share = new_time / (span[1] - span[0])
        # Slip that has been steady is expected to stay so, which leaves less doubt about the bounce.
        weight = min(distance * share / _SLIP_SPAN, 1)
        self._recent_gain += (self.gain.real - self._recent_gain) * weight
        self._unrest += ((self.gain.real - self._recent_gain) ** 2 - self._unrest) * weight / 3
        noise[_GAIN] = (_SLIP_CHANGE**2 + [_SLIP_UNREST * self._unrest, 0]) * distance * share

        own = min(span[1] - self._bounced_at[camera], 10.0)
        self._bounced_at[camera] = span[1]
        for axis in range(first, first + 3):
            change[axis : axis + 4 : 3, axis : axis + 4 : 3] = _swing(own)
        noise[first + 6 : first + 9] = _FALSE_BOUNCE_CHANGE**2 * distance
        self._state = change @ self._state
        self._covariance = covariance = change @ self._covariance @ change.T + np.diag(noise)
        # One push changes a rate, and with it the bounce at the step's end.
        pushes = 4 * _DAMPING * _SWAY * min(own, 0.15) * (self._strength[camera] + _CALM**2)
        reach = min(own, 0.15)
        for axis, push in enumerate(pushes.tolist(), first):
            covariance[axis : axis + 4 : 3, axis : axis + 4 : 3] += [
                [push * reach**2, push * reach],
                [push * reach, push],
            ]

        travels = np.eye(len(self._state))[_TRAVEL] * math.exp(-distance * share / _MAP_LENGTH)
        travels[:, _VELOCITY] = new_time * _EYE
        travels[0, _ACCELERATION] = new_time * (span[1] - span[0] - new_time) / 2
        self._state[_TRAVEL] = travels @ self._state
        covariance[_TRAVEL] = travels @ covariance
        covariance[:, _TRAVEL] = covariance @ travels.T

    def _hear_wheels(self, wheels: Wheels) -> None:
        rows = 3 if math.isfinite(wheels.yaw_rate_error) else 2
        # The gain is judged by the expected velocity: by a noisy one it would come out too low.
        noisy = wheels.velocity_error > _GOOD_WHEELS * (1 + abs(wheels.velocity))
        lever = complex(*self._state[_VELOCITY][:2]) / self.gain if noisy else wheels.velocity
        x, y, rest = lever.real, lever.imag, self.gain * (wheels.velocity - lever)
        sees = np.zeros((3, len(self._state)))
        sees[:, _VELOCITY], sees[:2, _GAIN] = _EYE, [[-x, y], [-y, -x]]
        errors = np.array([wheels.velocity_error, wheels.velocity_error, wheels.yaw_rate_error])
        self._update(sees[:rows], np.array([rest.real, rest.imag, wheels.yaw_rate])[:rows], np.diag(errors[:rows] ** 2))

    def _update(self, sees: Floats, seen: Floats, noise: Floats) -> None:
        shared = sees @ self._covariance
        weights = np.linalg.solve(shared @ sees.T + noise, shared).T
        self._state += weights @ (seen - sees @ self._state)
        covariance = self._covariance - weights @ shared
        self._covariance = (covariance + covariance.T) / 2


_EYE = np.eye(3)


def _swing(elapsed: float) -> Floats:
    """A damped spring's step. The rate is the mean over that step, and no step is too long for it."""
    hold = 1 / (1 + 2 * _DAMPING * _SWAY * abs(elapsed) + (_SWAY * elapsed) ** 2)
    pull = -(_SWAY**2) * elapsed * hold
    return np.array([[1 + elapsed * pull, elapsed * hold], [pull, hold]])
