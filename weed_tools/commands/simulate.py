"""weedctl simulate"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from weed_core.errors import WeedError
from weed_core.outputs import Outputs

_SHARES = {
    "reachable_weeds_hit": "Reachable weeds hit",
    "all_weeds_hit": "All weeds hit",
    "crop_hit": "Crop plants hit",
    "leaf_area_of_ideal": "Leaf area, of the ideal's",
    "ground_of_ideal": "Ground, of the ideal's",
    "ground_of_baseline": "Ground, of the baseline's",
    "ground_of_blanket": "Ground, of blanket spraying",
    "dosed_twice": "Sprayed ground dosed twice",
}


def command(
    scenario: Annotated[
        str,
        typer.Argument(
            help="A name from docs/simulator.md, such as reversing, slip-5 or bounce; a YAML file of changes to the "
            "default; or your rig file"
        ),
    ] = "default",
    rig: Annotated[str, typer.Option(help="Your rig file, in place of the scenario's machine")] = "",
    seed: Annotated[int, typer.Option(min=0, help="The first seed")] = 0,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="How many seeds to pool")] = 1,
    json_file: Annotated[Path | None, typer.Option("--json", dir_okay=False, help="Write the figures here")] = None,
    map_file: Annotated[Path, typer.Option("--map", dir_okay=False, help="The first seed's map")] = Path(
        "spray_map.png"
    ),
) -> None:
    """Drive the real tracker, planner and safety code over a simulated field, and score where the spray lands."""
    import cv2

    from weed_tools.simulator.drive import Simulation
    from weed_tools.simulator.scenario import load_scenario
    from weed_tools.simulator.scoring import Score
    from weed_tools.simulator.spray_map import draw_map
    from weed_tools.simulator.world import World

    chosen = load_scenario(scenario, rig)
    if map_file.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise WeedError(f"--map {map_file} must end in .png, .svg, .pdf or .jpg")
    cv2.setNumThreads(1)  # the pictures are too small to share out
    score = Score()
    with Outputs(scenario, rig or None) as outputs:
        draft, map_draft = (
            json_file and outputs.file(json_file, ".json"),
            outputs.file(map_file, map_file.suffix.lower()),
        )
        for number in range(seed, seed + seeds):
            world = World(chosen, number)
            outcome = Simulation(world).run()
            score.add(world, outcome)
            if number == seed:
                draw_map(map_draft, world, outcome, f"{Path(scenario).name}, seed {seed}".replace("$", r"\$"))
            if seeds > 1:
                typer.echo(f"seed {number} done", err=True)
        figures = {"scenario": scenario, **score.figures()}
        if draft:
            draft.write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")
    typer.echo(_summary(figures))
    typer.echo(f"Map: {map_file}")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.3%}"


def _summary(figures: dict[str, Any]) -> str:
    controllers = ("sprayer", "baseline", "ideal")
    edges = ", ".join(f"{mm:.1f} mm at {speed} m/s" for speed, mm in figures["edge_error_p95_mm_by_speed"].items())
    left = ", ".join(f"{count} {reason}" for reason, count in figures["weeds_left"].items())
    return "\n".join(
        [
            f"Under the boom: {figures['weeds']} weeds ({_percent(figures['reachable_share'])} reachable) "
            f"and {figures['crop_plants']} crop plants",
            " " * 28 + "".join(f"{name:>10}" for name in controllers),
            *(
                f"{title:<28}" + "".join(f"{_percent(figures[name][key]):>10}" for name in controllers)
                for key, title in _SHARES.items()
            ),
            f"Edge error, 95th percentile: {edges or '-'}",
            f"Left alone, by the sprayer's own count: {left or 'none'}",
            *(f"Closed for {seconds:g} s: {reason}" for reason, seconds in figures["seconds_closed"].items()),
        ]
    )
