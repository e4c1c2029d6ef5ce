"""Each parameter of a node is declared once, with its type, meaning and range."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter

from quake_description._choices import CHOICES, MEANINGS
from quake_description.errors import InputError, _suggestion
from quake_description.options import RunOptions

UNBOUNDED = sys.float_info.max
SIMULATED_TIME = "use_sim_time"
_DECLARED_BY_ROS = (SIMULATED_TIME, "start_type_description_service")
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list of text",
}


@dataclass(frozen=True)
class Parameter:
    """Its type is that of `default`. It is read-only unless the node obeys a change to it."""

    name: str
    default: bool | int | float | str | list[str]
    description: str
    bounds: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    changeable: bool = False

    def checked(self, value: Any) -> Any:
        """`value` in this parameter's type. Raises `InputError`."""
        name = self.name
        kind: Any = type(self.default)
        if type(value) is int and kind in (float, str):  # as YAML reads `speed:=2` or `left:=0`
            value = kind(value)
        if type(value) is not kind or (kind is list and {*map(type, value)} - {str}):
            raise InputError(f"{name} is {value!r}, but must be {_KINDS[kind]}")
        if self.choices and value not in self.choices:
            raise InputError(f"{name} is {value!r}, but must be one of: {', '.join(self.choices)}")
        if self.bounds and not self.bounds[0] <= value <= self.bounds[1]:
            low, high = self.bounds
            allowed = f"at least {low}" if high == UNBOUNDED else f"from {low} to {high}"
            raise InputError(f"{name} is {value}, but must be {allowed}")
        return value

    def descriptor(self) -> ParameterDescriptor:
        described = ParameterDescriptor(
            name=self.name,
            type=RosParameter(self.name, value=self.default).type_.value,
            description=self.description,
            read_only=not self.changeable,
        )
        if self.choices:
            described.additional_constraints = f"one of: {', '.join(self.choices)}"
        if self.bounds:
            ends = dict(zip(("from_value", "to_value"), self.bounds, strict=True))
            if isinstance(self.default, float):
                described.floating_point_range = [FloatingPointRange(**ends)]
            else:
                described.integer_range = [IntegerRange(**ends)]
        return described


def option(name: str, default: Any = None, bounds: tuple[float, float] | None = None) -> Parameter:
    default = getattr(RunOptions, name) if default is None else default
    return Parameter(name, default, MEANINGS[name], bounds, CHOICES.get(name, ()))


# The fields of `RunOptions`. ROS has no None, and cannot tell the type of an empty list.
_OPTIONS = (
    *map(option, ("rig", *CHOICES)),
    option("payload_kg", 0.0, (0.0, UNBOUNDED)),
    option("model", ""),
    option("seed", bounds=(0, 2**63 - 1)),
    option("twin", [""]),
    option("cameras"),
)
# Every node takes these, so that one file of parameters can serve a whole rig.
SHARED = (
    *_OPTIONS,
    Parameter("real_time", True, "the twin runs no faster than the wall clock"),
    Parameter("hold_until_goal", False, "simulated time waits for the first motion"),
    Parameter("claimed", False, "whoever started the nodes holds their namespace"),
)
_CLOCK = Parameter(SIMULATED_TIME, False, "timers follow /clock, which only the twin publishes")


def given(node: Node, table: Mapping[str, Parameter], *, complete: bool) -> dict[str, Any]:
    """The values that a node was started with, which it has declared automatically.

    If the table is `complete`, any other name is refused. Raises `InputError`.
    """
    values = {}
    for name in node.get_parameters_by_prefix(""):
        if name in table:
            values[name] = table[name].checked(node.get_parameter(name).value)
        elif complete and name not in _DECLARED_BY_ROS:
            remedy = _suggestion(name, table)
            raise InputError(f"the {node.get_name()} node has no parameter '{name}'. {remedy}")
    return values


def run_options(values: Mapping[str, Any]) -> RunOptions:
    """Raises `InputError`."""
    stated = {each.name: values[each.name] for each in _OPTIONS if each.name in values}
    stated["model"] = stated.get("model") or None
    stated["twin"] = tuple(filter(None, stated.get("twin", ())))
    return RunOptions(**stated)


def declare(node: Node, table: Mapping[str, Parameter], values: Mapping[str, Any]) -> None:
    """Replace the automatic declarations, which have no description and take any change."""
    for name, parameter in table.items():
        if node.has_parameter(name):
            node.undeclare_parameter(name)
        value = values.get(name, parameter.default)
        node.declare_parameter(name, value, parameter.descriptor(), ignore_override=True)
    node.set_descriptor(SIMULATED_TIME, _CLOCK.descriptor())
