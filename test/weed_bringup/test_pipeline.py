"""The parameter file and the process description, without starting anything."""

import json

import pytest

from weed_bringup.parameter_file import read_parameters, settings_of
from weed_bringup.pipeline import Pipeline, list_processes, parse_remaps, resolve_parameters
from weed_core.errors import WeedError
from weed_core.resources import shipped_config
from weed_ros.parameters import is_built_in


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "mine.yaml").write_text(text, encoding)
        return tmp_path / "mine.yaml"

    return write


def remaps(pipeline, folder):
    return parse_remaps([word for word in list_processes(pipeline, folder)[0].ros_arguments if ":=" in word])


def test_the_shipped_file_states_the_defaults():
    for node, values in read_parameters(shipped_config() / "field.yaml").items():
        defaults = settings_of(node)().model_dump()
        assert values and all(is_built_in(name) or defaults[name] == value for name, value in values.items())


@pytest.mark.parametrize(
    "section", ["/**", "'**'", "/**/detector", "detector", "/detector", "/robot/detector", "/robot/**"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_way_to_name_a_node_holds_under_a_namespace(file, section, encoding):
    path = file(f"{section}:\r\n  ros__parameters:\r\n    threshold: 1  # ±\r\n", encoding)
    parameters = resolve_parameters(Pipeline(path, namespace="robot"))
    assert {node: values for node, values in parameters.items() if values} == {"detector": {"threshold": 1.0}}


def test_fallow_takes_plants_unless_a_model_is_named(file):
    path = file("sprayer: {ros__parameters: {mode: fallow}}")
    assert resolve_parameters(Pipeline(path))["detector"]["model"] == "plants"
    assert resolve_parameters(Pipeline(path, model="soy"))["detector"]["model"] == "soy"


def test_each_camera_needs_its_own_source(file):
    assert resolve_parameters(Pipeline(camera="0"))["detector"]["sources"] == ["0"]
    with pytest.raises(WeedError, match="one for each of its 2 cameras"):
        resolve_parameters(Pipeline(file("/**: {ros__parameters: {cameras: [left, right]}}"), camera="0"))


def test_a_recording_cannot_be_the_camera_of_real_valves(file):
    path = file("valves: {ros__parameters: {driver: modbus_tcp, host: 127.0.0.1}}")
    assert all(resolve_parameters(Pipeline(path, camera=camera)) for camera in ("/dev/video0", "rtsp://boom/left"))
    assert resolve_parameters(Pipeline(camera="drive.mp4"))
    with pytest.raises(WeedError, match=r"drive\.mp4 is a recording"):
        resolve_parameters(Pipeline(path, camera="drive.mp4"))


def test_a_name_with_no_value_does_not_undo_the_wildcards(file):
    path = file("/**: {ros__parameters: {crop_margin: 0.05}}\nsprayer:\n  ros__parameters:\n    crop_margin:\n")
    assert resolve_parameters(Pipeline(path))["sprayer"] == {"crop_margin": 0.05}


def test_a_nodes_section_wins_over_the_wildcard_and_arguments_win_over_both(file):
    path = file(
        "/**/detector: {ros__parameters: {threads: 1, model: mine, cameras: [left]}}\n"
        "/**: {ros__parameters: {threads: 2, device: cuda}}\n"
        "usb_cam: {ros__parameters: {framerate: 30}}\n"
    )
    parameters = resolve_parameters(Pipeline(path, model="soy", device="cpu"))
    assert parameters["detector"] == {"threads": 1, "model": "soy", "device": "cpu", "cameras": ["left"]}
    assert parameters["classifier"] == {"threads": 2, "device": "cpu", "cameras": ["left"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no node's section"),
        ("sprayer:\n  ros__parameters:\n    max_dose:  # L/ha\n", "'max_dose' has no value"),
        ("/**: {ros__parameters: {require_heartbeat: ~}}", "'require_heartbeat' has no value"),
        ("threshold: 0.5", "'threshold' is not under 'ros__parameters:'"),
        ("detector: {ros_parameters: {threshold: 0.5}}", "two underscores"),
        ("detecter: {ros__parameters: {threshold: 0.5}}", "did you mean 'detector'"),
        ("weed_detector: {ros__parameters: {a: 1}}\nvalves: {ros__parameters: {}}", "did you mean 'detector'"),
        ("camera: {ros__parameters: {threshold: 0.5}}", "no section for detector"),
        ("/other/detector: {ros__parameters: {threshold: 0.5}}", "namespace /other, but the nodes run in /"),
        ("/**: {ros__parameters: {treshold: 0.5}}", "did you mean 'threshold'"),
        ("sprayer: {ros__parameters: {threshold: 0.5}}", "sprayer: unknown parameter 'threshold'"),
        ("detector:\n  ros__parameters:\n    threshold: 0,5", "'threshold' cannot be '0,5'"),
        ("detector:\n  ros__parameters:\n    looks: 1\n    looks: 2", "line 4: .*duplicate key"),
        ("detector:\n\tros__parameters: {}", "line 2: not valid YAML"),
        ("/**: {ros__parameters: {use_sim_time: maybe}}", "true or false"),
        ("a: &a {b: *a}", "an alias holds itself"),
        ("[" * 1500, "not valid YAML"),
    ],
    ids=lambda text: text[:30],
)
def test_a_file_that_would_be_ignored_or_misread_is_refused(file, text, cause):
    with pytest.raises(WeedError, match=cause) as refusal:
        resolve_parameters(Pipeline(file(text)))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("image", ["/cam/image_raw", "/cam/image_raw/compressed"])
def test_camera_info_is_looked_for_beside_the_image(tmp_path, image):
    assert remaps(Pipeline(image=image), tmp_path)["camera_info"] == "/cam/camera_info"
    assert remaps(Pipeline(image=image, camera_info="info"), tmp_path)["camera_info"] == "info"


def test_a_name_that_ros_would_refuse_is_named(tmp_path):
    with pytest.raises(WeedError, match="'/my-robot' is not a ROS name"):
        list_processes(Pipeline(namespace="my-robot"), tmp_path)


def test_a_private_pipeline_reaches_no_valve_and_no_global_topic(file, tmp_path):
    path = file("valves: {ros__parameters: {driver: gpio, outputs: [4]}}")
    pipeline = Pipeline(path, namespace="/demo", private=True, overrides={"valves": {"driver": "gpio"}})
    assert remaps(pipeline, tmp_path)["/diagnostics"] == "/demo/diagnostics"
    written = json.loads((tmp_path / "parameters.yaml").read_text())
    assert written["/**/valves"]["ros__parameters"] == {"driver": "recording"}


def test_the_valves_obey_the_emergency_stops_that_the_sprayer_has(file):
    sprayer = "/**/sprayer: {ros__parameters: {estop_topics: [cab], stop_timeout: 1.0}}\n"
    assert resolve_parameters(Pipeline(file(sprayer)))["valves"] == {"estop_topics": ["cab"], "stop_timeout": 1.0}
    with pytest.raises(WeedError, match="differ in 'estop_topics'"):
        resolve_parameters(Pipeline(file(sprayer + "/**/valves: {ros__parameters: {estop_topics: [none]}}")))
