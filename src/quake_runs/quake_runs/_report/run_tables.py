"""The words and tables that a run's report and a series' report share."""

import math
from collections.abc import Mapping

from quake_control._outcome import BY_THE_OPERATOR
from quake_control.run_info import RunInfo
from quake_runs._report.page import percent
from quake_runs.metrics import Metrics
from quake_seismic.intensity import jma_reported
from quake_seismic.measures import Summary

METHOD = (
    "The fidelity error is ‖achieved − target‖ / ‖target‖ of acceleration, over the whole run and "
    "all axes, with no time shift, after a low-pass filter on both. A rider or a specimen also "
    "feels what that filter removes, so the unfiltered error is given too."
)


def subtitle(info: RunInfo, metrics: Metrics) -> str:
    outcome = {"done": "Done", "stopped": "Stopped", "fault": "Stopped by a fault"}
    cause = f": {info.message}" if info.message else ""
    rig = f"the '{info.rig.get('name')}' rig"
    where = f"Simulated on the twin of {rig}" if metrics.simulated else f"Measured on {rig}"
    ending = outcome.get(info.outcome, "Outcome unknown")
    if info.message == BY_THE_OPERATOR:
        ending, cause = "Stopped by the operator", ""
    return f"{ending}{cause}. {where}, at a scale of {info.source.scale:.3g}."


def verdict_word(metrics: Metrics) -> str:
    if metrics.verdict is None:
        return "–"
    return "PASS" if metrics.verdict.passed else "FAIL"


def verdict_sentence(metrics: Metrics) -> str:
    """Empty if no spectrum was required."""
    if metrics.verdict is None:
        return ""
    cut_short = "" if metrics.outcome == "done" else "The run was not played and recorded whole. "
    motion = "simulated" if metrics.simulated else "measured"
    return f"{verdict_word(metrics)}. {cut_short}The {motion} motion {metrics.verdict.finding}."


def sheet(info: RunInfo, metrics: Metrics) -> dict[str, str]:
    """What a reader needs to know which test this was."""
    payload = f"{info.rig['payload']['mass_kg']:g} kg, as stated"
    if occupant := info.options.get("occupant"):
        payload += f" ({occupant})"
    twin = ", simulated on its twin" if metrics.simulated else ""
    return {
        "Date": info.date.replace("T", ", ") or "not recorded",
        "Operator": info.sheet.operator or "not stated",
        "Specimen": info.sheet.specimen or "not stated",
        "Payload": payload,
        "Rig": f"{info.rig.get('name')}{twin}",
        "Software": f"quake {info.software_version}" if info.software_version else "not recorded",
    }


def options(info: RunInfo) -> dict[str, str]:
    given = {name: value for name, value in info.options.items() if value not in (None, [], ())}
    if not given.get("cameras"):
        given.pop("cameras", None)
    measured = {key: f"{value:.5g}" for key, value in info.model_parameters.items()}
    listed = given | measured | info.source.checksums
    if spectrum := info.sheet.spectrum:
        listed[spectrum.name] = spectrum.checksum
    return {
        name: " ".join(value) if isinstance(value, list | tuple) else str(value)
        for name, value in listed.items()
    }


def result_table(runs: Mapping[str, Metrics]) -> list[list[str]]:
    def span(values: tuple[float, float] | None, digits: str) -> str:
        return "–" if values is None else f"{values[0]:{digits}} to {values[1]:{digits}}"

    def felt(m: Metrics) -> str:
        if m.felt_peak_m_s2 is None:
            return "–"
        verdict = "OVER" if m.occupant_excess_m_s2 else "within"
        return f"{m.felt_peak_m_s2:.2f}, {verdict} the limit of {m.occupant_limit_m_s2:g}"

    cells = [
        {
            "The most that the rider felt (m/s²)": felt(m),
            "Low-pass corner (Hz)": f"{m.fidelity_corner_hz:g}",
            "Fidelity error": percent(m.fidelity.error),
            "In x, y and z": ", ".join(map(percent, m.fidelity.axis_errors.values())),
            "Unfiltered": percent(m.fidelity.unfiltered_error),
            "As the rig measured it, with its noise and delay": percent(m.measured_fidelity.error),
            "Peak acceleration error, low-passed (m/s²)": f"{m.fidelity.peak_error_m_s2:.3f}",
            "Peak position error (mm)": f"{1000 * m.peak_position_error_m:.2f}",
            "Spectrum over the target's": span(m.spectrum_ratio, ".2f"),
            "At periods of (s)": span(m.spectrum_periods_s, ".3g"),
            "Share of it outside the band": percent(m.spectrum_share_outside_band),
            "Cable tension (N)": span(m.tension_range_n, ".0f"),
            "Payload, as weighed (kg)": "–"
            if (kg := m.weighed_payload_kg) is None
            else f"{kg:.0f}",
            "Peak yaw (°)": f"{math.degrees(m.peak_yaw_rad):.2f}",
        }
        for m in runs.values()
    ]
    rows = ([name, *(one[name] for one in cells)] for name in cells[0])
    return [["", *runs], *(row for row in rows if set(row[1:]) != {"–"})]


def measures_table(summaries: Mapping[str, Summary]) -> list[list[str]]:
    def by_axis(field: str, digits: str) -> list[str]:
        return [
            ", ".join(
                format(getattr(one.axes[axis], field), digits) if axis in one.axes else "–"
                for axis in "xyz"
            )
            for one in summaries.values()
        ]

    felt = [summary.intensities for summary in summaries.values()]
    return [
        ["", *summaries],
        ["Peak acceleration x, y, z (m/s²)", *by_axis("pga_m_s2", ".2f")],
        ["Peak velocity (m/s)", *by_axis("pgv_m_s", ".3f")],
        ["Peak displacement (m)", *by_axis("pgd_m", ".3f")],
        ["Arias intensity (m/s)", *by_axis("arias_m_s", ".3f")],
        ["Significant duration (s)", *by_axis("significant_duration_s", ".1f")],
        [
            "JMA intensity",
            *(
                "–"
                if f.jma_intensity is None
                else f"{jma_reported(f.jma_intensity):.1f} ({f.jma_class})"
                for f in felt
            ),
        ],
        ["JMA long-period class", *(str(f.long_period_class) for f in felt)],
        ["MMI, estimated", *(f"{f.estimated_mmi:.1f}" for f in felt)],
        ["MSK-64, estimated", *(f"{f.estimated_msk64:.1f}" for f in felt)],
        ["Vibration dose (m/s^1.75)", *(f"{f.vibration_dose_m_s1_75:.2f}" for f in felt)],
    ]
