"""A Kirchhoff rod in three dimensions: equilibrium, motion and natural frequencies.

The rod leaves its start along the start's z axis. Attitudes turn the section's axes into the
world's. The section's rotary inertia is neglected, and nothing is in contact with the rod.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate, linalg, optimize
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_sim.harness import collocation
from quake_sim.harness.collocation import ATTITUDE, FORCE, MOMENT, POSITION, SIZE, Terms

_TOLERANCE, _ITERATIONS = 1e-9, 14
_SLOW_CONVERGENCE = 0.2
_LARGEST_TURN = 0.5  # of a quaternion in one solve; more may be a jump to another branch
_SHORTEST_STRIDE, _MOST_HALVINGS = 1e-3, 6
_UNRESOLVED = 5e-3  # of the last Chebyshev terms of the attitude
_ZERO = (0.0, 0.0, 0.0)


class RodError(InputError):
    """The rod's equations could not be solved."""


@dataclass(frozen=True)
class Material:
    """`damping_s` is viscosity over stiffness. The natural curvature is in the section's axes."""

    length_m: float
    ei_n_m2: float
    gj_n_m2: float
    mass_kg_m: float
    ea_n: float = math.inf
    damping_s: float = 0.0
    natural_curvature_1_m: tuple[float, float, float] = _ZERO


@dataclass(frozen=True)
class Clamp:
    position_m: Array = field(default_factory=lambda: np.zeros(3))
    attitude: Rotation = field(default_factory=Rotation.identity)

    def towards(self, other: "Clamp", share: float) -> "Clamp":
        if share == 1:
            return other
        turn = Rotation.from_rotvec(share * (other.attitude * self.attitude.inv()).as_rotvec())
        shift_m = share * np.subtract(other.position_m, self.position_m)
        return Clamp(self.position_m + shift_m, turn * self.attitude)


@dataclass(frozen=True)
class Load:
    """A free end under a force and a torque of fixed direction."""

    force_n: Any = _ZERO
    torque_n_m: Any = _ZERO

    def towards(self, other: "Load", share: float) -> "Load":
        own, wanted = (np.array([end.force_n, end.torque_n_m]) for end in (self, other))
        return Load(*(own + share * (wanted - own)))


class Shape(NamedTuple):
    """`marks` is the section's x axis. Twist is counted from the start."""

    arc_m: Array
    points_m: Array
    marks: Array
    twist_rad: Array


class Rod:
    """Clamped at its start. It is made at rest, with its far end clamped or loaded as given.

    Methods that solve raise `RodError` if they cannot.
    """

    # What a time step needs of the last two: at the zeros, position, velocity and curvature.
    _past: tuple[Array, Array]
    _earlier: Array
    _dt_s: float

    def __init__(
        self,
        material: Material,
        end: Clamp | Load,
        *,
        start: Clamp | None = None,
        gravity_m_s2: Any = _ZERO,
        nodes: int = 17,
    ) -> None:
        self.material, self._start, self._grid = material, start or Clamp(), collocation.grid(nodes)
        self._force_n = material.ei_n_m2 / material.length_m**2
        self._mass = material.mass_kg_m * material.length_m**2 / self._force_n
        self._weight = self._mass * np.array(gravity_m_s2, float) / material.length_m
        self._natural = np.array(material.natural_curvature_1_m) * material.length_m
        self._compliance = np.array([1, 1, material.ei_n_m2 / material.gj_n_m2])
        self._factors: Any = None
        self._end: Any = Load()
        self._state = np.zeros((nodes, SIZE))
        first = self._lay_out(end)
        self._walk(first, end, 0.0)

    def settle(self, end: Clamp | Load) -> None:
        """Move the end infinitely slowly, by the shortest turn. It must stay of its kind."""
        self._walk(self._start, end, 1.0)

    def advance(self, dt_s: float, end: Clamp | Load, _halvings: int = 0) -> None:
        """One implicit step (BDF2), at whose finish the end is as given."""
        ratio = dt_s / self._dt_s if self._dt_s else 0.0
        ratio *= ratio <= 2  # a much longer step starts afresh, at first order
        now, last, before = np.array([1 + 2 * ratio, -((1 + ratio) ** 2), ratio**2]) / (
            (1 + ratio) * dt_s
        )
        place, speed, bend = last * self._past[0] + before * self._past[1]
        relaxing = 1 + self.material.damping_s * now
        terms = Terms(
            self._compliance / relaxing,
            self._force_n / self.material.ea_n,
            self._mass * now**2,
            self._mass * (now * place + speed) - self._weight,
            (self._natural - self.material.damping_s * bend) / relaxing,
        )
        guess = self._state + ratio * (self._state - self._earlier)
        earlier = self._state
        if self._solve(terms, self._start, end, guess):
            places = self._grid.values @ self._state[:, POSITION]
            present = np.array([places, now * places + place, self._curvatures])
            self._past, self._earlier, self._dt_s = (present, self._past[0]), earlier, dt_s
        elif _halvings < _MOST_HALVINGS:
            for stop in (self._end.towards(end, 0.5), end):
                self.advance(dt_s / 2, stop, _halvings + 1)
        else:
            raise self._failure()

    def shape(self, count: int = 101) -> Shape:
        places = np.linspace(0, 1, count)
        state = self._grid.sampling(places) @ self._state
        turning = self._grid.sampling(places, 1) @ self._state[:, ATTITUDE]
        x, y, z, w = state[:, ATTITUDE].T
        twisting = 2 * np.sum(turning * np.column_stack([y, -x, w, -z]), axis=1)
        return Shape(
            places * self.material.length_m,
            state[:, POSITION] * self.material.length_m,
            Rotation.from_quat(state[:, ATTITUDE]).apply([1, 0, 0]),
            integrate.cumulative_trapezoid(twisting, places, initial=0),
        )

    def wrenches(self) -> Array:
        """The force and torque that the rod puts on what holds its start, and on its far end."""
        units = self._force_n * np.repeat([1, self.material.length_m], 3)
        return self._state[[0, -1], FORCE.start :] * units * [[1], [-1]]

    def squared_frequencies_rad2_s2(self, count: int = 3) -> Array:
        """Of small vibrations about an equilibrium, lowest first. A negative one means buckling."""
        values = self._grid.values
        stiffness = self._matrix(self._static_terms(1.0), self._state, self._end)
        pushes = np.zeros((len(self._state), SIZE, 3 * len(values)))
        pushes[:-1, FORCE] = self._mass * np.eye(3 * len(values)).reshape(len(values), 3, -1)
        moved = np.linalg.solve(stiffness, pushes.reshape(len(stiffness), -1))
        places = np.tensordot(values, moved.reshape(pushes.shape)[:, POSITION], 1)
        inverses = np.linalg.eigvals(places.reshape(3 * len(values), -1))
        return np.sort(-(1 / inverses[np.argsort(-np.abs(inverses))[:count]]).real)

    def _lay_out(self, end: Clamp | Load) -> Clamp:
        """A weightless arc between the ends, or a straight line. Returns its own start."""
        start, places, length_m = self._start, self._grid.places, self.material.length_m
        heading = chord = start.attitude.apply([0, 0, 1])
        bulge, angle = np.zeros(3), 0.0
        if isinstance(end, Clamp):
            chord = np.subtract(end.position_m, start.position_m) / length_m
            if not 0.01 < (span := float(np.linalg.norm(chord))) <= 1 + 1e-12:
                raise RodError(f"a rod of {length_m:g} m cannot span {span * length_m:.4g} m")
            chord = chord / span
            bulge = heading - end.attitude.apply([0, 0, 1]) + 1e-3 * start.attitude.apply([1, 0, 0])
            bulge = np.cross(np.cross(chord, bulge), chord)
            bulge /= np.linalg.norm(bulge)
            if span < 1 - 1e-12:
                angle = optimize.brentq(lambda a: np.sinc(a / math.tau) - span, 0, math.tau)
        axis, halfway = np.cross(bulge, chord), angle * (1 - places[:, None]) / 2
        reach = places * np.sinc(angle * places / math.tau)
        headings = np.cos(halfway) * chord + np.sin(halfway) * bulge
        attitude = start.attitude
        if isinstance(end, Clamp):
            attitude = Rotation.align_vectors([headings[0]], [heading])[0] * attitude
        attitudes = Rotation.from_rotvec(np.outer(angle * places, axis)) * attitude
        self._state[:, POSITION] = np.divide(start.position_m, length_m) + reach[:, None] * headings
        self._state[:, ATTITUDE] = attitudes.as_quat()
        flips = np.sum(self._state[1:, ATTITUDE] * self._state[:-1, ATTITUDE], axis=1) < 0
        self._state[1:, ATTITUDE] *= (-1.0) ** np.cumsum(flips)[:, None]
        self._state[:, MOMENT] = angle * axis
        if isinstance(end, Clamp):
            self._end = Clamp(end.position_m, attitudes[-1])
        return Clamp(start.position_m, attitude)

    def _walk(self, start: Clamp, end: Clamp | Load, loaded: float) -> None:
        """Continuation to `end`, and to the whole of gravity and natural curvature."""
        origin, done, stride = self._end, 0.0, 1.0
        while done < 1:
            share, self._factors = min(done + stride, 1.0), None
            terms = self._static_terms(loaded + share * (1 - loaded))
            ends = start.towards(self._start, share), origin.towards(end, share)
            if self._solve(terms, *ends, self._state):
                done, stride = share, 2 * stride
            elif (stride := (share - done) / 2) < _SHORTEST_STRIDE:
                raise self._failure()
        places = self._grid.values @ self._state[:, POSITION]
        rest = np.array([places, 0 * places, self._curvatures])
        self._past, self._earlier, self._dt_s, self._factors = (rest, rest), self._state, 0.0, None

    def _static_terms(self, share: float) -> Terms:
        each = np.full((len(self._grid.values), 1), share)
        stretch = self._force_n / self.material.ea_n
        return Terms(self._compliance, stretch, 0.0, -each * self._weight, each * self._natural)

    def _solve(self, terms: Terms, start: Clamp, end: Clamp | Load, guess: Array) -> bool:
        """Newton's method, keeping the last factors while they serve."""
        state, previous = guess.copy(), math.inf
        rows, wanted = self._conditions(start, end)
        for _ in range(_ITERATIONS):
            found = collocation.slopes(terms, self._grid.values @ state)
            miss = np.append(
                self._grid.slopes @ state - found[:, :SIZE], rows @ state.ravel() - wanted
            )
            if self._factors is None:
                matrix = collocation.jacobian(terms, self._grid.values @ state, *self._grid[2:])
                matrix[-SIZE:] = rows
                self._factors = linalg.lapack.dgetrf(matrix.T, overwrite_a=True)[:2]
            step = linalg.lapack.dgetrs(*self._factors, miss, trans=1)[0].reshape(state.shape)
            state -= step
            size = np.abs(step).max() / np.abs(state).max()
            if not np.abs(state[:, ATTITUDE] - guess[:, ATTITUDE]).max() < _LARGEST_TURN:
                break
            if size < _TOLERANCE:
                if np.abs(self._grid.series[-2:] @ state[:, ATTITUDE]).max() > _UNRESOLVED:
                    break
                self._state, self._end, self._curvatures = state, end, found[:, SIZE:]
                return True
            if size > min(_SLOW_CONVERGENCE * previous, 0.05):
                self._factors = None
            previous = size
        self._factors = None
        return False

    def _matrix(self, terms: Terms, state: Array, end: Clamp | Load) -> Array:
        matrix = collocation.jacobian(terms, self._grid.values @ state, *self._grid[2:])
        matrix[-SIZE:] = self._conditions(self._start, end)[0]
        return matrix

    def _conditions(self, start: Clamp, end: Clamp | Load) -> tuple[Array, Array]:
        """The 13 end conditions, which are linear: rows @ state = wanted."""
        rows, length_m = np.zeros((SIZE, self._state.size)), self.material.length_m
        rows[:7, :7], far = np.eye(7), rows[7:, -SIZE:]
        attitude = start.attitude.as_quat()
        attitude *= math.copysign(1, attitude @ self._state[0, ATTITUDE])
        if isinstance(end, Load):
            far[:, FORCE.start :] = np.eye(6)
            at_end = np.append(end.force_n, np.divide(end.torque_n_m, length_m)) / self._force_n
        else:
            x, y, z, w = end.attitude.as_quat()
            far[:3, POSITION] = np.eye(3)
            far[3:, ATTITUDE] = [[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z]]
            at_end = np.append(np.divide(end.position_m, length_m), _ZERO)
        return rows, np.concatenate([np.divide(start.position_m, length_m), attitude, at_end])

    def _failure(self) -> RodError:
        return RodError(
            f"the rod's equations did not converge with {len(self._state)} nodes: "
            "it snaps through, is pulled taut or bends too sharply. "
            "Move its ends less, or use more nodes"
        )
