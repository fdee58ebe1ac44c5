"""From a phone's browser, through the real cab, sprayer and valves processes, to the coils of a Modbus server.

The test is the detector, as under `--detector none`. bench/cab.py has the times.
"""

import io
import json
import os
import signal
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from browser import PHONE, PHONE_SIDEWAYS, open_page
from cab_page import PATIENCE, CabPage, printed_link
from field_drive import children
from modbus_device import PATIENT, ModbusDevice
from relay import Relay
from ros_graph import Graph
from sensor_msgs.msg import Image
from sprayer_drive import NO_STOPS
from spraying_rig import HEIGHT, NOZZLES, WIDTH, Drive, changed, write_rig
from std_msgs.msg import Bool, Header
from weed_msgs.msg import ModelInfo

from weed_bringup.cab.painting import COLOURS, TINT
from weed_core.previews import PreviewClock
from weed_ros.messages import image_message, to_nanoseconds, to_stamp

MARKUP = "<img src=x id=planted onerror=alert(1)>"
WEEDY_COILS = {2, 7, 17, 22}
SCREENS = ("drive", "setup", "camera", "nozzles", "jobs")


def weedctl(graph, *arguments):
    return graph.run(sys.executable, "-m", "weed_tools.cli", *arguments, "--namespace", graph.namespace)


def film(graph, camera):
    """Grey frames, with the stamps of the camera's boxes: only those that the page would show."""
    images, publish_boxes = graph.publisher(Image, "image_raw", 1), camera.publish
    frame, clock = np.full((HEIGHT, WIDTH, 3), 90, np.uint8), PreviewClock()

    def publish(now, *rest):
        if clock.due(to_nanoseconds(to_stamp(now))):
            images.publish(image_message(frame, Header(stamp=to_stamp(now), frame_id=camera.frame)))
        publish_boxes(now, *rest)

    camera.publish = publish


@pytest.fixture(scope="module")
def machine(ros, browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cab")
    with ModbusDevice() as device, Graph(f"/cab_{os.getpid()}", folder) as graph, Drive(graph) as drive:
        drive.announcer.publish(ModelInfo(crop=MARKUP, model=MARKUP))
        film(graph, drive.cameras[""])
        sprayer = {"rig": write_rig(folder / "rig.yaml"), "crop": MARKUP, "crop_height": 0.0, "log_folder": str(folder)}
        sprayer |= dict.fromkeys(["image_timeout", "odometry_timeout", "valves_timeout"], 2.0) | NO_STOPS
        sections = {"sprayer": sprayer, "valves": device.settings(nozzle_count=NOZZLES, **PATIENT)}
        file = folder / "field.yaml"
        file.write_text(yaml.safe_dump({node: {"ros__parameters": values} for node, values in sections.items()}))
        run = weedctl(graph, "run", "--params-file", file, "--cab", 0, "--detector", "none")
        link = printed_link(run)
        with Relay(link) as wifi, open_page(browser, wifi.link, PHONE, touch=True) as page:
            yield SimpleNamespace(graph=graph, drive=drive, device=device, run=run, link=link, wifi=wifi, page=page)


@pytest.fixture
def cab(machine):
    cab = CabPage(machine.page)
    machine.page.dispatch_event("[data-screen=nozzles]", "click")  # it draws no pictures
    machine.drive.request_arm(False)
    cab.until(lambda: not machine.device.on)
    return cab


def coils_switch(machine, cab):
    edges = len(machine.device.edges)
    cab.until(lambda: {edge.coil for edge in machine.device.edges[edges:]} >= WEEDY_COILS)


def shows(page, colour, within):
    """Whether the camera's picture holds this colour."""
    return page.evaluate(
        """([blue, green, red, within]) => {
          const canvas = document.querySelector("#cameras canvas");
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const off = (at) => Math.abs(data[at] - red) + Math.abs(data[at + 1] - green) + Math.abs(data[at + 2] - blue);
          return !canvas.hidden && data.some((_, at) => at % 4 === 0 && off(at) < within);
        }""",
        [float(channel) for channel in (*colour, within)],
    )


def test_a_hold_arms_the_page_shows_the_work_and_one_tap_stops_it(machine, cab):
    page = machine.page
    cab.open("drive")
    page.tap("#arm")
    assert not cab.within(1.7, lambda: cab.state in ("spraying", "paused")) and not machine.device.edges
    assert MARKUP in cab.until(lambda: cab.text("arm-job"))

    cab.arm()
    coils_switch(machine, cab)
    cab.until(lambda: page.locator("#boom i:nth-child(3).open").count())
    assert not page.locator("#boom i:nth-child(13).open").count()
    cab.until(lambda: cab.text("speed") == "1.0 m/s" and cab.text("weeds") not in ("0", "–"))
    cab.until(
        lambda: shows(page, COLOURS["weed"], 60) and shows(page, TINT * np.array(COLOURS["spray"]) + (1 - TINT) * 90, 8)
    )
    with changed(machine.drive, "speed", 0.1):
        cab.until(lambda: "speed is outside 0.2 to 3.5 m/sDrive within that range" in cab.text("reasons"))
    cab.stop()
    cab.until(lambda: not machine.device.on)
    assert not page.locator("#planted").count()


def test_a_lost_link_shows_nothing_old_and_neither_it_nor_the_cabs_silence_stops_the_spraying(machine, cab):
    machine.drive.arm()
    cab.open("drive")
    cab.until(lambda: cab.state == "spraying" and machine.page.is_visible("#cameras canvas"))
    node = next(pid for pid, command in children(machine.run.process.pid).items() if "cab.node" in command)
    with changed(machine.wifi, "cut", True):
        cab.until(lambda: [cab.text(name) for name in ("state", "speed", "weeds")] == ["No link", "–", "–"])
        cab.until(lambda: not machine.page.locator("#cameras canvas:visible, #boom i, #arm:enabled").count())
        os.kill(node, signal.SIGSTOP)
        try:
            coils_switch(machine, cab)
        finally:
            os.kill(node, signal.SIGCONT)
    cab.until(lambda: cab.state == "spraying")


def test_nozzles_fire_only_at_a_standstill_and_while_a_linked_page_holds_the_button(machine, cab):
    device = machine.device
    cab.until(lambda: "not known to stand still" in cab.text("fire-refusals"))
    with changed(machine.drive, "speed", 0.0):
        cab.until(lambda: not cab.text("fire-refusals") and cab.state == "disarmed")
        machine.page.click("#following")
        with cab.holding("fire", lambda: device.on):
            assert device.on <= {1}
        cab.until(lambda: not device.on)

        with cab.holding("flush", lambda: len(device.on) == NOZZLES):
            with changed(machine.wifi, "cut", True):
                cab.until(lambda: not device.on and cab.state == "offline")
                edges = len(device.edges)
            cab.until(lambda: cab.state == "disarmed")
            assert not cab.within(0.3, lambda: len(device.edges) > edges)

        inhibit = machine.graph.publisher(Bool, "inhibit")
        with cab.holding("flush", lambda: len(device.on) == NOZZLES):
            cab.until(lambda: inhibit.publish(Bool(data=True)) or "inhibited" in cab.text("fire-refusals"))
            cab.until(lambda: not device.on)
        cab.until(lambda: inhibit.publish(Bool(data=False)) or not cab.text("fire-refusals"))


def test_a_jobs_report_opens_and_downloads_and_its_names_stay_text(machine, cab):
    page = machine.page
    if not list(machine.graph.folder.glob("*.jsonl")):
        machine.drive.arm()
        coils_switch(machine, cab)
        cab.stop()
    log = next(machine.graph.folder.glob("*.jsonl"))
    log.rename(log.with_name(f'{MARKUP} "é";.jsonl'))
    cab.open("jobs")
    page.click("#job-list button")
    report = page.frame_locator("#report")
    report.get_by_text(f"Model: {MARKUP}").wait_for()
    assert not page.locator("#planted").count() and not report.locator("#planted").count()
    with page.expect_download() as download:
        page.click("#download")
    with zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())) as archive:
        assert {"report.html", "plants.csv", f'{MARKUP} "é";.jsonl'} <= set(archive.namelist())
        assert archive.read("pulses.csv").count(b"\n") > len(WEEDY_COILS)


def test_a_wrong_token_and_another_origin_get_nothing_and_change_nothing(machine, cab):
    machine.drive.arm()
    with machine.page.context.browser.new_context(bypass_csp=True) as context:
        other = context.new_page()
        other.set_default_timeout(1000 * PATIENCE)
        answer = other.goto(machine.wifi.link.rstrip("/")[:-1] + "/")
        assert answer.status == 403 and "STOP" not in other.content()
        other.goto(machine.wifi.link + "shared/style.css")  # another port is another origin
        outcomes = other.evaluate(
            """async (link) => {
              await fetch(link + "stop", { method: "POST", mode: "no-cors" }).catch(() => {});
              const read = await fetch(link + "jobs").then(() => "read", () => "refused");
              const sockets = ["controls", "pictures"].map((path) => new Promise((done) => Object.assign(
                new WebSocket(link.replace("http", "ws") + path),
                { onopen: () => done("open"), onerror: () => done("refused") })));
              return [read, ...(await Promise.all(sockets))];
            }""",
            machine.link,
        )
    assert outcomes == ["refused"] * 3
    coils_switch(machine, cab)


@pytest.mark.parametrize("size", [PHONE_SIDEWAYS, PHONE])
def test_stop_is_large_and_in_view_on_every_screen(machine, size):
    page = machine.page
    page.set_viewport_size({"width": size[0], "height": size[1]})
    for screen in SCREENS:
        page.dispatch_event(f"[data-screen={screen}]", "click")
        box = page.locator("#stop").bounding_box()
        assert min(box["width"], box["height"]) >= 70
        assert box["x"] + box["width"] <= size[0] and box["y"] + box["height"] <= size[1]
        assert page.evaluate("document.querySelector('main').scrollWidth") <= size[0]


def test_doctors_findings_are_shown(machine, cab):
    cab.open("setup")
    machine.page.click("#doctor")
    assert "another detector needs a class map" in cab.until(lambda: cab.text("findings"))


def test_the_commands_arm_tell_and_disarm_the_same_sprayer(machine, cab):
    graph = machine.graph
    watch = weedctl(graph, "status", "--watch", "--json", "--wait", 60)
    graph.until(lambda: '"state": "disarmed"' in watch.output)
    assert weedctl(graph, "arm", "--wait", 60).wait() == 0
    graph.until(lambda: machine.device.on and '"state": "spraying"' in watch.output)
    assert weedctl(graph, "disarm", "--wait", 60).wait() == 0
    graph.until(lambda: not machine.device.on)
    assert watch.interrupt() == 0
    assert json.loads(watch.output.splitlines()[0])["crop"] == MARKUP
