"""How soon the cab page closes the coils of a Modbus server, and what its viewers cost the detector.

python bench/cab.py
"""

import argparse
import asyncio
import os
import random
import sys
import time
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from socket import SO_RCVBUF, SOL_SOCKET

import numpy as np
import psutil
from live_rig import FRAME, live_rig, read_frame

# isort: split
from browser import PHONE, chromium, chromium_path, open_page
from cab_client import connected, next_picture, next_state
from cab_page import CabPage, printed_link
from modbus_device import PATIENT
from relay import Relay
from spraying_rig import HEIGHT, NOZZLES, WIDTH, changed
from vision_msgs.msg import Detection2DArray

from weed_bringup.cab.demand import LINGER
from weed_ros.boxes import read_boxes

VIEWERS = 5
BLOCK = 3.0  # s for which the latency is sampled at a time
ALLOWED_RISE = 0.1
WATCH = 0.4  # s for which the coils are watched after each act


def attempts():
    yield from range(30)
    sys.exit("no coil stays open for a trial: the machine is too busy, so try --patient")


def time_to_close(rig, since):
    time.sleep(WATCH)
    return np.inf if rig.device.get("on") else rig.device.get("edges")[-1].time - since


async def stop(rig, link):
    for _ in attempts():
        rig.drive.arm()
        async with connected(link, "controls") as controls:
            await next_state(controls)
            rig.wait(random.uniform(0.2, 0.24))
            if rig.device.get("on"):
                asked = time.time()
                await controls.send_json({"do": "stop"})
                return time_to_close(rig, asked)


async def flush(rig, wifi, ending):
    """Holds the button as the page does, until it is released or the link is cut."""

    async def hold(controls):
        press, state = str(random.random()), await next_state(controls)
        while True:
            state = await next_state(controls, tick=state["tick"], press=press, nozzles=list(range(NOZZLES)))

    for _ in attempts():
        async with connected(wifi.link, "controls") as controls:
            holding = asyncio.create_task(hold(controls))
            await asyncio.sleep(random.uniform(0.4, 0.5))
            flushing = len(rig.device.get("on")) == NOZZLES
            ended, wifi.cut = time.time(), ending == "cut"
            if not wifi.cut:
                holding.cancel()
                await controls.send_json({"do": "release"})
            seconds = await asyncio.to_thread(time_to_close, rig, ended)
            holding.cancel()
            wifi.cut = False
        if flushing:
            return seconds


def time_to_say_no_link(cab, wifi):
    cab.until(lambda: cab.state != "offline")
    cab.page.wait_for_timeout(random.uniform(200, 300))
    cut = time.time()
    with changed(wifi, "cut", True):
        cab.until(lambda: cab.state == "offline")
        return time.time() - cut


def closing_times(rig, link, trials):
    """(what happens, its limit, the seconds of each trial)"""
    yield "Stop is requested: all coils closed", 0.1, [asyncio.run(stop(rig, link)) for _ in range(trials)]
    with changed(rig.drive, "speed", 0.0), Relay(link) as wifi:
        for ending, name in (("release", "Flush is released"), ("cut", "The link is cut during a flush")):
            yield f"{name}: all coils closed", 0.3, [asyncio.run(flush(rig, wifi, ending)) for _ in range(trials)]
        if chromium_path():
            with chromium() as browser, open_page(browser, wifi.link, PHONE) as page:
                seconds = [time_to_say_no_link(CabPage(page), wifi) for _ in range(max(trials // 2, 1))]
            yield "The link is cut: Chromium shows “No link”", 1.0, seconds


def host_viewers(link, watching, pictures):
    """In a process of its own. The last viewer goes on asking for pictures, and reads nothing."""
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))  # phones have processors of their own

    async def view(path, stalled):
        async with connected(link, path) as socket:
            if stalled:  # so that its buffers fill at once
                socket.get_extra_info("socket").setsockopt(SOL_SOCKET, SO_RCVBUF, 4096)
            while stalled:
                await socket.send_json({"do": "next"})
                await asyncio.sleep(0.25)
            while True:
                answer = await (next_state if path == "controls" else next_picture)(socket)
                pictures.value += path == "pictures" and answer is not None

    async def follow():
        while True:
            await asyncio.to_thread(watching.wait)
            paths = ("controls", "pictures")
            views = [asyncio.create_task(view(path, n == VIEWERS - 1)) for n in range(VIEWERS) for path in paths]
            while watching.is_set():
                await asyncio.sleep(0.05)
            for each in views:
                each.cancel()
            await asyncio.gather(*views, return_exceptions=True)

    asyncio.run(follow())


def processor_times(processes):
    return np.array([sum(psutil.Process(child.process.pid).cpu_times()[:2]) for child in processes])


def viewers_cost(rig, link, rounds, processes):
    """Blocks with and without viewers alternate, since the machine's speed drifts."""
    context, node, latencies = get_context("spawn"), rig.graph.node, []
    watching, pictures = context.Event(), context.Value("i")
    blocks, idle_work = {False: [], True: []}, 0

    used = {watched: np.zeros(len(processes)) for watched in blocks}

    def hear(data, details):
        latencies.append((details["received_timestamp"] - read_boxes(data).nanoseconds) * 1e-6)

    def sample(watched):
        latencies.clear()
        used[watched] -= processor_times(processes)
        rig.wait(BLOCK)
        used[watched] += processor_times(processes)
        blocks[watched] += latencies

    def drawn():
        return int(rig.graph.until(lambda: rig.graph.diagnosis("cab").get("frames drawn")))

    node.create_subscription(Detection2DArray, "detections", hear, 100, raw=True)
    with ExitStack() as stack:
        viewers = context.Process(target=host_viewers, args=(link, watching, pictures))
        viewers.start()
        stack.callback(viewers.kill)
        rig.drive.arm()
        for _ in range(rounds):
            rig.wait(LINGER + 0.5)
            before = drawn()
            sample(False)
            idle_work += drawn() - before + node.count_subscribers("preview") + node.count_subscribers("spray_mask")
            watching.set()
            pictures.value = 0
            rig.graph.until(lambda: pictures.value >= VIEWERS)
            pictures.value = 0
            sample(True)
            rate = pictures.value / BLOCK / (VIEWERS - 1)
            watching.clear()

    print(
        "\n| Viewers | Frames | Latency, median | 95th percentile | Perception | Sprayer | Cab |\n" + "| --- " * 7 + "|"
    )
    for name, watched in (("None", False), ("Five, one stalled", True)):
        taken, shares = blocks[watched], " | ".join(f"{each:.1%}" for each in used[watched] / (rounds * BLOCK))
        print(f"| {name} | {len(taken)} | {np.median(taken):.1f} ms | {np.percentile(taken, 95):.1f} ms | {shares} |")
    rise = np.median(blocks[True]) / np.median(blocks[False]) - 1
    print(f"\nThe median changed by {rise:+.1%}. Each viewer that read got {rate:.1f} pictures a second.")
    print(f"With none, frames drawn and subscriptions to the cab's images: {idle_work}.")
    return rise < ALLOWED_RISE and not idle_work


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=8, help="of each way to close the coils")
    parser.add_argument("--rounds", type=int, default=5, help="of a block without viewers and one with")
    parser.add_argument("--frame", type=Path, default=FRAME, help="a picture in which a row runs from top to bottom")
    parser.add_argument("--patient", action="store_true", help="lengthen the inputs' timeouts, for a busy machine")
    options, verdicts = parser.parse_args(), {}
    timeouts = dict.fromkeys(["image_timeout", "odometry_timeout", "valves_timeout"], 2.0)
    with live_rig(real_detector=True, speed=1.5) as rig:
        rig.drive.cameras[""].show(rig.graph, read_frame(options.frame, (WIDTH, HEIGHT)))
        perception = rig.graph.start("weed_bringup.perception", detector={"device": "cpu"})
        # Fallow mode sprays the crop row too, so that some coil is always open.
        sprayer = rig.start_sprayer(mode="fallow", **timeouts if options.patient else {})
        rig.start_valves(**PATIENT if options.patient else {})
        link = printed_link(cab := rig.graph.start("weed_bringup.cab.node", listen="0"))
        verdicts["the viewers' cost"] = viewers_cost(rig, link, options.rounds, [perception, sprayer, cab])
        print("\n| What happens | Limit | Median | Worst |\n" + "| --- " * 4 + "|")
        for name, limit, seconds in closing_times(rig, link, options.trials):
            figures = " | ".join(f"{1000 * each:.0f} ms" for each in (limit, np.median(seconds), max(seconds)))
            print(f"| {name} | {figures} |", flush=True)
            verdicts[name] = max(seconds) <= limit
    if missed := [name for name, kept in verdicts.items() if not kept]:
        sys.exit(f"over the limit: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
