"""The simulator's faults of motion on rendered ground, with the cameras' correction and without it."""

import argparse

import cv2

from weed_tools.simulator.drive import Simulation
from weed_tools.simulator.scenario import FAULTS, NAMED, Scenario
from weed_tools.simulator.scoring import Score
from weed_tools.simulator.world import World


def figures(scenario: Scenario, seeds: range) -> dict:
    score = Score()
    for seed in seeds:
        world = World(scenario, seed)
        score.add(world, Simulation(world).run())
    return score.figures()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(FAULTS), help="scenarios; by default all")
    parser.add_argument("--seed", type=int, default=0, help="the first; those from 1000 up are for tuning")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--length", type=float, default=60, help="m, with the 10 m of settling")
    parser.add_argument("--blind", action="store_true", help="give the sprayer no ground motion")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print("| Scenario | Reachable weeds | Hit | Crop plants | Hit | Closed (s) |\n" + "| --- " * 6 + "|")
    for name in arguments.names:
        scenario = Scenario(**NAMED[name] | {"length": arguments.length, "rendered": not arguments.blind})
        result = figures(scenario, range(arguments.seed, arguments.seed + arguments.seeds))
        ours, reachable = result["sprayer"], round(result["weeds"] * result["reachable_share"])
        cells = [f"`{name}`", reachable, f"{ours['reachable_weeds_hit']:.1%}", result["crop_plants"]]
        cells += [f"{ours['crop_hit']:.2%}", f"{sum(result['seconds_closed'].values()):.1f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
