"""Response spectra beside eqsig and pyrotd, and how reading and conditioning grow with length."""

import importlib.metadata
import sys
import tempfile
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

from measuring import head, median_s, row

import eqsig.sdof
import numpy as np
from scipy import signal

from quake_seismic.sources import load_source
from quake_seismic.spectra import response_spectrum

PERIODS_S = np.geomspace(0.1, 10, 100)


def spectra():
    # pyrotd asks setuptools for its own version, by a module that setuptools has dropped.
    versions = SimpleNamespace(get_distribution=importlib.metadata.distribution)
    sys.modules.setdefault("pkg_resources", versions)
    import pyrotd

    pyrotd.processes = 1
    part = load_source(["el-centro-1940"]).record.components[0]
    values, dt_s = part.acceleration, part.dt_s
    # Rest after the record lets lsim see a late peak, and keeps pyrotd's FFT from wrapping the
    # response round. pyrotd is timed both ways: the padding buys accuracy with time.
    padded = np.pad(values, (0, round(60 / dt_s)))
    fine_s = np.arange(0, len(padded) * dt_s, dt_s / 4)
    fine = np.interp(fine_s, np.arange(len(padded)) * dt_s, padded)
    exact = [
        np.abs(signal.lsim(([w * w], [1, 0.1 * w, w * w]), fine, fine_s)[1]).max()
        for w in 2 * np.pi / PERIODS_S[::9]
    ]

    def by_pyrotd(record):
        return pyrotd.calc_spec_accels(dt_s, record, 1 / PERIODS_S, 0.05).spec_accel

    programs = {
        "quake": lambda: response_spectrum(values, dt_s, PERIODS_S),
        "eqsig": lambda: eqsig.sdof.pseudo_response_spectra(values, dt_s, PERIODS_S, 0.05)[2],
        "pyrotd": lambda: by_pyrotd(values),
        "pyrotd, with 60 s of rest added": lambda: by_pyrotd(padded),
    }
    head("100 periods of El Centro", "Time (ms)", "Worst error against scipy's lsim, at 12 of them")
    for name, program in programs.items():
        error = np.abs(program()[::9] / exact - 1).max()
        row(name, f"{1000 * median_s(program, [()] * 15):.2f}", f"{100 * error:.2f} %")


def growth(folder):
    head("Read and condition three axes", "Time (ms)", "Peak memory (MB)")
    for duration_s in (100, 1000):
        times_s, path = np.arange(0, duration_s, 0.01), folder / "record.txt"
        noise = np.random.default_rng(0).normal(size=(len(times_s), 3))
        np.savetxt(path, np.column_stack([times_s, noise]), "%.6f", header="t x[g] y[g] z[g]")

        def condition(path=path):
            load_source([path]).motion(0.005, (0.1, 5.0))

        time_s = median_s(condition, [()] * 5)
        tracemalloc.start()
        condition()
        row(
            f"{duration_s} s", round(1000 * time_s), round(tracemalloc.get_traced_memory()[1] / 1e6)
        )
        tracemalloc.stop()


if __name__ == "__main__":
    spectra()
    with tempfile.TemporaryDirectory() as scratch:
        growth(Path(scratch))
