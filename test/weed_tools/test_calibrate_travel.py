import pytest
import yaml
from sprayer_drive import Drive, rig_with
from typer.testing import CliRunner

from weed_sprayer.geometry.rig import load_rig
from weed_sprayer.spray_log.recorder import Recorder
from weed_tools.commands.calibrate import app
from weed_tools.reports.job import SprayLog
from weed_tools.reports.job_summary import JobSummary


def log_a_drive(rig_file, log, distance):
    """The camera is truly 1 m up and square, whatever the file says, and the odometry is perfect."""
    rig = load_rig(rig_file)
    drive = Drive(rig=rig, follows=True)
    drive.rig, sprayer = rig_with(), drive.sprayer
    recorder = Recorder(log, "field", rig, sprayer.settings, sprayer.motion)
    recorder.add_events(drive.go(distance, 3.4).now, sprayer.take_events())
    recorder.close(drive.now, drive.status(), hardware=False)
    return drive.status()


def test_a_wrong_height_passes_for_slip_until_the_travel_is_calibrated(tmp_path):
    def calibrate(log):
        return CliRunner().invoke(app, ["travel", str(file), str(tmp_path / log)])

    file, mount = tmp_path / "rig.yaml", {"x": 0.8, "y": 0, "z": 1.05, "yaw_deg": 1}
    file.write_text(yaml.safe_dump(rig_with(cameras={"camera": {"mount": mount}}).model_dump(mode="json")))
    status = log_a_drive(file, tmp_path / "firm", 10.5)
    assert status.slip == pytest.approx(1 / 1.05 - 1, abs=0.003) and "calibrate the travel" in " ".join(status.notes)
    assert "slip -4." in "\n".join(JobSummary(SprayLog(tmp_path / "firm")).lines())
    assert calibrate("firm").exit_code == 0
    travel = load_rig(file).cameras["camera"].travel
    assert (travel.ratio, travel.turn_deg) == (pytest.approx(1 / 1.05, abs=0.001), pytest.approx(-1, abs=0.05))
    assert log_a_drive(file, tmp_path / "short", 1.5).slip == pytest.approx(0, abs=0.003)

    assert "10 m are needed" in str(calibrate("short").exception)
    file.write_text(file.read_text().replace("z: 1.05", "z: 1.0"))
    assert "another mount" in str(calibrate("firm").exception)
