"""A hexapod's load and friction, from a run that excited it."""

import numpy as np

from quake_control._estimates import Estimate, linear_fit
from quake_control.hexapod import dynamics
from quake_control.identification import _WIDE_HZ, _friction, in_band
from quake_description.hexapod import HexapodRig
from quake_description.log import Log

_WEIGHT_HZ = (0, 1.0)
_FORCE_SIGMA = 0.002  # assumed, of the force that a drive reports


def estimates(rig: HexapodRig, log: Log) -> dict[str, Estimate]:
    """From what the legs' forces f (N) have beyond the model's: Δm·∂f/∂m, and friction."""
    model, tick_s, readings = dynamics.hexapod_model(rig), log.tick_s, log.readings
    rows = [in_band(log.measured.pose, tick_s, _WIDE_HZ, order) for order in range(3)]
    states = np.stack(rows, axis=1)
    loads, _ = dynamics.leg_loads(model, states)
    heavier, _ = dynamics.leg_loads(model._replace(mass_kg=model.mass_kg + 1), states)
    forces_n_kg = heavier[:, 2] - loads[:, 2]
    unexplained_n, carried_n = readings.servo_effort - loads[:, 2], np.abs(readings.servo_effort)

    way = np.sign(loads[:, 1])
    terms = unexplained_n, forces_n_kg, way, way * carried_n
    slow = [in_band(each, tick_s, _WEIGHT_HZ) for each in terms]
    extra = linear_fit(slow[0], slow[1:])[0]
    lost_n = unexplained_n - extra.value * forces_n_kg
    dry_n, gear = _friction(
        lost_n, readings.servo_effort, carried_n, readings.servo_position, tick_s
    )
    payload = extra._replace(value=rig.payload.mass_kg + extra.value)
    floor_kg = _FORCE_SIGMA * carried_n.mean() / np.abs(forces_n_kg).mean()
    return {
        "payload.mass_kg": payload.judged(floor_kg, 0.05 * model.mass_kg, 0, np.inf),
        "legs.dry_friction_n": dry_n,
        "legs.gear_loss": gear,
    }
