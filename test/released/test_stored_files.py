"""Files that release 0.1.0 shipped, wrote or accepted must open whole. Never regenerate them."""

import json
from collections import Counter
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from sprayer_drive import LENS

from weed_bringup.parameter_file import read_parameters, settings_of
from weed_ros.parameters import validate
from weed_sprayer.geometry.rig import load_rig
from weed_sprayer.sprayer import Sprayer
from weed_tools.replay.compare import StoredRun
from weed_tools.reports.job import SprayLog
from weed_tools.reports.job_summary import JobSummary

FILES = Path(__file__).with_name("0.1.0")


def kinds_of_record(path):
    return Counter(json.loads(line).get("type") for line in path.read_text().splitlines())


def holds(found, stored):
    if isinstance(stored, dict):
        return all(holds(found[key], value) for key, value in stored.items())
    return found == stored


def test_a_spray_log_keeps_every_record():
    log, kinds = SprayLog(FILES / "spray_log.jsonl"), kinds_of_record(FILES / "spray_log.jsonl")
    tables = {"plant": log.plants, "pulse": log.pulses, "status": log.statuses, "fix": log.fixes, "state": log.spells}
    assert all(len(table) == kinds[kind] > 0 for kind, table in tables.items())
    assert log.finished and not log.damaged_lines and JobSummary(log).sprayed == 11


def test_a_stored_replay_keeps_every_record():
    run, kinds = StoredRun(FILES / "result.jsonl"), kinds_of_record(FILES / "result.jsonl")
    frames = [boxes for _, boxes in run.frames()]
    assert len(frames) == 60 and [sum(len(boxes[label]) for boxes in frames) for label in ("weed", "crop")] == [
        110,
        263,
    ]
    assert sum(map(len, run.weeds.values())) == kinds["weed"] and len(run.spray) - 1 == kinds["pulse"]


@pytest.mark.parametrize("name", ["example_rig.yaml", "full_rig.yaml"])
def test_a_rig_keeps_every_value(name):
    assert holds(load_rig(FILES / name).model_dump(mode="json"), YAML(typ="safe").load(FILES / name))


@pytest.mark.parametrize("name", ["field.yaml", "every_parameter.yaml"])
def test_a_parameter_file_keeps_every_value(name):
    stored = YAML(typ="safe").load(FILES / name)
    parameters = read_parameters(FILES / name)
    for node in ("detector", "classifier", "sprayer", "valves"):
        settings = validate(settings_of(node), parameters[node])
        assert holds(settings.model_dump(mode="json"), stored[f"/**/{node}"]["ros__parameters"])


def test_its_parameters_still_arm_a_dry_run_and_real_valves_name_the_new_keys():
    settings = validate(settings_of("sprayer"), read_parameters(FILES / "field.yaml")["sprayer"] | {"crop": "soy"})
    sprayer = Sprayer(load_rig(FILES / "example_rig.yaml"), settings)
    sprayer.set_detector("soy")
    sprayer.set_lens("camera", LENS)
    sprayer.set_valves(1, False, 25)
    assert sprayer.arm(1) == ""
    sprayer.set_valves(1, True, 25)
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    assert all(key in sprayer.arm(1) and key in changelog for key in ("estop_topics", "inhibit_topics", "crop_height"))
