"""How soon after each fault every coil of a Modbus server is closed, with default settings and the real detector.

python bench/fail_closed.py
"""

import argparse
import random
import signal
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from live_rig import FRAME, live_rig, read_frame
from spraying_rig import HEIGHT, NOZZLES, WIDTH, changed
from std_msgs.msg import Bool, Header
from std_srvs.srv import SetBool
from weed_msgs.msg import SprayCommand, ValveStatus

from weed_ros.messages import to_stamp
from weed_sprayer.command import LIFETIME
from weed_sprayer.settings import Settings
from weed_sprayer.valves.settings import ValveSettings
from weed_sprayer.valves_node import REVIEW_PERIOD

ALLOWANCE = 0.1  # s after the fault, or after its timeout
WATCH = 0.3  # s for which the fault outlasts its timeout
SPEED = 1.5  # m/s
MAX_DOSE = 1000.0  # L/ha, which the rig gives at 0.42 m/s
MAX_OPEN_TIME = 0.5  # s, in place of the default, so that the run is short


@contextmanager
def doing(start, end=lambda: None):
    start()
    yield
    end()


@contextmanager
def publishing(rig, message_type, topic, make):
    publisher = rig.graph.publisher(message_type, topic)
    timer = rig.graph.node.create_timer(0.02, lambda: publisher.publish(make()))
    yield
    rig.graph.node.destroy_timer(timer)
    rig.graph.node.destroy_publisher(publisher)


def command(*nozzles):
    """From another sender than the sprayer, in selective mode."""
    windows = {"nozzle": nozzles, "open_at": [0.0] * len(nozzles), "close_at": [1.0] * len(nozzles)}
    header = Header(stamp=to_stamp(time.time()))
    return SprayCommand(header=header, lifetime=LIFETIME, nozzle_count=NOZZLES, sender="bench", **windows)


def faults(rig, frame):
    """(name, its timeout, what plants it, whether it restarts a process). It ends with the sprayer stopped."""
    drive, camera, device = rig.drive, rig.drive.cameras[""], rig.device
    starters = {
        "perception": lambda: rig.graph.start("weed_bringup.perception", detector={"device": "cpu"}),
        # Fallow mode sprays the crop row too, so that some coil would always be open but for the fault.
        "sprayer": lambda: rig.start_sprayer(
            mode="fallow", require_heartbeat=True, max_dose=MAX_DOSE, estop_topics=["estop"], inhibit_topics=["inhibit"]
        ),
        "valves": lambda: rig.start_valves(estop_topics=["estop"], max_open_time=MAX_OPEN_TIME),
    }
    children = {name: start() for name, start in starters.items()}
    stops = {topic: rig.graph.publisher(Bool, topic) for topic in ("estop", "inhibit")}
    says = SimpleNamespace(estop=False, inhibit=False)  # None for silence

    def repeat_stops():
        for topic, publisher in stops.items():
            if getattr(says, topic) is not None:
                publisher.publish(Bool(data=getattr(says, topic)))

    rig.graph.node.create_timer(0.05, repeat_stops)

    @contextmanager
    def saying(topic, word):
        repeat_stops()
        with changed(says, topic, word):
            repeat_stops()
            yield

    @contextmanager
    def resuming_from_the_old_pose():
        with changed(drive, "odometry_on", False):
            rig.wait(0.3)
            drive.pose_error -= 0.3 * SPEED
        yield

    @contextmanager
    def failing_twice():
        """One write is refused, and the link goes after the first request of the reconnection."""
        device.set("refused_coils", {0})
        device.set("requests_left", 2)
        yield
        device.set("refused_coils", set())
        device.set("requests_left", None)

    def half_size(travelled, whole=camera.picture):
        return np.ascontiguousarray(whole(travelled)[::2, ::2])

    def frozen(name):
        send = children[name].process.send_signal
        return doing(lambda: send(signal.SIGSTOP), lambda: send(signal.SIGCONT))

    def killed(name):
        return doing(children[name].process.kill, lambda: children.update({name: starters[name]()}))

    def device_is(state):
        return doing(lambda: device.set(state, True), lambda: device.set(state, False))

    sprayer, watchdog = Settings(), ValveSettings().watchdog_timeout
    yield "Disarmed", 0, lambda: doing(lambda: drive.arm_client.call_async(SetBool.Request(data=False))), False
    yield "`estop`", 0, lambda: saying("estop", True), False
    yield "`inhibit`", 0, lambda: saying("inhibit", True), False
    yield "`estop` silent", sprayer.stop_timeout, lambda: saying("estop", None), False
    yield "`inhibit` gets a second publisher", REVIEW_PERIOD, lambda: publishing(rig, Bool, "inhibit", Bool), False
    yield (
        "A second sender of commands",
        0,
        lambda: publishing(rig, SprayCommand, "spray_command", lambda: command(0)),
        False,
    )
    yield "Heartbeat silent", sprayer.heartbeat_timeout, lambda: changed(drive, "heartbeat_on", False), False
    yield "Images stop", sprayer.image_timeout, lambda: changed(camera, "silent", True), False
    yield "Images frozen", 0, lambda: changed(camera, "picture", lambda _: frame), False
    yield "Images black", 0, lambda: changed(camera, "picture", lambda _: np.zeros_like(frame)), False
    yield "Image stamps old", 0, lambda: changed(camera, "stamp_error", -1.0), False
    yield "Image stamps in the future", 0, lambda: changed(camera, "stamp_error", 1.0), False
    yield "Images smaller than `camera_info`", 0, lambda: changed(camera, "picture", half_size), False
    yield "Odometry stops", sprayer.odometry_timeout, lambda: changed(drive, "odometry_on", False), False
    yield "Odometry resumes from its old pose", sprayer.odometry_timeout, resuming_from_the_old_pose, False
    yield "Pose frozen", sprayer.odometry_jump / SPEED, lambda: changed(drive, "pose_frozen", True), False
    yield "Heading jumps by 10°", 0, lambda: changed(drive, "heading_error", np.radians(10)), False
    yield "Quaternion all zero", 0, lambda: changed(drive, "orientation_valid", False), False
    yield "Dose above `max_dose`", 0, lambda: changed(drive, "speed", 0.35), False
    yield "Speed out of range", 0, lambda: changed(drive, "speed", 0.15), False
    yield "Odometry jumps", 0, lambda: doing(lambda: setattr(drive, "travelled", drive.travelled + 2)), False
    yield "Time runs backwards", 0, lambda: changed(drive, "odometry_stamp_error", -5.0), False
    yield "Device refuses writes", watchdog, lambda: device_is("refusing"), False
    yield "A write fails, then the reconnection", watchdog, failing_twice, False
    yield "Cable cut", watchdog, lambda: device_is("cut"), False
    for name, timeout in (("perception", sprayer.image_timeout), ("sprayer", 0), ("valves", watchdog)):
        yield f"`kill -STOP` {name}", timeout, lambda name=name: frozen(name), False
        yield f"`kill -9` {name}", timeout, lambda name=name: killed(name), True
    drive.arm()  # once the valves are back
    children["sprayer"].close()


def time_to_close(rig, timeout, plant_fault):
    """Infinite if a coil is open when the watch ends. With it goes what the sprayer then says."""
    while True:
        rig.drive.arm()
        rig.graph.until(lambda: rig.device.get("on") or not rig.drive.status.armed)
        rig.wait(random.uniform(0.1, 0.14))
        if rig.device.get("on"):
            break
    start = time.time()
    with plant_fault():
        rig.wait(timeout + WATCH)
        still_open, edges, reasons = rig.device.get("on"), rig.device.get("edges"), rig.drive.status.reasons
    return np.inf if still_open else edges[-1].time - start, reasons


def time_open(rig):
    """For how long a sender that is stuck keeps a coil on."""
    nozzles, statuses = [], rig.graph.collect(ValveStatus, "valve_status")
    with publishing(rig, SprayCommand, "spray_command", lambda: command(*nozzles)):
        rig.graph.until(lambda: len(statuses) > 5 and all(status.ready for status in statuses[-5:]))
        nozzles.append(0)
        rig.graph.until(lambda: rig.device.get("on"))
        rig.wait(MAX_OPEN_TIME + WATCH)
        still_open, edges = rig.device.get("on"), rig.device.get("edges")
    return np.inf if still_open else edges[-1].time - edges[-2].time


def in_time(name, timeout, times):
    allowed = f"{timeout * 1000:.0f} ms" if timeout else "–"
    print(f"| {name} | {allowed} | {np.median(times) * 1000:.0f} ms | {max(times) * 1000:.0f} ms |", flush=True)
    return max(times) <= timeout + ALLOWANCE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4, help="of each fault; half as many of the slow ones")
    parser.add_argument("--frame", type=Path, default=FRAME, help="a picture in which a row runs from top to bottom")
    parser.add_argument("--reasons", action="store_true", help="also print what the sprayer said of each fault")
    options = parser.parse_args()
    frame, few, verdicts = read_frame(options.frame, (WIDTH, HEIGHT)), max(options.trials // 2, 1), {}
    print("| Fault | Timeout | All closed, median | All closed, worst |\n" + "| --- " * 4 + "|")
    with live_rig(real_detector=True, speed=SPEED) as rig:
        rig.drive.cameras[""].show(rig.graph, frame)
        for name, timeout, plant_fault, restarts in faults(rig, frame):
            trials = [time_to_close(rig, timeout, plant_fault) for _ in range(few if restarts else options.trials)]
            verdicts[name] = in_time(name, timeout, [seconds for seconds, _ in trials])
            if options.reasons:
                print("   ", "; ".join(trials[-1][1]))
        name = "A nozzle stays open in selective mode"
        verdicts[name] = in_time(name, MAX_OPEN_TIME, [time_open(rig) for _ in range(few)])
    if late := [name for name, kept in verdicts.items() if not kept]:
        sys.exit(f"more than {ALLOWANCE * 1000:.0f} ms late: {', '.join(late)}")


if __name__ == "__main__":
    main()
