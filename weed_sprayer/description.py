"""Reading the YAML files that people write by hand: rigs and simulator scenarios."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator, model_validator

from weed_core.errors import WeedError, prefixed
from weed_core.yaml_files import read_yaml

MAX_FILE_BYTES = 65_536
_PLAINER = {"extra_forbidden": "unknown key", "missing": "missing", "model_type": "expected `key: value` lines"}


class Description(BaseModel):
    """A section of such a file. A misspelt key is an error, since its default would apply unnoticed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _a_bare_heading_is_an_empty_section(cls, content: Any) -> Any:
        return {} if content is None else content

    @field_validator("*", mode="before")
    @classmethod
    def _truth_is_no_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError(f"{str(value).lower()} is not a value for this")
        return value


Described = TypeVar("Described", bound=Description)


def read_description(path: Path, kind: type[Described]) -> Described:
    where = f"{kind.__name__.lower()} file {path}"
    with prefixed(f"{where}:"):
        content = read_yaml(path, MAX_FILE_BYTES)
    if not isinstance(content, dict):
        raise WeedError(f"{where} holds no `key: value` lines")
    return describe(content, kind, where)


def describe(content: dict[str, Any], kind: type[Described], where: str) -> Described:
    """Validate `content`, or say in one line what is wrong with it."""
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        # A misspelt key is also reported as a missing one; the misspelling is the cause.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in problem["loc"])
        message = _PLAINER.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        if problem["type"] not in ("extra_forbidden", "value_error") and isinstance(
            problem["input"], str | float | int
        ):
            message += f" (found {problem['input']!r:.40})"
        raise WeedError(f"{where}: {key}: {message}" if key else f"{where}: {message}") from error
