"""Where the spray lands on real frames, by a scorer that shares no code with the project.

SCORER is a Python file that lays a COCO folder end to end, writes a drive over it as a bag, gives that to
`weedctl replay`, and holds the logged pulses against the labels. DATA holds soy, bean, maize, peanut and stubble.
"""

import argparse
import fnmatch
import importlib.util
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

FIELDS = {"soy": ("soy_plant", 1.1), "bean": ("bean", 1.0), "maize": ("maize", 0.5), "peanut": ("peanut", 0.2)}
FIELDS["stubble"] = ("", 0.4)
CROPS = ("soy", "bean", "maize")
LIGHTS = ("bright", "dark", "warm", "cool", "shadow", "blur", "harsh-cast", "swapped", "defocus")
SPRAYER = {"no-second-opinion": "second_opinion: false", "second-opinion": "second_opinion: true"}
# A drive is named MODEL:FIELD:CONDITION.
DRIVES = [
    *(f"{crop}:{crop}:clean" for crop in CROPS),
    *(f"plants:{field}:clean" for field in (*CROPS, "stubble")),
    *(f"soy:soy:{condition}" for condition in (*LIGHTS, "height-0.7", "height-1.5", *SPRAYER)),
    *(f"{crop}:{field}:clean" for crop in CROPS for field in FIELDS if field != crop),
    *(f"{crop}:{crop}:{motion}" for crop in CROPS[:2] for motion in ("slip", "camera", "rider")),
]


def from_height(strip, factor, pitch):
    """The same ground from another height: a part of the strip's width, or the strip between its mirror images."""
    old, half = strip.width, round(strip.width * factor / 2)
    columns = np.arange(old // 2 - half, old // 2 + half)
    mirrored = np.where(columns < 0, -1 - columns, np.where(columns >= old, 2 * old - 1 - columns, columns))
    strip.pixels, strip.crop, strip.weed = (
        np.ascontiguousarray(layer[:, mirrored]) for layer in (strip.pixels, strip.crop, strip.weed)
    )
    strip.width, strip.height = len(columns), 2 * round(strip.height * factor / 2)
    strip.nozzles = min(strip.nozzles, int(strip.width / strip.scale / pitch) - 1)
    strip.under_boom = np.abs(np.arange(strip.width) + 0.5 - half) <= strip.nozzles * pitch / 2 * strip.scale
    weeds = [(cells // old, cells % old - columns[0]) for cells in strip.weeds]
    inside = [
        (y, x)
        for y, x in weeds
        if x.min() >= 0 and x.max() < strip.width and strip.under_boom[(x.min() + x.max()) // 2]
    ]
    strip.weeds = [y * strip.width + x for y, x in inside]


def run(scorer, name, arguments, scratch):
    model, field, condition = name.split(":")
    crop, width = FIELDS[field]
    strip = scorer.Strip(arguments.data / field / arguments.split, "" if model == "plants" else crop, width)
    options = ["--model", str(arguments.models / model) if arguments.models else model]
    if condition.startswith("height-"):
        from_height(strip, float(condition.removeprefix("height-")), scorer.PITCH)
    if condition in SPRAYER:
        (scratch / "job.yaml").write_text(f"/**/sprayer: {{ros__parameters: {{{SPRAYER[condition]}}}}}")
        options += ["--params-file", str(scratch / "job.yaml")]
    options += ["--motion", "camera"] * (condition == "camera")
    wheels = None if condition == "camera" else scorer.slipping(0.08 * (condition == "slip"))
    changes = scorer.conditions(strip.scale)
    weedctl = Path(sys.executable).with_name("weedctl")
    records, _ = scorer.drive(strip, weedctl, options, wheels=wheels, change=changes.get(condition, changes["clean"]))
    notes = [" ".join(record["notes"]) for record in records if record["type"] == "status"]
    figures = {"weeds": len(strip.weeds), **strip.score(strip.wet(scorer.pulses(records)))}
    figures["unfamiliar"] = round(float(np.mean(["unfamiliar" in note for note in notes])), 3)
    if condition == "clean" or condition.startswith("height-"):
        figures |= {f"ideal_{key}": value for key, value in strip.score(strip.ideal()).items() if key != "crop_wet"}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scorer", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("only", nargs="*", default=["*"], help="patterns of MODEL:FIELD:CONDITION")
    parser.add_argument("--split", default="test")
    parser.add_argument("--models", type=Path, help="a folder of models to take in place of the shipped ones")
    arguments = parser.parse_args()
    spec = importlib.util.spec_from_file_location("scorer", arguments.scorer.resolve())
    spec.loader.exec_module(scorer := importlib.util.module_from_spec(spec))
    with tempfile.TemporaryDirectory() as scratch:
        for name in (name for pattern in arguments.only for name in fnmatch.filter(DRIVES, pattern)):
            print(f"{name:28}", json.dumps(run(scorer, name, arguments, Path(scratch))), flush=True)


if __name__ == "__main__":
    main()
