"""Every fault in every situation, in this process. `benchmarks/campaign` has the procedure."""

import functools

import numpy as np
import pytest
from campaign import procedure
from campaign.faults import FAULTS, SITUATIONS, Situation, can_occur
from campaign.in_process import InProcessRig

from quake_control.limits import Limits
from quake_description.options import RunOptions
from quake_description.signals import Mode

# El Centro shakes all three axes. The beat is faster, and comes near the end of the travel.
MOTIONS = {"el-centro": procedure.EL_CENTRO, "beat": procedure.BEAT}
IN_MOTION = [s for s in SITUATIONS if s.mode in (Mode.PLAYING, Mode.STOPPING, Mode.FAULTED)]
by_drive_mode = pytest.mark.parametrize("drive_mode", ["torque", "speed"])


@functools.cache
def record_for(options, motion):
    return procedure.Record(options, MOTIONS[motion])


def failures(options, motion, situation):
    record, rig = record_for(options, motion), InProcessRig(options)
    procedure.reach(rig, situation, record)
    results = {
        fault.name: procedure.strike(rig.copy(), fault, situation, record, options)
        for fault in FAULTS
        if can_occur(fault, situation)
    }
    return {name: result for name, result in results.items() if result.problems}


@by_drive_mode
@pytest.mark.parametrize("situation", SITUATIONS, ids=str)
def test_every_fault_ends_at_rest_with_its_true_cause(situation, drive_mode):
    assert not failures(RunOptions(drive_mode=drive_mode), "el-centro", situation)


@by_drive_mode
@pytest.mark.parametrize("situation", IN_MOTION, ids=str)
@pytest.mark.parametrize(
    ("rig", "occupant"), [("reference", "seated"), ("reference", "standing"), ("crossed", "seated")]
)
def test_and_so_it_does_at_speed(rig, occupant, situation, drive_mode):
    options = RunOptions(rig, occupant=occupant, drive_mode=drive_mode)
    assert not failures(options, "beat", situation)


@by_drive_mode
@pytest.mark.parametrize(("rig", "name"), [("reference", "drive node"), ("crossed", "cable")])
def test_the_check_gives_a_speed_at_the_end_stop_that_the_twin_does_not_pass(rig, name, drive_mode):
    options = RunOptions(rig, drive_mode=drive_mode)
    record, table = record_for(options, "beat"), InProcessRig(options)
    (stated,) = (u for u in Limits._of(options).usage(record.plan.target) if "end stop" in u.name)
    fault = next(fault for fault in FAULTS if fault.name.endswith(name) and fault.ends_the_rig)
    table.request("arm")
    table.play(record)
    speeds_m_s = []
    for time_s in np.arange(4.5, 5.5, 0.1):
        table.wait(lambda due=time_s / options.tick_s: table.index >= due, 10)
        playing = Situation(Mode.PLAYING, False)
        speeds_m_s += [procedure.strike(table.copy(), fault, playing, record, options).end_stop_m_s]
    assert stated.value / 2 < max(speeds_m_s) <= stated.value <= stated.allowed
