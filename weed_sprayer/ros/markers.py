"""Plants and nozzles for RViz, all in the odometry's frame, so that showing them needs no tf."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from weed_sprayer.geometry.pose import Pose
from weed_sprayer.geometry.rig import Rig
from weed_sprayer.records import Plant

SIZE_STEP = 0.01  # m
COLOURS = {
    "crop": (0.0, 0.62, 0.45),
    "weeds to spray": (0.9, 0.35, 0.0),
    "weeds sprayed": (0.0, 0.45, 0.85),
    "weeds left": (0.95, 0.9, 0.25),
    "unconfirmed": (0.6, 0.6, 0.6),
    "nozzles closed": (0.85, 0.85, 0.85),
    "nozzles open": (0.35, 0.7, 1.0),
}
WEEDS_BY_STATE = {"target": "weeds to spray", "sprayed": "weeds sprayed", "spared": "weeds left", "left": "weeds left"}


def markers(header: Header, rig: Rig, pose: Pose, plants: Iterable[Plant], valves_open: Sequence[bool]) -> MarkerArray:
    """One marker for each kind and size: one for each plant would hold up planning in a weedy field."""
    groups: dict[tuple[str, float], list[Point]] = defaultdict(list)
    for plant in plants:
        kind = "crop" if plant.label == "crop" else WEEDS_BY_STATE.get(plant.state, "unconfirmed")
        size = max(round(2 * plant.radius / SIZE_STEP), 1) * SIZE_STEP
        groups[kind, size].append(Point(x=plant.x, y=plant.y, z=rig.ground.top))
    for nozzle, place in enumerate(pose.to_world(rig.boom.x + 1j * rig.boom.nozzle_y).tolist()):
        kind = "nozzles open" if nozzle < len(valves_open) and valves_open[nozzle] else "nozzles closed"
        groups[kind, 0.8 * rig.boom.pitch].append(Point(x=place.real, y=place.imag, z=rig.ground.top + 0.2))

    shown = [Marker(header=header, action=Marker.DELETEALL)]
    for (kind, size), points in groups.items():
        red, green, blue = COLOURS[kind]
        shown.append(
            Marker(
                header=header,
                ns=kind,
                id=len(shown),
                type=Marker.CUBE_LIST if kind.startswith("nozzles") else Marker.SPHERE_LIST,
                scale=Vector3(x=size, y=size, z=size),
                color=ColorRGBA(r=red, g=green, b=blue, a=0.5 if kind == "crop" else 1.0),
                lifetime=Duration(sec=1),
                points=points,
            )
        )
    return MarkerArray(markers=shown)
