"""A control law of your own: a speed loop on each winch, with the cables taken to be rigid."""

import numpy as np

from quake_control.interfaces import NOW
from quake_control.plan import Request, make_plan
from quake_description.options import RunOptions
from quake_description.signals import NOTHING, Commands
from quake_runs.headless import Simulation
from quake_runs.metrics import measure_run

OPTIONS = RunOptions(drive_mode="speed")
RIG = OPTIONS.stated_rig
GAIN_1_S = 5.0


def winch_angles_rad(pose):
    lengths_m = np.linalg.norm(RIG.anchors_m - RIG.attachments_m - pose[:2], axis=1)
    return -lengths_m / RIG.winch.metres_per_rad


class RigidCableLaw:
    """One is made at each arming. The limit check and the supervisor still apply."""

    zero_rad = None

    def command(self, window, readings, state, caution):
        # A command acts one tick late, and lasts for a tick.
        now, start, end = (winch_angles_rad(pose) for pose in window.drive[NOW : NOW + 3, 0])
        if self.zero_rad is None:
            self.zero_rad = readings.servo_position - now
        behind_rad = self.zero_rad + now - readings.servo_position
        speeds_rad_s = (end - start) / OPTIONS.tick_s + GAIN_1_S * behind_rad
        lift = np.outer(window.drive[NOW + 2, :2, 2], np.ones(4)) / RIG.screws.metres_per_rad
        return Commands(readings.time_s, NOTHING, speeds_rad_s, *lift)


# Fitting leaves room for the default law's error. This law overshoots, and needs more.
plan = make_plan(Request(("el-centro-1940",), scale=0.5), OPTIONS)
for name, make_law in (("rigid cables", RigidCableLaw), ("default law", None)):
    log, info = Simulation(OPTIONS, make_law).play(plan)
    print(f"{info.outcome}, {name}: {measure_run(log, info).fidelity_error:.1%} (simulated)")
