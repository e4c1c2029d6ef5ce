"""Random requests, in any order, through the real supervisor, controller and twin."""

import contextlib
import functools

import numpy as np
import pytest

from quake_control.limits import Limits
from quake_description.errors import LimitError
from quake_description.log import stack
from quake_description.options import RunOptions
from quake_description.signals import Mode
from quake_runs.headless import Simulation
from quake_seismic.fidelity import low_passed
from quake_seismic.motion import Motion, eased

# Some come oftener, or the rig would seldom move.
REQUESTS = [
    *("home", "board", "stop", "disarm", "gate", "emergency_stop", "mend", "mend"),
    *("arm", "arm", "arm", "jog", "jog", "play", "play", "board", "reset"),
]
STEPS = 25


@functools.cache
def motions(options):
    """As hard as fitting allows: one that is slow and wide, and one that is quick."""
    limits, times_s = Limits._of(options), np.arange(0, 4, options.tick_s)
    made = []
    for frequencies_hz in ([0.45, 0.3, 0.35], [1.3, 2.1, 1.7]):
        i_omega = 2j * np.pi * np.array(frequencies_hz)
        waves = np.exp(np.outer(times_s, i_omega))[:, None] * i_omega ** np.arange(3)[:, None]
        states = np.pad(waves.imag * [0.2, 0.1, 0.02], ((0, 0), (0, 0), (0, 3)))
        if options.stated_rig.has_rotations:
            states[:, :, 3:] = states[:, :, :3] / 5
        motion = Motion("waves", options.tick_s, eased(states, options.tick_s, 1.5))
        made.append(motion.scaled(limits.fitting_scale(motion)).states)
    return made


class Operator:
    def __init__(self, options, seed):
        self.options, self.random = options, np.random.default_rng(seed)
        self.rig = Simulation(options)
        self.supervisor = self.rig.supervisor
        self.inputs = {"emergency_stop": False, "gate_open": False}
        self.modes, self.truths, self.causes = [], [], set()

    def wait(self, for_s, each_tick=lambda: None):
        for _ in range(round(for_s / self.options.tick_s)):
            if each_tick():
                return
            self.supervisor.read_interlocks(**self.inputs)
            self.modes.append(self.supervisor.status.mode)
            self.truths.append(self.rig.tick()[4])
            if self.supervisor.status.mode == Mode.FAULTED:
                self.causes.add(self.supervisor.status.cause)

    def do(self, request):
        if request == "jog":
            velocity_m_s = self.random.normal(0, 0.2, 3)
            self.wait(self.random.uniform(0, 2), lambda: self.rig.controller.jog(velocity_m_s))
        elif request == "play":
            self.play()
        elif request in ("gate", "emergency_stop"):
            self.inputs["gate_open" if request == "gate" else request] = True
        elif request == "mend":
            self.inputs = dict.fromkeys(self.inputs, False)
            self.wait(0.05)
            self.do("reset")
        else:
            with contextlib.suppress(LimitError):
                getattr(self.supervisor, request)()

    def play(self):
        if self.supervisor.status.mode == Mode.ARMED:  # as the player requires
            self.wait(self.options.tick_s)
            states = motions(self.options)[self.random.integers(2)]
            self.rig.controller._receive(len(self.modes), 0, np.stack([states, states]), last=True)
            self.wait(self.random.uniform(0, 3))

    def find_the_way_back(self):
        self.supervisor.stop()
        self.wait(4)
        self.do("mend")
        self.supervisor.arm()
        self.wait(30, lambda: self.supervisor.status.mode == Mode.ARMED)


def felt_at_the_head_m_s2(truth, tick_s, height_m):
    """From the head's own path, differenced: none of the product's formulas."""
    from scipy.spatial.transform import Rotation

    turned = Rotation.from_euler("xyz", truth.pose[:, 3:])
    swing = np.gradient(np.gradient(turned.apply([0, 0, height_m]), tick_s, axis=0), tick_s, axis=0)
    up = np.array([0, 0, 9.81])
    return turned.inv().apply(truth.acceleration[:, :3] + swing + up) - up


@pytest.mark.parametrize(
    ("rig", "drive_mode", "seeds"),
    [
        ("reference", "torque", range(100, 114)),
        ("reference", "speed", range(10, 30)),
        ("crossed", "torque", range(30, 34)),
        ("crossed", "speed", range(34, 40)),
        ("hexapod", "torque", range(40, 42)),
    ],
)
@pytest.mark.parametrize("occupant", ["standing", "seated"])
def test_the_rider_is_safe_whatever_is_asked(rig, drive_mode, occupant, seeds):
    options = RunOptions(rig, occupant=occupant, drive_mode=drive_mode)
    stated, visited = options.stated_rig, set()
    for seed in seeds:
        operator = Operator(options, seed)
        for request in ["arm", *operator.random.choice(REQUESTS, STEPS)]:
            operator.do(request)
            operator.wait(operator.random.choice([0, 0.02, 0.1, 0.4, 1, 2.5]))
        operator.find_the_way_back()
        assert operator.supervisor.status.mode == Mode.ARMED, (seed, operator.supervisor.status)
        assert operator.causes <= {"the gate was opened", "the emergency stop was pressed"}, seed

        truth, modes = stack(operator.truths), np.array(operator.modes)
        travel_m = stated.travel_m if stated.has_cables else stated.legs.stroke_m
        assert (np.abs(truth.pose[:, :3]) <= travel_m).all(), seed
        for felt in (truth.acceleration[:, :3], felt_at_the_head_m_s2(truth, options.tick_s, 1.3)):
            peak_m_s2 = np.linalg.norm(low_passed(felt, options.tick_s), axis=1).max()
            assert peak_m_s2 <= stated.limits.occupant_m_s2(occupant), seed
        for stay in np.split(np.arange(modes.size), np.flatnonzero(np.diff(modes)) + 1):
            if modes[stay[0]] in (Mode.DISARMED, Mode.BOARDING):
                assert np.ptp(truth.pose[stay, :3], axis=0).max() < 0.002, seed
            if modes[stay[0]] == Mode.BOARDING:
                assert truth.pose[stay, 2].max() < -0.085, seed
        visited |= set(modes)
    assert len(visited) >= (len(Mode) if len(seeds) >= 10 else 6)
