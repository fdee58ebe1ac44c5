import signal
import subprocess
import sys

import pytest
import yaml
from modbus_device import ModbusDevice
from std_msgs.msg import Bool, Empty
from waiting import eventually

from weed_ros.qos import LATCHED

STOPS = {"estop_topics": ["estop"], "inhibit_topics": ["inhibit"], "stop_timeout": 5.0}


@pytest.fixture
def device():
    with ModbusDevice("turck") as device:
        yield device


@pytest.fixture
def switches(graph):
    publishers = {topic: graph.publisher(Bool, topic, LATCHED) for topic in ("estop", "inhibit")}
    for publisher in publishers.values():
        publisher.publish(Bool(data=False))
    return publishers


@pytest.fixture
def nozzles(device, graph, switches, tmp_path):
    started = []

    def start(*arguments, stops=STOPS, **changes):
        settings = device.settings(outputs=[12, 11, 10], reply_timeout=5.0, watchdog_timeout=2.0) | changes
        sections = {"/**/valves": {"ros__parameters": settings}, "/**/sprayer": {"ros__parameters": stops}}
        (tmp_path / "field.yaml").write_text(yaml.safe_dump(sections))
        command = [sys.executable, "-m", "weed_tools.cli", "nozzles", *arguments, "--params-file", "field.yaml"]
        command += ["--namespace", graph.namespace]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_nozzles_fire_one_by_one_in_the_rigs_order_once_confirmed(device, nozzles):
    output, _ = nozzles("prime", "--seconds", "0.3").communicate("y\n")
    opened = [edge.coil for edge in device.edges if edge.on]
    assert list(dict.fromkeys(opened)) == [12, 11, 10]
    assert [edge.on for edge in device.edges] == [True, False] * len(opened)
    assert "nozzle 0 (output 12)" in output and "every valve is closed" in output


def test_without_a_yes_the_device_is_not_touched(device, nozzles):
    process = nozzles("flush")
    process.communicate("\n")
    assert process.returncode == 1 and not device.registers and not device.edges


def test_valves_that_nothing_would_close_are_not_opened(device, nozzles):
    output, _ = nozzles("fire", "--yes", watchdog="none").communicate()
    assert "allow_no_watchdog" in output and not device.edges


def test_ending_a_flush_closes_every_valve_at_once(device, nozzles):
    process = nozzles("flush", "--yes")
    eventually(lambda: device.on == {10, 11, 12})
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert not device.on and not any(edge.by_watchdog for edge in device.edges)


def ended(graph, process, doing=None):
    graph.until(lambda: process.poll() is not None, doing)
    assert process.returncode == 1
    return process.stdout.read()


def test_a_pressed_emergency_stop_keeps_the_device_untouched_even_if_none_is_declared(device, graph, switches, nozzles):
    switches["estop"].publish(Bool(data=True))
    output = ended(graph, nozzles("flush", "--yes", "--seconds", "0.1", stops={"estop_topics": ["none"]}))
    assert "the emergency stop is pressed" in output and "real valves need inhibit_topics" in output
    assert not device.registers and not device.edges


@pytest.mark.parametrize(("stop", "reason"), [("boom", "inhibited (boom)"), ("heartbeat", "no heartbeat")])
def test_a_stop_ends_a_flush(device, graph, nozzles, stop, reason):
    boom, heartbeat = graph.publisher(Bool, "raised"), graph.publisher(Empty, "heartbeat")
    stops = {"inhibit_topics": ["boom"], "require_heartbeat": True}
    stops["heartbeat_timeout"] = 0.5 if stop == "heartbeat" else 5.0
    process = nozzles("flush", "--yes", "--remap", "boom:=raised", stops=STOPS | stops)
    graph.until(lambda: device.on, lambda: (boom.publish(Bool(data=False)), heartbeat.publish(Empty())))
    assert f"stopped: {reason}" in ended(graph, process, lambda: boom.publish(Bool(data=stop == "boom")))
    assert not device.on and not any(edge.by_watchdog for edge in device.edges)


@pytest.mark.parametrize(("board", "code"), [("low", 0), ("high", 1)])
def test_firing_finds_the_byte_in_which_a_relay_board_takes_its_delay(device, nozzles, board, code):
    device.kind, device.pulse_byte = "pulses", board
    process = nozzles("prime", "--yes", "--nozzle", "0", "--seconds", "0.1", pulse_byte="unknown")
    assert f"pulse_byte: {board}" in process.communicate()[0]
    assert process.returncode == code and not device.on
