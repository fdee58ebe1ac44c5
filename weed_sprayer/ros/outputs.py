"""What the sprayer decides and reports, as weed_msgs."""

from __future__ import annotations

import math
from collections.abc import Iterable

from std_msgs.msg import Header
from weed_msgs.msg import Plant, PlantMap, SprayCommand, SprayerStatus

from weed_ros.messages import to_stamp
from weed_sprayer import records
from weed_sprayer.command import LIFETIME, Command
from weed_sprayer.settings import Settings


def command_message(command: Command, nozzle_count: int, sender: str = "", fallow: bool = False) -> SprayCommand:
    return SprayCommand(
        header=Header(stamp=to_stamp(command.stamp)),
        lifetime=LIFETIME,
        nozzle_count=nozzle_count,
        nozzle=[int(window.nozzle) for window in command.windows],
        open_at=[float(window.open_at - command.stamp) for window in command.windows],
        close_at=[float(window.close_at - command.stamp) for window in command.windows],
        sender=sender,
        fallow=fallow or command.by_hand,
    )


def status_message(header: Header, status: records.Status, settings: Settings) -> SprayerStatus:
    totals = status.totals
    return SprayerStatus(
        header=header,
        state=status.state,
        armed=status.armed,
        reasons=list(status.reasons),
        notes=list(status.notes),
        mode=settings.mode,
        crop=settings.crop,
        speed=float(status.speed),
        max_speed=float(status.max_speed),
        latency=float(status.latency),
        slip=math.nan if status.slip is None else float(status.slip),
        lag=math.nan if status.lag is None else float(status.lag),
        dose=float(status.dose),
        weeds_sprayed=totals.weeds_sprayed,
        left_reasons=list(totals.weeds_left),
        left_counts=list(totals.weeds_left.values()),
        area_covered=float(totals.area_covered),
        area_sprayed=float(totals.area_sprayed),
        liquid_used=float(totals.liquid_used),
        remedies=list(status.remedies),
        fire_refusals=list(status.fire_refusals),
        min_speed=float(status.min_speed),
        crop_height=math.nan if settings.crop_height is None else float(settings.crop_height),
        area_skipped=float(sum(totals.area_skipped.values())),
        liquid_saved=float(totals.liquid_saved),
    )


def plant_map_message(header: Header, plants: Iterable[records.Plant]) -> PlantMap:
    return PlantMap(header=header, plants=[Plant(**plant._asdict()) for plant in plants])
