"""Writes parameters.md, topics.md and safety.md's table from the code, into the folder named or beside this file."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import rclpy

from weed_bringup.parameter_file import NODE_SETTINGS, settings_of
from weed_bringup.pipeline import private_namespace
from weed_classifier.node import ClassifierNode
from weed_detector.node import DetectorNode
from weed_ros.node import ManagedNode
from weed_ros.parameters import allowed_values, describe, is_live
from weed_ros.topics import type_name
from weed_sprayer.safety.faults import AIM_ONLY, Effect, Fault
from weed_sprayer.sprayer_node import SprayerNode
from weed_sprayer.valves_node import ValvesNode

NOTICE = "<!-- Written by `make docs`. Change the nodes or docs/generate.py, not this page. -->\n"

PARAMETERS = """# Parameters

Set them in a copy of `config/field.yaml`; [running.md](running.md#the-parameter-file) explains the file.
An unknown name or a value out of range stops start-up. A live parameter may change while the node runs, as in
`ros2 param set /detector threshold 0.4`, and a refused change says why. While the sprayer is armed, it may only become
[safer](safety.md#changes-while-armed). Every node also has ROS's `use_sim_time`.
"""

TOPICS = """# Topics and services

Names are relative to the pipeline's namespace unless they start with `/`. With several cameras, those marked * take
the camera's name as a prefix: `left/image_raw`. Inputs match their publisher's QoS. Outputs are reliable.
"""

MEANINGS = {
    "image_raw*": "The camera's frames, raw or compressed: see [cameras.md](cameras.md)",
    "camera_info*": "The camera's calibration",
    "detections*": "`crop` and `weed` boxes in source pixels, with the image's header",
    "crop_mask*": "mono8, spanning exactly the image: how likely each cell is to be crop. Sent before `detections`",
    "weed_mask*": "The same for weeds. The sprayer plans from it, and from boxes only where there is none",
    "familiarity*": "How unlike the model's training the frame is, about ten times a second",
    "ground_motion*": "Points of the soil in this frame and the one before, or why there are none.",
    "species*": "The boxes that the classifier looked at, with species best first",
    "annotated*": "The frame with its boxes, at most 960 px wide; drawn only while someone subscribes",
    "preview*": "The frame at most 640 px wide, five times a second; made only while someone subscribes",
    "spray_mask*": "mono8, spanning the image of each preview: the planned spray; made only while someone subscribes",
    "image_fault*": "Why the camera's frames must not be sprayed from; empty when they are fine",
    "image_size*": "The width and height of the camera's frames, which must be those of `camera_info`",
    "detector_info": "The detector's crop, classes, engine, mask thresholds and verdict",
    "detector_labels": "The detector's classes and present threshold",
    "classifier_info": "The classifier's crop, species and engine",
    "classifier_labels": "The classifier's species and threshold",
    "odom": "The vehicle's pose and twist. With `motion: twist`, a `TwistStamped` here or on `twist` will do",
    "fix": "Where on Earth the vehicle is, for the spray log and for [zones](zones.md)",
    "estop": "True closes all valves until the next `arm`. `estop_topics` names more",
    "inhibit": "True closes all valves while it lasts. `inhibit_topics` names more",
    "heartbeat": "With `require_heartbeat`, its silence closes all valves",
    "arm": "Service. True arms, or says why not; false disarms",
    "fire": "A held button that [fires nozzles by hand](safety.md#firing-by-hand)",
    "spray_command": "When each valve is energised; it expires",
    "valve_status": "What the valves are doing, and every switch",
    "sprayer_status": "Whether it may spray, why not, and what it has done",
    "plant_map": "The plants being tracked",
    "markers": "Plants and nozzles, for RViz",
    "/diagnostics": "Each node's rates, latency, skipped frames, engine and problems, once a second",
}
FOOTNOTE = """
Where the rig gives a camera no mount, the sprayer also reads `/tf_static`.
Where nobody publishes `image_size`, it takes one image whenever a camera's detections start.
The [cab](cab.md) node sends `fire`, calls `arm`, and subscribes only while somebody looks.
"""
FAULTS = "<!-- The table is written by `make docs`, from weed_sprayer/safety/faults.py. -->\n\n"
ROS_OWN = ("rcl_interfaces", "lifecycle_msgs", "type_description_interfaces")


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def parameters_page() -> str:
    page = PARAMETERS
    for node, model in ((node, settings_of(node)) for node in NODE_SETTINGS):
        rows = []
        for name, default in model().model_dump(mode="json").items():
            field = model.model_fields[name]
            shown = "unset" if default is None else f"`{json.dumps(default)}`"
            rows.append([f"`{name}`", shown, allowed_values(field), "yes" * is_live(model, name), describe(field)])
        page += f"\n## {node}\n\n" + table(["Parameter", "Default", "Allowed", "Live", "Meaning"], rows)
    return page


def topics_page(nodes: list[ManagedNode]) -> str:
    uses: dict[str, tuple[str, set[str], set[str]]] = {}
    for node in nodes:
        ends = [(end.topic_name, type_name(end.msg_type), 1) for end in node.publishers]
        ends += [(end.topic_name, type_name(end.msg_type), 2) for end in node.subscriptions]
        ends += [(end.srv_name, type_name(end.srv_type), 2) for end in node.services]
        for topic, kind, side in ends:
            if not kind.startswith(ROS_OWN):
                name = topic.removeprefix(node.get_namespace() + "/")
                uses.setdefault(name, (kind.replace("/msg/", "/"), set(), set()))[side].add(node.get_name())
    if undescribed := set(uses) - {name.rstrip("*") for name in MEANINGS}:
        sys.exit(f"error: describe {', '.join(undescribed)} in docs/generate.py")
    latched = {
        end.topic for node in nodes for end in node.publishers if end.qos_profile.durability.name == "TRANSIENT_LOCAL"
    }
    rows = []
    for marked, meaning in MEANINGS.items():
        if (name := marked.rstrip("*")) in uses:
            kind, *sides = uses[name]
            cells = [", ".join(sorted(side)) for side in sides]
            rows.append(
                [f"`{name}`" + " *" * (name != marked), kind, *cells, meaning + ". Latched" * (name in latched)]
            )
    return f"{TOPICS}\n{table(['Name', 'Type', 'From', 'To', 'Meaning'], rows)}{FOOTNOTE}"


def safety_page() -> str:
    rows = []
    for fault in Fault:
        effects = [
            each.name.lower() for each in (Effect.REFUSES, Effect.PAUSES, Effect.LATCHES) if each in fault.effect
        ]
        real = " (real valves only)" * (Effect.REAL_ONLY in fault.effect)
        says = fault.text.format("…") if fault.text != "{}" else "*The cause*"
        by_hand = "allowed" if fault in AIM_ONLY or fault.effect == Effect.NOTED else "no"
        rows.append([fault.name.replace("_", " ").capitalize(), ", ".join(effects) + real, by_hand, fault.cause, says])
    before, _, rest = Path(__file__).with_name("safety.md").read_text("utf-8").partition(FAULTS)
    return (
        before
        + FAULTS
        + table(["Fault", "Effect", "By hand", "When", "The status says"], rows)
        + rest[rest.index("\n\n") + 1 :]
    )


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    rclpy.init(args=["--ros-args", "-r", f"__ns:={private_namespace('docs')}", "--log-level", "warn"])
    nodes: list[ManagedNode] = [DetectorNode(), ClassifierNode(), SprayerNode(), ValvesNode()]
    try:
        for node in nodes:
            node.start()
        (folder / "topics.md").write_text(NOTICE + topics_page(nodes), "utf-8")
    finally:
        for node in nodes:
            node.stop()
    (folder / "safety.md").write_text(safety_page(), "utf-8")
    (folder / "parameters.md").write_text(NOTICE + parameters_page(), "utf-8")


if __name__ == "__main__":
    main()
