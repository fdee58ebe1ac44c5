import os
import signal
import threading
from pathlib import Path

import pytest

from weed_core.errors import WeedError
from weed_core.outputs import Outputs


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_text() for path in folder.rglob("*")}


def write_both(folder, then=lambda: None):
    with Outputs() as outputs:
        outputs.file(folder / "a.csv").write_text("new")
        outputs.file(folder / "more/b.csv").write_text("new")
        then()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_the_work_leaves_the_old_results_and_nothing_else(tmp_path, number):
    (tmp_path / "a.csv").write_text("old")
    earlier = signal.signal(number, signal.SIG_DFL)  # a background job starts with some ignored
    try:
        with pytest.raises(SystemExit):
            write_both(tmp_path, lambda: signal.raise_signal(number))
    finally:
        signal.signal(number, earlier)
    assert contents(tmp_path) == {"a.csv": "old"}


def test_a_signal_between_two_files_waits_for_both(tmp_path, monkeypatch):
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGTERM)))
    with pytest.raises((SystemExit, KeyboardInterrupt)):
        write_both(tmp_path)
    assert contents(tmp_path) == {"a.csv": "new", "more": False, "more/b.csv": "new"}


def test_a_link_stays_a_link_and_a_file_keeps_its_mode(tmp_path):
    (tmp_path / "real.csv").write_text("old")
    (tmp_path / "real.csv").chmod(0o640)
    (tmp_path / "a.csv").symlink_to("real.csv")
    write_both(tmp_path)
    assert (tmp_path / "a.csv").is_symlink() and (tmp_path / "real.csv").read_text() == "new"
    assert (tmp_path / "real.csv").stat().st_mode & 0o777 == 0o640


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "a.csv")
    heard = []
    reader = threading.Thread(target=lambda: heard.append(pipe.read_text()), daemon=True)
    reader.start()
    write_both(tmp_path)
    reader.join(5)
    assert heard == ["new"] and pipe.is_fifo()


def test_a_redirected_stdout_keeps_the_results_and_what_is_printed_after_them(capfd):
    with Outputs() as outputs:
        outputs.file(Path("/dev/stdout"), ".json").write_text("[]\n")
    os.write(1, b"done")
    assert capfd.readouterr().out == "[]\ndone"


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_known_under_another_name(tmp_path, link):
    (tmp_path / "labels.json").write_text("{}")
    link(tmp_path / "labels.json", tmp_path / "out.json")
    with pytest.raises(WeedError, match="is an input"), Outputs(tmp_path / "labels.json") as outputs:
        outputs.file(tmp_path / "out.json", ".json")


@pytest.mark.parametrize("second", ["a", "a/b", "."])
def test_two_results_cannot_share_a_place(tmp_path, second):
    with pytest.raises(WeedError, match="two of the results"), Outputs() as outputs:
        outputs.file(tmp_path / "new/a")
        outputs.file(tmp_path / "new" / second)
    assert not contents(tmp_path)
