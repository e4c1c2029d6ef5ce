"""How a run ended. One that is refused never begins: that is an `InputError` or `LimitError`."""

from enum import StrEnum
from typing import NamedTuple, Self

from quake_control.run_info import RunInfo
from quake_description.errors import _STOPPED_STATUS, FaultError
from quake_description.signals import Mode, Status

BY_THE_OPERATOR = "stopped by the operator"


class Ending(StrEnum):
    """The values are those of `outcome` in `run.json`."""

    DONE = "done"
    STOPPED = "stopped"
    FAULT = "fault"


class Outcome(NamedTuple):
    ending: Ending
    cause: str = ""

    @classmethod
    def judged(cls, status: Status, stop_cause: str, *, stop_was_asked: bool) -> Self:
        """Of a stream that is over. `stop_cause` is why the controller gave it up, if it did."""
        if status.mode == Mode.FAULTED:
            return cls(Ending.FAULT, status.cause)
        if not stop_cause:
            return cls(Ending.DONE)
        return cls(Ending.STOPPED if stop_was_asked else Ending.FAULT, stop_cause)

    @classmethod
    def of(cls, info: RunInfo) -> Self:
        """A run that is not known to be done, or to have had a fault, counts as stopped."""
        known = info.outcome in (Ending.DONE, Ending.FAULT)
        return cls(Ending(info.outcome) if known else Ending.STOPPED, info.message)

    @property
    def exit_status(self) -> int:
        statuses = {
            Ending.DONE: 0,
            Ending.STOPPED: _STOPPED_STATUS,
            Ending.FAULT: FaultError.exit_status,
        }
        return statuses[self.ending]

    def written_into(self, info: RunInfo) -> RunInfo:
        return info.model_copy(update={"outcome": self.ending.value, "message": self.cause})
