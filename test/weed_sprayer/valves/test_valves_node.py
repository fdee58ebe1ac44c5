"""What the valves process refuses by itself, whatever a sender of commands does."""

import os
import time

import pytest
from modbus_device import ModbusDevice
from ros_graph import Graph
from std_msgs.msg import Bool, Header
from weed_msgs.msg import SprayCommand, ValveStatus

from weed_ros.messages import to_stamp

PATIENT = {"reply_timeout": 2.0, "watchdog_timeout": 2.0, "max_command_age": 2.0, "max_lifetime": 2.0}


class Valves:
    def __init__(self, graph, device):
        self.graph, self.device = graph, device
        self.commands, self.estop = graph.publisher(SprayCommand, "spray_command"), graph.publisher(Bool, "cab")
        self.statuses = graph.collect(ValveStatus, "valve_status")
        self.pressed = False  # None for silence
        graph.node.create_timer(0.02, lambda: self.pressed is None or self.estop.publish(Bool(data=self.pressed)))

    @property
    def status(self):
        return self.statuses[-1] if self.statuses else ValveStatus()

    def send(self, *nozzles, through=None, sender="ours", fallow=True):
        windows = {"nozzle": nozzles, "open_at": [0.0] * len(nozzles), "close_at": [9.0] * len(nozzles)}
        header = Header(stamp=to_stamp(time.time()))
        command = SprayCommand(header=header, lifetime=2.0, nozzle_count=4, sender=sender, fallow=fallow, **windows)
        (through or self.commands).publish(command)

    def open(self, **how):
        def closed_and_ready():
            return len(self.statuses) > heard + 2 and self.status.ready and not self.device.on

        heard = len(self.statuses)
        self.graph.until(closed_and_ready, lambda: self.send(**how))
        self.graph.until(lambda: self.device.on == {1}, lambda: self.send(*[1] * self.status.ready, **how))

    def stay_closed(self, reason, doing):
        self.graph.until(lambda: reason in self.status.reason and not self.device.on, doing)
        edges, heard = len(self.device.edges), len(self.statuses)
        self.graph.until(lambda: len(self.statuses) > heard + 4, doing, period=0.01)
        assert len(self.device.edges) == edges


@pytest.fixture(scope="module")
def started(ros, tmp_path_factory):
    with ModbusDevice() as device, Graph(f"/valves_{os.getpid()}", tmp_path_factory.mktemp("valves")) as graph:
        own = {"nozzle_count": 4, "estop_topics": ["cab"], "max_open_time": 0.3, "realtime_priority": 0}
        graph.start("weed_sprayer.valves_node", **device.settings(**PATIENT, **own))
        yield Valves(graph, device)


@pytest.fixture
def valves(started):
    started.pressed = False
    started.open()
    return started


@pytest.mark.parametrize(("pressed", "reason"), [(True, "is pressed"), (None, "is silent")])
def test_the_emergency_stop_overrules_the_sender_and_its_release_opens_nothing(valves, pressed, reason):
    valves.pressed = pressed
    valves.stay_closed(reason, lambda: valves.send(1))
    valves.pressed = False
    valves.stay_closed("no windows", lambda: valves.send(1))


@pytest.mark.parametrize("names", [("ours", "theirs"), ("ours", ""), ("", "")], ids=str)
def test_a_second_sender_closes_the_valves_and_is_a_fault(valves, names):
    valves.graph.until(lambda: valves.graph.node.count_publishers(valves.commands.topic_name) == 1)
    faults, second = valves.status.fault_count, valves.graph.publisher(SprayCommand, "spray_command")

    def both():
        valves.send(sender=names[0])
        valves.graph.executor.spin_once(timeout_sec=0.01)
        valves.send(2, through=second, sender=names[1])

    try:
        valves.stay_closed("more than one sender", both)
    finally:
        valves.graph.node.destroy_publisher(second)
    assert valves.status.fault_count > faults


def test_one_sender_needs_no_name(valves):
    valves.open(sender="")
    assert valves.device.on == {1}


def test_a_nozzle_that_stays_open_in_selective_mode_is_a_fault(valves):
    faults = valves.status.fault_count
    valves.stay_closed("nozzle 1 stayed open", lambda: valves.send(1, fallow=False))
    assert valves.status.fault_count == faults + 1
