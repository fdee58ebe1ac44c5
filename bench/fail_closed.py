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

import numpy as np
from live_rig import FRAME, live_rig, read_frame
from spraying_rig import HEIGHT, WIDTH, changed
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from weed_sprayer.settings import Settings
from weed_sprayer.valves.settings import ValveSettings

ALLOWANCE = 0.1  # s after the fault, or after its timeout
WATCH = 0.7  # s for which the fault lasts


@contextmanager
def doing(start, end=lambda: None):
    start()
    yield
    end()


def faults(rig, frame):
    """(name, its timeout, what plants it, whether it restarts a process)."""
    drive, camera, device = rig.drive, rig.drive.cameras[""], rig.device
    starters = {
        "perception": lambda: rig.graph.start("weed_bringup.perception", detector={"device": "cpu"}),
        # Fallow mode sprays the crop row too, so that some coil would always be open but for the fault.
        "sprayer": lambda: rig.start_sprayer(mode="fallow", require_heartbeat=True),
        "valves": rig.start_valves,
    }
    children = {name: start() for name, start in starters.items()}
    stops = {topic: rig.graph.publisher(Bool, topic) for topic in ("estop", "inhibit")}

    def pressed(topic):
        return doing(lambda: stops[topic].publish(Bool(data=True)), lambda: stops[topic].publish(Bool(data=False)))

    def frozen(name):
        send = children[name].process.send_signal
        return doing(lambda: send(signal.SIGSTOP), lambda: send(signal.SIGCONT))

    def killed(name):
        return doing(children[name].process.kill, lambda: children.update({name: starters[name]()}))

    def device_is(state):
        return doing(lambda: device.set(state, True), lambda: device.set(state, False))

    sprayer, watchdog = Settings(), ValveSettings().watchdog_timeout
    yield "Disarmed", 0, lambda: doing(lambda: drive.arm_client.call_async(SetBool.Request(data=False))), False
    yield "`estop`", 0, lambda: pressed("estop"), False
    yield "`inhibit`", 0, lambda: pressed("inhibit"), False
    yield "Heartbeat silent", sprayer.heartbeat_timeout, lambda: changed(drive, "heartbeat_on", False), False
    yield "Images stop", sprayer.image_timeout, lambda: changed(camera, "silent", True), False
    yield "Images frozen", 0, lambda: changed(camera, "picture", lambda _: frame), False
    yield "Images black", 0, lambda: changed(camera, "picture", lambda _: np.zeros_like(frame)), False
    yield "Image stamps old", 0, lambda: changed(camera, "stamp_error", -1.0), False
    yield "Image stamps in the future", 0, lambda: changed(camera, "stamp_error", 1.0), False
    yield "Odometry stops", sprayer.odometry_timeout, lambda: changed(drive, "odometry_on", False), False
    yield "Speed out of range", 0, lambda: changed(drive, "speed", 0.15), False
    yield "Odometry jumps", 0, lambda: doing(lambda: setattr(drive, "travelled", drive.travelled + 2)), False
    yield "Time runs backwards", 0, lambda: changed(drive, "odometry_stamp_error", -5.0), False
    yield "Device refuses writes", watchdog, lambda: device_is("refusing"), False
    yield "Cable cut", watchdog, lambda: device_is("cut"), False
    for name, timeout in (("perception", sprayer.image_timeout), ("sprayer", 0), ("valves", watchdog)):
        yield f"`kill -STOP` {name}", timeout, lambda name=name: frozen(name), False
        yield f"`kill -9` {name}", timeout, lambda name=name: killed(name), True


def time_to_close(rig, plant_fault):
    """Infinite if a coil is open when the watch ends."""
    while True:
        rig.drive.arm()
        rig.graph.until(lambda: rig.device.get("on") or not rig.drive.status.armed)
        rig.wait(random.uniform(0.1, 0.14))
        if rig.device.get("on"):
            break
    start = time.time()
    with plant_fault():
        rig.wait(WATCH)
        still_open, edges = rig.device.get("on"), rig.device.get("edges")
    return np.inf if still_open else edges[-1].time - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4, help="of each fault; half as many of those that kill")
    parser.add_argument("--frame", type=Path, default=FRAME, help="a picture in which a row runs from top to bottom")
    options = parser.parse_args()
    frame, late = read_frame(options.frame, (WIDTH, HEIGHT)), []
    print("| Fault | Timeout | All closed, median | All closed, worst |\n" + "| --- " * 4 + "|")
    with live_rig(real_detector=True, speed=1.5) as rig:
        rig.drive.cameras[""].show(rig.graph, frame)
        for name, timeout, plant_fault, restarts in faults(rig, frame):
            trials = max(options.trials // 2, 1) if restarts else options.trials
            times = 1000 * np.array([time_to_close(rig, plant_fault) for _ in range(trials)])
            allowed = f"{timeout * 1000:.0f} ms" if timeout else "–"
            print(f"| {name} | {allowed} | {np.median(times):.0f} ms | {times.max():.0f} ms |", flush=True)
            if times.max() > 1000 * (timeout + ALLOWANCE):
                late.append(name)
    if late:
        sys.exit(f"more than {ALLOWANCE * 1000:.0f} ms late: {', '.join(late)}")


if __name__ == "__main__":
    main()
