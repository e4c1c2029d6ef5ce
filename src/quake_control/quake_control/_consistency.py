"""Whether setpoints' pose, velocity and acceleration tell of one motion.

The limits are checked on all three, but a law differentiates the pose for itself. So a step in the
pose alone would pass the check, and then be played.
"""

import numpy as np

from quake_description.arrays import Array
from quake_seismic.record import AXES

_SLACK_M_S = 0.002
_SLACK_M_S2 = 0.05


def inconsistency(states: Array, tick_s: float, before: Array, first: int = 0) -> str:
    """The first disagreement in words, or nothing.

    `before` are the two states that precede `states`, whose first is at tick `first`. By the mean
    value theorem, a difference of the pose lies within what its derivative is over those ticks.
    """
    pose, velocity, acceleration = np.concatenate([before, states]).transpose(1, 0, 2)
    with np.errstate(all="ignore"):
        speeds = np.diff(pose, axis=0) / tick_s
        rates = np.diff(speeds, axis=0) / tick_s
        around = np.stack([acceleration[:-2], acceleration[1:-1], acceleration[2:]])
        between_m_s = _SLACK_M_S + tick_s * np.abs(around).max(axis=0) / 2
        checks = {
            "velocity": (speeds[1:], np.stack([velocity[1:-1], velocity[2:]]), between_m_s),
            "acceleration": (rates, around, _SLACK_M_S2),
        }
        for name, (implied, stated, slack) in checks.items():
            nearest = np.clip(implied, stated.min(axis=0), stated.max(axis=0))
            wrong = ~(np.abs(implied - nearest) <= slack)
            if wrong.any():
                tick, axis = np.argwhere(wrong)[0]
                unit = ("m" if axis < 3 else "rad") + ("/s" if name == "velocity" else "/s²")
                return (
                    f"its pose and {name} disagree in {AXES[axis]} at "
                    f"{(first + tick) * tick_s:.2f} s: the pose implies "
                    f"{implied[tick, axis]:.3g} {unit}, not {nearest[tick, axis]:.3g}"
                )
    return ""


AT_HOME = np.zeros((2, 3, 6))
