"""Whether the valves can be reached. No valve is opened."""

from __future__ import annotations

import contextlib

from weed_msgs.msg import ValveStatus

from weed_core.errors import WeedError
from weed_ros.topics import type_name
from weed_sprayer.valves.driver import create_driver
from weed_tools.doctor.finding import Finding, fail, ok, warn
from weed_tools.doctor.setup import Setup
from weed_tools.doctor.survey import TopicSurvey

WIRING_FIX = "unless that says what to do, check the cable, the power, and the valves' address in the parameter file"


def check_valves(setup: Setup, heard: TopicSurvey) -> Finding:
    if heard.valves.messages:
        status = heard.valves.messages[0]
        if not status.ready:
            return fail("valves", f"the valves node is not ready: {status.reason}", WIRING_FIX)
        return _check_fit(setup, status.driver, status.hardware, status.nozzle_count, status.watchdog)

    try:
        driver = create_driver(setup.valves)
    except WeedError as error:
        return fail("valves", error, "correct the valves' section of the parameter file")
    if driver.watchdog and driver.objection():
        return fail("valves", driver.objection(), "add that to the valves' section of the parameter file")
    if driver.hardware:
        # Connecting closes every valve, which must not happen to a sprayer at work.
        for topic, types in heard.node.get_topic_names_and_types():
            if type_name(ValveStatus) in types and heard.node.count_publishers(topic):
                return warn("valves", f"not tried: a valves node publishes {topic}", "name its --namespace, or stop it")
        try:
            driver.connect()
        except Exception as error:  # a driver may raise anything
            return fail("valves", error, WIRING_FIX)
        finally:
            with contextlib.suppress(Exception):
                driver.disconnect()
    return _check_fit(setup, setup.valves.driver, driver.hardware, len(driver.wiring), driver.watchdog)


def _check_fit(setup: Setup, name: str, hardware: bool, count: int, watchdog: str) -> Finding:
    if not hardware:
        return warn("valves", f"the {name} driver switches nothing", "for real valves, set the valves' `driver`")
    if setup.use_sim_time:
        return fail("valves", "real valves refuse use_sim_time", "turn it off")
    if setup.rig.example:
        return fail(
            "valves", "the example rig cannot arm real valves", "describe your machine in a file, and set `rig`"
        )
    if missing := [key for key in ("estop_topics", "inhibit_topics") if not getattr(setup.sprayer, key)]:
        return fail("valves", f"real valves need {' and '.join(missing)}", "list each source's topic, or write [none]")
    if setup.sprayer.mode == "selective" and setup.sprayer.crop_height is None:
        return fail("valves", "real valves need crop_height", "set it to the height of the tallest crop, in metres")
    if count != setup.rig.boom.nozzles:
        return fail("valves", f"{count} are wired, but the rig has {setup.rig.boom.nozzles} nozzles", "make them agree")
    if not watchdog:
        judge = warn if setup.valves.allow_no_watchdog else fail
        return judge("valves", "nothing closes the valves after a crash", "set `watchdog`, or `heartbeat_pin` on GPIO")
    return ok("valves", f"{count} on {name}, with {watchdog}")
