"""The rod beside PyElastica on a cantilever with PL²/EI = 2, and the speed of its dynamics."""

import math
import time

from measuring import head, median_s, row

import elastica
import numpy as np

from quake_description.loading import load_rig
from quake_sim.harness.rod import Load, Material, Rod
from quake_sim.harness.specimen import Specimen

TIP = np.array([0.4934574804, 0, 1 - 0.1606417208])


class World(
    elastica.BaseSystemCollection, elastica.Constraints, elastica.Forcing, elastica.Damping
):
    pass


def pyelastica(elements, radius, step_share):
    """Its clamp is moved back half an element, and its first mode is critically damped.

    Returns the final error, and the time taken to come within a tenth of it for good.
    """
    element, area, modulus = 1 / (elements - 0.5), math.pi * radius**2, 4 / (math.pi * radius**4)
    rod = elastica.CosseratRod.straight_rod(
        *(elements, np.array([0, 0, -element / 2]), np.eye(3)[2], np.eye(3)[0]),
        *(elements * element, radius, 1 / area),
        youngs_modulus=modulus,
        shear_modulus=modulus / 2,
    )
    step = np.float64(step_share * min(element, radius) / math.sqrt(modulus * area))
    world, stepper = World(), elastica.PositionVerlet()
    world.append(rod)
    ends = {"constrained_position_idx": (0,), "constrained_director_idx": (0,)}
    world.constrain(rod).using(elastica.OneEndFixedBC, **ends)
    load = np.zeros(3), np.array([2.0, 0, 0])
    world.add_forcing_to(rod).using(elastica.EndpointForces, *load, ramp_up_time=1e-9)
    damping = {"uniform_damping_constant": 2 * 3.9, "time_step": step}
    world.dampen(rod).using(elastica.AnalyticalLinearDamper, **damping)
    world.finalize()
    now = stepper.step(world, np.float64(0), step)
    began_s, history = time.perf_counter(), []
    while now < 6:
        for _ in range(100):
            now = stepper.step(world, now, step)
        history.append((time.perf_counter() - began_s, *rod.position_collection[:, -1]))
    times_s, tips = np.array(history)[:, 0], np.array(history)[:, 1:]
    error = math.dist(tips[-1], TIP)
    unsettled = np.flatnonzero(~(np.linalg.norm(tips - tips[-1], axis=1) < 0.1 * error))
    return times_s[unsettled[-1]], error


def dragged(harness):
    """In the twin's steps: 20 s of ±0.5 m in x and y at up to 2.4 m/s², with 0.3 rad of yaw."""
    specimen, times_s = Specimen(harness, nodes=15), np.arange(2000)[:, None] * 0.01
    fade = np.sin(np.minimum(times_s / 4, 1) * math.pi / 2) ** 2
    cpu_s, lowest_m = 0.0, math.inf
    for position in fade * [0.5, 0.5, 0.3] * np.sin(times_s * [2.2, 1.7, 1.3]):
        began_s = time.process_time()
        specimen.advance(0.01, position)
        cpu_s += time.process_time() - began_s
        lowest_m = min(lowest_m, specimen.rod.shape(200).points_m[:, 2].min())
    depth_m = harness.diameter_m / 2 - lowest_m
    return len(specimen.rod._state), f"{20 / cpu_s:.1f}", f"{1000 * depth_m:.1f}"


if __name__ == "__main__":
    head("Cantilever", "Time (ms)", "Tip error / L")
    for nodes in (11, 17, 21):

        def solve(nodes=nodes):
            return Rod(Material(1, 1, 1, 1), Load((2, 0, 0)), nodes=nodes)

        error = math.dist(solve().shape().points_m[-1], TIP)
        row(f"quake, {nodes} nodes", f"{1000 * median_s(solve, [()] * 50):.1f}", f"{error:.0e}")
    for elements in (10, 20):
        time_s, error = pyelastica(elements, 0.02, 1.1)
        row(f"PyElastica, {elements} elements", f"{1000 * time_s:.0f}", f"{error:.0e}")

    head("Harness, whole travel", "Nodes", "Times real time", "Deepest in the floor (mm)")
    harness = load_rig("reference").harness
    for length_m in (harness.length_m, 3.5, 6.0):
        row(f"{length_m:g} m", *dragged(harness.model_copy(update={"length_m": length_m})))
