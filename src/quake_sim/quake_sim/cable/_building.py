"""From a rig file and a reality to the constants and the first state of the cable table's twin."""

import math
from collections.abc import Iterator

import numpy as np

from quake_description.arrays import Array
from quake_description.cable import _MOST_CABLES, CableRig
from quake_description.reality import Reality
from quake_sim import _sway
from quake_sim.cable import physics, sensing

_LONGEST_STEP_S = 0.00025
_STEP_PHASE_RAD = 0.3  # of the fastest vibration, for each integration step
_NOISE_BLOCK = 1024
_FULL_STEPS_A_TOOTH = 4
_SOFTEST_SHARE = 0.2
# The mean distance from the centre of nine casters in a grid, over the grid's side.
_CASTER_RADIUS_RATIO = (2 + 2 * math.sqrt(2)) / 9
_CORNERS = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])


def rigid_part(rig: CableRig, parts: Array) -> CableRig:
    """The rig without the mass that sways. All of the load turns with it."""
    load = rig.payload
    rigid_kg = max(load.mass_kg - _sway.sprung_kg(parts, 0), 0.0)
    turning_kg_m2 = (load.mass_kg - rigid_kg) * load.gyration_radius_m**2
    inertia_kg_m2 = rig.platform.yaw_inertia_kg_m2 + turning_kg_m2
    return rig.changed({"payload.mass_kg": rigid_kg, "platform.yaw_inertia_kg_m2": inertia_kg_m2})


def body(rig: CableRig, rigid: CableRig, reality: Reality, parts: Array) -> physics.Body:
    centre_m = np.array(rigid.centre_of_mass_m[:2])
    arm_x_m, arm_y_m = rig.centre_of_mass_m[:2] - centre_m
    pull_x_n, pull_y_n = _sway.slope_pull_n(reality, rig.moving_mass_kg)
    return physics.Body(
        mass_kg=rigid.moving_mass_kg,
        inertia_kg_m2=rigid.yaw_inertia_kg_m2,
        friction=rig.platform.floor_friction,
        friction_radius_m=_CASTER_RADIUS_RATIO * rig.platform.caster_square_m,
        lifted_mass_kg=rig.platform.deck_mass_kg + rig.payload.mass_kg - _sway.sprung_kg(parts, 2),
        sprung_kg=_sway.sprung_kg(parts, 0),
        seat_m=tuple(rig.payload.offset_xy_m - centre_m),
        slope_n=(pull_x_n, pull_y_n, arm_x_m * pull_y_n - arm_y_m * pull_x_n),
    )


def cables(rig: CableRig, reality: Reality) -> physics.Cables:
    return physics.Cables(
        anchors_m=rig.anchors_m,
        arms_m=rig.attachments_m - rig.centre_of_mass_m[:2],
        ea_n=_slack_ea_n(rig, reality),
        series_n_m=rig.rope.series_stiffness_n_m,
        damping_s=rig.rope.damping_s,
        stiffening=reality.rope_stiffening,
    )


def _slack_ea_n(rig: CableRig, reality: Reality) -> float:
    """The rig file's EA is the tangent at the pretension, as `quake identify` measures it."""
    gained_n = reality.rope_stiffening * max(rig.rope.pretension_n, rig.rope.min_tension_n)
    return max(rig.rope.ea_n - gained_n, _SOFTEST_SHARE * rig.rope.ea_n)


def winches(rig: CableRig, reality: Reality) -> physics.Winches:
    winch = rig.winch
    return physics.Winches(
        mass_kg=winch.equivalent_mass_kg,
        viscous_n_s_m=winch.viscous_friction_n_s_m,
        dry_n=winch.dry_friction_n,
        peak_n=winch.peak_torque_n_m / winch.metres_per_rad,
        max_speed_m_s=winch.max_speed_rad_s * winch.metres_per_rad,
        lag_s=winch.torque_lag_s,
        speed_gain_n_s_m=math.tau * winch.speed_loop_hz * winch.equivalent_mass_kg,
        speed_integral_s=winch.speed_integral_s,
        speed_filter_s=winch.speed_filter_s,
        gear_loss=reality.gear_loss,
        stiction_ratio=reality.stiction_ratio,
        cogging_n=reality.cogging_n,
        cogging_rad_m=winch.cogs_per_turn / winch.metres_per_rad,
        cogging_phase_rad=np.random.default_rng([0, 1]).uniform(0, math.tau),  # any will do
    )


def screws(rig: CableRig, parts: Array) -> physics.Screws:
    """Each screw carries a quarter of the deck, and more of the payload the nearer that is."""
    if rig.screws is None:
        return physics.Screws(np.zeros(0), 0.0, 1.0, 1.0, 1.0, 1.0, 1.0)
    shares = 0.25 + _CORNERS @ rig.payload.offset_xy_m / (2 * rig.platform.side_m)
    return physics.Screws(
        loads_kg=rig.platform.deck_mass_kg / 4 + shares * rig.payload.mass_kg,
        metres_per_rad=rig.screws.metres_per_rad,
        inertia_kg_m2=rig.screws.inertia_kg_m2,
        efficiency=rig.screws.efficiency,
        holding_n_m=rig.screws.holding_torque_n_m,
        corner_rad_s=rig.screws.corner_speed_rad_s,
        teeth=rig.screws.steps_per_turn / _FULL_STEPS_A_TOOTH,
        bouncing_kg=tuple(shares * _sway.sprung_kg(parts, 2)),
    )


def sensors(rig: CableRig, reality: Reality) -> sensing.Sensors:
    return sensing.Sensors(
        centre_of_mass_m=np.array(rig.centre_of_mass_m[:2]),
        lift_m_per_rad=rig._lift_m_per_rad,
        winch_m_per_rad=rig.winch.metres_per_rad,
        winch_count_rad=math.tau / rig.winch.counts_per_turn,
        screw_count_rad=math.tau / rig.screws.counts_per_turn if rig.screws else 0.0,
        wires_m=rig.sensors._level_wires_m,
        wire_z_home_m=rig.sensors.draw_wire_z_home_m or 0.0,
        wire_step_m=rig.sensors.draw_wire_step_m or 0.0,
        # Of one length on every rig, so that the kernel is compiled once.
        load_cell_gains=tuple(np.resize(reality.load_cell_gain, _MOST_CABLES)),
        downhill=reality._downhill,
    )


def integration_step_s(rig: CableRig, parts: Array) -> float:
    """Short enough for the fastest vibration and the cable's damping, however stiff the rig."""
    lightest_kg = min(rig.winch.equivalent_mass_kg, rig.moving_mass_kg / len(rig.cables))
    cable_rad_s = math.sqrt(2 * rig.rope.series_stiffness_n_m / lightest_kg)
    fastest_rad_s = max(cable_rad_s, cable_rad_s**2 * rig.rope.damping_s)
    if screws := rig.screws:
        well_n_m_rad = screws.holding_torque_n_m * screws.steps_per_turn / _FULL_STEPS_A_TOOTH
        fastest_rad_s = max(fastest_rad_s, math.sqrt(well_n_m_rad / screws.inertia_kg_m2))
    for _, mass_kg, spring_n_m, damper_n_s_m, *_ in parts:
        reduced_kg = 1 / (1 / mass_kg + 1 / rig.moving_mass_kg)
        sway_rad_s = max(math.sqrt(spring_n_m / reduced_kg), damper_n_s_m / reduced_kg)
        fastest_rad_s = max(fastest_rad_s, sway_rad_s)
    return min(_LONGEST_STEP_S, _STEP_PHASE_RAD / fastest_rad_s)


def noise(rig: CableRig, random: np.random.Generator) -> Iterator[Array]:
    imu, cells = rig._imu_errors, len(rig.cables)
    bias = random.normal(0.0, np.repeat([imu.bias_m_s2, imu.bias_rad_s, 0.0], [3, 3, cells]))
    spread = np.repeat(
        [imu.noise_m_s2, imu.noise_rad_s, rig.sensors.load_cell_noise_n], [3, 3, cells]
    )
    while True:
        yield from random.normal(bias, spread, (_NOISE_BLOCK, spread.size))


def pretensioned_winches(rig: CableRig, reality: Reality) -> Array:
    """The balanced tensions nearest the pretension, as homing on the load cells leaves them.

    A span L (m) at a tension T (N) takes L₀ = (L − T / k) / (1 + T / EA) of cable.
    """
    arms_m = rig.attachments_m
    spans_m = rig.anchors_m - arms_m
    lengths_m = np.linalg.norm(spans_m, axis=1)
    along = spans_m / lengths_m[:, None]
    levers_m = arms_m[:, 0] * along[:, 1] - arms_m[:, 1] * along[:, 0]
    balance = np.vstack([along.T, levers_m])
    tensions_n = np.full(len(lengths_m), max(rig.rope.pretension_n, rig.rope.min_tension_n))
    # A layout with almost no hold on yaw settles by turning a little, not by its tensions.
    tensions_n -= np.linalg.pinv(balance, rcond=0.1) @ balance @ tensions_n
    tensions_n = np.maximum(tensions_n, 0.0)

    state = np.zeros((physics.WINCH_ROWS, len(lengths_m)))
    series_stretch_m = tensions_n / rig.rope.series_stiffness_n_m
    slack_ea_n = _slack_ea_n(rig, reality)
    eas_n = [physics._secant_ea_n(slack_ea_n, reality.rope_stiffening, t) for t in tensions_n]
    state[physics.REST_LENGTH] = (lengths_m - series_stretch_m) / (1 + tensions_n / eas_n)
    state[[physics.FORCE, physics.TENSION, physics.SPEED_INTEGRAL]] = tensions_n
    state[physics.INTACT] = 1.0
    state[physics.FORCE_LIMIT] = np.inf
    return state


def settled_screws(screws: physics.Screws) -> Array:
    state = np.zeros((physics.SCREW_ROWS, len(screws.loads_kg)))
    state[physics.POSITION] = -physics._sag_rad(screws)
    state[physics.POWERED] = 1.0
    return state
