"""What the monitors of every kind of rig are built from."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from quake_control.interfaces import Fault

_Signals = TypeVar("_Signals")


def first_fault(
    rules: Iterable[Callable[[_Signals], Fault | None]], signals: _Signals
) -> Fault | None:
    """The fault of the first rule that trips. The rest still run, since some keep a history."""
    first = None
    for rule in rules:
        fault = rule(signals)
        if first is None:
            first = fault
    return first


@dataclass
class Bound:
    """A travel either way from home. Homing may start past it, but may not go further out."""

    travel_m: float
    margin_m: float
    _nearest_m: float = math.inf

    def is_passed(self, position_m: float, homed: bool) -> bool:
        out_m = abs(position_m)
        if homed:
            return out_m > self.travel_m + self.margin_m
        self._nearest_m = min(self._nearest_m, out_m)
        return out_m > max(self.travel_m, self._nearest_m) + self.margin_m
