"""What starts the cab page, without starting it."""

import shlex
import socket

import pytest
from typer.main import get_command

from weed_bringup.cab.settings import CabSettings
from weed_bringup.pipeline import Pipeline, list_processes
from weed_core.errors import WeedError
from weed_core.resources import shipped_config
from weed_tools.cli import build_app


def started(folder, **options):
    return {process.executable for process in list_processes(Pipeline(**options), folder)}


def test_the_page_is_off_unless_asked_for_and_none_leaves_out_perception(tmp_path):
    assert started(tmp_path) == {"perception_node", "sprayer_node", "valves_node"}
    assert started(tmp_path, cab="0", detector="none") == {"sprayer_node", "valves_node", "cab_node"}
    with pytest.raises(WeedError, match="a model is named with `model`"):
        started(tmp_path, detector="soy")


def test_a_port_that_is_taken_is_named_before_anything_starts(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(WeedError, match="already in use"):
        started(tmp_path, cab=str(taken.getsockname()[1]))


def test_the_token_is_its_owners_outlives_a_restart_and_cannot_be_weak(tmp_path):
    file = tmp_path / "new/token"
    settings = CabSettings(token_file=str(file))
    assert settings.token() == settings.token() == file.read_text().strip() and file.stat().st_mode & 0o077 == 0
    file.write_text("1234")
    with pytest.raises(WeedError, match="16 to 128"):
        settings.token()


def test_the_systemd_unit_runs_a_command_that_we_have_and_keeps_the_page_on_loopback():
    lines = (shipped_config() / "weed_detector.service").read_text().splitlines()
    _, name, *arguments = shlex.split(next(line for line in lines if line.startswith("ExecStart=")))
    options = get_command(build_app([name])).commands[name].make_context(name, arguments).params
    assert CabSettings(listen=options["cab"]).address.host == "127.0.0.1"
