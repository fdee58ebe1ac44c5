"""Reads a ROS parameter file for our nodes, refusing what ROS would silently ignore."""

from __future__ import annotations

import difflib
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from weed_core.errors import WeedError, prefixed
from weed_core.yaml_files import read_yaml
from weed_ros.parameters import NodeSettings, is_built_in, unknown_parameter, validate

NODE_SETTINGS = {
    "detector": "weed_detector.node:DetectorSettings",
    "classifier": "weed_classifier.node:ClassifierSettings",
    "sprayer": "weed_sprayer.sprayer_node:SprayerNodeSettings",
    "valves": "weed_sprayer.valves_node:ValvesNodeSettings",
    "cab": "weed_bringup.cab.settings:CabSettings",
    "source": "weed_bringup.source_node:SourceSettings",
}
# Left unset, these protect nothing, and whoever typed the name meant them to.
NEVER_BLANK = ("max_dose", "require_heartbeat")
MAX_DEPTH = 8
MAX_SECTIONS = 1000

Parameters = dict[str, dict[str, Any]]


def settings_of(node: str) -> type[NodeSettings]:
    return pkgutil.resolve_name(NODE_SETTINGS[node])


def node_settings(parameters: Parameters, node: str) -> Any:
    return validate(settings_of(node), parameters[node])


def read_parameters(path: Path, namespace: str = "") -> Parameters:
    """Each node's values. Those under a bare `/**` go to the nodes that have them; a node's own section wins.

    Unlike in ROS, a section such as `detector:` holds in every namespace.
    """
    with prefixed(f"{path}:"):
        return _distribute(read_yaml(path), namespace.strip("/"))


def parameter_sections(parameters: Parameters) -> dict[str, Any]:
    """As a parameter file has them."""
    return {f"/**/{node}": {"ros__parameters": values} for node, values in parameters.items() if values}


def _distribute(document: Any, namespace: str) -> Parameters:
    shared: dict[str, Any] = {}
    own: Parameters = {node: {} for node in NODE_SETTINGS}
    namespaces, used = set(), False
    for count, (parts, values) in enumerate(_sections(document, [])):
        if count > MAX_SECTIONS:
            raise WeedError(f"it has more than {MAX_SECTIONS} sections")
        *prefix, node = parts or [""]
        if node.strip("*") and node not in own:
            if close := difflib.get_close_matches(node, list(own), n=1, cutoff=0.75):
                raise WeedError(f"there is no node '{node}'; did you mean '{close[0]}'?")
            continue  # such as the camera driver's section
        if where := "/".join(part for part in prefix if part.strip("*")):
            namespaces.add(where)
        if where in ("", namespace):
            if blank := [name for name in NEVER_BLANK if values.get(name, "") is None]:
                raise WeedError(f"'{blank[0]}' has no value: give it one, or delete its line")
            own.get(node, shared).update(values)
            used = True
    if namespaces and namespace not in namespaces:
        raise WeedError(f"it has parameters for namespace /{min(namespaces)}, but the nodes run in /{namespace}")
    if not used:
        raise WeedError(f"it has no section for {', '.join(own)} or /**")

    for name, value in shared.items():
        takers = [node for node in own if is_built_in(name) or name in settings_of(node).model_fields]
        if not takers:
            raise WeedError(unknown_parameter(name, [key for node in own for key in settings_of(node).model_fields]))
        for node in takers:
            if own[node].get(name) is None:  # a name with no value must not undo the shared one
                own[node][name] = value
    return own


def _sections(tree: Any, parts: list[str]) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Each `ros__parameters` mapping, with the parts of the node name that leads to it."""
    if not isinstance(tree, dict) or len(parts) > MAX_DEPTH:
        where = f"'{parts[-1]}' is not under" if parts else "it holds no node's section with"
        raise WeedError(f"{where} 'ros__parameters:' (two underscores); check the indentation")
    for key, value in tree.items():
        if key != "ros__parameters":
            yield from _sections(value, parts + [part for part in str(key).split("/") if part])
        elif isinstance(value, dict | None):
            yield parts, {str(name): item for name, item in (value or {}).items()}
        else:
            raise WeedError("'ros__parameters' must hold lines of 'name: value'")
