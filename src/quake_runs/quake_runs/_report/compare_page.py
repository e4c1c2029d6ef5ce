"""The fidelity report of two logs."""

from collections.abc import Sequence

import numpy as np

from quake_runs._report import page
from quake_runs._report.charts import Band, Chart, Line, Panel
from quake_runs._report.page import Section, percent
from quake_runs.metrics import SPECTRUM_BAND
from quake_seismic._comparison import Comparison, ResponseSpectra
from quake_seismic.fidelity import Fidelity

_CLOSE_UP_CYCLES = 20  # of the corner


def headline(found: Comparison) -> str:
    below, after = f"below {found.corner_hz:g} Hz", percent(found.after_lag.error)
    if not found.shared_clock:
        return f"Fidelity error {below}: {after}, with the logs aligned by {_lag(found)}"
    return (
        f"Fidelity error {below}: {percent(found.before_lag.error)}, and {after} after removing a "
        f"lag of {_lag(found)}"
    )


def render(title: str, found: Comparison, spectra: ResponseSpectra, sources: Sequence[str]) -> str:
    method = (
        "The fidelity error is ‖achieved − target‖ / ‖target‖ of acceleration, over the time and "
        f"the axes that both logs have, after a {found.corner_hz:g} Hz low-pass on both. A "
        "positive lag means that the achieved motion is late."
    )
    shown = f"Below {found.corner_hz:g} Hz, with the lag removed."
    low, high = SPECTRUM_BAND
    sections = [
        Section("Result", method, _errors(found)),
        Section("The motion", table=_motion(found, spectra)),
        *([Section("Notes", items=found.notes)] if found.notes else []),
        Section("Acceleration", shown, figure=_tracking(found)),
        Section("Around the peak", shown, figure=_close_up(found)),
        Section(
            "Response spectra",
            f"5 % damping. The band is {low} to {high} times the target.",
            figure=_spectra(spectra),
        ),
        Section("Sources", items=sources),
    ]
    return page.render(title, f"{headline(found)}.", sections)


def _lag(found: Comparison) -> str:
    return f"{1000 * found.lag_s:z.1f} ms" if abs(found.lag_s) < 1 else f"{found.lag_s:.4f} s"


def _errors(found: Comparison) -> list[list[str]]:
    def cells(fidelity: Fidelity) -> list[str]:
        return [
            percent(fidelity.error),
            ", ".join(percent(fidelity.axis_errors[axis]) for axis in found.axes),
            percent(fidelity.unfiltered_error),
            f"{fidelity.peak_error_m_s2:.3f}",
        ]

    peak = f"Peak error below {found.corner_hz:g} Hz (m/s²)"
    columns = [["", "Fidelity error", f"In {', '.join(found.axes)}", "Unfiltered", peak]]
    if found.shared_clock:
        columns.append(["As logged", *cells(found.before_lag)])
    columns.append([f"With a lag of {_lag(found)} removed", *cells(found.after_lag)])
    return [list(row) for row in zip(*columns, strict=True)]


def _motion(found: Comparison, spectra: ResponseSpectra) -> list[list[str]]:
    target, achieved = (
        ", ".join(f"{peak:.2f}" for peak in found.peaks_m_s2(values).values())
        for values in (found.target, found.achieved)
    )
    axes, periods_s = ", ".join(found.axes), spectra.periods_s
    return [
        ["", ""],
        [f"Target's peak in {axes}, below {found.corner_hz:g} Hz (m/s²)", target],
        ["Achieved peak (m/s²)", achieved],
        ["Achieved over target, by least squares", f"{found.gain:.3f}"],
        ["Correlation", f"{found.correlation:.3f}"],
        [
            f"Spectrum over the target's, {periods_s[0]:.3g} to {periods_s[-1]:.3g} s",
            "{:.2f} to {:.2f}".format(*spectra.spectrum_ratio),
        ],
        ["Time compared (s)", f"{found.times_s[0]:z.2f} to {found.times_s[-1]:.2f}"],
    ]


def _lines(found: Comparison, rows: slice) -> list[tuple[Line, Line, Line]]:
    """For each axis: the target, the achieved motion and the error."""
    target, achieved = (found.smooth(values)[rows] for values in (found.target, found.achieved))

    def line(values: np.ndarray, colour: str, label: str, width_pt: float = 0.9) -> Line:
        times_s, kept = page._thinned(found.step_s, values)
        return Line(found.times_s[rows][0] + times_s, kept, colour, label, width_pt)

    return [
        (
            line(wanted, page.TARGET, "Target", 1.6),
            line(got, page.ACHIEVED, "Achieved"),
            line(got - wanted, page.ERROR, "Error"),
        )
        for wanted, got in zip(target.T, achieved.T, strict=True)
    ]


def _tracking(found: Comparison) -> Chart:
    rows = [
        [Panel([target, achieved], y_label=f"{axis} (m/s²)"), Panel([error])]
        for axis, (target, achieved, error) in zip(
            found.axes, _lines(found, slice(None)), strict=True
        )
    ]
    for panel in rows[-1]:
        panel.x_label = "Time (s)"
    return Chart(rows, widths=(3, 2), shared_y=True)


def _close_up(found: Comparison) -> Chart:
    peak, axis = divmod(int(np.abs(found.smooth(found.target)).argmax()), len(found.axes))
    reach = round(_CLOSE_UP_CYCLES / 2 / found.corner_hz / found.step_s)
    lines = _lines(found, slice(max(peak - reach, 0), peak + reach))[axis]
    panel = Panel(list(lines), x_label="Time (s)", y_label=f"{found.axes[axis]} (m/s²)")
    return Chart([[panel]], row_height_pt=173)


def _spectra(spectra: ResponseSpectra) -> Chart:
    periods_s = spectra.periods_s
    row = []
    for axis, target in spectra.target_psa_m_s2.items():
        lines = [
            Line(periods_s, target, page.TARGET, "Target"),
            Line(periods_s, spectra.achieved_psa_m_s2[axis], page.ACHIEVED, "Achieved"),
        ]
        band = Band(periods_s, SPECTRUM_BAND[0] * target, SPECTRUM_BAND[1] * target, page.ACHIEVED)
        row.append(Panel(lines, [band], title=axis, x_label="Period (s)"))
    row[0].y_label = "Pseudo-acceleration (m/s²)"
    return Chart([row], row_height_pt=216, logarithmic=True, shared_y=True)
