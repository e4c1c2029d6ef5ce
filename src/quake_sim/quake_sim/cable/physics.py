"""The cable table's equations of motion, compiled.

The platform is a rigid body on the floor. Each winch is a mass on the end of an elastic cable that
only pulls. Dry friction acts on velocity, so that a body really sticks. Each stepper is a rotor in
the sinusoidal well of its field, and slips a tooth when overloaded.
"""

import math
from typing import NamedTuple

from numba import njit

from quake_description.arrays import Array
from quake_description.rig import GRAVITY_M_S2

# Rows of the platform's state: x and y of the centre of mass, and yaw.
POSITION, VELOCITY, ACCELERATION = 0, 1, 2
# Further rows of the winches' state, which is along the cable, positive winding in.
FORCE, TENSION, SPEED_SETPOINT, SPEED_INTEGRAL, REST_LENGTH, INTACT, MEAN_SPEED = range(2, 9)
FORCE_LIMIT, WINCH_ROWS = 9, 10
# Further rows of the screws' state, which is at the shaft.
_FIELD_POSITION, _FIELD_VELOCITY, POWERED, BRAKED = 3, 4, 5, 6
SCREW_ROWS = 7

_STEPPER_DAMPING_RATIO = 0.2
_SCREW_FRICTION_SPEED_RAD_S = 0.5
_BRAKE_N_M = 4.0
_SPEED_AVERAGE_S = 0.0005


class Body(NamedTuple):
    mass_kg: float
    inertia_kg_m2: float
    friction: float
    friction_radius_m: float
    lifted_mass_kg: float


class Cables(NamedTuple):
    anchors_m: Array
    arms_m: Array  # attachments, from the centre of mass
    ea_n: float
    series_n_m: float
    damping_s: float


class Winches(NamedTuple):
    mass_kg: float
    viscous_n_s_m: float
    dry_n: float
    peak_n: float
    max_speed_m_s: float
    lag_s: float
    speed_gain_n_s_m: float
    speed_integral_s: float
    speed_filter_s: float


class Screws(NamedTuple):
    loads_kg: Array
    metres_per_rad: float
    inertia_kg_m2: float
    efficiency: float
    holding_n_m: float
    corner_rad_s: float
    teeth: float


@njit(cache=True, inline="always")
def _clip(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)


@njit(cache=True)
def _drive_winches(
    p: Winches, winch: Array, command: Array, speed_mode: Array, step_s: float
) -> None:
    lag = step_s / (p.lag_s + 0.5 * step_s) if p.lag_s > step_s else 1.0
    smoothing = step_s / (p.speed_filter_s + step_s)
    for i in range(winch.shape[1]):
        speed, peak_n = winch[VELOCITY, i], min(p.peak_n, winch[FORCE_LIMIT, i])
        if speed_mode[i]:
            asked = _clip(command[i], p.max_speed_m_s)
            winch[SPEED_SETPOINT, i] += smoothing * (asked - winch[SPEED_SETPOINT, i])
            proportional = p.speed_gain_n_s_m * (winch[SPEED_SETPOINT, i] - speed)
            integral = winch[SPEED_INTEGRAL, i] + proportional * step_s / p.speed_integral_s
            winch[SPEED_INTEGRAL, i] = _clip(integral, peak_n)
            force = proportional + winch[SPEED_INTEGRAL, i]
        else:
            force = command[i]
            winch[SPEED_SETPOINT, i] = speed
            winch[SPEED_INTEGRAL, i] = winch[FORCE, i]
        # The motor runs out of voltage in the tenth above its top speed.
        headroom = 1.0
        if force * speed > 0.0:
            headroom = min(max(11.0 - 10.0 * abs(speed) / p.max_speed_m_s, 0.0), 1.0)
        winch[FORCE, i] += lag * (_clip(force, headroom * peak_n) - winch[FORCE, i])


@njit(cache=True)
def _pull(p: Cables, body: Array, winch: Array) -> tuple[float, float, float]:
    """Set the tensions, and return their force and their moment about the centre of mass."""
    cos, sin = math.cos(body[POSITION, 2]), math.sin(body[POSITION, 2])
    force_x = force_y = moment = 0.0
    for i in range(winch.shape[1]):
        arm_x = cos * p.arms_m[i, 0] - sin * p.arms_m[i, 1]
        arm_y = sin * p.arms_m[i, 0] + cos * p.arms_m[i, 1]
        span_x = p.anchors_m[i, 0] - body[POSITION, 0] - arm_x
        span_y = p.anchors_m[i, 1] - body[POSITION, 1] - arm_y
        length = max(math.sqrt(span_x * span_x + span_y * span_y), 1e-9)
        along_x, along_y = span_x / length, span_y / length
        lever = arm_x * along_y - arm_y * along_x
        free_m = winch[REST_LENGTH, i] - winch[POSITION, i]
        stretch_m = length - free_m
        tension = 0.0
        if stretch_m > 0.0:
            closing = along_x * body[VELOCITY, 0] + along_y * body[VELOCITY, 1]
            stretching = winch[VELOCITY, i] - closing - lever * body[VELOCITY, 2]
            compliance = max(free_m, 0.0) / p.ea_n + 1.0 / p.series_n_m
            tension = max(stretch_m + p.damping_s * stretching, 0.0) / compliance
        tension *= winch[INTACT, i]
        winch[TENSION, i] = tension
        force_x += tension * along_x
        force_y += tension * along_y
        moment += tension * lever
    return force_x, force_y, moment


@njit(cache=True)
def _accelerate_winches(p: Winches, winch: Array, step_s: float) -> None:
    averaging = step_s / (_SPEED_AVERAGE_S + step_s)
    for i in range(winch.shape[1]):
        speed = winch[VELOCITY, i]
        speed += (
            step_s * (winch[FORCE, i] - winch[TENSION, i] - p.viscous_n_s_m * speed) / p.mass_kg
        )
        winch[VELOCITY, i] = speed - _clip(speed, step_s * p.dry_n / p.mass_kg)
        winch[MEAN_SPEED, i] += averaging * (winch[VELOCITY, i] - winch[MEAN_SPEED, i])


@njit(cache=True)
def _accelerate_body(
    p: Body, body: Array, wrench: tuple[float, float, float], lift_m_s2: float, step_s: float
) -> None:
    """The casters resist sliding and spinning together, on an ellipsoidal limit surface."""
    speed_x = body[VELOCITY, 0] + step_s * wrench[0] / p.mass_kg
    speed_y = body[VELOCITY, 1] + step_s * wrench[1] / p.mass_kg
    spin = body[VELOCITY, 2] + step_s * wrench[2] / p.inertia_kg_m2
    slip = math.sqrt(speed_x**2 + speed_y**2 + (p.friction_radius_m * spin) ** 2)
    if slip > 0.0:
        weight_n = max(p.mass_kg * GRAVITY_M_S2 + p.lifted_mass_kg * lift_m_s2, 0.0)
        drag = step_s * p.friction * weight_n / slip
        kept = max(1.0 - drag / p.mass_kg, 0.0)
        speed_x, speed_y = kept * speed_x, kept * speed_y
        spin *= max(1.0 - drag * p.friction_radius_m**2 / p.inertia_kg_m2, 0.0)
    for axis, speed in enumerate((speed_x, speed_y, spin)):
        body[ACCELERATION, axis] = (speed - body[VELOCITY, axis]) / step_s
        body[VELOCITY, axis] = speed


@njit(cache=True)
def _accelerate_screws(
    p: Screws, screw: Array, goal: Array, fraction: float, period_s: float, step_s: float
) -> float:
    """The field follows a cubic to its goal. Returns the deck's acceleration."""
    u = fraction
    total = 0.0
    for i in range(4):
        rise = goal[POSITION, i] - screw[_FIELD_POSITION, i]
        start, end = screw[_FIELD_VELOCITY, i] * period_s, goal[VELOCITY, i] * period_s
        square, cube = 3.0 * rise - 2.0 * start - end, start + end - 2.0 * rise
        field = screw[_FIELD_POSITION, i] + u * (start + u * (square + u * cube))
        field_speed = (start + u * (2.0 * square + 3.0 * u * cube)) / period_s

        speed = screw[VELOCITY, i]
        inertia = p.inertia_kg_m2 + p.loads_kg[i] * p.metres_per_rad**2
        pull_out = (
            screw[POWERED, i] * p.holding_n_m / math.sqrt(1.0 + (speed / p.corner_rad_s) ** 2)
        )
        damping = 2.0 * _STEPPER_DAMPING_RATIO * math.sqrt(pull_out * p.teeth * inertia)
        motor = pull_out * math.sin(p.teeth * (field - screw[POSITION, i]))
        motor = _clip(motor + damping * (field_speed - speed), pull_out)
        weight = p.loads_kg[i] * GRAVITY_M_S2 * p.metres_per_rad
        sliding = speed / math.sqrt(speed**2 + _SCREW_FRICTION_SPEED_RAD_S**2)
        friction = weight * (1.0 / p.efficiency - 1.0) * sliding
        screw[ACCELERATION, i] = (motor - weight - friction) / inertia
        stopping = speed / step_s + screw[ACCELERATION, i]
        screw[ACCELERATION, i] -= _clip(stopping, screw[BRAKED, i] * _BRAKE_N_M / inertia)
        screw[VELOCITY, i] += step_s * screw[ACCELERATION, i]
        total += screw[ACCELERATION, i]
    return 0.25 * total * p.metres_per_rad


@njit(cache=True)
def _drift(state: Array, step_s: float) -> None:
    for i in range(state.shape[1]):
        state[POSITION, i] += step_s * state[VELOCITY, i]


@njit(cache=True)
def advance(
    body_p: Body,
    cables_p: Cables,
    winches_p: Winches,
    screws_p: Screws,
    body: Array,
    winch: Array,
    screw: Array,
    winch_command: Array,
    speed_mode: Array,
    screw_goal: Array,
    outside: Array,
    period_s: float,
    steps: int,
) -> None:
    """Integrate over `period_s` by leapfrog. `outside` is a force and moment on the body."""
    step_s = period_s / steps
    for step in range(steps):
        _drift(body, 0.5 * step_s)
        _drift(winch, 0.5 * step_s)
        _drift(screw, 0.5 * step_s)
        _drive_winches(winches_p, winch, winch_command, speed_mode, step_s)
        force_x, force_y, moment = _pull(cables_p, body, winch)
        _accelerate_winches(winches_p, winch, step_s)
        lift = _accelerate_screws(
            screws_p, screw, screw_goal, (step + 0.5) / steps, period_s, step_s
        )
        wrench = (force_x + outside[0], force_y + outside[1], moment + outside[2])
        _accelerate_body(body_p, body, wrench, lift, step_s)
        _drift(body, 0.5 * step_s)
        _drift(winch, 0.5 * step_s)
        _drift(screw, 0.5 * step_s)
    for i in range(4):
        screw[_FIELD_POSITION, i] = screw_goal[POSITION, i]
        screw[_FIELD_VELOCITY, i] = screw_goal[VELOCITY, i]
