"""The design report of a rig."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from quake_control.identification import in_band
from quake_control.mechanism import mechanism
from quake_control.workspace import FREQUENCIES_HZ, AccelerationMap, _only_axis
from quake_description.arrays import Array
from quake_description.geometry import actuator_lines_m
from quake_description.rig import Rig
from quake_runs._report import page
from quake_runs._report.page import Section
from quake_seismic.motion import Motion

_HALF_OCTAVE = math.sqrt(2)


def workspace_page(
    rig: Rig,
    occupant: str,
    available: AccelerationMap,
    envelope_m: Array,
    motion: Motion,
    tables: Sequence[Sequence[Sequence[str]]],
) -> str:
    if (axis := _only_axis(rig)) is None:
        shown = "Colour is the acceleration from rest in the worst horizontal direction"
        figure = _map(rig, available)
    else:
        shown = "The acceleration from rest in the worse direction"
        figure = _profile(rig, available, axis)
    sections = [
        Section(
            "Where it can go, and how hard",
            f"{shown}, within the "
            "limits on force and tipping. Where it is blank, the platform cannot be held. "
            "The dashed line is the limit of travel.",
            figure=figure,
        ),
        Section(
            "Envelope",
            f"The largest steady sine with a {occupant} occupant. "
            "The dashed lines are the peaks of "
            f"{motion.name} at a scale of {motion.scale:.3g}, an octave at a time. A record's "
            "octaves add up, so only `quake check` says whether it fits.",
            figure=_envelope(rig, envelope_m, motion),
        ),
        Section("At home", table=tables[0]),
        Section(f"What {motion.name} asks of it", table=tables[1]),
    ]
    power = (
        "At the shaft of the hardest-worked motor of each kind, driving or braking. The rating is "
        "the continuous torque at top speed. Torque and speed have limits of their own, above."
    )
    sections += [Section("Motor power", power, table) for table in tables[2:]]
    return page.render(f"Workspace of '{rig.name}'", "Computed from the rig file", sections)


def _map(rig: Rig, available: AccelerationMap) -> Figure:
    figure, ((axes,),) = page.panels(1, row_in=5.5)
    grid = available.x_m, available.y_m
    colours = axes.pcolormesh(*grid, available.acceleration_m_s2, cmap="viridis", vmin=0)
    axes.contour(
        *grid, available.within_travel, [0.5], colors=page.ERROR, linestyles="--", linewidths=1.5
    )
    for line_m in actuator_lines_m(rig, np.zeros(6)):
        axes.plot(*line_m.T[:2], "o-", color=page.TARGET, markersize=4)
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal", xmargin=0.05)
    figure.colorbar(colours, ax=axes, label="Acceleration available (m/s²)")
    return figure


def _profile(rig: Rig, available: AccelerationMap, axis: int) -> Figure:
    figure, ((axes,),) = page.panels(1, row_in=3.0)
    home = available.x_m.size // 2
    along_m_s2 = available.acceleration_m_s2.take(home, axis)
    axes.plot(available.x_m, along_m_s2, linewidth=2)
    axes.set_ylim(0, 1.1 * np.nanmax(along_m_s2, initial=1.0))
    travel_m = mechanism(rig).reach_m[axis] / rig.limits.fit_fraction
    for edge_m in (-travel_m, travel_m):
        axes.axvline(edge_m, color=page.ERROR, linestyle="--")
    axes.set(xlabel=f"{'xy'[axis]} (m)", ylabel="Acceleration available (m/s²)")
    return figure


def _envelope(rig: Rig, envelope_m: Array, motion: Motion) -> Figure:
    figure, (row,) = page.panels(1, 3, row_in=3.4)
    titles = ("Displacement (m)", "Velocity (m/s)", "Acceleration (m/s²)")
    for order, (axes, title) in enumerate(zip(row, titles, strict=True)):
        limit = envelope_m * (math.tau * FREQUENCIES_HZ[:, None]) ** order
        bands = [(hz / _HALF_OCTAVE, hz * _HALF_OCTAVE) for hz in FREQUENCIES_HZ]
        values = motion.states[:, order, :3]
        peaks = np.array([np.abs(in_band(values, motion.dt_s, band)).max(axis=0) for band in bands])
        for index, axis in enumerate("xyz"):
            if axis not in rig._axes:
                continue
            axes.loglog(
                FREQUENCIES_HZ, limit[:, index], f"C{index}", linewidth=3 - index * 0.8, label=axis
            )
            axes.plot(FREQUENCIES_HZ, peaks[:, index], f"C{index}--", scaley=False)
        highest = max(limit.max(), peaks.max(), 1e-9)
        axes.set(title=title, xlabel="Frequency (Hz)", ylim=(highest / 1000, 2 * highest))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
    page.legend(figure)
    return figure
