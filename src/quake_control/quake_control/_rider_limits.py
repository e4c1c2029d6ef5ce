"""What a motion asks of a rider, beside what the rig file allows one."""

from typing import get_args

import numpy as np
from numpy import fft

from quake_control import ramps
from quake_control._felt import felt_m_s2
from quake_control.interfaces import Demand
from quake_control.mechanism import Mechanism
from quake_description.arrays import Array
from quake_description.options import RunOptions
from quake_description.rig import DriveMode, Occupant, Rig
from quake_seismic._numerics import fast_fft_size
from quake_seismic.fidelity import _gain
from quake_seismic.motion import Motion

_RINGING_S = 2.0
_THROUGH_A_STOP = (0.25, 0.5, 0.75, 1.0)


class RiderLimits:
    """Without the `options` of a run, the rig is taken to follow exactly, in either drive mode."""

    def __init__(
        self, rig: Rig, machine: Mechanism, occupant: Occupant, options: RunOptions | None
    ) -> None:
        self._rig, self._occupant, self._options = rig, occupant, options
        self._mechanism = machine
        self._most_m_s2 = rig.limits.occupant_m_s2(occupant)
        self._stop_m_s2 = rig.limits.stopping_m_s2(occupant)

    def expected(self, motion: Motion) -> Array | None:
        """What the law will achieve below 5 Hz by a linear model, or None for the motion itself.

        The default law inverts that model. The paper's does not, and rings.
        """
        options = self._options
        if options is None or options.law != "paper" or self._occupant == "specimen":
            return None
        size = fast_fft_size(len(motion.states) + round(_RINGING_S / motion.dt_s))
        frequencies_hz = fft.rfftfreq(size, motion.dt_s)
        response = self._mechanism._paper_response(
            options.drive_mode, options.tick_s, frequencies_hz
        )
        response *= _gain(frequencies_hz)[:, None]
        spectrum = fft.rfft(motion.states, size, axis=0) * response[:, None]
        return fft.irfft(spectrum, size, axis=0)[: len(motion.states)]

    def demands(
        self, states: Array, expected: Array | None, fraction: float, *, fitting: bool
    ) -> list[Demand]:
        """Each allowance is `fraction` of the rig file's. Fitting keeps the expected error free."""
        spare_m_s2 = self._rig.limits.expected_error_m_s2 if fitting and self._options else 0.0
        return [
            self._acceleration(states, expected, fraction * self._most_m_s2 - spare_m_s2),
            *self._stop_while_tilted(states, fraction),
            *self._end_stop(states, fraction),
        ]

    def warnings(self, motion: Motion) -> list[str]:
        if self._occupant == "specimen":
            return []
        notes = [
            f"A fault at {demand.values.argmax() * motion.dt_s:.1f} s could carry the "
            f"platform into an end stop, at up to {demand.values.max():.2f} m/s"
            for demand in self._end_stop(motion.states, 1.0)
            if demand.values.any()
        ]
        if self._options and self._options.law == "paper":
            notes.append(
                "The paper's law takes a rider to be rigid and the drives to have no dry friction. "
                "Its errors may trip the occupant's limit"
            )
        felt = self._acceleration(motion.states, self.expected(motion), self._most_m_s2)
        if felt.values.max() > felt.allowed - self._rig.limits.expected_error_m_s2:
            notes.append(
                f"At {felt.values.max():.2f} m/s² this is so near the occupant's limit that the "
                "rig's own error may trip it. Fitting leaves room for that"
            )
        return notes

    def _acceleration(self, states: Array, expected: Array | None, allowed_m_s2: float) -> Demand:
        """A person who is shaken or tilted harder than this may fall, or leave the seat."""
        values_m_s2 = self._felt_m_s2(states)
        if expected is not None:
            values_m_s2 = np.maximum(values_m_s2, self._felt_m_s2(expected))
        name = f"acceleration for a {self._occupant} occupant"
        return Demand(name, "m/s²", values_m_s2, allowed_m_s2)

    def _stop_while_tilted(self, states: Array, fraction: float) -> list[Demand]:
        """A level stop keeps to the limit by itself. A tilted one has gravity added."""
        tilted = ramps._tilts(states)
        if not tilted.any():
            return []
        stops = (ramps._part_way(states, self._stop_m_s2, share) for share in _THROUGH_A_STOP)
        values_m_s2 = tilted * np.max([self._felt_m_s2(stop) for stop in stops], axis=0)
        name = f"acceleration for a {self._occupant} occupant in a stop"
        return [Demand(name, "m/s²", values_m_s2, fraction * self._most_m_s2)]

    def _end_stop(self, states: Array, fraction: float) -> list[Demand]:
        """No ramp can be trusted after a drive's fault, so the room kept for one is not enough."""
        modes = (self._options.drive_mode,) if self._options else get_args(DriveMode)
        by_mode = [
            self._mechanism._end_stop_speeds_m_s(states, self._stop_m_s2, mode) for mode in modes
        ]
        if by_mode[0] is None:
            return []
        speeds_m_s = np.max(np.array(by_mode), axis=0)
        allowed_m_s = fraction * self._rig.limits.end_stop_m_s
        return [Demand("speed at an end stop after a fault", "m/s", speeds_m_s, allowed_m_s)]

    def _felt_m_s2(self, states: Array) -> Array:
        return np.linalg.norm(felt_m_s2(self._rig, self._occupant, states), axis=2).max(axis=1)
