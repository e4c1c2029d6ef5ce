"""A specimen's modes, from all its sensors and axes."""

from dataclasses import dataclass

import numpy as np

from quake_description.log import Log
from quake_seismic._logs import moving_axes
from quake_seismic._modes import Channel, Mode, identify


@dataclass(frozen=True)
class SpecimenModes:
    """`remarks` are about the logs as a whole."""

    channels: tuple[Channel, ...]
    remarks: tuple[str, ...] = ()

    @property
    def modes(self) -> list[Mode]:
        """Those that can be trusted, the strongest first."""
        modes = [mode for channel in self.channels for mode in channel.modes]
        return sorted(modes, key=lambda mode: -mode.gain)

    @property
    def notes(self) -> list[str]:
        own = [f"{c.sensor}, {c.axis}: {note}" for c in self.channels for note in c.notes]
        return [*self.remarks, *own]

    @property
    def conclusive(self) -> bool:
        return any(channel.conclusive for channel in self.channels)


def modes_of(
    log: Log,
    band_hz: tuple[float, float] | None = None,
    window_s: tuple[float, float] | None = None,
) -> SpecimenModes | None:
    """None if the run has no accelerometer. A poor run gives notes and no modes."""
    if not log.accelerometers:
        return None
    start_s, end_s = window_s or (0, np.inf)
    times_s = log.tick_s * np.arange(len(log))
    rows = (start_s <= times_s) & (times_s <= end_s)
    if not rows.any():
        return SpecimenModes((), ("None of the run lies in the --window",))
    target = dict(zip("xyz", np.nan_to_num(log.target.acceleration[rows]).T, strict=False))
    channels = tuple(
        identify(
            log.measured.acceleration[rows, "xyz".index(axis)],
            acceleration[rows, "xyz".index(axis)],
            log.tick_s,
            sensor=sensor,
            axis=axis,
            band_hz=band_hz,
            excitation=target[axis],
        )
        for sensor, acceleration in log.accelerometers.items()
        for axis in moving_axes(target)
    )
    return SpecimenModes(channels, () if channels else ("The table was not asked to move",))
