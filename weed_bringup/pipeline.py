"""The one description of the field pipeline's processes, for the launch files, `weedctl run` and the demo."""

from __future__ import annotations

import json
import os
import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from weed_bringup.cab.settings import CabSettings
from weed_bringup.parameter_file import Parameters, parameter_sections, read_parameters, settings_of
from weed_bringup.source_kinds import is_device, is_stream
from weed_core.errors import WeedError, prefixed
from weed_core.models import FALLOW_MODEL
from weed_core.resources import shipped_config
from weed_ros.environment import SUPERVISOR_VARIABLE
from weed_ros.parameters import is_built_in, validate
from weed_ros.topics import ros_name
from weed_sprayer.safety.stops import EstopSettings

RESTART_DELAY = 1.0  # s

# Executables of the package, and the modules that they run.
PROGRAMS = {
    "perception_node": "weed_bringup.perception",
    "sprayer_node": "weed_sprayer.sprayer_node",
    "valves_node": "weed_sprayer.valves_node",
    "cab_node": "weed_bringup.cab.node",
}
GLOBAL_TOPICS = ("/clock", "/diagnostics", "/parameter_events", "/tf_static")


@dataclass(frozen=True)
class Pipeline:
    """What is left empty or None comes from the parameter file. `overrides` are by node, and win over it.

    A `private` pipeline keeps even ROS's global topics inside its namespace, and has recording valves.
    """

    params_file: str | Path = ""
    model: str = ""
    device: str = ""
    namespace: str = ""
    image: str = ""
    camera_info: str = ""
    odom: str = ""
    use_sim_time: bool | None = None
    autostart: bool | None = None
    remaps: dict[str, str] = field(default_factory=dict)
    overrides: Parameters = field(default_factory=dict)
    private: bool = False
    cab: str = ""  # PORT or HOST:PORT
    detector: str = ""  # none leaves the detections to another node
    camera: str = ""  # a device, stream or video that perception opens itself

    @property
    def own_detector(self) -> bool:
        if self.detector.lower() not in ("", "none"):
            raise WeedError(f"detector can only be none, not '{self.detector}'; a model is named with `model`")
        return not self.detector


@dataclass(frozen=True)
class Process:
    executable: str
    module: str
    ros_arguments: list[str]
    environment: dict[str, str]

    @property
    def essential(self) -> bool:
        """Whether the pipeline ends when it cannot start. Spraying goes on without the cab."""
        return self.executable != "cab_node"


def private_namespace(purpose: str) -> str:
    return f"/{purpose}_{uuid.uuid4().hex[:12]}"


def list_processes(pipeline: Pipeline, folder: Path) -> list[Process]:
    """The processes, for this process to start. Their checked parameters go to a file in `folder`."""
    parameters = resolve_parameters(pipeline)
    # JSON is YAML in which no string can be taken for a number or a boolean.
    sections = parameter_sections(parameters)
    file = folder / "parameters.yaml"
    file.write_text(json.dumps(sections, indent=1, ensure_ascii=False), "utf-8")

    arguments = ros_arguments(pipeline, parameters) + (["--params-file", str(file)] if sections else [])
    # NumPy's small products gain nothing from threads, which would spin beside the engine's.
    environment = {"OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "1")}
    environment[SUPERVISOR_VARIABLE] = str(os.getpid())
    cab = validate(CabSettings, parameters["cab"])
    if cab.listen:
        cab.check()
    wanted = {"perception_node": pipeline.own_detector, "cab_node": bool(cab.listen)}
    return [
        Process(name, module, arguments, environment) for name, module in PROGRAMS.items() if wanted.get(name, True)
    ]


def resolve_parameters(pipeline: Pipeline) -> Parameters:
    """Each node's checked values, less those left at their defaults."""
    path = Path(pipeline.params_file or shipped_config() / "field.yaml").expanduser()
    parameters = read_parameters(path, pipeline.namespace)
    if pipeline.model:
        parameters["detector"]["model"] = pipeline.model
        parameters["classifier"].pop("model", None)
    if pipeline.camera:
        parameters["detector"]["sources"] = [pipeline.camera]
    if parameters["detector"].get("sources") and not pipeline.own_detector:
        raise WeedError("with detector none, nothing opens the camera: run source_node, or its driver")
    common = {"use_sim_time": pipeline.use_sim_time, "autostart": pipeline.autostart}
    for node, values in parameters.items():
        if pipeline.private and node in ("valves", "cab"):
            values.clear()
        if pipeline.device and node in ("detector", "classifier"):
            values["device"] = pipeline.device
        values |= {name: value for name, value in common.items() if value is not None}
        values |= pipeline.overrides.get(node, {})
    if parameters["sprayer"].get("mode") == "fallow" and not parameters["detector"].get("model"):
        parameters["detector"]["model"] = FALLOW_MODEL
    _share_cameras(parameters)
    _complete_the_cab(parameters, pipeline)
    if pipeline.private:
        parameters["valves"]["driver"] = "recording"
    else:
        _share_emergency_stops(parameters["sprayer"], parameters["valves"])
    checked = {node: _checked(node, values) for node, values in parameters.items()}
    _refuse_spraying_by_recordings(checked)
    return checked


def ros_arguments(pipeline: Pipeline, parameters: Parameters) -> list[str]:
    """The namespace and remappings, which a node that is to join the pipeline needs too."""
    namespace = "/" + pipeline.namespace.strip("/")
    if pipeline.private and namespace == "/":
        raise WeedError("a private pipeline needs a namespace")
    if (pipeline.image or pipeline.camera_info) and len(parameters["detector"].get("cameras", [])) > 1:
        raise WeedError("with several cameras, remap each one's topics, such as left/image_raw:=/cam0/image_raw")

    prefix = "".join(f"{camera}/" for camera in parameters["detector"].get("cameras", []))
    # By convention camera_info lies beside the image.
    beside = re.sub(r"[^/]*(/compressed)?$", "camera_info", pipeline.image, count=1) if pipeline.image else ""
    inputs = {f"{prefix}image_raw": pipeline.image, f"{prefix}camera_info": pipeline.camera_info or beside}
    remaps = {"__ns": namespace, **inputs, "odom": pipeline.odom, **pipeline.remaps}
    if pipeline.private:
        remaps |= {topic: namespace + topic for topic in GLOBAL_TOPICS}

    arguments = ["--disable-rosout-logs"] if pipeline.private else []
    for source, target in remaps.items():
        rule = f"{ros_name(source)}:={ros_name(target)}"
        arguments += ["-r", rule] if target else []
    return arguments


def parse_remaps(rules: list[str]) -> dict[str, str]:
    pairs = [rule.partition(":=") for rule in rules]
    for (source, _, target), rule in zip(pairs, rules, strict=True):
        if not source or not target:
            raise WeedError(f"a remapping reads FROM:=TO, not '{rule}'")
    return {source: target for source, _, target in pairs}


def _share_cameras(parameters: Parameters) -> None:
    """Cameras named for one node are those of all."""
    named = [values["cameras"] for values in parameters.values() if values.get("cameras")]
    for node in ("detector", "classifier", "sprayer", "cab"):
        if named and not parameters[node].get("cameras"):
            parameters[node]["cameras"] = named[0]


def _complete_the_cab(parameters: Parameters, pipeline: Pipeline) -> None:
    cab = parameters["cab"]
    cab |= {"listen": pipeline.cab} if pipeline.cab else {}
    cab |= {} if pipeline.own_detector else {"own_detector": False}
    if not cab.get("log_folder") and (folder := parameters["sprayer"].get("log_folder")):
        cab["log_folder"] = folder


def _share_emergency_stops(sprayer: dict, valves: dict) -> None:
    """Both nodes obey them, wherever they are stated."""
    for name in EstopSettings.model_fields:
        stated = [values[name] for values in (sprayer, valves) if values.get(name) not in (None, [])]
        if stated and stated[0] != stated[-1]:
            raise WeedError(f"the sprayer and the valves differ in '{name}': state it once, under /**")
        if stated:
            sprayer[name] = valves[name] = stated[0]


def _refuse_spraying_by_recordings(parameters: Parameters) -> None:
    """A recording's frames get fresh stamps, so nothing later could tell that they are not the ground below."""
    driver = parameters["valves"].get("driver", "recording")
    for source in parameters["detector"].get("sources", []):
        if driver != "recording" and not (is_device(source) or is_stream(source)):
            raise WeedError(f"{source} is a recording, and cannot aim the valves of driver '{driver}': name a camera")


def _checked(node: str, values: dict) -> dict:
    with prefixed(f"{node}:"):
        settings = validate(settings_of(node), values)
        if not isinstance(values.get("use_sim_time", False), bool):
            raise WeedError("parameter 'use_sim_time' must be true or false")
    checked = {name: value for name, value in values.items() if is_built_in(name)}
    checked |= settings.model_dump(mode="json", exclude_unset=True)
    return {name: value for name, value in checked.items() if value not in (None, [])}
