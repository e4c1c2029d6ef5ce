"""How well `modes` finds seeded specimens, and how often it finds one that is not there.

Responses are from `scipy.signal.lsim`. The base is logged up to 10 ms late, and both logs have
white noise of 0.01 to 0.03 m/s². Records stop when the shaking does, with the specimen ringing.
The last table is of the lags that `compare` finds, with the same noise.
"""

import sys
import time

from measuring import head, row

import numpy as np
from scipy import signal

from quake_seismic._comparison import compare
from quake_seismic._logs import Logged, Series
from quake_seismic._modes import identify
from quake_seismic.builtin import named_record

DT_S = 0.005
RECORDS = ("el-centro-1940", "san-fernando-1971", "loma-prieta-1989")


def shaking(kind, random):
    """0.5 to 5 Hz. A test signal peaks at 0.5 m/s², and an earthquake at 2 m/s²."""
    duration_s = random.uniform(20, 120)
    times_s = np.arange(0, duration_s, DT_S)
    band = signal.butter(4, (0.5, 5), "bandpass", fs=1 / DT_S, output="sos")
    if kind == "sweep":
        values = signal.chirp(times_s, 0.5, duration_s, 5, "logarithmic", phi=-90)
    elif kind == "noise":
        values = signal.sosfiltfilt(band, random.normal(size=times_s.size))
    else:
        part = named_record(random.choice(RECORDS), 0, None).components[0]
        values = signal.resample_poly(part.acceleration, round(part.dt_s / DT_S), 1)
        values = signal.sosfiltfilt(band, values[: times_s.size])
    values = values * signal.windows.tukey(values.size, 2 / (values.size * DT_S))
    return values * (2 if kind == "earthquake" else 0.5) / np.abs(values).max()


def response(base, frequency_hz, damping):
    rate = 2 * np.pi * frequency_hz
    system = [2 * damping * rate, rate**2], [1, 2 * damping * rate, rate**2]
    return signal.lsim(system, base, np.arange(base.size) * DT_S)[1]


def logged(base, moved, random):
    late = np.interp(np.arange(base.size) - random.uniform(0, 2), np.arange(base.size), base)
    return [s + random.normal(0, random.uniform(0.01, 0.03), s.size) for s in (late, moved)]


def accuracy(kind, count):
    errors, covered, extra, times_s = [], [], 0, []
    for seed in range(count):
        random = np.random.default_rng(seed)
        base = shaking(kind, random)
        frequency_hz, damping = np.exp(random.uniform(np.log([0.7, 0.005]), np.log([4.5, 0.1])))
        logs = logged(base, response(base, frequency_hz, damping), random)
        began_s = time.process_time()
        modes = identify(*logs, DT_S).modes
        times_s.append(time.process_time() - began_s)
        extra += len(modes[1:])
        for mode in modes[:1]:
            misses = np.abs([mode.frequency_hz - frequency_hz, mode.damping - damping])
            errors.append(misses / [frequency_hz, damping])
            covered.append(misses <= [mode.frequency_uncertainty_hz, mode.damping_uncertainty])
    percents = 100 * np.array(errors)
    row(
        kind,
        f"{len(errors)} of {count}",
        int((percents <= [1, 20]).all(axis=1).sum()),
        f"{np.median(percents[:, 0]):.3f}, {percents[:, 0].max():.2f}",
        f"{np.median(percents[:, 1]):.1f}, {percents[:, 1].max():.1f}",
        ", ".join(f"{share:.0%}" for share in np.mean(covered, axis=0)),
        extra,
        f"{np.median(times_s):.2f}",
    )


def false_modes(title, make_response, count):
    found = 0
    for seed in range(count):
        random = np.random.default_rng(seed)
        base = shaking(("sweep", "noise", "earthquake")[seed % 3], random)
        found += bool(identify(*logged(base, make_response(base, random), random), DT_S).modes)
    row(title, f"{found} of {count}")


def unrelated(base, random):
    return response(random.normal(size=base.size), random.uniform(0.7, 4.5), 0.02)


def lag_errors(kind, count):
    """A target at 200 Hz, and a log at 100 Hz that is up to 3 s early or late."""
    errors = []
    for seed in range(count):
        random = np.random.default_rng(seed)
        target, lag_s = np.pad(shaking(kind, random), round(3 / DT_S)), random.uniform(-3, 3)
        delay = np.exp(-2j * np.pi * np.fft.rfftfreq(target.size, DT_S) * lag_s)
        achieved = np.fft.irfft(np.fft.rfft(target) * delay, target.size)[::2]
        achieved += random.normal(0, random.uniform(0.01, 0.03), achieved.size)
        logs = (
            Logged("", "", {"x": Series("", values, 2, dt_s, 0.0)})
            for values, dt_s in ((target, DT_S), (achieved, 2 * DT_S))
        )
        errors.append(abs(compare(*logs).lag_s - lag_s) / (2 * DT_S))
    row(kind, f"{np.median(errors):.3f}", f"{max(errors):.3f}")


if __name__ == "__main__":
    cases = int(sys.argv[1]) if len(sys.argv) > 1 else 60
    head(
        *("Shaking", "Found", "Within 1 % and 20 %", "Frequency error: median, most (%)"),
        *("Damping error (%)", "Inside the uncertainty", "Extra modes", "CPU (s)"),
    )
    for name in ("sweep", "noise", "earthquake"):
        accuracy(name, cases)
    head("With no mode to find", "Cases that gave one")
    false_modes("rigid", lambda base, _: base, cases)
    false_modes("resonance at 9 to 20 Hz", lambda b, r: response(b, r.uniform(9, 20), 0.02), cases)
    false_modes("a specimen under other shaking", unrelated, cases)
    head("Shaking", "Lag error: median (samples)", "Most")
    for name in ("sweep", "noise", "earthquake"):
        lag_errors(name, cases)
