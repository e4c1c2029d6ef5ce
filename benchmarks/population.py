"""First runs over the population of riders and machines, with the controller told nothing.

Each argument is a further record: a file, a folder, or files joined by commas.
"""

import argparse
import functools
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from measuring import head, row

import numpy as np

from quake_control.plan import Request, make_plan
from quake_description.options import RunOptions
from quake_runs._exposure import exposure
from quake_runs.headless import Simulation
from quake_seismic.fidelity import score

RECORDS = ("san-fernando-1971", "el-centro-1940")
CASES = {
    "Seated, torque mode": {},
    "Seated, speed mode": {"drive_mode": "speed"},
    "Standing, torque mode": {"occupant": "standing"},
    "Hexapod, seated": {"rig": "hexapod"},
}
TABLES = ("default", "paper", "late")
REST_S = 2.0


class Run(NamedTuple):
    done: bool
    error: float
    unfiltered_error: float
    least_tension_n: float
    felt_share: float
    weighing_error_kg: float
    left_m_s2: float  # the RMS of what still shakes after the motion


@functools.cache
def plan_of(case, law, source):
    return make_plan(Request(source, fit_by="scale"), RunOptions(law=law, **CASES[case]))


def play(case, law, source, twin):
    options = RunOptions(law=law, twin=twin, **CASES[case])
    simulation = Simulation(options)
    log, info = simulation.play(plan_of(case, law, source))
    after = [simulation.tick()[4].acceleration[:3] for _ in range(round(REST_S / log.tick_s))]
    fidelity = score(log.target.acceleration, log.truth.acceleration, log.tick_s)
    felt, weighed_kg = exposure(log, info), info.weighed_payload_kg
    return Run(
        info.outcome == "done",
        fidelity.error,
        fidelity.unfiltered_error,
        log.truth.tensions_n.min(initial=np.inf),
        felt.peak_m_s2 / felt.limit_m_s2,
        np.nan if weighed_kg is None else weighed_kg - options.twin_rig.payload.mass_kg,
        np.sqrt(np.mean(np.square(after[len(after) // 2 :]).sum(axis=1))),
    )


def spread(errors):
    if not len(errors):
        return "–", "–"
    return f"{100 * np.median(errors):.1f} %", f"{100 * np.max(errors):.1f} %"


def cells(runs):
    """Errors are of the runs that were played to their end."""
    runs = Run(*map(np.array, zip(*runs, strict=True)))
    least_n, weighed = runs.least_tension_n.min(), np.isfinite(runs.weighing_error_kg)
    off_kg = np.abs(runs.weighing_error_kg[weighed])
    return (
        f"{runs.done.sum()} of {len(runs.done)}",
        *spread(runs.error[runs.done]),
        spread(runs.unfiltered_error[runs.done])[0],
        f"{least_n:.0f} N" if least_n < np.inf else "–",
        f"{100 * runs.felt_share.max():.0f} %",
        f"{runs.left_m_s2.max():.3f}",
        f"{weighed.sum()}: {np.median(off_kg):.0f}, {off_kg.max():.0f} kg" if off_kg.size else "–",
    )


def main(args):
    sources = [(name,) for name in RECORDS] + [tuple(each.split(",")) for each in args.records]
    draws = [(f"draw={number}",) for number in range(args.draws)]
    titles = "Done", "Median", "Worst", "Unfiltered", "Least tension", "Of the limit", "At rest"
    with ProcessPoolExecutor(args.processes) as pool:

        def report(label, case, law, twins, records=sources):
            jobs = [(case, law, source, twin) for source in records for twin in twins]
            row(label, *cells(list(pool.map(play, *zip(*jobs, strict=True)))))

        for table in args.tables:
            head(table, *titles, "Weighed: median, worst error")
            for case in CASES:
                law, more = ("default", ["delay_ticks=2"]) if table == "late" else (table, [])
                # The hexapod's twin is slow, so beyond the first table it plays El Centro alone.
                is_short = "rig" in CASES[case] and table != "default"
                twins = [(*draw, *more) for draw in draws]
                report(case, case, law, twins, sources[1:2] if is_short else sources)
            if table != "late":
                report("Matched twin, torque mode", next(iter(CASES)), table, [("matched=1",)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", nargs="*")
    parser.add_argument("--draws", type=int, default=30)
    parser.add_argument("--processes", type=int, default=2)
    help_text = "the default law, the paper's, and the default law with a tick more of delay"
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES, help=help_text)
    main(parser.parse_args())
