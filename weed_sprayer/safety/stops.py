"""Emergency stops and inhibits. Each source has a topic of its own, on which true means stop."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from weed_sprayer.safety.faults import Alarm, Fault
from weed_sprayer.safety.freshness import Freshness

ESTOP, INHIBIT = "estop", "inhibit"  # the kinds of stop, and the topics that are obeyed whatever is declared
ABSENT = "none"  # ROS cannot tell an empty list from a parameter that is not set

_FAULTS = {  # when it says true, and when it is silent
    ESTOP: (Fault.ESTOP_HELD, Fault.ESTOP_SILENT),
    INHIBIT: (Fault.INHIBITED, Fault.INHIBIT_SILENT),
}


def _as_list(value: Any) -> Any:
    return ([value] if value else []) if isinstance(value, str) else value


def _check_topics(topics: list[str]) -> list[str]:
    if ABSENT in map(str.lower, topics):
        if len(topics) > 1:
            raise ValueError(f"{ABSENT} cannot be listed beside a topic")
        return [ABSENT]
    for topic in topics:
        if not re.fullmatch(r"/?[A-Za-z_]\w{0,99}(/[A-Za-z_]\w{0,99}){0,9}", topic, re.ASCII):
            raise ValueError(f"{topic!r:.60} is not a topic's name; write several as [first, second]")
    return topics


Topics = Annotated[list[str], Field(max_length=16), BeforeValidator(_as_list), AfterValidator(_check_topics)]


class EstopSettings(BaseModel):
    estop_topics: Topics = Field(
        default=[], description="One topic for each emergency stop, or [none]. Real valves need it stated"
    )
    stop_timeout: float = Field(
        default=0.5, gt=0, le=5, description="The longest silence of a topic that is declared as a stop (s)"
    )


class StopSettings(EstopSettings):
    inhibit_topics: Topics = Field(
        default=[],
        description="One topic for each source that may pause spraying, or [none]. Real valves need it stated",
    )

    @model_validator(mode="after")
    def _each_topic_has_one_meaning(self) -> StopSettings:
        if both := {ESTOP, *self.estop_topics} & {INHIBIT, *self.inhibit_topics} - {ABSENT}:
            raise ValueError(f"{min(both)!r} cannot be both an emergency stop and an inhibit")
        return self


@dataclass
class Switch:
    topic: str
    kind: str
    declared: bool  # and so must be heard regularly
    on: bool = False
    publishers: int = 0

    def __post_init__(self) -> None:
        self.fresh = Freshness(_FAULTS[self.kind][1], Fault.STOP_SHARED, (self.topic, self.topic))

    def hear(self, now: float, on: bool) -> None:
        self.fresh.hear(now)
        self.on = on

    def alarms(self, now: float, timeout: float) -> list[Alarm]:
        alarms = [_FAULTS[self.kind][0]("" if self.topic == self.kind else f" ({self.topic})")] if self.on else []
        alarms += [Fault.STOP_SHARED(self.topic)] if self.publishers > 1 else []
        return alarms + (self.fresh.alarms(now, timeout) if self.declared else [])


class StopInputs:
    """With settings that have no `inhibit_topics`, it is the emergency stops alone."""

    def __init__(self, settings: EstopSettings) -> None:
        declared: dict[str, Sequence[str]] = {ESTOP: settings.estop_topics}
        if isinstance(settings, StopSettings):
            declared[INHIBIT] = settings.inhibit_topics
        self._timeout = settings.stop_timeout
        self._undeclared = [Fault.STOPS_UNDECLARED(f"{kind}_topics") for kind, topics in declared.items() if not topics]
        self.switches = {
            topic: Switch(topic, kind, topic in topics)
            for kind, topics in declared.items()
            for topic in (kind, *topics)
            if topic != ABSENT
        }

    def alarms(self, now: float) -> list[Alarm]:
        return [
            alarm for each in self.switches.values() for alarm in each.alarms(now, self._timeout)
        ] + self._undeclared

    def reason(self, now: float, hardware: bool) -> str:
        """Why no valve may open, or ""."""
        return "; ".join(alarm.text for alarm in self.alarms(now) if alarm.applies(hardware))

    @property
    def emergency(self) -> bool:
        return any(each.on and each.kind == ESTOP for each in self.switches.values())

    def inhibited(self, now: float) -> bool:
        """Also if nobody can tell."""
        return any(each.kind == INHIBIT and each.alarms(now, self._timeout) for each in self.switches.values())
