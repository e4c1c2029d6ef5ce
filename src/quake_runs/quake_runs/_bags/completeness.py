"""Whether a recording holds the whole of its run, and what its outcome says if it does not."""

from collections.abc import Sequence

import numpy as np

from quake_control._outcome import Ending
from quake_control.run_info import RunInfo
from quake_description.arrays import Array
from quake_graph.messages import NS_PER_S

RAGGED_END_NS = 100_000_000  # topics of a whole recording end this close together
_LONGEST_PAUSE_S = 0.5  # on the wall clock, where ticks are missed: the rig trips far sooner
_INCOMPLETE = "the recording is incomplete"


def longest_step_s(info: RunInfo) -> float:
    """Between two messages of a topic, when none was lost."""
    if info.options.get("hardware") == "twin":
        return 1.5 * info.tick_s
    # A device that falls silent is the fault itself, and not a loss of the recording.
    return np.inf if info.outcome == Ending.FAULT else _LONGEST_PAUSE_S


def missing_s(stamps_ns: Sequence[int], times_ns: Array, info: RunInfo) -> float:
    """How much of the time from the first to the last of `times_ns` a topic leaves out."""
    own_s = (np.asarray(stamps_ns) - times_ns[0]) / NS_PER_S
    end_s, longest_s = (times_ns[-1] - times_ns[0]) / NS_PER_S, longest_step_s(info)
    steps_s = np.diff(own_s.clip(0, end_s))
    lost_s = steps_s[steps_s > longest_s].sum()
    if info.outcome != Ending.FAULT:
        ends_s = np.array([own_s[0], end_s - own_s[-1]]).clip(0, end_s)
        lost_s += ends_s[ends_s > max(longest_s, RAGGED_END_NS / NS_PER_S)].sum()
    return float(lost_s)


def marked_incomplete(
    info: RunInfo, losses: Sequence[str], read_s: float, planned_s: float | None
) -> RunInfo:
    """A fault or a stop keeps its outcome and its cause. Any other outcome becomes unknown."""
    of = f" of {planned_s:.1f} s" if planned_s and info.outcome == Ending.DONE else ""
    message = f"{_INCOMPLETE}: {read_s:.1f} s{of} were read ({'; '.join(losses)})"
    if info.outcome not in (Ending.FAULT, Ending.STOPPED):
        return info.model_copy(update={"outcome": "unknown", "message": message})
    cause = info.message.partition(f"; {_INCOMPLETE}")[0]  # `run.json` may say it already
    return info.model_copy(update={"message": f"{cause}; {message}"})
