"""Load the compiled code before a loop starts, since the first call of each takes a while."""

import numpy as np

from quake_control.controller import Controller
from quake_control.limits import Limits
from quake_control.mechanism import mechanism
from quake_control.supervisor import Supervisor
from quake_description.options import RunOptions
from quake_description.rig import Rig
from quake_description.signals import Mode, PlatformState, Readings, Status


def warm_up(rig: Rig, options: RunOptions) -> None:
    """Run one tick on throwaway objects and meaningless readings."""
    readings = Readings(0.0, *map(np.ones, Readings.sizes(rig)))
    state = mechanism(rig).estimator().update(readings)
    for law in {options.law, "default"}:  # the default law pretensions
        with_rider = options._changed(law=law, occupant="seated")
        controller, supervisor = Controller(rig, with_rider), Supervisor(rig, with_rider)
        supervisor.status = Status(Mode.HOMED, powered=True)
        controller.obey(supervisor.status)
        target = controller.step(readings, state)[1]
    still = PlatformState(0.0, np.zeros(6), np.zeros(6), np.zeros(6), 0.0)
    supervisor.observe(readings, still, target)
    Limits(rig, "seated", _options=options)._broken_by(np.ones((2, 3, 6)), 0.0, options.tick_s)
