"""The stability of a sampled loop with delay."""

import numpy as np
from scipy.linalg import expm

from quake_description.arrays import Array


def growth_rate_1_s(
    mass: Array,
    damping: Array,
    stiffness: Array,
    inputs: Array,
    feedback: Array,
    timing: tuple[float, int, float],
    echo: float = 0.0,
) -> float:
    """How fast the least stable motion of M·q̈ + C·q̇ + K·q = B·f grows. Negative is stable.

    At each tick the command is `feedback`·(q, q̇) less `echo` times the last command. `timing` is
    the tick, the ticks of delay, and the first-order lag from command to force f.

    The rate is ln|z|/Δt, for the largest eigenvalue z of the step from one tick to the next.
    """
    tick_s, delay_ticks, lag_s = timing
    size, count = inputs.shape
    # The state is q, q̇ and f. A command that is held for a tick follows it in `flow`.
    states = 2 * size + count
    flow = np.zeros((states + count, states + count))
    flow[:size, size : 2 * size] = np.eye(size)
    forces = np.hstack([-stiffness, -damping, inputs])
    flow[size : 2 * size, :states] = np.linalg.solve(mass, forces)
    flow[2 * size : states, 2 * size :] = np.kron([-1, 1], np.eye(count)) / max(lag_s, 1e-5)
    held = expm(flow * tick_s)[:states]

    # The state grows by the commands of the ticks before, the latest first.
    queue = max(delay_ticks, 1)
    step = np.eye(states + queue * count, k=-count)
    command = np.zeros((count, len(step)))
    command[:, : 2 * size] = feedback
    command[:, states : states + count] = -echo * np.eye(count)
    oldest = np.eye(count, len(step), len(step) - count)
    acting = oldest if delay_ticks else command
    step[:states] = held[:, states:] @ acting
    step[:states, :states] += held[:, :states]
    step[states : states + count] = command
    largest_pole = np.abs(np.linalg.eigvals(step)).max()
    return float(np.log(largest_pole) / tick_s)
