"""Load the compiled code before a loop starts, since the first call of each takes a while."""

import numpy as np

from quake_control.controller import Controller
from quake_control.mechanism import mechanism
from quake_control.supervisor import Supervisor
from quake_description.options import RunOptions
from quake_description.rig import Rig
from quake_description.signals import Mode, Readings, Status


def warm_up(rig: Rig, options: RunOptions) -> None:
    """Run one tick on throwaway objects and meaningless readings."""
    readings = Readings(0.0, *map(np.ones, Readings.sizes(rig)))
    state = mechanism(rig).estimator().update(readings)
    controller, supervisor = Controller(rig, options), Supervisor(rig, options)
    supervisor.status = Status(Mode.HOMED, powered=True)
    controller.obey(supervisor.status)
    supervisor.observe(readings, state, controller.step(readings, state)[1])
