import math
import time
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from waiting import eventually

from weed_sprayer.valves.driver import ValveDriver
from weed_sprayer.valves.executor import SENDER_MEMORY, ValveExecutor
from weed_sprayer.valves.open_time import OpenTime
from weed_sprayer.valves.settings import ValveSettings
from weed_sprayer.valves.timetable import Timetable


class OwnDriver(ValveDriver):
    """As a user would write one."""

    watchdog = "its own"
    broken = False
    opened = frozenset({0, 1})
    writes = 0

    def connect(self):
        self.write(frozenset())

    def write(self, nozzles):
        if self.broken:
            raise OSError("unplugged")
        self.opened = nozzles
        self.writes += 1
        return nozzles

    def disconnect(self):
        pass


@contextmanager
def running(watchdog="its own", broken=False, **changes):
    driver = OwnDriver(ValveSettings(**{"nozzle_count": 4, "max_lifetime": 2.0} | changes))
    driver.watchdog, driver.broken = watchdog, broken
    executor = ValveExecutor(driver)
    executor.start()
    try:
        yield executor, driver
    finally:
        executor.stop()


def command(executor, nozzles=(2,), opens=0.0, closes=math.inf, **changes):
    timing = {"nozzle_count": 4, "lifetime": math.inf} | changes
    executor.submit(nozzles, [opens] * len(nozzles), [closes] * len(nozzles), **timing)


def open_one(executor, driver):
    eventually(lambda: command(executor) or driver.opened == {2})


def stays_closed(driver):
    writes = driver.writes
    eventually(lambda: driver.writes > writes + 2)
    return not driver.opened


def test_valves_close_at_start_and_at_exit():
    with running() as (executor, driver):
        assert not driver.opened
        open_one(executor, driver)
    assert not driver.opened
    assert [switch[:2] for switch in executor.report().switches] == [(2, True), (2, False)]


def test_a_command_expires_however_long_it_asks_to_live():
    with running(max_lifetime=0.2) as (executor, driver):
        open_one(executor, driver)
        eventually(lambda: not driver.opened)
        assert executor.report().reason == ""


def test_a_command_replaces_the_previous_one():
    with running() as (executor, driver):
        open_one(executor, driver)
        eventually(lambda: command(executor, nozzles=(0, 3)) or driver.opened == {0, 3})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"age": 5.0}, "5.00 s old"),
        ({"age": -5.0}, "in the future"),
        ({"nozzle_count": 25}, "for 25 nozzles, but 4"),
        ({"nozzles": (2, 4)}, "nozzle 4"),
        ({"opens": math.nan}, "window"),
        ({"opens": 1.0, "closes": 0.5}, "window"),
        ({"lifetime": math.nan}, "lifetime"),
        ({"nozzles": (2,) * 9000}, "limit"),
    ],
)
def test_a_refused_command_closes_everything_until_a_good_one(changes, cause):
    with running() as (executor, driver):
        open_one(executor, driver)
        command(executor, **changes)
        assert stays_closed(driver)
        assert cause in executor.report().reason
        open_one(executor, driver)


def test_hardware_without_a_watchdog_opens_only_when_allowed():
    with running(watchdog="") as (executor, driver):
        command(executor)
        assert stays_closed(driver)
        assert "allow_no_watchdog" in executor.report().reason
    with running(watchdog="", allow_no_watchdog=True) as (executor, driver):
        open_one(executor, driver)


def test_after_a_driver_error_valves_stay_closed_until_the_sender_has_stopped():
    with running() as (executor, driver):
        open_one(executor, driver)
        driver.broken = True
        eventually(lambda: "unplugged" in executor.report().reason)
        driver.broken = False
        eventually(lambda: "no windows" in executor.report().reason)
        command(executor)
        assert stays_closed(driver)
        assert executor.report().fault_count == 1
        command(executor, nozzles=())
        open_one(executor, driver)


def waits_for_an_idle_command(executor, driver, **changes):
    command(executor, **changes)
    assert stays_closed(driver) and "no windows" in executor.report().reason
    command(executor, nozzles=(), **changes)
    return eventually(lambda: command(executor, **changes) or driver.opened == {2})


def test_a_stop_overrules_every_command_and_its_release_opens_nothing():
    with running() as (executor, driver):
        open_one(executor, driver)
        executor.set_stop("pressed")
        command(executor, nozzles=())
        command(executor)
        assert stays_closed(driver) and executor.report().reason == "pressed"
        executor.set_stop("")
        assert waits_for_an_idle_command(executor, driver)


def test_two_senders_close_the_valves_and_count_as_one_fault():
    with running() as (executor, driver):
        for _ in range(5):
            command(executor, nozzles=(), sender="first")
            command(executor, nozzles=(), sender="second")
            command(executor, sender="second")
        report = executor.report()
        assert stays_closed(driver) and not executor.report().switches + report.switches
        assert report.fault_count == 1 and "more than one sender: first and second" in report.reason
        eventually(lambda: "no windows" in executor.report().reason)
        assert waits_for_an_idle_command(executor, driver, sender="second")


def test_a_sender_that_follows_one_that_has_left_must_begin_closed():
    with running() as (executor, driver):
        command(executor, nozzles=(), sender="first")
        time.sleep(SENDER_MEMORY)
        assert waits_for_an_idle_command(executor, driver, sender="second")
        assert executor.report().fault_count == 0


def test_a_nozzle_that_stays_open_latches_unless_no_crop_is_spared():
    with running(max_open_time=0.1) as (executor, driver):
        command(executor, limited=False)
        eventually(lambda: driver.opened and driver.writes > 12)
        assert executor.report().fault_count == 0
        eventually(lambda: command(executor) or executor.report().fault_count)
        assert "nozzle 2 stayed open for 0.1 s" in executor.report().last_fault
        assert waits_for_an_idle_command(executor, driver, limited=False)


@pytest.mark.parametrize(
    ("open_for", "closed_for", "latches"),
    [(60.0, 1.0, True), (0.1, 0.005, True), (5 / 0.2, 0.02 / 0.2, False)],
    ids=["stuck", "stuck and fluttering", "5 m of weeds at a time, at 0.2 m/s"],
)
def test_the_default_open_time_tells_a_stuck_nozzle_from_a_weedy_field(open_for, closed_for, latches):
    timer, now, late = OpenTime(), 0.0, []
    while now < 120:
        timer.switch(now, 3, True)
        now += open_for
        late += timer.longer_than(now, ValveSettings().max_open_time, {3})
        timer.switch(now, 3, False)
        now += closed_for
    assert bool(late) == latches


def test_a_device_that_is_powered_late_is_found():
    with running(broken=True) as (executor, driver):
        assert "unplugged" in executor.report().reason
        driver.broken = False
        open_one(executor, driver)
        assert executor.report().fault_count == 0


times = st.floats(-1, 1)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), times, st.floats(0, 1))), times, times, st.floats(0, 1, exclude_max=True))
def test_nothing_changes_before_the_next_change_or_is_open_after_expiry(windows, expires, now, share):
    schedule = Timetable.from_windows(
        [nozzle for nozzle, _, _ in windows],
        [opens for _, opens, _ in windows],
        [opens + length for _, opens, length in windows],
        nozzle_count=4,
        origin=0.0,
        expires=expires,
    )
    change = schedule.next_change(now)
    later = now + share * (min(change, 5) - now)
    assert later >= change or schedule.open_nozzles(later) == schedule.open_nozzles(now)
    assert not schedule.open_nozzles(max(now, expires))
