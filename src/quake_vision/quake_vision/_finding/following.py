"""Following a ribbon, which is two parallel edges with one colour between them. Compiled.

A beam of paths grows step by step. Each step earns for its edges and colour, and pays for bending.
The beam goes on through a crossing or a gap until it has lost too much, and the best path is kept.
"""

import math

import numpy as np

from quake_description.arrays import Array
from quake_vision._finding.compiling import compiled
from quake_vision._finding.evidence import edge_along, sample

# Columns of a path's state. The colour's channels follow them.
X, Y, WIDTH, GAIN, HEADING, _TURN, _TOTAL, _PARENT, _USUAL, CONTRAST, COLOUR = range(11)
_TURNS_RAD = np.array([0.0, -0.07, 0.07, -0.18, 0.18, -0.38, 0.38])
_STEP_WIDTHS, _LEAST_STEP_PX = 0.7, 3.0
_MOST_STEPS = 2500
_MOST_LOSS, _BEAM_SPREAD = 4.0, 3.0
_USUAL_SHARE = 0.25  # of its usual gain, that a path must go on earning
_EDGE_GAIN, _COLOUR_GAIN, _OTHER_COLOUR_COST, _STEP_COST = 1.2, 0.6, 0.25, 0.38
_RAMP_LOSS = 0.8
_BEND_COST, _KINK_COST = 2.5, 6.0
_RETURNING_GAIN, _CIRCLING_GAIN = -0.03, -0.8
_BRIGHTNESS_WEIGHT = 0.3  # shading changes brightness more than hue
_LEAST_TOLERANCE, _TOLERANCE_SHARE = 8.0, 0.35  # of colour: in levels, and of the contrast
_MARK_LAG = 8
_NARROWEST_PX, _WIDEST_PX = 2.2, 14.0


@compiled
def _differences(
    colours: np.ndarray, state: Array, x: float, y: float, dx: float, dy: float
) -> tuple[float, float, float, float]:
    """How far the middle and each side are from the path's colour, squared, and the rampness.

    That is 1 where the colour only slopes from one side to the other, as across one blurred edge.
    """
    inner, outer = 0.2 * state[WIDTH], 0.65 * state[WIDTH] + 1.0
    middle = left = right = slope = rise = bulge = 0.0
    for c in range(colours.shape[2]):
        weight, own = _BRIGHTNESS_WEIGHT if c == 0 else 1.0, state[COLOUR + c]
        near_left = sample(colours, x + inner * dy, y - inner * dx, c)
        near_right = sample(colours, x - inner * dy, y + inner * dx, c)
        far_left = sample(colours, x + outer * dy, y - outer * dx, c)
        far_right = sample(colours, x - outer * dy, y + outer * dx, c)
        middle += weight * ((near_left + near_right) / 2 - own) ** 2
        left += weight * (far_left - own) ** 2
        right += weight * (far_right - own) ** 2
        slope += (near_left - near_right) * (far_left - far_right)
        rise += (far_left - far_right) ** 2
        bulge += (near_left + near_right - far_left - far_right) ** 2
    ramp = min(max(4 * slope / (rise + 1), 0.0), 1.0) * max(1 - bulge / (rise + 1), 0.0)
    return middle, left, right, ramp


@compiled
def both_edges(
    edges: np.ndarray, x: float, y: float, dx: float, dy: float, width: float, step: float
) -> float:
    left = right = 0.0
    for back in (0.0, step / 2):
        px, py = x - back * dx, y - back * dy
        left += edge_along(edges, px + width / 2 * dy, py - width / 2 * dx, dx, dy) / 2
        right += edge_along(edges, px - width / 2 * dy, py + width / 2 * dx, dx, dy) / 2
    return 0.6 * min(left, right) + 0.2 * (left + right)


@compiled
def gain(
    colours: np.ndarray, edges: np.ndarray, state: Array, x: float, y: float, dx: float, dy: float
) -> float:
    """What a step to (x, y) earns: over 1 on a clear cable, and less than 0 off any."""
    edge = both_edges(edges, x, y, dx, dy, state[WIDTH], step_px(state))
    middle, left, right, ramp = _differences(colours, state, x, y, dx, dy)
    tolerance = (_LEAST_TOLERANCE + _TOLERANCE_SHARE * state[CONTRAST]) ** 2
    alike = tolerance / (tolerance + middle)
    left, right = tolerance / (tolerance + left), tolerance / (tolerance + right)
    apart = alike - 0.6 * max(left, right) - 0.2 * (left + right)
    earned = _EDGE_GAIN * max(edge, -0.1) * (0.35 + 0.65 * alike) + _COLOUR_GAIN * max(apart, -0.1)
    return earned * (1 - _RAMP_LOSS * ramp) - _OTHER_COLOUR_COST * (1 - alike) - _STEP_COST


@compiled
def step_px(state: Array) -> float:
    return max(_STEP_WIDTHS * state[WIDTH], _LEAST_STEP_PX)


@compiled
def learn_colour(colours: np.ndarray, state: Array, rate: float) -> None:
    x, y, dx, dy = state[X], state[Y], math.cos(state[HEADING]), math.sin(state[HEADING])
    inner = 0.2 * state[WIDTH]
    for c in range(colours.shape[2]):
        both = sample(colours, x + inner * dy, y - inner * dx, c)
        both += sample(colours, x - inner * dy, y + inner * dx, c)
        state[COLOUR + c] += rate * (both / 2 - state[COLOUR + c])
    _, left, right, _ = _differences(colours, state, x, y, dx, dy)
    state[CONTRAST] += rate * (math.sqrt(min(left, right)) - state[CONTRAST])


@compiled
def _learn_width(edges: np.ndarray, state: Array) -> None:
    x, y, dx, dy = state[X], state[Y], math.cos(state[HEADING]), math.sin(state[HEADING])
    wider = both_edges(edges, x, y, dx, dy, state[WIDTH] + 1, step_px(state))
    wider -= both_edges(edges, x, y, dx, dy, state[WIDTH] - 1, step_px(state))
    state[WIDTH] = min(max(state[WIDTH] * (1 + 0.06 * wider), _NARROWEST_PX), _WIDEST_PX)


@compiled
def mark(taken: np.ndarray, state: Array) -> None:
    """Note the direction in which a path has passed, so that none earns there again."""
    dx, dy = math.cos(state[HEADING]), math.sin(state[HEADING])
    half, length = max(0.45 * state[WIDTH], 1.5), step_px(state) / 2 + 0.5
    reach = int(length + half) + 1
    row, column = int(state[Y] + 0.5), int(state[X] + 0.5)
    for i in range(max(row - reach, 0), min(row + reach + 1, taken.shape[0])):
        for j in range(max(column - reach, 0), min(column + reach + 1, taken.shape[1])):
            x, y = j - state[X], i - state[Y]
            if abs(x * dx + y * dy) <= length and abs(x * dy - y * dx) <= half:
                for turn in (-0.3, 0.0, 0.3):
                    taken[i, j] |= _direction_bit(state[HEADING] + turn)


@compiled
def _direction_bit(heading: float) -> int:
    return 1 << (math.floor(heading * 8 / math.pi) & 15)


@compiled
def is_taken(taken: np.ndarray, x: float, y: float, heading: float) -> bool:
    return taken[int(y + 0.5), int(x + 0.5)] & _direction_bit(heading) != 0


@compiled
def _grow(
    colours: np.ndarray, edges: np.ndarray, taken: np.ndarray, seed: Array, beams: Array
) -> Array:
    """The best path onward from `seed`, which is its first row. `beams` is room to work in."""
    beams[0, 0], count = seed, 1
    beams[0, 0, _TOTAL] = best = 0.0
    best_step, size = 0, beams.shape[1]
    tried = np.empty((size * len(_TURNS_RAD), 6))
    losses = np.empty(len(tried))
    for step in range(1, len(beams)):
        made = 0
        for parent in range(count):
            state = beams[step - 1, parent]
            for kink in _TURNS_RAD:
                turn = 0.85 * state[_TURN] + kink
                heading = state[HEADING] + turn
                dx, dy = math.cos(heading), math.sin(heading)
                x, y = state[X] + step_px(state) * dx, state[Y] + step_px(state) * dy
                if not (0 <= x <= taken.shape[1] - 1 and 0 <= y <= taken.shape[0] - 1):
                    continue
                earned = gain(colours, edges, state, x, y, dx, dy)
                paid = earned - _USUAL_SHARE * state[_USUAL]
                if is_taken(taken, x, y, heading):
                    paid = _CIRCLING_GAIN
                elif is_taken(taken, x, y, heading + math.pi):
                    paid = min(earned, _RETURNING_GAIN)
                losses[made] = _BEND_COST * turn**2 + _KINK_COST * kink**2 - paid - state[_TOTAL]
                tried[made] = x, y, heading, turn, earned, float(parent)
                made += 1
        count = 0
        for k in np.argsort(losses[:made]):
            x, y, heading, turn, earned, parent = tried[k]
            if count == size or (count and beams[step, 0, _TOTAL] + losses[k] > _BEAM_SPREAD):
                break
            if _is_near(beams[step, :count], x, y, heading):
                continue
            state = beams[step, count]
            state[:] = beams[step - 1, int(parent)]
            state[X], state[Y], state[HEADING], state[GAIN] = x, y, heading, earned
            state[_TURN] += 0.4 * (turn - state[_TURN])
            state[_TOTAL], state[_PARENT] = -losses[k], parent
            if earned > _USUAL_SHARE * state[_USUAL]:
                state[_USUAL] += 0.04 * (earned - state[_USUAL])
                learn_colour(colours, state, 0.1 * min(earned + 0.3, 1.0))
                _learn_width(edges, state)
            count += 1
        if count == 0 or beams[step, 0, _TOTAL] < best - _MOST_LOSS:
            break
        if beams[step, 0, _TOTAL] > best:
            best, best_step = beams[step, 0, _TOTAL], step
        if step >= _MARK_LAG:
            _mark_behind(taken, beams, step)
    path, index = np.empty((best_step + 1, beams.shape[2])), 0
    for step in range(best_step, -1, -1):
        path[step] = beams[step, index]
        index = int(path[step, _PARENT])
    return path


@compiled
def _is_near(states: Array, x: float, y: float, heading: float) -> bool:
    for k in range(len(states)):
        apart = (states[k, X] - x) ** 2 + (states[k, Y] - y) ** 2
        if apart + (9 * (states[k, HEADING] - heading)) ** 2 < 1.0:
            return True
    return False


@compiled
def _mark_behind(taken: np.ndarray, beams: Array, step: int) -> None:
    index = 0
    for back in range(min(_MARK_LAG + 3, step + 1)):
        if back >= _MARK_LAG:
            mark(taken, beams[step - back, index])
        index = int(beams[step - back, index, _PARENT])


@compiled
def _turned_back(state: Array) -> Array:
    back = state.copy()
    back[HEADING], back[_TURN] = state[HEADING] + math.pi, -state[_TURN]
    return back


@compiled
def follow(
    colours: np.ndarray, edges: np.ndarray, seeds: Array, most: int, beam_size: int
) -> list[Array]:
    """A path through each seed that no earlier path has met, up to `most` of them."""
    beams = np.empty((_MOST_STEPS, beam_size, seeds.shape[1]))
    met, own = np.zeros(edges.shape[:2], np.uint16), np.zeros(edges.shape[:2], np.uint16)
    paths = [seeds[:0]]
    for index in range(len(seeds)):
        seed = seeds[index]
        if len(paths) > most:
            break
        x, y, heading = seed[X], seed[Y], seed[HEADING]
        if is_taken(met, x, y, heading) or is_taken(met, x, y, heading + math.pi):
            continue
        seed[_USUAL] = seed[GAIN]
        own[:] = 0
        ahead = _grow(colours, edges, own, seed, beams)
        own[:] = 0
        # The seed's own colour and width are a guess, so the way back starts further on.
        start = min(6, len(ahead) - 1)
        for state in ahead[start + 2 :]:
            mark(own, _turned_back(state))
        behind = _grow(colours, edges, own, _turned_back(ahead[start]), beams)
        behind[:, HEADING] -= math.pi
        paths.append(np.concatenate((behind[:0:-1], ahead[start:])))
        mark(met, seed)
        for state in paths[-1]:
            mark(met, state)
    return paths[1:]
