import json

import numpy as np
import pytest
from weed_msgs.msg import ValveStatus

from weed_ros.messages import to_stamp
from weed_sprayer.geometry.rig import load_rig
from weed_sprayer.motion.estimate import MotionEstimate
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.records import Events, Pulse, StateChange, Status, Totals
from weed_sprayer.settings import Settings
from weed_sprayer.spray_log.recorder import Recorder
from weed_sprayer.spray_log.valve_audit import LAG, ValveAudit
from weed_tools.reports.job import SprayLog
from weed_tools.reports.job_summary import JobSummary

RIG = load_rig()
LEAD = RIG.timing.open_lead
NOZZLE = 3


def statuses(openings, seconds=3.0, write_time=0.0, hardware=True):
    """Of valves that open one nozzle over these times."""
    edges = [(time + write_time, not index % 2) for index, time in enumerate(np.ravel(openings).tolist())]
    for sequence in range(round(seconds / 0.04)):
        now = sequence * 0.04
        new = [edge for edge in edges if now - 0.04 < edge[0] <= now]
        opened = sum(time <= now for time, _ in edges) % 2 == 1
        status = ValveStatus(hardware=hardware, nozzle_count=25, ready=True, sequence=sequence, write_time=write_time)
        status.header.stamp = to_stamp(now)
        status.open = [opened and nozzle == NOZZLE for nozzle in range(25)]
        status.switched_nozzle = [NOZZLE] * len(new)
        status.switched_at, status.switched_open = [time for time, _ in new], [on for _, on in new]
        yield now, status


def audit(planned, heard, seconds=3.0):
    """(kind, start, end) in the valves' own time, with the pieces of each joined."""
    auditor, heard, found = ValveAudit(RIG), dict(heard), []
    for now in (step * 0.04 for step in range(round((seconds + LAG) / 0.04))):
        if now in heard:
            auditor.add_status(heard[now])
        due = [(start, end) for start, end in planned if now - 0.04 < end <= now]
        auditor.add_pulses(Pulse(NOZZLE, start + LEAD, end + LEAD, 0, 0, 0, 0) for start, end in due)
        for nozzle, kind, start, end in auditor.take(now - LAG):
            assert nozzle == NOZZLE
            if found and found[-1][::2] == (kind, round(start - LEAD, 3)):
                start = found.pop()[1] + LEAD
            found.append((kind, round(start - LEAD, 3), round(end - LEAD, 3)))
    return found


@pytest.mark.parametrize(
    ("real", "expected"),
    [
        ([(1.012, 1.053)], []),
        ([], [("missed", 1.01, 1.05)]),
        ([(1.03, 1.09)], [("missed", 1.01, 1.03), ("extra", 1.05, 1.09)]),
        ([(1.01, 2.51)], [("extra", 1.05, 2.51)]),
    ],
    ids=["on time", "dropped", "late", "stuck"],
)
def test_what_the_valves_did_otherwise_is_found(real, expected):
    assert audit([(1.01, 1.05)], statuses(real)) == expected


def test_a_links_constant_delay_and_a_dry_run_are_no_deviation():
    assert not audit([(1.01, 1.05)], statuses([(1.01, 1.05)], write_time=0.025))
    assert not audit([(1.01, 1.05)], statuses([], hardware=False))


@pytest.mark.parametrize("silence", [0.3, 9.0])
def test_pulses_that_the_valves_never_reported_on_are_unknown(silence):
    planned = [(0.51, 0.55), (1.11, 1.15)]
    heard = [(now, status) for now, status in statuses(planned) if not 1.0 < now < 1.0 + silence]
    assert audit(planned, heard) == [("unknown", 1.11, 1.15)]


@pytest.mark.parametrize("seed", range(5))
def test_planned_time_less_missed_plus_extra_is_the_real_open_time(seed):
    random = np.random.default_rng(seed)
    planned, real = (np.sort(random.choice(200, 30, replace=False)).reshape(-1, 2) / 100 + 0.105 for _ in range(2))
    found = audit(planned.tolist(), statuses(real))
    balance = sum((end - start) * {"missed": -1, "extra": 1}[kind] for kind, start, end in found)
    assert np.diff(planned).sum() + balance == pytest.approx(np.diff(real).sum())


def test_the_log_keeps_the_planned_pulse_and_places_what_was_missed(tmp_path):
    odometry = MotionEstimate(RIG, Settings())
    recorder = Recorder(tmp_path / "log", "field", RIG, Settings(), odometry)
    recorder.add_events(0.0, Events(changes=[StateChange(0.0, "spraying", ())]))
    for now, status in statuses([]):
        odometry.add_odometry(100 + now, Odometry(100 + now, 2 * now, 0, 0, 2, 0, 0))
        status.header.stamp = to_stamp(100 + now)
        recorder.valves.add_status(status)
        pulses = [Pulse(NOZZLE, 101.0, 101.05, 2, 0.36, 2.1, 0.36)] * (status.sequence == 27)
        recorder.add_events(100 + now, Events(pulses=pulses))
    recorder.close(103.0, Status("disarmed", False, (), (), 2, 3, 0, 0, Totals()), hardware=True)
    pulse, missed = (json.loads(line) for line in recorder.path.read_text().splitlines() if '"nozzle":' in line)
    assert missed == pulse | {"type": "deviation", "kind": "missed"} and pulse["time"] == 101.0
    assert "Of 0.05 s of planned spray, 0.05 s were missed" in "".join(JobSummary(SprayLog(recorder.path)).warnings())
