"""Follows the soil from frame to frame."""

from __future__ import annotations

import numpy as np

from weed_core.ground_motion import GroundMotion, Matches, no_matches
from weed_core.images import Bgr
from weed_detector.ground_motion.matching import (
    FEWEST_POINTS,
    STILL,
    Match,
    likely_shifts,
    one_surface,
    track,
    track_turned,
)
from weed_detector.ground_motion.texture import Mask, Pixels, Texture

_SOIL_POINTS, _CROP_POINTS = 64, 12
_SMALLEST_FRAME = 48  # pixels a side
_KEY_SHIFT = 6.0  # pixels that the ground moves before points are chosen afresh
_KEY_FRAMES = 30
_MOVING_SHARE = 0.25  # of the points still in view must agree on a motion
_STILL_SHARE = 0.7  # and this many on a standstill
_STEADY_SHARE = 0.7  # and this many that it goes on as before, which spares the search for other motions
_SAME_PEAK = 3.0  # pixels
_CROP_PACE = 1.15  # leaves are looked for this much further on than the soil


class _Key:
    """The frame whose points are followed. Slow motion is measured against it, so that errors do not add up."""

    def __init__(self, texture: Texture) -> None:
        self.texture = texture
        self.soil, self.crop = texture.corners(_SOIL_POINTS, _CROP_POINTS)
        self.last = Match(self.soil, np.ones(len(self.soil), bool), 0.0, np.zeros(2, np.float32))
        self.age = 0


class GroundFollower:
    """Give it one camera's frames in order, at about the detector's input size, with the detector's masks."""

    def __init__(self) -> None:
        self._key: _Key | None = None
        self._stamp = 0.0
        self._velocity: Pixels | None = None  # pixels a second, if the last step was sure

    def __call__(
        self, bgr: Bgr, stamp: float, crop_mask: Mask | None = None, weed_mask: Mask | None = None
    ) -> GroundMotion:
        key, since, self._stamp = self._key, self._stamp, stamp
        if min(bgr.shape[:2]) < _SMALLEST_FRAME:
            return self._doubt(None, since, "the image is too small")
        texture = Texture(bgr, crop_mask, weed_mask)
        if key is None or stamp <= since or key.texture.size != texture.size:
            return self._doubt(texture, since, "no earlier frame")
        if len(key.soil) < FEWEST_POINTS:
            hidden = key.texture.soil_share < 0.5
            return self._doubt(texture, since, "plants hide the soil" if hidden else "the view is blank or blurred")
        matches = self._as_before(key, texture, stamp - since) or _matches(key, texture)
        if len(matches) > 1:
            return self._doubt(texture, since, "the view moves in more than one way")
        if not matches or np.count_nonzero(both := matches[0].agree & key.last.agree) < FEWEST_POINTS:
            return self._doubt(texture, since, "the soil does not match the frame before")

        match = matches[0]
        soil = np.hstack([texture.shares(key.last.places[both]), texture.shares(match.places[both])])
        far = np.hypot(*match.shift) > _KEY_SHIFT
        crop = _crop_matches(key, texture, match.shift) if far else no_matches()
        self._velocity = (match.shift - key.last.shift) / np.float32(stamp - since)
        key.last, key.age = match, key.age + 1
        if far or key.age >= _KEY_FRAMES or both.mean() < 0.5:
            self._key = _Key(texture)
        return GroundMotion(since, soil, crop, match.error / texture.size[0])

    def _as_before(self, key: _Key, texture: Texture, elapsed: float) -> list[Match]:
        if self._velocity is None:
            return []
        shift = key.last.shift + self._velocity * np.float32(elapsed)
        match = _moving(key, texture, shift, *track(key.texture, texture, key.soil, key.soil + shift))
        steady = match and np.count_nonzero(match.agree) >= _STEADY_SHARE * texture.holds(key.soil + shift).sum()
        return [match] if match and steady else []

    def _doubt(self, texture: Texture | None, since: float, why: str) -> GroundMotion:
        self._key, self._velocity = _Key(texture) if texture else None, None
        return GroundMotion(since, doubt=why)


def _matches(key: _Key, texture: Texture) -> list[Match]:
    """Each distinct way in which the soil may have moved. Motion goes before a standstill."""
    matches: list[Match] = []
    for shift in likely_shifts(key.texture, texture):
        if any(np.hypot(*(shift - match.shift)) < _SAME_PEAK for match in matches):
            continue
        if match := _moving(key, texture, shift, *track_turned(key.texture, texture, key.soil, shift)):
            matches.append(match)
    if matches:
        best = max(matches, key=lambda match: np.count_nonzero(match.agree))
        return [best, *(match for match in matches if _rivals(match, best))]
    shift = key.last.shift
    places, found = track(key.texture, texture, key.soil, key.soil + shift)
    if match := _moving(key, texture, shift, places, found):
        return [match]
    match = one_surface(key.soil, places, found, texture.size)
    return [match] if match and match.agree.mean() >= _STILL_SHARE else []


def _moving(key: _Key, texture: Texture, shift: Pixels, places: Pixels, found: np.ndarray) -> Match | None:
    moved = np.hypot(*(places - key.soil).T) > STILL
    match = one_surface(key.soil, places, found & moved, texture.size)
    if match is None or np.count_nonzero(match.agree) < _MOVING_SHARE * texture.holds(key.soil + shift).sum():
        return None
    # Just after a start, only some of the ground has moved by more than the noise.
    return match if np.hypot(*match.shift) > 2 * STILL else None


def _rivals(match: Match, best: Match) -> bool:
    """As on a pattern that repeats."""
    both = match.agree & best.agree
    apart = np.hypot(*(match.places[both] - best.places[both]).T).mean() if both.any() else np.inf
    differ = min(apart, np.hypot(*(match.shift - best.shift))) > 1
    return bool(differ and np.count_nonzero(match.agree) > 0.7 * np.count_nonzero(best.agree))


def _crop_matches(key: _Key, texture: Texture, shift: Pixels) -> Matches:
    places, found = track(key.texture, texture, key.crop, key.crop + shift * _CROP_PACE)
    # In the frame before, they had come as large a share of their way as the soil had.
    before = key.crop + (places - key.crop) * (key.last.shift @ shift / (shift @ shift))
    return np.hstack([texture.shares(before[found]), texture.shares(places[found])])
