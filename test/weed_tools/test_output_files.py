"""No command loses an input or a spray log, or leaves its results half written."""

import builtins
import contextlib
import resource
import shutil
import sys
from pathlib import Path

import pytest
from drive_bag import drive, write_bag
from label_sets import draw_frames, weedctl, write_coco
from typer.testing import CliRunner

from weed_core.errors import WeedError
from weed_core.resources import shipped_config
from weed_detector import Detector
from weed_tools.cli import build_app

FIELD_LOG = Path(__file__).with_name("reports") / "spray_log_v1.jsonl"


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    write_coco(folder / "data", draw_frames(3))
    next((folder / "data").glob("*.json")).rename(folder / "data/labels.json")
    shutil.copy(min((folder / "data").rglob("*.png")), folder / "one.png")
    write_bag(folder / "bag", drive(0.2))
    write_bag(folder / "still", drive(0.1, odometry=False))
    (folder / "job").mkdir()
    shutil.copy(FIELD_LOG, folder / "job/spray_log.jsonl")
    shutil.copy(FIELD_LOG, folder / "log.json")
    shutil.copy(shipped_config() / "example_rig.yaml", folder / "rig.yaml")
    (folder / "scenario.json").write_text("{}")
    (folder / "old").mkdir()
    for name in ("r.json", "report.html", "plants.csv", "pulses.csv", "result.jsonl"):
        (folder / "old" / name).write_text("old")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "copy"))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("detect one.png --json one.png", "is an input"),
        ("detect data --json data/labels.json", "among the inputs"),
        ("detect bag --json bag/bag.mcap", "among the inputs"),
        ("detect bag/bag.mcap --json bag/metadata.yaml", "something else"),
        ("detect one.png --json log.json", "is a spray log"),
        ("detect one.png --json rig.yaml", "something else"),
        ("classify one.png --json ./data/../one.png", "is an input"),
        ("dataset check data --json data/labels.json", "among the inputs"),
        ("dataset check data --out data/labels.json", "among the inputs"),
        ("dataset check data --out job/spray_log.jsonl", "is a spray log"),
        ("dataset check data --out same --json same", "two of the results"),
        ("eval soy data --crop beet --json data/labels.json", "among the inputs"),
        ("simulate scenario.json --json scenario.json", "is an input"),
        ("simulate --json job/spray_log.jsonl", "is a spray log"),
        ("replay bag --out job", "is a spray log"),
        ("replay still --out old", "is an earlier job's"),
        ("replay bag --out new --write-bag new", "two of the results"),
        ("demo --out job", "is a spray log"),
    ],
)
def test_an_output_that_would_cost_something_is_refused(command, cause, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # the demo's handlers would outlast the test
    before = snapshot()
    with pytest.raises(WeedError, match=cause):
        weedctl(*command.split())
    assert snapshot() == before


@pytest.mark.parametrize("command", ["detect data --out data --json data/r.json", "dataset check data --out data/r"])
def test_our_own_results_are_renewed_among_the_inputs(command):
    weedctl(*command.split())
    first = snapshot()
    weedctl(*command.split())
    assert snapshot() == first


@contextlib.contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python would cache cut-off bytecode for whatever it imported meanwhile.
    was, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        sys.dont_write_bytecode = was


@pytest.mark.parametrize(
    ("command", "room"),
    [
        ("report log.json --out old", 2000),
        ("detect data --out old --json old/r.json", 100),
        ("classify data --json old/r.json", 100),
        ("replay bag --write-bag new", 10_000),
    ],
)
def test_a_full_disk_leaves_the_old_results(command, room):
    before = snapshot()
    with pytest.raises(WeedError, match="earlier results are as they were"), files_of_at_most(room):
        weedctl(*command.split())
    assert snapshot() == before


def stopped(command):
    return CliRunner().invoke(build_app(command.split()[:1]), command.split()).exit_code != 0


@pytest.mark.parametrize("command", ["detect data --out old --json old/r.json", "replay bag --out old --write-bag new"])
def test_ctrl_c_leaves_the_old_results(command, monkeypatch):
    detect, calls = Detector.__call__, []

    def interrupted(*arguments, **options):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return detect(*arguments, **options)

    monkeypatch.setattr(Detector, "__call__", interrupted)
    before = snapshot()
    assert stopped(command) and len(calls) >= 3 and snapshot() == before


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("report log.json --out old", {"report.html", "plants.csv", "pulses.csv"}),
        ("replay bag --out old --write-bag old/bag", {"report.html", "result.jsonl", "spray_log.jsonl", "bag"}),
    ],
)
def test_a_closed_pipe_costs_no_result(command, written, monkeypatch):
    def closed(*_, **__):
        raise BrokenPipeError

    monkeypatch.setattr(builtins, "print", closed)
    assert stopped(command)
    assert written <= {path.name for path in Path("old").iterdir() if path.is_dir() or path.read_bytes() != b"old"}
