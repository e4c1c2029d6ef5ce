"""Strict YAML files: an unknown, missing, repeated or non-finite key is an error that names it."""

import difflib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, Strict, ValidationError

from quake_description.errors import InputError

_MAX_FILE_BYTES = 1 << 20
_MAX_PROBLEMS_SHOWN = 8

Number = Annotated[float, Strict()]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Count = Annotated[int, Strict(), Field(gt=0)]
Point2 = tuple[Number, Number]
Point3 = tuple[Number, Number, Number]

Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """An immutable, validated part of a file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, since the second value would silently replace a limit."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is repeated", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 250e3 as text; people mean a number.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"),
    list("-+.0123456789"),
)


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file. Raises `InputError`."""
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > _MAX_FILE_BYTES:
        raise InputError(f"{path}: over the limit of {_MAX_FILE_BYTES} bytes for a YAML file")
    try:
        data = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not YAML text. Save it as UTF-8.") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected lines of 'key: value', but found none")
    return data


def validate(model: type[Model], data: Mapping[str, Any], origin: str | Path) -> Model:
    """`data` as a `model`. Raises `InputError`, naming `origin` and each wrong key."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = error.errors()
    missing = [str(problem["loc"][-1]) for problem in problems if problem["type"] == "missing"]
    lines = [_describe(problem, missing) for problem in problems[:_MAX_PROBLEMS_SHOWN]]
    raise InputError(f"{origin}: " + "; ".join(lines))


def load_yaml_model(model: type[Model], path: Path) -> Model:
    """Read and validate a YAML file. Raises `InputError`."""
    return validate(model, read_yaml(path), path)


def _validate_json(model: type[Model], text: str, origin: str) -> Model:
    """JSON text, such as a topic's, as a `model`. Raises `InputError`."""
    try:
        return validate(model, json.loads(text), origin)
    except ValueError as error:
        raise InputError(f"{origin} is not JSON: {error}") from None


def _describe(problem: Mapping[str, Any], missing: list[str]) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    key = key.removeprefix(".")
    if problem["type"] == "missing":
        return f"'{key}' is missing"
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(str(problem["loc"][-1]), missing, n=1)
        return f"unknown key '{key}'" + (f" (did you mean '{close[0]}'?)" if close else "")
    cause = str(problem["ctx"]["error"]) if problem["type"] == "value_error" else problem["msg"]
    if not isinstance(problem["input"], dict | list | tuple):
        cause += f", but it is {str(problem['input'])[:40]!r}"
    return f"'{key}': {cause}" if key else cause
