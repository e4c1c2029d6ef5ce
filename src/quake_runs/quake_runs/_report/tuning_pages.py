"""The report of an identification."""

import numpy as np

from quake_control.model import Model
from quake_description.rig import Rig
from quake_runs._report import page
from quake_runs._report.page import Section


def parameter_table(model: Model, rig: Rig) -> list[list[str]]:
    stated = rig.model_dump()
    rows = [["Key of the rig file", "Measured", "Uncertainty (1σ)", "Stated"]]
    for key in model.parameters | model.uncertainties:
        section, name = key.split(".")
        value, sigma = model.parameters.get(key), model.uncertainties.get(key)
        measured = "not determined" if value is None else f"{value:.4g}"
        doubt = "" if sigma is None else f"{float(f'{sigma:.2g}'):g}"
        is_moot = name.startswith("mode_") and not stated[section]["sprung_kg"]
        rows.append([key, measured, doubt, "" if is_moot else f"{stated[section][name]:.4g}"])
    delays = [("command delay (ms)", model.delay_s, model.delay_uncertainty_s)]
    if rig.imu:
        delays.append(("IMU delay (ms)", model.imu_delay_s, model.imu_delay_uncertainty_s))
    for name, delay_s, sigma_s in delays:
        rows.append([name, f"{1000 * delay_s:.1f}", f"{1000 * sigma_s:.2f}", ""])
    return rows


def model_page(model: Model, rig: Rig, *, simulated: bool) -> str:
    figure, ((gain,), (phase,), (coherence,)) = page.panels(3, sharex=True)
    for axis, response in model.responses.items():
        gain.semilogx(model.frequencies_hz, 20 * np.log10(response.gain), ".-", label=axis)
        phase.semilogx(model.frequencies_hz, np.degrees(response.phase_rad), ".-")
        coherence.semilogx(model.frequencies_hz, response.coherence, ".-", clip_on=False)
    gain.set_ylabel("Gain (dB)")
    phase.set_ylabel("Phase (°)")
    coherence.set(ylabel="Coherence", xlabel="Frequency (Hz)", ylim=(0, 1))
    coherence.set_xticks([0.25, 0.5, 1, 2, 4, 8], ["0.25", "0.5", "1", "2", "4", "8"])
    coherence.minorticks_off()
    page.legend(figure)
    felt = "The IMU's acceleration" if rig.imu else "The acceleration inferred from the cables"
    method = (
        f"{felt}, less its delay, over the target's, with the {model.law} law in "
        f"{model.drive_mode} mode using the measured parameters. "
        "A perfect table has 0 dB and 0°."
    )
    sections = [
        Section(
            "Parameters",
            "The stated value serves for one that is not determined.",
            parameter_table(model, rig),
        ),
        Section("Frequency response", method, figure=figure),
    ]
    where = "Simulated on the twin" if simulated else "Measured on the rig"
    return page.render(f"Identification of '{rig.name}'", where, sections)
