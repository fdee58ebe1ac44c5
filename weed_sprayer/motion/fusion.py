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
from weed_sprayer.geometry.view import View
from weed_sprayer.motion.camera_step import CameraStep

# The state. Velocities are means over the last step; triples are forward, left and turn.
_TRAVEL, _VELOCITY, _ACCELERATION, _GAIN, _SHARED = slice(0, 3), slice(3, 6), 6, slice(7, 9), 9
# Then, for each camera, three each: its bounce, the bounce's rate, and the false bounce that a metre of travel shows
# through a lens or a mount that is a little off.
_EACH = 9
_MOTION = slice(_VELOCITY.start, _ACCELERATION + 1)
_EYE = np.eye(3)

# Standard deviations of what changes in a second, or in a metre.
_VELOCITY_CHANGE = np.array([0.05, 0.03, 0.3])
_JERK = 0.7
_SLIP_CHANGE = np.array([0.008, 0.004])  # at the least
_SLIP_SPAN = 0.5  # m over which its unrest is judged
_FALSE_BOUNCE, _FALSE_BOUNCE_CHANGE = 0.003, 0.0005
_FIRST_GAIN = np.array([0.1, 0.03])
_SWAY, _DAMPING = 8.0, 0.12  # a boom's natural frequency in rad/s, and its share of critical damping
_CALM, _FIRST_RATE = 0.015, 0.1  # rad/s and m/s: the least bounce that is allowed for, and the first
_CALMING = 1.0  # s in which the bounce's strength is learnt
_CENTRING = 0.5, 0.9  # s over which a bounce is averaged, and in which that mean is taken away
_GOOD_WHEELS = 0.02  # m/s of error, and as much again for each m/s
_UNTRUE = 0.15  # share of a bounce that a step gets wrong, so that errors do not add up
_SURE = 4.0  # standard deviations
_MAP_LENGTH = 0.5  # m; hindsight must not move the vehicle against plants that were mapped on the way


class Wheels(NamedTuple):
    """What the odometry says of a step, and the standard deviation of each; a turn that it cannot tell has inf."""

    velocity: complex
    yaw_rate: float
    velocity_error: float
    yaw_rate_error: float

    @property
    def are_good(self) -> bool:
        return self.velocity_error <= _GOOD_WHEELS * (1 + abs(self.velocity))


class Fusion:
    def __init__(self, cameras: int) -> None:
        each = [_FIRST_RATE / _SWAY] * 3 + [_FIRST_RATE] * 3 + [_FALSE_BOUNCE] * 3
        self._covariance = np.diag(np.array([0] * _GAIN.start + [*_FIRST_GAIN] + each * cameras) ** 2)
        self._state = np.zeros(len(self._covariance))
        self._state[_GAIN] = 1, 0
        self._strength = np.full((cameras, 3), _FIRST_RATE**2)
        self._mean = np.zeros((cameras, 3))
        self._recent_gain, self._unrest = 1.0, 0.03**2
        self._bounced_at = [-math.inf] * cameras
        self._time = -math.inf  # the middle of the last step

    @property
    def gain(self) -> complex:
        """The true velocity over the odometry's."""
        return complex(*self._state[_GAIN])

    def velocity_at(self, time: float) -> tuple[complex, float]:
        """In the vehicle's frame, and the yaw rate."""
        forward, left, turn, acceleration = self._state[_MOTION].tolist()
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
        self._loosen(_GAIN, np.clip(_FIRST_GAIN**2 - doubt, 0, _SLIP_CHANGE**2 * distance))

    def add(
        self,
        camera: int,
        span: tuple[float, float],
        new_time: float,
        step: CameraStep,
        view: View,
        wheels: Wheels | None,
    ) -> tuple[complex, float, complex]:
        """Take in a step, of which the last `new_time` seconds are later than any before.

        Returns the vehicle's shift and turn in `new_time`, and the travel under this camera without its bounce.
        """
        duration, levelled = span[1] - span[0], np.array(self.bounce(camera, span[0]))
        distance = abs(step.travel) * new_time / duration
        self._predict_vehicle(sum(span) / 2, distance)
        self._allow_for_surprise(step.shift(view.nadir) / duration, step.travel_error / duration, wheels)
        self._predict_bounce(camera, span, step)
        self._predict_travel(duration, new_time, distance)
        if wheels:
            self._hear_wheels(wheels)
        under_camera = duration * np.array([[1, 0, -view.nadir.imag], [0, 1, view.nadir.real], [0, 0, 1]])
        self._hear_camera(camera, duration, step, under_camera, levelled, view.height)
        forward, left, turn = self._state[_TRAVEL].tolist()
        self._state[_TRAVEL] = 0
        return complex(forward, left), turn, complex(*(under_camera[:2] @ self._state[_VELOCITY]))

    def _predict_vehicle(self, middle: float, distance: float) -> None:
        elapsed, self._time = min(max(middle - self._time, -1.0), 10.0), middle
        change = np.eye(4)
        change[0, 3], change[3, 3] = elapsed, math.exp(-abs(elapsed) / 2)
        self._transform(_MOTION, _MOTION, change)
        # After a long wait the old velocity says nothing.
        self._loosen(_VELOCITY, _VELOCITY_CHANGE**2 * abs(elapsed) + (elapsed / 0.5) ** 6)
        self._covariance[_ACCELERATION, _ACCELERATION] += _JERK**2 * min(abs(elapsed), 1)
        # Slip that has been steady is expected to stay so, which leaves less doubt about the bounce.
        weight = min(distance / _SLIP_SPAN, 1)
        self._recent_gain += (self.gain.real - self._recent_gain) * weight
        self._unrest += ((self.gain.real - self._recent_gain) ** 2 - self._unrest) * weight / 3
        self._loosen(_GAIN, (_SLIP_CHANGE**2 + np.array([self._unrest / _SLIP_SPAN, 0])) * distance)

    def _allow_for_surprise(self, velocity: complex, error: float, wheels: Wheels | None) -> None:
        """What is measured well is believed, however unlikely it was: a jolt, or a wheel that meets mud."""
        expected = complex(*self._state[_VELOCITY][:2])
        jolt = velocity - expected
        self._loosen(_VELOCITY, np.append(_beyond(np.array([jolt.real, jolt.imag]), error), 0))
        if wheels and wheels.are_good:
            jolt, slip = self.gain * wheels.velocity - expected, velocity - self.gain * wheels.velocity
            self._loosen(_VELOCITY, np.array([jolt.real, jolt.imag, 0]) ** 2)
            excess = _beyond(np.array([slip.real, slip.imag]), math.hypot(error, wheels.velocity_error))
            self._loosen(_GAIN, excess / max(abs(wheels.velocity), 0.2) ** 2)

    def _predict_bounce(self, camera: int, span: tuple[float, float], step: CameraStep) -> None:
        bounce, rate, false = _parts(camera)
        elapsed, self._bounced_at[camera] = min(span[1] - self._bounced_at[camera], 10.0), span[1]
        both, reach, duration = slice(bounce.start, rate.stop), min(elapsed, 0.15), span[1] - span[0]
        # Small errors would add up for many seconds before the spring alone told them from a slow bounce.
        self._mean[camera] += (self._state[bounce] - self._mean[camera]) * min(elapsed / _CENTRING[0], 1)
        self._state[bounce] -= self._mean[camera] * min(elapsed / _CENTRING[1], 1)
        self._transform(both, both, _for_each_axis(_swing(elapsed), _EYE))
        push = 4 * _DAMPING * _SWAY * reach * (self._strength[camera] + _CALM**2)
        push += _beyond(step.values[3:] / duration - self._state[rate], np.diag(step.covariance)[3:] ** 0.5 / duration)
        # One push changes a rate, and with it the bounce at the step's end.
        self._covariance[both, both] += _for_each_axis(np.array([[reach**2, reach], [reach, 1]]), np.diag(push))
        self._loosen(false, np.full(3, _FALSE_BOUNCE_CHANGE**2 * abs(step.travel)))

    def _predict_travel(self, duration: float, new_time: float, distance: float) -> None:
        change = np.zeros((3, _MOTION.stop))
        change[:, _TRAVEL], change[:, _VELOCITY] = math.exp(-distance / _MAP_LENGTH) * _EYE, new_time * _EYE
        change[0, _ACCELERATION] = new_time * (duration - new_time) / 2
        self._transform(_TRAVEL, slice(_MOTION.stop), change)

    def _hear_camera(
        self, camera: int, duration: float, step: CameraStep, under_camera: Floats, levelled: Floats, height: float
    ) -> None:
        """`levelled` is the bounce that the step was fitted with."""
        bounce, rate, false = _parts(camera)
        # The measured travel would do harm in its place, its noise being in the step too.
        expected = under_camera[:2] @ self._state[_VELOCITY]
        sees, seen = np.zeros((6, len(self._state))), step.values.copy()
        sees[:3, _VELOCITY], sees[3:, rate], sees[3:, false] = under_camera, duration * _EYE, expected[0] * _EYE
        # Tilted into the travel by more than was thought, the camera seems to sink.
        sinks = np.append(-expected, 0)
        sees[5, bounce] = sinks
        sees[5, rate] -= duration * sinks
        seen[5] += sinks @ levelled
        # What is wrongly taken for tilt is missing from the travel.
        mistakes = (
            np.vstack([np.diag([-height, -height, 0]), _EYE]) * _UNTRUE * duration * self._strength[camera] ** 0.5
        )
        self._update(sees, seen, step.covariance + mistakes @ mistakes.T)
        self._strength[camera] += (self._state[rate] ** 2 - self._strength[camera]) * min(duration / _CALMING, 1)

    def _hear_wheels(self, wheels: Wheels) -> None:
        rows = 3 if math.isfinite(wheels.yaw_rate_error) else 2
        # The gain is judged by the expected velocity: by a noisy one it would come out too low.
        lever = wheels.velocity if wheels.are_good else complex(*self._state[_VELOCITY][:2]) / self.gain
        x, y, rest = lever.real, lever.imag, self.gain * (wheels.velocity - lever)
        sees = np.zeros((3, len(self._state)))
        sees[:, _VELOCITY], sees[:2, _GAIN] = _EYE, [[-x, y], [-y, -x]]
        errors = np.array([wheels.velocity_error, wheels.velocity_error, wheels.yaw_rate_error])
        self._update(sees[:rows], np.array([rest.real, rest.imag, wheels.yaw_rate])[:rows], np.diag(errors[:rows] ** 2))

    def _transform(self, target: slice, source: slice, change: Floats) -> None:
        self._state[target] = change @ self._state[source]
        self._covariance[target] = change @ self._covariance[source]
        self._covariance[:, target] = self._covariance[:, source] @ change.T

    def _loosen(self, part: slice, variances: Floats) -> None:
        self._covariance[part, part] += np.diag(variances)

    def _update(self, sees: Floats, seen: Floats, noise: Floats) -> None:
        shared = sees @ self._covariance
        weights = np.linalg.solve(shared @ sees.T + noise, shared).T
        self._state += weights @ (seen - sees @ self._state)
        covariance = self._covariance - weights @ shared
        self._covariance = (covariance + covariance.T) / 2


def _parts(camera: int) -> tuple[slice, ...]:
    first = _SHARED + _EACH * camera
    return tuple(slice(start, start + 3) for start in range(first, first + _EACH, 3))


def _beyond(surprise: Floats, error: Floats | float) -> Floats:
    """The part of its square that noise cannot explain."""
    return np.maximum(surprise**2 - (_SURE * error) ** 2, 0)


def _for_each_axis(pair: Floats, axes: Floats) -> Floats:
    """Their Kronecker product; NumPy's own is slow."""
    return (pair[:, None, :, None] * axes[:, None]).reshape(6, 6)


def _swing(elapsed: float) -> Floats:
    """A damped spring's step. The rate is the mean over that step, and no step is too long for it."""
    hold = 1 / (1 + 2 * _DAMPING * _SWAY * abs(elapsed) + (_SWAY * elapsed) ** 2)
    pull = -(_SWAY**2) * elapsed * hold
    return np.array([[1 + elapsed * pull, elapsed * hold], [pull, hold]])
