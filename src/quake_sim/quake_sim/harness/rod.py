"""A Kirchhoff rod in three dimensions: equilibrium, motion and natural frequencies.

The rod leaves its start along the start's z axis. Attitudes turn the section's axes into the
world's. The section's rotary inertia is neglected, and the rod touches nothing but a floor.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate, linalg
from scipy.spatial.transform import Rotation

from quake_description.arrays import Array
from quake_description.errors import InputError
from quake_sim.harness import _arc, collocation
from quake_sim.harness._floor import Contact, Floor
from quake_sim.harness.collocation import ATTITUDE, FORCE, POSITION, SIZE, Terms

_TOLERANCE, _ITERATIONS = 1e-9, 14
# Newton's matrix is made afresh after a step that shrank less than this, or is larger than this.
_SLOW_CONVERGENCE, _LARGE_STEP = 0.2, 0.05
_LONGEST_STEP_RATIO = 2.0  # a time step this much longer than the last starts at first order
_LARGEST_TURN = 0.5  # of a quaternion in one solve; more may be a jump to another branch
_SHORTEST_STRIDE, _MOST_HALVINGS = 1e-3, 6
_UNRESOLVED = 5e-3  # of the last Chebyshev terms of the attitude
_ZERO = (0.0, 0.0, 0.0)
_CONTACT_ITERATIONS = 30  # Newton must also find which points touch
# Creeping to rest on a floor. The drag is in weights for each L moved in a step.
_LEAST_DRAG, _MOST_DRAG, _MOST_CREEPS = 2.0, 1e6, 1500
_LONGEST_STRIDE, _DRAG_FOR_UNBALANCE, _STILL = 0.1, 200.0, 1e-8
_SIDEWAYS = np.array([0.02, 0.013, 0.0])  # of its weight: topples a loop that stands on edge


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


class _Motion(NamedTuple):
    """What a time step needs of an earlier one, at the zeros."""

    positions: Array
    velocities: Array
    curvatures: Array


class Rod:
    """Clamped at its start. It is made at rest, with its far end clamped or loaded as given.

    Methods that solve raise `RodError` if they cannot. A `floor`'s friction acts in `advance`
    alone: the rod is made and settled as if shaken to rest.
    """

    _past: tuple[_Motion, _Motion]  # after the last step, and after the one before
    _earlier: Array  # the state before the last step
    _dt_s: float

    def __init__(
        self,
        material: Material,
        end: Clamp | Load,
        *,
        start: Clamp | None = None,
        gravity_m_s2: Any = _ZERO,
        nodes: int = 17,
        floor: Floor | None = None,
    ) -> None:
        self.material = material
        self._start = start or Clamp()
        self._grid = collocation.grid(nodes)
        # The equations count lengths in L and forces in EI/L², which leaves the mass in s².
        self._force_n = material.ei_n_m2 / material.length_m**2
        self._mass = material.mass_kg_m * material.length_m**2 / self._force_n
        self._weight = self._mass * np.array(gravity_m_s2, float) / material.length_m
        self._natural = np.array(material.natural_curvature_1_m) * material.length_m
        self._compliance = np.array([1, 1, material.ei_n_m2 / material.gj_n_m2])
        self._contact = floor and Contact(floor, self._grid, material.length_m, -self._weight[2])
        self._factors: Any = None
        self._end: Any = Load()
        self._state = np.zeros((nodes, SIZE))
        first = self._lay_out(end)
        self._walk(first, end, 0.0)

    def settle(self, end: Clamp | Load) -> None:
        """Move the end infinitely slowly, by the shortest turn. It must stay of its kind."""
        self._walk(self._start, end, 1.0)

    def advance(self, dt_s: float, end: Clamp | Load, _halvings: int = 0) -> None:
        """One implicit step (BDF2), at whose finish the end is as given.

        With ρ = dt / dt₋₁, dy/dt = ((1 + 2ρ) y − (1 + ρ)² y₋₁ + ρ² y₋₂) / ((1 + ρ) dt).
        The moment is the rigidity times κ − κ_natural + τ dκ/dt, where τ is `damping_s`.
        """
        ratio = dt_s / self._dt_s if self._dt_s else 0.0
        if ratio > _LONGEST_STEP_RATIO:
            ratio = 0.0
        weights = np.array([1 + 2 * ratio, -((1 + ratio) ** 2), ratio**2])
        now_1_s, last_1_s, before_1_s = weights / ((1 + ratio) * dt_s)
        # What the past adds to the rate of each of position, velocity and curvature.
        last, before = self._past
        past_velocity = last_1_s * last.positions + before_1_s * before.positions
        past_acceleration = last_1_s * last.velocities + before_1_s * before.velocities
        past_bending = last_1_s * last.curvatures + before_1_s * before.curvatures
        stiffening = 1 + self.material.damping_s * now_1_s
        terms = Terms(
            compliance=self._compliance / stiffening,
            stretch=self._force_n / self.material.ea_n,
            inertia=self._mass * now_1_s**2,
            loads=self._mass * (now_1_s * past_velocity + past_acceleration) - self._weight,
            curvatures=(self._natural - self.material.damping_s * past_bending) / stiffening,
        )
        guess = self._state + ratio * (self._state - self._earlier)
        earlier = self._state
        if self._contact:
            self._contact.prepare(self._clamp_heights(end), 1 / dt_s)
        if self._solve(terms, self._start, end, guess):
            positions = self._grid.values @ self._state[:, POSITION]
            present = _Motion(positions, now_1_s * positions + past_velocity, self._curvatures)
            self._past = present, last
            self._earlier = earlier
            self._dt_s = dt_s
        elif _halvings < _MOST_HALVINGS:
            for stop in (self._end.towards(end, 0.5), end):
                self.advance(dt_s / 2, stop, _halvings + 1)
        else:
            raise self._failure()

    def shape(self, count: int = 101) -> Shape:
        """At evenly spaced points. The twist (rad) is the integral of κ₃ = 2 (q* ⊗ q')₃."""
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
        at_start, at_end = self._state[[0, -1], FORCE.start :] * units
        return np.array([at_start, -at_end])

    def squared_frequencies_rad2_s2(self, count: int = 3) -> Array:
        """Of small vibrations about an equilibrium, lowest first. A negative one means buckling.

        They are −1 / λ, for the eigenvalues λ (s²) of the map from acceleration to deflection.
        """
        values = self._grid.values
        end_rows, _ = self._conditions(self._start, self._end)
        stiffness = self._matrix(self._static_terms(1.0), self._state, end_rows)
        pushes = np.zeros((len(self._state), SIZE, 3 * len(values)))
        pushes[:-1, FORCE] = self._mass * np.eye(3 * len(values)).reshape(len(values), 3, -1)
        moved = np.linalg.solve(stiffness, pushes.reshape(len(stiffness), -1))
        places = np.tensordot(values, moved.reshape(pushes.shape)[:, POSITION], 1)
        inverses = np.linalg.eigvals(places.reshape(3 * len(values), -1))
        return np.sort(-(1 / inverses[np.argsort(-np.abs(inverses))[:count]]).real)

    def _lay_out(self, end: Clamp | Load) -> Clamp:
        """A weightless arc between the ends, or a straight line. Returns its own start."""
        start, places, length_m = self._start, self._grid.places, self.material.length_m
        if isinstance(end, Clamp):
            chord = np.subtract(end.position_m, start.position_m) / length_m
            span = float(np.linalg.norm(chord))
            if not 0.01 < span <= 1 + 1e-12:
                raise RodError(f"a rod of {length_m:g} m cannot span {span * length_m:.4g} m")
            self._state = _arc.between(places, start.attitude, end.attitude, chord)
            self._end = Clamp(end.position_m, Rotation.from_quat(self._state[-1, ATTITUDE]))
        else:
            self._state = _arc.straight(places, start.attitude)
        self._state[:, POSITION] += np.divide(start.position_m, length_m)
        return Clamp(start.position_m, Rotation.from_quat(self._state[0, ATTITUDE]))

    def _walk(self, start: Clamp, end: Clamp | Load, loaded: float) -> None:
        """To rest at `end`, from the share `loaded` of gravity and natural curvature."""
        if self._contact:
            self._creep(self._contact, start, end, loaded)
        else:
            self._continue(start, end, loaded)
        positions = self._grid.values @ self._state[:, POSITION]
        at_rest = _Motion(positions, np.zeros_like(positions), self._curvatures)
        self._past = at_rest, at_rest
        self._earlier = self._state
        self._dt_s = 0.0
        self._factors = None

    def _continue(self, start: Clamp, end: Clamp | Load, loaded: float) -> None:
        """Through a chain of equilibria."""
        origin = self._end
        done, stride = 0.0, 1.0
        while done < 1:
            share = min(done + stride, 1.0)
            self._factors = None
            terms = self._static_terms(loaded + share * (1 - loaded))
            ends = start.towards(self._start, share), origin.towards(end, share)
            if self._solve(terms, *ends, self._state):
                done = share
                stride *= 2
            else:
                stride = (share - done) / 2
                if stride < _SHORTEST_STRIDE:
                    raise self._failure()

    def _creep(self, contact: Contact, start: Clamp, end: Clamp | Load, loaded: float) -> None:
        """As through syrup, since slack on a floor flops over where equilibria have no chain.

        A new rod's floor rises from below it.
        """
        origin, weight = self._end, -self._weight[2]
        drop = (1 - loaded) * contact.overlap(self._state)
        done, drag = 0.0, _LEAST_DRAG
        self._factors = None
        for _ in range(_MOST_CREEPS):
            share = min(done + _LONGEST_STRIDE * min(_LEAST_DRAG / drag, 1), 1.0)
            before = self._grid.values @ self._state[:, POSITION]
            terms = self._static_terms(loaded + share * (1 - loaded))
            pushes = weight * (drag * before + share * (1 - share) * _SIDEWAYS)
            terms = terms._replace(inertia=weight * drag, loads=terms.loads - pushes)
            ends = start.towards(self._start, share), origin.towards(end, share)
            contact.prepare(self._clamp_heights(ends[1]), 0.0, (1 - share) * drop)
            if not self._solve(terms, *ends, self._state):
                drag *= 4
                if drag > _MOST_DRAG:
                    break
                continue
            done = share
            unbalanced = drag * np.abs(self._grid.values @ self._state[:, POSITION] - before).max()
            if done == 1 and unbalanced < _STILL:
                return
            # With too little drag, a step could end on a balance that is unstable.
            least = min(_LEAST_DRAG, _DRAG_FOR_UNBALANCE * unbalanced) if done == 1 else _LEAST_DRAG
            if drag > least:
                drag, self._factors = max(drag / 2, least), None
        raise self._failure()

    def _clamp_heights(self, end: Clamp | Load) -> Array:
        far_m = end.position_m[2] if isinstance(end, Clamp) else math.inf
        return np.array([self._start.position_m[2], far_m]) / self.material.length_m

    def _static_terms(self, share: float) -> Terms:
        each = np.full((len(self._grid.values), 1), share)
        stretch = self._force_n / self.material.ea_n
        return Terms(self._compliance, stretch, 0.0, -each * self._weight, each * self._natural)

    def _solve(self, terms: Terms, start: Clamp, end: Clamp | Load, guess: Array) -> bool:
        """Newton's method, keeping the last factors while they serve."""
        state = guess.copy()
        last_size = math.inf
        rows, wanted = self._conditions(start, end)
        for _ in range(_CONTACT_ITERATIONS if self._contact else _ITERATIONS):
            found = collocation.slopes(terms, self._grid.values @ state)
            slopes, curvatures = found[:, :SIZE], found[:, SIZE:]
            if self._contact:
                slopes[:, FORCE] -= self._contact.loads(state)
            miss = np.append(self._grid.slopes @ state - slopes, rows @ state.ravel() - wanted)
            if self._factors is None:
                matrix = self._matrix(terms, state, rows)
                # LAPACK directly, and on the transpose, which spares a copy and scipy's checks.
                self._factors = linalg.lapack.dgetrf(matrix.T, overwrite_a=True)[:2]
            step = linalg.lapack.dgetrs(*self._factors, miss, trans=1)[0].reshape(state.shape)
            state -= step
            size = np.abs(step).max() / np.abs(state).max()
            if not np.abs(state[:, ATTITUDE] - guess[:, ATTITUDE]).max() < _LARGEST_TURN:
                break
            if size < _TOLERANCE:
                if np.abs(self._grid.series[-2:] @ state[:, ATTITUDE]).max() > _UNRESOLVED:
                    break
                self._state = state
                self._end = end
                self._curvatures = curvatures
                if self._contact:
                    self._contact.accept(state)
                return True
            if size > min(_SLOW_CONVERGENCE * last_size, _LARGE_STEP):
                self._factors = None
            last_size = size
        self._factors = None
        return False

    def _matrix(self, terms: Terms, state: Array, end_rows: Array) -> Array:
        grid = self._grid
        matrix = collocation.jacobian(terms, grid.values @ state, grid.values, grid.slopes)
        matrix[-SIZE:] = end_rows
        if self._contact:
            self._contact.stiffen(matrix, state)
        return matrix

    def _conditions(self, start: Clamp, end: Clamp | Load) -> tuple[Array, Array]:
        """The 13 end conditions, which are linear: rows @ state = wanted.

        Seven hold the start's position and attitude. Six hold the far end's force and moment, or
        its position and the vector part of q_wanted* ⊗ q, which is zero.
        """
        length_m = self.material.length_m
        rows = np.zeros((SIZE, self._state.size))
        held = ATTITUDE.stop
        rows[:held, :held] = np.eye(held)
        far = rows[held:, -SIZE:]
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
            "Move its ends less, or change its length or clamps (or, in Python, its `nodes`)"
        )
