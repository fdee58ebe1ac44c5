"""weedctl status"""

import contextlib
import json
import time
from typing import Annotated, Any

import typer

from weed_tools.commands import _pipeline_options as options

PERIOD = 1.0  # s between two statuses while nothing changes


def command(
    namespace: options.Namespace = "",
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on until Ctrl-C: at each change, and each second.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    wait: options.Wait = 10.0,
) -> None:
    """Say whether the sprayer may spray, why not, and what it has done."""
    from weed_tools.remote_sprayer import remote_sprayer

    shown, shown_at = None, 0.0
    with remote_sprayer(namespace, wait) as sprayer, contextlib.suppress(KeyboardInterrupt):
        for status in sprayer.statuses():
            gist = status["state"], status["reasons"], status.get("notes")
            if gist != shown or time.monotonic() - shown_at >= PERIOD:
                print(json.dumps(status) if as_json else "\n".join(_lines(status)) + "\n" * watch, flush=True)
                shown, shown_at = gist, time.monotonic()
            if not watch:
                break


def _lines(status: dict[str, Any]) -> list[str]:
    lines = [f"State     {status['state']}"]
    for reason, remedy in zip(status["reasons"], status["remedies"], strict=False):
        lines += [f"Reason    {reason}", f"          {remedy}"] * (reason != status["state"])
    if "mode" not in status:
        return lines
    slip = "" if status["slip"] is None else f"; slip {status['slip']:.0%}"
    allowed = f", of {status['min_speed']:.1f} to {status['max_speed']:.1f} allowed" if status["max_speed"] else ""
    return [
        *lines,
        *(f"Note      {note}" for note in status["notes"] if note not in status["reasons"]),
        f"Job       {status['mode']}" + f", in {status['crop'] or 'no named crop'}" * (status["mode"] != "fallow"),
        f"Speed     {status['speed']:.1f} m/s{allowed}; dose {status['dose']:.0f} L/ha{slip}",
        f"Weeds     {status['weeds_sprayed']} hit",
        f"Area      {status['area_covered']:.0f} m² covered, {status['area_skipped']:.0f} m² skipped",
        f"Liquid    {status['liquid_used']:.2f} L used, {status['liquid_saved']:.2f} L saved",
    ]
