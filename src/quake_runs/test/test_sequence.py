"""The order of a run's steps, where a stop, a fault or a refusal comes between two of them."""

import json

import numpy as np
import pytest

from quake_control.interfaces import Fault
from quake_control.plan import Request, make_plan
from quake_description.errors import LimitError
from quake_description.options import RunOptions
from quake_description.signals import Mode
from quake_runs import _sequence
from quake_runs._bags.log import read_run
from quake_runs.headless import Simulation, _InProcess

OPTIONS = RunOptions()


@pytest.fixture(scope="module")
def plan():
    return make_plan(Request(("sine-beat-x",)), OPTIONS)


@pytest.fixture
def rig():
    return Simulation(OPTIONS)


@pytest.fixture
def away_from_home(rig, plan):
    """Disarmed, so that arming has to home first."""
    rig.play(plan, lambda elapsed_s: elapsed_s >= 5)
    for _ in range(200):
        rig.tick()
    rig.supervisor.disarm()
    return rig


def test_a_stop_before_the_start_arms_nothing(rig, plan):
    log, info = rig.play(plan, lambda _: True)
    assert info.outcome == "stopped" and not rig.supervisor.status.powered
    assert np.abs(log.truth.pose).max() < 1e-5


@pytest.mark.parametrize(
    ("event", "outcome", "message"),
    [
        (lambda supervisor: True, "stopped", "stopped by the operator"),
        (lambda supervisor: supervisor.stop(), "stopped", "stopped by the operator"),
        (lambda supervisor: supervisor.trip(Fault("a test")), "fault", "a test"),
    ],
    ids=["own stop", "another's stop", "fault"],
)
def test_a_run_that_ends_while_homing_sends_no_motion(
    away_from_home, plan, event, outcome, message
):
    supervisor = away_from_home.supervisor
    _, info = away_from_home.play(
        plan, lambda _: supervisor.status.mode == Mode.HOMING and event(supervisor)
    )
    assert (info.outcome, info.message) == (outcome, message)
    assert supervisor.status.mode != Mode.HOMING
    assert away_from_home.controller.reference.stream.number == 1


def test_a_stream_that_the_controller_gives_up_is_a_fault(rig, plan):
    reference = rig.controller.reference
    _, info = rig.play(plan, lambda elapsed_s: elapsed_s == 1 and reference.stop("it was lost"))
    assert (info.outcome, info.message) == ("fault", "it was lost")


def test_a_fault_during_a_stop_is_a_fault(rig, plan, tmp_path):
    def progress(elapsed_s):
        if rig.supervisor.status.mode == Mode.STOPPING:
            rig.supervisor.trip(Fault("a test"))
        return elapsed_s >= 5

    _sequence.run(_InProcess(rig, plan, OPTIONS.stated_rig), tmp_path, progress)
    written = json.loads((tmp_path / "run.json").read_text())
    assert (written["outcome"], written["message"]) == ("fault", "a test")
    assert read_run(tmp_path / "bag")[1].model_dump(mode="json") == written


@pytest.mark.parametrize("name", ["new", "."])
def test_a_refusal_to_arm_leaves_the_folder_as_it_was(rig, plan, tmp_path, name):
    rig.supervisor.read_interlocks(emergency_stop=False, gate_open=True)
    with pytest.raises(LimitError, match="gate is open"):
        _sequence.run(_InProcess(rig, plan, OPTIONS.stated_rig), tmp_path / name, lambda _: False)
    assert not list(tmp_path.iterdir())
