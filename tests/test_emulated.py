"""The real driver nodes against the emulators. `benchmarks/fault_campaign.py` has every fault."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.wall_clock
CAMPAIGN = Path(__file__).parents[1] / "benchmarks" / "fault_campaign.py"


def test_a_motion_plays_through_every_driver(start_play, rig_file, short_record):
    # The test is of the wiring, so a computer that stalls for a moment must not fail it.
    patient = rig_file({"trips.stale_s": 1.0})
    play = start_play(*short_record, "--hardware=emulated", "--drive-mode=speed", "--rig", patient)
    status, said = play.finish()
    assert status == 0, said
    metrics = json.loads((play.out / "metrics.json").read_text())
    assert metrics["tension_range_n"][0] > 100 and metrics["peak_position_error_m"] < 0.01


def test_faults_end_at_rest_with_their_cause_named(ros_domain):
    command = [sys.executable, CAMPAIGN, "emergency stop", "killed controller"]
    command += ["--drive-mode=speed", "--situation=jogging-centre"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "2 of 2 strikes" in result.stdout, (
        result.stdout + result.stderr
    )
