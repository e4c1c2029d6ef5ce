"""EI from measured hanging cables, against their authors' fits, and from rendered stereo pairs.

The argument is a clone of qj25/adapteddlo_muj (MIT). Each of its three cables hangs in five poses.
"""

import pickle
import sys
from pathlib import Path

from measuring import head, row

import numpy as np
from scipy.integrate import solve_ivp

from quake_description.errors import InputError
from quake_sim.harness.render import Look, Renderer, aimed_pair
from quake_sim.harness.rigidity import hanging
from quake_vision.centerline import reconstruct

DOWN = np.array([0, 0, -9.81])
MASSES_KG_M = {"white": 0.087 / 5, "black": 0.081 / 2.98, "red": 0.043 / 2}  # as they weighed them
POSES, SHAPES = 5, 50
LENGTH_M, EI_N_M2, MASS_KG_M = 0.5, 0.002, 0.1


class ArraysOnly(pickle.Unpickler):
    """A pickle can run any code, and these are a stranger's."""

    def find_class(self, module, name):
        if (module.replace("._core", ".core"), name) not in {
            ("numpy", "ndarray"),
            ("numpy", "dtype"),
            ("numpy.core.multiarray", "_reconstruct"),
            ("numpy.core.multiarray", "scalar"),
        }:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of an array")
        return super().find_class(module.replace(".core", "._core"), name)


def load(path):
    with path.open("rb") as file:
        return ArraysOnly(file).load()


def fitted(shapes_m, mass_kg_m):
    """Rows of value, standard error and residual, which are NaN where it is refused."""
    found = np.full((len(shapes_m), 3), np.nan)
    for index, points_m in enumerate(shapes_m):
        try:
            found[index] = hanging(points_m, DOWN, mass_kg_m)
        except InputError:
            continue
    return found


def measured(folder):
    head(
        *("Cable", "EI of each pose (mN m²)", "The authors'", "Ratio of means"),
        *("Scatter", "The authors' scatter", "Residual (mm)"),
    )
    for colour, mass_kg_m in MASSES_KG_M.items():
        # The points are a photograph's, so their second axis points down.
        flat_m = [load(folder / f"{colour}{pose}_data.pickle")[0] for pose in range(POSES)]
        found = 1000 * fitted([points @ [[1, 0, 0], [0, 0, -1]] for points in flat_m], mass_kg_m)
        files = (f"stiff_vals/{colour}_adapt_{pose}_bendstiff.pickle" for pose in range(POSES))
        theirs, ours = 1000 * np.array([load(folder / file) for file in files]), found[:, 0]
        digits = 3 if theirs.max() < 0.5 else 2
        row(
            colour,
            ", ".join(
                f"{v:.{digits}f} ± {s:.{digits}f}" if v > 0 else "refused" for v, s, _ in found
            ),
            ", ".join(f"{value:.{digits}f}" for value in theirs),
            f"{np.nanmean(ours) / theirs.mean():.2f}",
            *(f"{100 * np.nanstd(v, ddof=1) / np.nanmean(v):.0f} %" for v in (ours, theirs)),
            f"{np.nanmean(found[:, 2]):.0f}",
        )


def random_rod(random, flat):
    """Its points by share of the length, integrated from random loads at one end."""
    weight, in_plane = MASS_KG_M * DOWN * LENGTH_M**3 / EI_N_M2, np.array([1, 1 - flat, 1])
    tangent = random.normal(size=3) * in_plane * [1, 1, 0.5]
    moment = random.normal(0, 2, 3) * [1 - flat, 1, 1 - flat]
    force = weight * random.uniform(0.3, 0.8) + random.normal(0, 4, 3) * in_plane

    def slopes(u, y):
        return np.r_[y[3:6], np.cross(y[6:], y[3:6]), np.cross(force - weight * u, y[3:6])]

    start = np.r_[0, 0, 0, tangent / np.linalg.norm(tangent), moment]
    solution = solve_ivp(slopes, (0, 1), start, "DOP853", dense_output=True, rtol=1e-8, atol=1e-10)
    return lambda shares: LENGTH_M * solution.sol(shares)[:3].T


def computed():
    random = np.random.default_rng(1)
    rods = [random_rod(random, flat=index % 2) for index in range(SHAPES)]
    cameras_m = np.array([[-0.12, -1, 0], [0.12, -1, 0]])
    stereo, turn = aimed_pair(cameras_m, np.zeros(3), 0.7)
    renderer = Renderer(stereo)

    def marked(rod):
        shares = np.append(0, np.cumsum(random.uniform(0.3, 1.7, 11)))
        return rod(shares / shares[-1]) + random.normal(0, 2e-4, (12, 3))

    def noisy(rod):
        return rod(np.linspace(0, 1, 150)) + random.normal(0, 2e-4, (150, 3))

    def filmed(rod):
        points_m = rod(np.linspace(0, 1, 500))
        seen_m = (points_m - points_m.mean(axis=0) - cameras_m[0]) @ turn
        images = renderer.render(seen_m, np.ones_like(seen_m), 0.004, Look(stripes=0))
        try:
            return reconstruct(stereo, *images).points_m @ turn.T
        except InputError:
            return np.empty((0, 3))

    head("Points", "Given", "Median error", "Worst", "Within 2 σ", "RMS of error over σ")
    for name, measure in {
        "12, uneven, with 0.2 mm of noise": marked,
        "150, with 0.2 mm of noise": noisy,
        "from a pair rendered at 1 m": filmed,
    }.items():
        found = fitted(list(map(measure, rods)), MASS_KG_M)
        values, sigmas, _ = found[np.isfinite(found[:, 0])].T
        errors = np.abs(values - EI_N_M2)
        row(
            name,
            f"{len(values)} of {SHAPES}",
            *(f"{100 * of(errors) / EI_N_M2:.1f} %" for of in (np.median, np.max)),
            f"{100 * np.mean(errors < 2 * sigmas):.0f} %",
            f"{np.sqrt(np.mean((errors / sigmas) ** 2)):.1f}",
        )


if __name__ == "__main__":
    data = Path(*sys.argv[1:2], "adapteddlo_muj/data/dlo_muj_real")
    if len(sys.argv) != 2 or not data.is_dir():
        sys.exit(f"There is no {data}. Give the path of a clone of qj25/adapteddlo_muj.")
    measured(data)
    computed()
