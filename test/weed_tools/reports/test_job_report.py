import cmath
import csv
import json
import math
import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from sensor_msgs.msg import NavSatFix
from typer.testing import CliRunner

from weed_core.errors import WeedError
from weed_core.outputs import Outputs
from weed_ros.messages import to_stamp
from weed_sprayer.detector_profile import DetectorProfile
from weed_sprayer.geometry.rig import load_rig
from weed_sprayer.motion.estimate import MotionEstimate
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.readings import read_fix
from weed_sprayer.records import Events, Plant, Pulse, Skipped, StateChange, Status, Totals
from weed_sprayer.settings import Settings
from weed_sprayer.spray_log.recorder import Recorder
from weed_tools.cli import build_app
from weed_tools.reports.job import SprayLog
from weed_tools.reports.job_export import export
from weed_tools.reports.job_map import wet_outlines
from weed_tools.reports.job_summary import JobSummary

VERSION_1_LOG = Path(__file__).with_name("spray_log_v1.jsonl")
MARKUP = "<script>document.title='run'</script><b>$x^$"
FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", " =1", "\t=1", "a;=1,\n=2"]
METRES_A_DEGREE = 78_846.8 + 111_131.8j  # east and north, at 45° on WGS 84


def report(log, out):
    return CliRunner().invoke(build_app(["report"]), ["report", str(log), "--out", str(out)], catch_exceptions=False)


def write_log(
    path, species=("grass",), seconds=60, longitude=7.0, drift=0.0, noise=0.0, jump_at=None, speed=1.0, blind_at=None
):
    """A drive towards the north-west with a weed each second, 0.3 m to the left. Returns their true degrees.

    The odometry starts along x, and turns wrongly by `drift` radians a second. The antenna is 1 m ahead.
    """
    odometry = MotionEstimate(load_rig(), Settings())
    recorder = Recorder(path, "field", load_rig(), Settings(crop=species[0], antenna_x=1), odometry)
    random, true_heading, position, truth = np.random.default_rng(0), cmath.rect(1, 2.3), 0j, []

    def degrees(ahead):
        metres = (speed * elapsed + ahead) * true_heading
        return (
            longitude + metres.real / METRES_A_DEGREE.real + 180
        ) % 360 - 180, 45 + metres.imag / METRES_A_DEGREE.imag

    recorder.add_events(1e9, Events(changes=[StateChange(1e9, "spraying", ())]))
    for step in range(10 * seconds):
        elapsed = step / 10
        now, heading = 1e9 + elapsed, cmath.rect(1, drift * elapsed)
        position += speed * heading / 10 + 20j * (elapsed == jump_at)
        odometry.add_odometry(now, Odometry(now, position.real, position.imag, drift * elapsed, speed, 0, drift))
        error = complex(*random.normal(0, noise, 2)) + 30 * (step == 200)
        fix = NavSatFix(**dict(zip(("longitude", "latitude"), degrees(1 + error), strict=True)))
        fix.status.status = 0
        fix.header.stamp = to_stamp(now)
        recorder.add_fix(read_fix(fix))
        events = Events()
        if step % 10 == 5:
            place, name = position + 0.3j * heading, species[len(truth) % len(species)]
            events.plants.append(Plant(step, place.real, place.imag, 0.03, "weed", 0.9, name, 0.8, "sprayed", ""))
            events.pulses.append(
                Pulse(5, now, now + 0.05, place.real - 0.02, place.imag, place.real + 0.02, place.imag)
            )
            truth.append(degrees(0.3j))
        if elapsed == blind_at:
            events.skipped.append(Skipped("blind", tuple(position + corner for corner in (0, 2, 2 + 1j, 1j))))
        recorder.add_events(now, events)
        recorder.name_model(now, DetectorProfile("fit", name="north_field", checksum="0123456789abcdef"))
        status = Status("spraying", True, (), species[:1], speed, 3, 0.03, 400, Totals(area_covered=speed * elapsed))
        recorder.add_status(now, status, hardware=True)
    recorder.close(now, status, hardware=True)
    return np.array(truth)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_version_1_log_gives_its_figures(tmp_path):
    summary = JobSummary(SprayLog(VERSION_1_LOG))
    assert summary.by_species() == [("grassy_weed", 2, 1, 1), ("not classified", 1, 1, 0)]
    assert summary.left_by_reason == [("near crop", 1), ("unconfirmed", 1)]
    assert summary.faults() == [("inhibited", 2, 3.0), ("odometry is stale", 1, 1.0)]
    assert (summary.area_share, summary.liquid_share) == pytest.approx((0.02, 0.01))
    assert summary.latency_ms()[::2] == pytest.approx([30, 40]) and not summary.warnings()
    assert "2 sprayed" in report(VERSION_1_LOG, tmp_path).output
    page = Page((tmp_path / "report.html").read_text())
    assert len(page.sources) == 2 and all(source.startswith("data:image/") for source in page.sources)


def test_a_report_names_its_model_and_marks_the_ground_to_go_back_to(tmp_path):
    write_log(tmp_path / "log", seconds=8, blind_at=4.0)
    assert "Skipped   2.00 m² blind" in report(tmp_path / "log", tmp_path).output
    assert "Model: north_field (0123456789ab, judged fit)" in Page((tmp_path / "report.html").read_text()).text
    features = json.loads((tmp_path / "job.geojson").read_text())["features"]
    (blind,) = [each for each in features if each["properties"]["kind"] == "skipped"]
    assert blind["properties"]["cause"] == "blind" and len(blind["geometry"]["coordinates"][0]) == 5


def test_a_report_has_what_was_sprayed_with_and_each_weeds_last_fate(tmp_path):
    recorder = Recorder(tmp_path / "log", "field", load_rig(), Settings(), MotionEstimate(load_rig(), Settings()))
    weed = Plant(0, 1.0, 0.0, 0.04, "weed", 0.9, "", 0.0, "left", "not reached")
    plants = [weed, weed._replace(x=2.0), weed._replace(x=1.01, state="sprayed", reason="")]
    for now, (crop, state) in enumerate([("soy", "spraying"), ("maize", "disarmed"), ("bean", "spraying")]):
        recorder.configure(now, Settings(crop=crop))
        recorder.add_events(now, Events(plants=[plants[now]], changes=[StateChange(now, state, ())]))
        recorder.add_events(now, Events(changes=[StateChange(now, "disarmed", ())]))
    recorder.file.close()
    summary = JobSummary(SprayLog(tmp_path / "log"))
    assert (summary.setting("crop"), summary.sprayed, summary.left) == ("soy, then bean", 1, 1)


def test_the_map_draws_an_oblong_pattern_as_the_rig_has_it(tmp_path):
    write_log(tmp_path / "log", seconds=1)
    job = SprayLog(tmp_path / "log")
    job.pattern_length, job.pattern_width = 0.02, 0.1
    (outline,) = wet_outlines(job, (-1, 2, -1, 1))
    assert (np.ptp(outline.real), np.ptp(outline.imag)) == pytest.approx((0.04 + 0.02, 0.1))


def test_a_log_cut_at_any_byte_keeps_every_whole_line(tmp_path):
    whole, log = VERSION_1_LOG.read_bytes(), tmp_path / "cut.jsonl"
    for end in range(whole.index(b"\n") + 1, len(whole) - 2, 7):
        log.write_bytes(whole[:end] + bytes(end % 2 * 100))
        summary = JobSummary(SprayLog(log))
        assert len(summary.job.pulses) >= whole[: whole.rfind(b"\n", 0, end) + 1].count(b'"pulse"')
        assert any("has no end" in warning for warning in summary.warnings())
    log.write_bytes(whole.splitlines()[0])
    assert "0 sprayed" in report(log, tmp_path).output


def test_damaged_lines_are_counted_and_later_additions_passed_over(tmp_path):
    first, *rest = VERSION_1_LOG.read_text().splitlines()
    bad = ["{", "[]", '{"type":"plant"}', rest[-2].replace('"speed":1.0', '"speed":NaN'), "[" * 100_000]
    (tmp_path / "log").write_text("\r\n".join(["\ufeff" + first, *bad, '{"type":"wind"}', "", *rest]), "utf-8")
    job = SprayLog(tmp_path / "log")
    assert (job.damaged_lines, len(job.plants), job.finished) == (5, 5, True)


@pytest.mark.parametrize(
    ("first_line", "cause"),
    [("", "is not a weed_detector spray log"), ('{"format":"weed_detector spray log","version":2}', "version 2")],
)
def test_another_file_or_a_later_version_is_refused_by_name(tmp_path, first_line, cause):
    (tmp_path / "log").write_text(first_line)
    with pytest.raises(WeedError, match=cause):
        SprayLog(tmp_path / "log")


@pytest.fixture(scope="module")
def hostile_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_log(folder / "<img src=x onerror=alert(1)>.jsonl", (MARKUP, *FORMULAS), seconds=8)
    report(folder, folder)
    return folder


def test_names_with_markup_or_formulas_stay_text(hostile_report):
    page = Page((hostile_report / "report.html").read_text())
    assert MARKUP in page.text and "<img src=x onerror=alert(1)>.jsonl" in page.text
    assert not {"script", "b"} & page.tags and "x" not in page.sources
    with (hostile_report / "plants.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["species"] for row in rows] == [MARKUP, *("'" + text for text in FORMULAS[:-1]), FORMULAS[-1]]
    assert float(rows[0]["y"]) == 0.3


def test_a_browser_shows_markup_as_text(hostile_report, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += ["--no-first-run", f"--user-data-dir={tmp_path}", *["--no-sandbox"] * (os.geteuid() == 0), "--dump-dom"]
    shown = subprocess.run(
        [browser, *flags, (hostile_report / "report.html").as_uri()], capture_output=True, timeout=120
    )
    page = Page(shown.stdout.decode())
    assert MARKUP in page.text and "As-applied map" in page.text and not {"script", "b"} & page.tags


@pytest.mark.parametrize(
    ("drive", "within"),
    [
        ({}, 0.01),
        ({"longitude": -179.9998}, 0.01),
        ({"jump_at": 30.0}, 0.01),
        ({"drift": math.radians(0.1), "noise": 0.02}, 0.1),
        ({"noise": 1.0}, 0.6),
    ],
)
def test_geojson_puts_weeds_where_they_are_on_the_earth(tmp_path, drive, within):
    truth = write_log(tmp_path / "log", **drive)
    with Outputs() as outputs:
        export(SprayLog(tmp_path / "log"), tmp_path, outputs)
    features = json.loads((tmp_path / "job.geojson").read_text())["features"]
    assert [feature["geometry"]["type"] for feature in features] == ["Point"] * 60 + ["LineString"] * 60
    east, north = (np.array([feature["geometry"]["coordinates"] for feature in features[:60]]) - truth).T
    assert np.hypot(east * METRES_A_DEGREE.real, north * METRES_A_DEGREE.imag).max() < within


def test_fixes_from_one_spot_give_no_geojson_and_say_why(tmp_path):
    write_log(tmp_path / "log", seconds=5, speed=0.0, noise=0.3)
    (tmp_path / "job.geojson").write_text("an earlier job's")
    with pytest.raises(WeedError, match=r"job\.geojson is an earlier job's"):
        report(tmp_path / "log", tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["job.geojson", "log"]
    (tmp_path / "job.geojson").unlink()
    assert "too close together" in report(tmp_path / "log", tmp_path).output
    assert not (tmp_path / "job.geojson").exists()
    with (tmp_path / "plants.csv").open(encoding="utf-8-sig") as file:
        assert {(row["longitude"], row["latitude"]) for row in csv.DictReader(file)} == {("", "")}
