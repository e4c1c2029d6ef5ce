"""The cost of a control step, of the tension solver, and of the hexapod's forward kinematics."""

from measuring import head, median_s, row

import daqp
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from quake_control.cable.kinematics import inverse
from quake_control.cable.model import cable_model
from quake_control.cable.tension import distribute
from quake_control.controller import Controller
from quake_control.hexapod import kinematics
from quake_control.hexapod.assembly import all_poses
from quake_control.mechanism import mechanism
from quake_control.plan import Request, make_plan
from quake_description.loading import load_rig
from quake_description.options import RunOptions
from quake_runs.headless import Simulation

RANDOM = np.random.default_rng(0)


def control_step():
    """A second controller is given the readings of a run, tick by tick."""
    options = RunOptions()
    plan = make_plan(Request(("san-fernando-1971",), fit_by="scale"), options)
    simulation = Simulation(options)
    simulation.supervisor.arm()
    estimator = mechanism(options.stated_rig).estimator()
    controller = Controller(options.stated_rig, options)
    controller.obey(simulation.supervisor.status)
    for one in (controller, simulation.controller):
        one.reference.receive(1, 0, plan.states, last=True)
    cases = [simulation.tick()[:1] for _ in plan.target.states]
    step_s = median_s(lambda readings: controller.step(readings, estimator.update(readings)), cases)
    row("Control step: kinematics, estimate, law, tensions", f"{1e6 * step_s:.1f}", "")


def tensions():
    lines_m, ours, theirs = cable_model(load_rig("reference")).lines_m, [], []
    low, high, preferred = (np.full(4, value) for value in (100.0, 800.0, 300.0))
    for _ in range(5000):
        structure = inverse(lines_m, *RANDOM.uniform(-0.5, 0.5, 2), 0.0)[1][:2].copy()
        wrench, sense = RANDOM.normal(0, 300, 2), np.repeat([0, 5], [4, 2]).astype(np.int32)
        ours.append((structure, wrench, preferred, low, high))
        theirs.append(
            (np.eye(4), -preferred, structure, np.r_[high, wrench], np.r_[low, wrench], sense)
        )
    own_s, other_s = median_s(distribute, ours), median_s(daqp.solve, theirs)
    row("Tension distribution", f"{1e6 * own_s:.1f}", f"DAQP: {1e6 * other_s:.1f}")


def hexapod():
    """Each pose is one tick at 1 m/s from the last."""
    rig, cases = load_rig("hexapod"), []
    joints_m = np.array([rig.base_joints_m, rig.platform_joints_m])

    def matrix(pose):
        return np.ascontiguousarray(Rotation.from_rotvec(pose[3:]).as_matrix())

    def legs_m(pose):
        return kinematics.inverse(joints_m, pose[:3].copy(), matrix(pose))[0]

    for _ in range(500):
        last = np.r_[rig.home_m, 0, 0, 0] + RANDOM.uniform(-0.2, 0.2, 6)
        cases.append((legs_m(last + RANDOM.normal(0, 0.003, 6)), last))
    own_s = median_s(kinematics.track, [(joints_m, m, p[:3].copy(), matrix(p)) for m, p in cases])
    other_s = median_s(
        lambda m, last: least_squares(lambda p: legs_m(p) - m, last, method="lm"), cases
    )
    row("Hexapod forward kinematics", f"{1e6 * own_s:.1f}", f"least_squares: {1e6 * other_s:.0f}")


def every_pose():
    """Dietmaier's platform, which has the most real poses that any can."""
    base = [0, 0, 0, 1.107915, 0, 0, 0.549094, 0.756063, 0, 0.735077, -0.223935, 0.525991]
    base += [0.514188, -0.526063, -0.368418, 0.590473, 0.094733, -0.205018]
    top = [0, 0, 0, 0.542805, 0, 0, 0.956919, -0.528915, 0, 0.665885, -0.353482, 1.402538]
    top += [0.478359, 1.158742, 0.107672, -0.137087, -0.235121, 0.353913]
    case = (
        *np.reshape([base, top], (2, 6, 3)),
        [1, 0.645275, 1.086284, 1.503439, 1.281933, 0.771071],
    )
    print(f"\nDietmaier: {len(all_poses(*case))} poses in {median_s(all_poses, [case] * 3):.1f} s")


if __name__ == "__main__":
    head("Median of a call", "Time (µs)", "Beside")
    control_step()
    tensions()
    hexapod()
    every_pose()
