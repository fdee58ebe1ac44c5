"""A node's parameters are the fields of one pydantic model. Validation, descriptors and the manual come from it."""

from __future__ import annotations

import difflib
from array import array
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from weed_core.errors import WeedError

# rclpy declares these on every node.
BUILT_IN = ("use_sim_time", "start_type_description_service")


class NodeSettings(BaseModel):
    """A field may carry `json_schema_extra={"unit": "s", "live": True}`. Only live ones change while the node runs."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    # Inherited fields that are live too.
    LIVE: ClassVar[frozenset[str]] = frozenset()

    autostart: bool = Field(default=True, description="Configure and activate at start. Off for a lifecycle manager")


AnySettings = TypeVar("AnySettings", bound=NodeSettings)


def validate(model: type[AnySettings], values: Mapping[str, Any]) -> AnySettings:
    """The settings that these parameter values give, or a WeedError that names the first wrong one."""
    own = {}
    for name, value in values.items():
        if is_built_in(name):
            continue
        if name not in model.model_fields:
            raise WeedError(unknown_parameter(name, model.model_fields))
        annotation = model.model_fields[name].annotation
        if isinstance(value, bool) and bool not in (annotation, *get_args(annotation)):
            raise WeedError(f"parameter '{name}' cannot be {str(value).lower()}")
        if value is not None:  # ROS hands over an empty list as a parameter that is not set
            own[name] = list(value) if isinstance(value, array) else value
    try:
        return model.model_validate(own)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        if first["loc"]:
            problem = f"parameter '{first['loc'][0]}' cannot be {first['input']!r}: {problem[0].lower()}{problem[1:]}"
        raise WeedError(problem) from None


def is_built_in(name: str) -> bool:
    return name in BUILT_IN or name.startswith("qos_overrides.")


def unknown_parameter(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"unknown parameter '{name}'" + (f"; did you mean '{close[0]}'?" if close else "")


def is_live(model: type[NodeSettings], name: str) -> bool:
    return name in model.LIVE or bool(_extra(model.model_fields[name]).get("live"))


def describe(field: FieldInfo) -> str:
    unit = _extra(field).get("unit")
    return f"{field.description} ({unit})" if unit else field.description or ""


def allowed_values(field: FieldInfo) -> str:
    """Such as '≥ 0, ≤ 1' or 'auto, cpu, cuda'."""
    signs = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
    limits = [
        f"{sign} {getattr(rule, key):g}" for key, sign in signs.items() for rule in field.metadata if hasattr(rule, key)
    ]
    return ", ".join(limits + [choice for choice in get_args(field.annotation) if isinstance(choice, str)])


def _extra(field: FieldInfo) -> Mapping[str, Any]:
    return field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
