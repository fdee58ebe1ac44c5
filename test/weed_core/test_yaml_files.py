import pytest

from weed_bringup.calibration_file import read_calibration
from weed_bringup.parameter_file import read_parameters
from weed_core.errors import WeedError
from weed_core.yaml_files import read_yaml
from weed_sprayer.geometry.rig import load_rig
from weed_tools.simulator.scenario import load_scenario
from weed_training.labels import files


def nested(first, form):
    lines = [f"a{n}: &a{n} " + form % ", ".join([f"*a{n - 1}"] * 9) for n in range(1, 20)]
    return "\n".join([f"a0: &a0 {first}", *lines])


BOMBS = {
    "aliases": nested("[x]", "[%s]"),
    "merge keys": nested("{x: 1}", "{<<: [%s]}"),
    "aliases as a key": nested("[x]", "[%s]") + "\n? *a19\n: 1",
    "a long text, repeated": f"a: &a {'x' * 2000}\nb: [{', '.join(['*a'] * 1000)}]",
    "itself": "a: &a [*a]",
    "merges itself": "a: &a {<<: *a}",
}
READERS = [load_rig, read_parameters, read_calibration, files.read_yaml, lambda path: load_scenario(str(path))]


@pytest.mark.parametrize("bomb", BOMBS)
def test_every_reader_refuses_a_file_that_stands_for_too_much(tmp_path, bomb):
    (path := tmp_path / "bomb.yaml").write_text(BOMBS[bomb])
    for read in READERS:
        with pytest.raises(WeedError, match="alias"):
            read(path)


def test_aliases_and_merge_keys_in_measure_are_read(tmp_path):
    (path := tmp_path / "fine.yaml").write_text("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}\nc: *a")
    assert read_yaml(path) == {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}, "c": {"x": 1, "y": 2}}


@pytest.mark.parametrize("text", ["a: !!bool maybe", "a: 2026-13-45", "%YAML 1.7\n---\na: 1", "{{a: [1]}: 2, b: *c}"])
def test_a_value_that_cannot_be_built_is_one_line(tmp_path, text):
    (path := tmp_path / "odd.yaml").write_text(text)
    with pytest.raises(WeedError, match=r"^[^\n]*not valid YAML[^\n]*$"):
        read_yaml(path)


@pytest.mark.parametrize("text", ["a:\n  b:\xa01", "a:\n\xa0\xa0b: 1"])
def test_a_no_break_space_that_would_change_the_structure_is_named(tmp_path, text):
    (path := tmp_path / "pasted.yaml").write_text(text, "utf-8")
    with pytest.raises(WeedError, match="line 2: a no-break space"):
        read_yaml(path)
