"""`quake match` on the named records, beside REQPY if that can be imported (pip install reqpy-M).

Every result is judged alike: by `scipy.signal.lsim`, at each twelfth of an octave from 0.5 to 5 Hz.
"""

import importlib.util
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import head, row, timed

import numpy as np
from scipy import integrate, signal

from quake_seismic._required import DAMPING, read_spectrum
from quake_seismic.sources import load_source

SPECTRUM = Path(__file__).parents[1] / "examples" / "ec8-type1-soil-b.csv"
RECORDS = "san-fernando-1971", "el-centro-1940", "loma-prieta-1989"
BAND_HZ = 0.5, 5.0
# Its defaults, but for the range of periods. It is given the target at 100 periods, in g.
REQPY = """
import sys
import numpy as np
from reqpy_M import generate_single_component_compatible_record as generate

given = np.load(sys.argv[1])
target = given["periods_s"], given["sa_g"]
results = [
    generate(column, 1 / given["dt_s"], *target, T1PSA=0.2, T2PSA=2.0)["sc"] * 9.80665
    for column in given["table"].T / 9.80665
]
table = np.column_stack([np.arange(len(results[0])) * given["dt_s"], *results])
np.savetxt(sys.argv[2], table, delimiter=",", header="t_s,ax_m_s2,ay_m_s2,az_m_s2", comments="")
"""


def ratios(acceleration, dt_s, spectrum):
    """All oscillators as one system, at 400 Hz, with rest after the record for a late peak."""
    frequencies_hz = spectrum.frequencies_hz(BAND_HZ)
    omegas = 2 * np.pi * frequencies_hz
    zero, one = np.zeros((omegas.size, omegas.size)), np.eye(omegas.size)
    system = (
        np.block([[zero, one], [-np.diag(omegas**2), -np.diag(2 * DAMPING * omegas)]]),
        np.repeat([[0.0], [1.0]], omegas.size, axis=0),
        np.hstack([np.diag(omegas**2), zero]),
        zero[:, :1],
    )
    times_s = np.arange(0, acceleration.size * dt_s + 4, 0.0025)
    fine = np.interp(times_s, np.arange(acceleration.size) * dt_s, acceleration, right=0)
    return np.abs(signal.lsim(system, fine, times_s)[1]).max(axis=0) / spectrum.m_s2(frequencies_hz)


def measure(label, command, out, record, spectrum, repeats=3):
    times = []
    for _ in range(repeats):
        out.unlink(missing_ok=True)
        times.append(timed([sys.executable, *map(str, command)]))
    columns = np.loadtxt(out, delimiter=",", skiprows=1)[:, 1:].T
    reached = np.array([ratios(column, record.dt_s, spectrum) for column in columns])
    originals = record.table()[:, :3].T
    pairs = zip(columns[:, : originals.shape[1]], originals, strict=True)  # REQPY may add a sample
    velocities = integrate.cumulative_trapezoid(columns, dx=record.dt_s, initial=0)
    displacements = integrate.cumulative_trapezoid(velocities, dx=record.dt_s, initial=0)
    row(
        record.name,
        label,
        f"{statistics.median(each.wall_s for each in times):.1f}",
        f"{statistics.median(each.cpu_s for each in times):.1f}",
        f"{reached.min():.2f} to {reached.max():.2f}",
        ", ".join(f"{np.corrcoef(*pair)[0, 1]:.2f}" for pair in pairs),
        f"{np.abs(columns).max():.2f}",
        f"{1000 * np.abs(displacements).max():.0f}",
    )


def main(folder):
    spectrum, out, given = read_spectrum(SPECTRUM), folder / "matched.csv", folder / "given.npz"
    periods_s = np.geomspace(spectrum.periods_s[0], spectrum.periods_s[-1], 100)
    target = {"periods_s": periods_s, "sa_g": spectrum.m_s2(1 / periods_s) / 9.80665}
    titles = "Wall (s)", "CPU (s)", "Ratio", "Correlation", "Peak (m/s²)", "Peak (mm)"
    head("Three components", "Program", *titles)
    for name in RECORDS:
        record = load_source([name]).record
        quake = ["-m", "quake_bringup", "match", name, "--spectrum", SPECTRUM, "--out", out]
        measure("quake", quake, out, record, spectrum)
        measure("quake, `--band 0.5 5`", [*quake, "--band", *BAND_HZ], out, record, spectrum)
        if importlib.util.find_spec("reqpy_M"):
            np.savez(given, table=record.table()[:, :3], dt_s=record.dt_s, **target)
            measure("REQPY", ["-c", REQPY, given, out], out, record, spectrum, repeats=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
