"""Measure a record, then play it on the twin from Python. No ROS is needed."""

from quake_control.plan import Request, make_plan
from quake_description.options import RunOptions
from quake_runs.headless import Simulation
from quake_runs.metrics import measure_run
from quake_seismic.sources import load_source
from quake_seismic.spectra import response_spectrum

for part in load_source(["el-centro-1940"]).record.components:
    (psa_m_s2,) = response_spectrum(part.acceleration, part.dt_s, periods_s=[1.0])
    print(f"{part.axis}: PSA at 1 s is {psa_m_s2:.2f} m/s²")

options = RunOptions(rig="reference", occupant="seated")
plan = make_plan(Request(("el-centro-1940",), fit_by="scale"), options)
log, info = Simulation(options).play(plan)
print(f"{info.outcome}: fidelity error {measure_run(log, info).fidelity_error:.1%} (simulated)")
