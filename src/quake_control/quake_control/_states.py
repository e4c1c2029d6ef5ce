"""The rig's states: what each accepts, what may move in it, and what is watched.

The supervisor and the controller both run on this table, and docs/safety.md shows it.
"""

from enum import Enum, Flag, auto
from typing import NamedTuple

import numpy as np

from quake_control.mechanism import Mechanism
from quake_control.reference import _JOG_M_S2_PER_M_S
from quake_description.arrays import Array
from quake_description.rig import Occupant, Rig
from quake_description.signals import Mode

_GENTLE_SHARE = 0.7  # of what a stop may use, and of the actuators' top speed


class Moves(Enum):
    """What the controller may set going. Whatever else is under way is ramped to rest."""

    NOTHING = auto()
    TO_THE_CENTRE = auto()
    TO_BOARDING = auto()
    ON_REQUEST = auto()  # a motion or a jog


class Watch(Flag):
    """The emergency stop, and readings that are not finite, trip in every state."""

    GATE = auto()
    STILLNESS = auto()
    MACHINE = auto()  # the rules of `_trips.py` and of the mechanism's monitor
    DEADLINE = auto()  # the state must end by itself, in time


class State(NamedTuple):
    """`stops_to` is where a stop leads, if there is anything to stop."""

    requests: tuple[str, ...]
    moves: Moves
    watch: Watch
    stops_to: Mode | None


_AT_REST = ("home", "arm", "board", "disarm")
_MOVING = Watch.GATE | Watch.MACHINE
_HELD = _MOVING | Watch.STILLNESS
_PASSING = _MOVING | Watch.DEADLINE
_OPEN = Watch.MACHINE | Watch.STILLNESS

STATES = {
    Mode.DISARMED: State(
        ("home", "arm", "disarm", "set_occupant"), Moves.NOTHING, Watch.STILLNESS, None
    ),
    Mode.HOMING: State(("arm",), Moves.TO_THE_CENTRE, _PASSING, Mode.DISARMED),
    Mode.HOMED: State((*_AT_REST, "set_occupant"), Moves.NOTHING, _HELD, Mode.HOMED),
    Mode.LOWERING: State(("board",), Moves.TO_BOARDING, _PASSING, Mode.DISARMED),
    Mode.BOARDING: State((*_AT_REST, "set_occupant"), Moves.NOTHING, _OPEN, None),
    Mode.ARMED: State(_AT_REST, Moves.ON_REQUEST, _HELD, Mode.HOMED),
    Mode.PLAYING: State((), Moves.ON_REQUEST, _MOVING, Mode.HOMED),
    Mode.JOGGING: State((), Moves.ON_REQUEST, _MOVING, Mode.HOMED),
    Mode.STOPPING: State((), Moves.NOTHING, _PASSING, None),
    Mode.FAULTED: State(("reset",), Moves.NOTHING, _PASSING, None),
}


def goal_pose(moves: Moves, machine: Mechanism) -> Array:
    """Where a state's move ends. Motions start from the centre too."""
    height_m = -machine.reach_m[2] if moves == Moves.TO_BOARDING else 0.0
    return np.array([0, 0, height_m, 0, 0, 0])


def gentle_speed_m_s(rig: Rig, machine: Mechanism, occupant: Occupant) -> float:
    """Of moves and jogs: the rig file's, unless the occupant or the actuators allow less."""
    bearable_m_s = rig.limits.stopping_m_s2(occupant) / _JOG_M_S2_PER_M_S
    return min(rig.limits.jog_m_s, _GENTLE_SHARE * min(bearable_m_s, machine._top_speed_m_s))
