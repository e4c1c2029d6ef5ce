"""How fast a run is, through ROS 2 and headless, and how a report's cost grows with its bag."""

import json
import tempfile
import time
from pathlib import Path

from measuring import head, median_s, quake, row

import numpy as np

from quake_control.plan import Request, make_plan
from quake_description.options import RunOptions
from quake_runs.headless import Simulation


def main(folder):
    head("San Fernando", "Loop, times real time", "Whole command (s)", "Peak memory (MB)")
    for rig in ("reference", "hexapod"):
        options = RunOptions(rig)
        plan = make_plan(Request(("san-fernando-1971",), fit_by="scale"), options)
        loop_s = median_s(lambda o, p: Simulation(o).play(p), [(options, plan)] * 5)
        words = "play", "san-fernando-1971", "--fit", "--rig", rig
        cost = quake(*words, "--headless", "--out", folder / rig)
        row(f"{rig}, headless", f"{plan.target.duration_s / loop_s:.0f}", *map(round, cost))

        bag, growth = folder / f"{rig}-ros" / "bag" / "bag.mcap", {}

        def watch(bag=bag, growth=growth):
            growth.setdefault(bag.stat().st_size if bag.exists() else 0, time.monotonic())

        cost = quake(*words, "--out", bag.parent.parent, watch=watch)
        times_s = [at_s for size, at_s in growth.items() if size > 20_000]
        row(f"{rig}, ROS 2", f"{plan.target.duration_s / np.ptp(times_s):.1f}", *map(round, cost))
    print(f"\nThe motion lasts {plan.target.duration_s:.0f} s.")

    head("Report of a bag", "Time (s)", "Peak memory (MB)")
    for duration_s in (60, 660):
        times_s = np.arange(0, duration_s, 0.02)
        table = np.column_stack([times_s, np.sin(5 * times_s), np.sin(7 * times_s)])
        np.savetxt(folder / "long.txt", table, header="t x[m/s2] y[m/s2]")
        run = folder / f"run-{duration_s}"
        quake("play", folder / "long.txt", "--band", 0.2, 5, "--headless", "--out", run)
        cost = quake("report", run / "bag", "--out", folder / f"report-{duration_s}")
        played_s = json.loads((run / "metrics.json").read_text())["duration_s"]
        row(f"{played_s:.0f} s long", f"{cost.wall_s:.1f}", round(cost.peak_mb))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
