"""Whether setpoints' pose, velocity and acceleration tell of one motion.

The limits are checked on all three, but a law differentiates the pose for itself. So a step in the
pose alone would pass the check, and then be played.
"""

import numpy as np

from quake_description.arrays import Array
from quake_seismic.record import AXES

AT_HOME = np.zeros((2, 3, 6))
_OF_A_TICK = 0.75  # a difference of the pose is the velocity half a tick before
_SLACK_M_S = 0.002
_SLACK_M_S2 = 0.05


def inconsistency(states: Array, tick_s: float, before: Array, first: int = 0) -> str:
    """The first disagreement in words, or nothing.

    `before` are the two states that precede `states`, whose first is at tick `first`.
    """
    pose, velocity, acceleration = np.concatenate([before, states]).transpose(1, 0, 2)
    with np.errstate(all="ignore"):
        speeds = np.diff(pose, axis=0) / tick_s
        around = np.stack([acceleration[:-2], acceleration[1:-1], acceleration[2:]])
        gained_m_s = _SLACK_M_S + _OF_A_TICK * tick_s * np.abs(around).max(axis=0)
        checks = {
            "velocity": (speeds[1:], velocity[2:] - gained_m_s, velocity[2:] + gained_m_s),
            "acceleration": (np.diff(speeds, axis=0) / tick_s, *_second_differences(around)),
        }
        for name, (implied, least, most) in checks.items():
            wrong = ~((least <= implied) & (implied <= most))
            if wrong.any():
                tick, axis = np.argwhere(wrong)[0]
                unit = ("m" if axis < 3 else "rad") + ("/s" if name == "velocity" else "/s²")
                stated = velocity[tick + 2] if name == "velocity" else acceleration[tick + 1]
                return (
                    f"its pose and {name} disagree in {AXES[axis]} at "
                    f"{(first + tick) * tick_s:.2f} s: the pose implies "
                    f"{implied[tick, axis]:.3g} {unit}, not {stated[axis]:.3g}"
                )
    return ""


def _second_differences(around: Array) -> tuple[Array, Array]:
    """The least and the most that the pose's can be, for the accelerations of three ticks.

    It lies between them. For a smooth motion it is (a₋ + 10·a + a₊)/12; a step in the acceleration
    moves it by under half of that step, and a wave at half the tick rate by 7 % of a₋ − 2·a + a₊.
    """
    earlier, middle, later = around
    bend = earlier - 2 * middle + later
    smooth, spread = middle + bend / 12, 0.45 * np.abs(later - earlier) + 0.07 * np.abs(bend)
    least = np.maximum(smooth - spread, around.min(axis=0))
    most = np.minimum(smooth + spread, around.max(axis=0))
    return least - _SLACK_M_S2, most + _SLACK_M_S2
