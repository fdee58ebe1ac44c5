"""weedctl nozzles: prime, flush and test the valves, with the pipeline stopped."""

import signal
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from weed_core.errors import WeedError
from weed_tools.commands import _pipeline_options as options


class Routine(str, Enum):
    fire = "fire"
    prime = "prime"
    flush = "flush"


# Seconds open, seconds of rest afterwards, and nozzles at once (0 for all).
DEFAULTS = {Routine.fire: (0.2, 0.8, 1), Routine.prime: (2.0, 0.1, 1), Routine.flush: (20.0, 0.1, 0)}
MAX_SECONDS = 600


def command(
    job: Annotated[
        Routine,
        typer.Argument(
            help="fire: a short pulse from each in turn, to check the wiring. "
            "prime: each in turn, until the air is out. flush: all together, to rinse."
        ),
    ],
    params_file: Annotated[Path, typer.Option(help="Your parameter file, with the wiring under `valves`.")],
    nozzle: Annotated[
        list[int] | None, typer.Option(help="Only this one, from 0 at the left. May be repeated.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(help="Time open. By default 0.2, 2 and 20 for the three jobs.")
    ] = None,
    at_once: Annotated[int | None, typer.Option(min=1, help="How many to open together, for a small pump.")] = None,
    namespace: options.Namespace = "",
    remap: options.Remaps = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Prime, flush or fire the nozzles, after a confirmation."""
    from weed_bringup.parameter_file import node_settings
    from weed_bringup.pipeline import Pipeline, parse_remaps, resolve_parameters, ros_arguments
    from weed_sprayer.valves.driver import create_driver
    from weed_sprayer.valves.manual import manual_valves
    from weed_sprayer.valves.modbus_pulses import TRIAL_TIME
    from weed_tools.listening import tool_node
    from weed_tools.stop_listener import StopListener

    pipeline = Pipeline(params_file, namespace=namespace, remaps=parse_remaps(remap or []))
    parameters = resolve_parameters(pipeline)
    stops, settings = node_settings(parameters, "sprayer"), node_settings(parameters, "valves")
    if settings.pulse_byte == "unknown":
        settings = settings.model_copy(update={"pulse_byte": "low"})  # as in Waveshare's manual, and on trial here
    driver = create_driver(settings)
    if not driver.hardware:
        raise WeedError(f"{params_file} sets no driver for real valves: see docs/valves.md")
    nozzles = list(dict.fromkeys(nozzle or range(len(driver.wiring))))
    if absent := [each for each in nozzles if not 0 <= each < len(driver.wiring)]:
        raise WeedError(f"there is no nozzle {absent[0]}: they run from 0 to {len(driver.wiring) - 1}")
    usual_seconds, rest, usual_at_once = DEFAULTS[job]
    seconds = usual_seconds if seconds is None else seconds
    if not 0 < seconds <= MAX_SECONDS:
        raise WeedError(f"--seconds must be above 0 and at most {MAX_SECONDS}")
    if driver.on_trial:
        seconds = max(seconds, TRIAL_TIME)
    together = min(at_once or usual_at_once or len(nozzles), len(nozzles))

    print(f"{len(nozzles)} nozzles will spray for {seconds:g} s each, {together} at a time. Ctrl-C closes them.")
    if not yes:
        typer.confirm("Is everyone clear of the boom, and is it safe to spray this ground?", abort=True)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    with tool_node("nozzles", ros_arguments(pipeline, parameters)) as node:
        listener = StopListener(node, stops)
        listener.meet_the_machine()
        with manual_valves(driver, listener.wait) as valves:
            for first in range(0, len(nozzles), together):
                group = nozzles[first : first + together]
                print(", ".join(f"nozzle {each} (output {driver.wiring[each]})" for each in group), flush=True)
                valves.hold(group, seconds)
                valves.hold([], rest)
    print("Done: every valve is closed.")
    if driver.on_trial:
        raise WeedError("no pulse was read back as starting and then ending, so this board cannot use watchdog: pulses")
    if settings.watchdog == "pulses":
        print(f"The board's pulses end by themselves with pulse_byte: {settings.pulse_byte}")
