"""The follower on pictures whose motion is known. A sure answer must be right, whatever is in view."""

import cmath

import cv2
import numpy as np
import pytest
from std_msgs.msg import Header

from weed_core.errors import WeedError
from weed_core.ground_motion import GroundMotion
from weed_detector.ground_motion import GroundFollower
from weed_ros.ground_motion import ground_motion_message, read_ground_motion

WIDTH, HEIGHT, SCALE = 416, 256, 378  # pixels, and pixels a metre
MIDDLE = complex(WIDTH - 1, HEIGHT - 1) / 2
NOISE = np.random.default_rng(0).standard_normal((700, 700), np.float32)
SOIL = (128 + 45 * cv2.GaussianBlur(NOISE, (0, 0), 1) + 140 * cv2.GaussianBlur(NOISE.T, (0, 0), 3)).clip(0, 255)
GRAIN = np.random.default_rng(1).normal(0, 3, (6, HEIGHT, WIDTH)).astype(np.float32)


def view(place, heading=1 + 0j, ground=SOIL):
    start = place - heading * MIDDLE + 350 + 350j
    matrix = np.array([[heading.real, -heading.imag, start.real], [heading.imag, heading.real, start.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(ground, matrix, (WIDTH, HEIGHT), flags=flags, borderMode=cv2.BORDER_WRAP)


def picture(grey, number=0):
    return cv2.cvtColor(cv2.convertScaleAbs(grey + GRAIN[number]), cv2.COLOR_GRAY2BGR)


def drive(speed, curvature=0.0, change=lambda grey, number: grey, frames=6, ground=SOIL):
    """For each step at 30 Hz, how far off its points are in pixels, or its doubt."""
    follow, place, heading, errors = GroundFollower(), 0j, 1 + 0j, []
    for number in range(frames):
        was = place, heading
        heading *= cmath.rect(1, curvature * speed / 30)
        place += -1j * heading * speed / 30 * SCALE
        motion = follow(picture(change(view(place, heading, ground), number), number), 1 + number / 30)
        before, after = ((motion.soil * ([WIDTH, HEIGHT] * 2) - 0.5).view(complex) - MIDDLE).T
        assert bool(motion.doubt) == (not len(before))
        errors.append(motion.doubt or abs(np.mean(was[0] + was[1] * before - place - heading * after)))
    assert errors[0] == "no earlier frame"
    return errors[1:]


def wheel(grey, number):
    grey[30:220, :110] = SOIL[:190, :110]
    return grey


def shadow(grey, number):
    grey[90:150] *= 0.3
    return grey


SEEN = {
    "clean": lambda grey, number: grey,
    "wheel": wheel,
    "shadow": shadow,
    "blur": lambda grey, number: cv2.blur(grey, (1, 7)),
    "flicker": lambda grey, number: grey * (0.6, 1.1)[number % 2],
}


@pytest.mark.parametrize("condition", SEEN)
@pytest.mark.parametrize(("speed", "curvature"), [(0, 0), (0.2, 0), (1, 0.5), (3, -0.2), (-0.5, 1)])
def test_it_follows_the_soil_to_half_a_millimetre(speed, curvature, condition):
    errors = drive(speed, curvature, SEEN[condition])
    assert all(isinstance(error, float) and error < 0.0005 * SCALE for error in errors), errors


@pytest.mark.parametrize(
    "change",
    [
        lambda grey, number: grey * 0 + 120,
        lambda grey, number: grey * 0.01 + np.linspace(5, 30, WIDTH, dtype=np.float32),
        lambda grey, number: np.tile(SOIL[0, :WIDTH], (HEIGHT, 1)),
        lambda grey, number: view(200 * number * number + 130j * number, cmath.rect(1, number)),
        lambda grey, number: wheel(grey * 0 + 120, number)[:, np.minimum(np.arange(WIDTH) + 75, WIDTH - 1)],
    ],
    ids=["blank", "covered", "streaks", "other ground", "only a strut"],
)
def test_it_says_when_it_cannot_tell(change):
    assert all(isinstance(error, str) for error in drive(2, change=change))


def test_a_pattern_that_repeats_gives_no_wrong_step():
    assert all(isinstance(error, str) or error < 1 for error in drive(2.2, ground=np.tile(SOIL[:20, :700], (35, 1))))


@pytest.mark.parametrize("seed", range(25))
def test_a_sure_step_is_right_whatever_hides_or_smears_the_soil(seed):
    random = np.random.default_rng(seed)
    hidden, smear, light = random.integers(0, 250), random.integers(1, 25), random.uniform(0.05, 1.5)

    def spoil(grey, number):
        grey = cv2.blur(grey, (1, smear | 1))
        grey[:, :hidden] = SOIL[:HEIGHT, :hidden]
        return grey * light

    errors = drive(random.choice([-1, 1]) * random.uniform(0.2, 3), random.uniform(-0.5, 0.5), spoil, frames=4)
    assert all(isinstance(error, str) or error < 0.002 * SCALE for error in errors), errors


@pytest.mark.parametrize("told_by", ["mask", "colour"])
def test_leaves_are_not_followed_though_they_fill_most_of_the_view(told_by):
    def step(open_columns):
        follow, leaves = GroundFollower(), np.ones((HEIGHT, WIDTH), bool)
        leaves[:, open_columns] = False
        mask = leaves[::8, ::8].astype(np.uint8) * 255 if told_by == "mask" else None
        for number in range(2):
            bgr = picture(np.where(leaves, view(300 - 25j * number), view(-20j * number)), number)
            bgr[leaves] = bgr[leaves] * ((0.6, 1, 0.6) if told_by == "colour" else 1)
            motion = follow(bgr, 1 + number, mask)
        return motion

    motion = step(np.r_[40:104, 300:364])
    assert np.median(motion.soil[:, 3] - motion.soil[:, 1]) * HEIGHT == pytest.approx(20, abs=0.1)
    if told_by == "mask":
        assert np.median(motion.crop[:, 3] - motion.crop[:, 1]) * HEIGHT == pytest.approx(25, abs=0.2)
    assert step([]).doubt == "plants hide the soil"


def test_another_size_or_an_earlier_stamp_starts_afresh():
    follow, frame = GroundFollower(), picture(view(0j))
    doubts = [follow(*each).doubt for each in ((frame, 2), (frame, 1), (frame[:128], 2), (frame[:9], 3), (frame, 4))]
    assert doubts == [*["no earlier frame"] * 3, "the image is too small", "no earlier frame"]


def test_the_message_carries_it_whole_and_a_bad_one_is_named():
    points = np.random.default_rng(0).random((20, 4), np.float32)
    message = ground_motion_message(GroundMotion(1_700_000_000.25, points, points[:2], 0.001), Header())
    motion = read_ground_motion(message)
    assert (motion.since, motion.error, motion.doubt) == (1_700_000_000.25, pytest.approx(0.001), "")
    assert np.array_equal(motion.soil, points) and np.array_equal(motion.crop, points[:2])
    message.soil[0] = float("nan")
    with pytest.raises(WeedError, match="shares from 0 to 1"):
        read_ground_motion(message)
    message.soil.pop()
    with pytest.raises(WeedError, match="four numbers"):
        read_ground_motion(message)
