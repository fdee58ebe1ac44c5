"""Judges what the cameras and the odometry publish."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from rclpy.qos import ReliabilityPolicy

from weed_core.errors import WeedError
from weed_core.image_health import NO_COLOUR, USUAL_LAG, FrameWatch
from weed_core.pixels import Picture, read_picture
from weed_core.stamps import stamp_fault
from weed_ros.environment import TRANSPORT_ADVICE
from weed_ros.messages import to_seconds
from weed_sprayer.readings import read_lens, read_odometry, read_twist
from weed_tools.doctor.finding import Finding, fail, ok, warn
from weed_tools.doctor.setup import Setup
from weed_tools.doctor.survey import TopicSurvey
from weed_tools.listening import Sample

DEFAULT_SEGMENT = 512 * 1024  # bytes of Fast DDS's shared memory; best effort loses images that are larger
RELIABLE_FIX = f"make the driver publish reliably, or {TRANSPORT_ADVICE}"
CALIBRATE_FIX = "calibrate the camera at this resolution (ROS's camera_calibration), and give its driver the file"
CLOCK_FIX = "synchronise the computers' clocks (chrony), or set the detector's stamp_offset; for a bag, use_sim_time"


def check_inputs(setup: Setup, heard: TopicSurvey) -> Iterator[Finding]:
    if heard.node.get_clock().now().nanoseconds == 0:
        yield fail("stamps", "use_sim_time is on, but /clock is silent", "play the bag with --clock, or turn it off")
        return
    for name in setup.prefixes:
        yield from _check_camera(setup, heard, name)
    yield (
        _check_odometry(setup, heard.odometry)
        if heard.odometry
        else ok("odometry", "none: the cameras tell the motion")
    )


def _check_camera(setup: Setup, heard: TopicSurvey, name: str) -> Iterator[Finding]:
    images, picture = heard.images[name], None
    if images.messages:
        yield ok("topics", f"{images.topic} arrives")
    elif setup.detector.sources:
        yield fail("topics", images.silence(0), "perception opens this camera: start the pipeline, and read its log")
    else:
        yield fail("topics", images.silence(0), "start the camera's driver, or name its topic with --image")
    yield from _check_qos(heard, images)
    if images.messages:
        try:
            pictures = [read_picture(message) for message in images.messages]
            picture = pictures[-1]
            yield _check_content(images.topic, pictures)
        except WeedError as error:
            yield fail(
                "images", f"{images.topic}: {error}", "take the colour stream, in an encoding of docs/cameras.md"
            )
        yield _check_stamps(images, setup.detector.stamp_offset, setup.sprayer.image_timeout)
    yield _check_calibration(setup, heard, name, picture)


def _check_qos(heard: TopicSurvey, images: Sample) -> Iterator[Finding]:
    publishers = heard.node.get_publishers_info_by_topic(images.topic)
    if any(publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for publisher in publishers):
        subscribers = heard.node.get_subscriptions_info_by_topic(images.topic)
        deaf = [s.node_name for s in subscribers if s.qos_profile.reliability == ReliabilityPolicy.RELIABLE]
        text = f"{images.topic} is best effort"
        if not images.messages:
            yield fail("qos", f"{text}, and none of its images gets through", RELIABLE_FIX)
        elif deaf:
            fix = "subscribe best effort there, or make the driver publish reliably"
            yield warn("qos", f"{text}, so {deaf[0]}, which asks for reliable, hears nothing", fix)
        elif len(images.messages[0].data) > DEFAULT_SEGMENT:
            yield warn("qos", f"{text}, which can lose images of this size", RELIABLE_FIX)
        else:
            yield ok("qos", f"{text}, and the detector matches that")
    elif publishers:
        yield ok("qos", f"{images.topic} is reliable")


def _check_content(topic: str, pictures: list[Picture]) -> Finding:
    watch = FrameWatch()
    faults = {watch.fault(picture.resized(512, 288), 1.0, 1.0) for picture in pictures}
    if "black" in faults:
        return fail("images", f"{topic} is black", "uncover the lens, and check the light and the exposure")
    if "frozen" in faults:
        return fail("images", f"{topic} repeats frames", "restart the driver, at a rate that the camera really gives")
    if watch.grey:
        return warn("images", f"{topic} has {NO_COLOUR}", "set the driver to a colour encoding")
    return ok("images", f"{topic} is {pictures[-1].width}x{pictures[-1].height}")


def _check_stamps(images: Sample, offset: float, timeout: float) -> Finding:
    stamps = [(stamp := to_seconds(message.header.stamp)) and stamp + offset for message in images.messages]
    fault, lag = _timing(stamps, images.arrivals, timeout)
    if fault:
        fix = "make the driver stamp each frame with the time of its exposure" if min(stamps) <= 0 else CLOCK_FIX
        return fail("stamps", f"{images.topic}: {fault}", fix)
    text = f"{images.topic} arrives {1000 * lag:.0f} ms after its stamps"
    return warn("stamps", text, CLOCK_FIX) if lag > USUAL_LAG else ok("stamps", text)


def _timing(stamps: list[float], arrivals: list[float], timeout: float) -> tuple[str, float]:
    """What is wrong with a topic's stamps, and its least lag, in which our own delays count least."""
    lag = min(arrival - stamp for stamp, arrival in zip(stamps, arrivals, strict=True))
    steps = np.diff(stamps)
    if fault := stamp_fault(min(stamps) + lag + USUAL_LAG, min(stamps)):
        return fault + (f" by {-lag:.2f} s" if lag < 0 else ""), lag
    if lag > timeout:
        return f"stamps lag by {lag:.2f} s, more than the sprayer's timeout of {timeout:g} s", lag
    if len(steps) and steps.min() <= 0:
        return "stamps stand still or run backwards", lag
    if len(steps) and steps.min() > timeout:
        return f"messages come every {steps.min():.2f} s, more than the sprayer's timeout of {timeout:g} s", lag
    return "", lag


def _check_calibration(setup: Setup, heard: TopicSurvey, name: str, picture: Picture | None) -> Finding:
    infos = heard.infos[name]
    if not infos.messages:
        return fail("calibration", infos.silence(0), "start the camera's driver, or name the topic with --camera-info")
    try:
        lens = read_lens(
            infos.messages[0], setup.sprayer.rectified, (picture.width, picture.height) if picture else None
        )
    except WeedError as error:
        return fail("calibration", f"{infos.topic}: {error}", CALIBRATE_FIX)
    if not lens.calibrated:
        return fail("calibration", f"{infos.topic} is not calibrated", CALIBRATE_FIX)
    if picture and (lens.width, lens.height) != (picture.width, picture.height):
        sizes = f"{lens.width}x{lens.height}, but the images are {picture.width}x{picture.height}"
        return fail("calibration", f"{infos.topic} is for {sizes}", CALIBRATE_FIX)
    vehicle_frame: str | None = setup.sprayer.vehicle_frame
    if setup.sprayer.motion == "odometry" and heard.odometry:
        vehicle_frame = next((message.child_frame_id for message in heard.odometry.messages), None)
    if setup.rig.cameras[name].mount is None and vehicle_frame is not None:
        try:
            heard.frames.mount(vehicle_frame, infos.messages[0].header.frame_id)
        except WeedError as error:
            return fail("calibration", error, "publish that transform, or measure the mount with `weedctl calibrate`")
    return ok("calibration", f"{infos.topic} is calibrated")


def _check_odometry(setup: Setup, sample: Sample) -> Finding:
    if not sample.messages:
        return fail("odometry", sample.silence(0), "start the odometry, name its topic with --odom, or set `motion`")
    has_poses = setup.sprayer.motion == "odometry"
    readings = [(read_odometry if has_poses else read_twist)(message) for message in sample.messages]
    fault, _ = _timing([reading.stamp for reading in readings], sample.arrivals, setup.sprayer.odometry_timeout)
    if fault:
        return fail("odometry", f"{sample.topic}: {fault}", "publish it at 20 Hz or more, stamped by the same clock")
    if any(math.isnan(reading.yaw) for reading in readings):
        return fail("odometry", f"{sample.topic}: its orientation is all zero, or not a number", "fill in the heading")
    first, last = readings[0], readings[-1]
    moved = math.hypot(last.x - first.x, last.y - first.y) / max(last.stamp - first.stamp, 1e-9)
    speed = float(np.mean([math.hypot(reading.vx, reading.vy) for reading in readings]))
    if has_poses and not speed:
        return ok("odometry", f"{sample.topic} has no twist, or stands; its pose moves at {moved:.2f} m/s")
    if has_poses and len(readings) > 1 and not abs(moved - speed) <= 0.2 + 0.3 * speed:
        text = f"{sample.topic}: the pose moves at {moved:.2f} m/s, but the twist says {speed:.2f} m/s"
        return fail("odometry", text, "fill both pose and twist, in metres and seconds")
    return ok("odometry", f"{sample.topic} gives {speed:.2f} m/s")
