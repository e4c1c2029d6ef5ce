"""A picture of a record: its traces and its response spectra."""

from matplotlib.figure import Figure

from quake_runs._report import page
from quake_seismic.measures import SPECTRUM_PERIODS_S, integrate
from quake_seismic.record import Record
from quake_seismic.spectra import response_spectrum


def record_figure(record: Record, damping: float) -> Figure:
    figure, grid = page.panels(len(record.components), 3, width_ratios=(3, 2, 2))
    for (fast, slow, spectrum), part in zip(grid, record.components, strict=True):
        page.trace(fast, part.dt_s, part.acceleration, color=page.TARGET, linewidth=0.6)
        page.trace(slow, part.dt_s, integrate(part.acceleration, part.dt_s)[1], color=page.ACHIEVED)
        psa = response_spectrum(part.acceleration, part.dt_s, SPECTRUM_PERIODS_S, damping)
        spectrum.semilogx(SPECTRUM_PERIODS_S, psa, color=page.ERROR)
        spectrum.xaxis.set_major_formatter("{x:g}")
        fast.set_ylabel(f"{part._label}: {part.name[:24]}", parse_math=False)
    titles = ("Acceleration (m/s²)", "Displacement (m)", f"PSA at {100 * damping:g} % (m/s²)")
    for column, title, unit in zip(grid.T, titles, ("Time", "Time", "Period"), strict=True):
        column[0].set_title(title)
        column[-1].set_xlabel(f"{unit} (s)")
    figure.suptitle(record.name, parse_math=False)
    return figure
