"""Who can reach the rig, judged by the sockets in a network namespace that has loopback alone."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

LOOPBACK, EVERY_ADDRESS, DDS_GROUP = "0100007F", "00000000", "0100FFEF"  # as /proc writes them
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "-"]
MARKERS = [sys.executable, "-m", "quake_runs.nodes.markers"]
KINEMATICS = [sys.executable, "-m", "quake_control.nodes.kinematics"]


@pytest.fixture(autouse=True)
def sourced_shell(ros_domain, monkeypatch):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("no network namespace can be made here")
    for name in [name for name in os.environ if name.startswith(("FAST", "SKIP_DEFAULT_XML"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")


def addresses(command, programs, cwd=None):
    """Every address bound and group joined, until that many programs have joined the graph."""
    first_port = 7410 + 250 * int(os.environ["ROS_DOMAIN_ID"])  # as the DDS standard allots them
    last_port = f"{first_port + 2 * (programs - 1):04X}"
    found, end_s, joined = set(), time.monotonic() + 200, False
    with subprocess.Popen([*ISOLATED, *map(str, command)], cwd=cwd) as process:
        try:
            network = Path(f"/proc/{process.pid}/net")
            while time.monotonic() < end_s:
                time.sleep(0.05)
                assert process.poll() is None
                if (network.parent / "ns/net").readlink() == Path("/proc/self/ns/net").readlink():
                    continue
                for table in ("udp", "udp6", "tcp", "tcp6"):
                    with contextlib.suppress(FileNotFoundError):
                        for row in (network / table).read_text().splitlines()[1:]:
                            address, port = row.split()[1].split(":")
                            found.add(address)
                            if port == last_port and not joined:
                                joined, end_s = True, time.monotonic() + 1
                found |= {DDS_GROUP} & set((network / "igmp").read_text().split())
        finally:
            process.send_signal(signal.SIGINT)
    assert joined
    return found


def test_a_run_stays_on_loopback(tmp_path):
    play = [sys.executable, "-m", "quake_bringup", "play", "sine-beat-x", "--out", tmp_path / "run"]
    assert addresses(play, programs=7) == {LOOPBACK}


@pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 comes with a ROS 2 install")
@pytest.mark.parametrize(("file", "nodes"), [("rig", 6), ("harness", 2)])
def test_a_launch_stays_on_loopback(tmp_path, file, nodes):
    nodes += file == "rig" and b"robot_state" in subprocess.check_output(["ros2", "pkg", "list"])
    launch = ["ros2", "launch", "--noninteractive", "quake_bringup", f"{file}.launch.py"]
    assert addresses(launch, nodes, cwd=tmp_path) == {LOOPBACK}


@pytest.mark.parametrize(
    ("node", "variables"),
    [
        (MARKERS, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}),
        (MARKERS, {"ROS_DISCOVERY_SERVER": "127.0.0.1:11811", "ROS_STATIC_PEERS": ""}),
        (KINEMATICS, {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA", "QUAKE_DISCOVERY_RANGE": ""}),
    ],
)
def test_no_other_variable_opens_a_node(monkeypatch, node, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert addresses(node, programs=1) == {LOOPBACK}


@pytest.mark.parametrize(
    ("node", "name", "value"),
    [(MARKERS, "QUAKE_DISCOVERY_RANGE", "subnet"), (KINEMATICS, "ROS_STATIC_PEERS", "127.0.0.2")],
)
def test_either_variable_opens_a_node(monkeypatch, node, name, value):
    monkeypatch.setenv(name, value)
    found = addresses(node, programs=1)
    assert EVERY_ADDRESS in found and (DDS_GROUP in found) == (name == "QUAKE_DISCOVERY_RANGE")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("QUAKE_DISCOVERY_RANGE", "LAN", "must be one of: LOCALHOST, SUBNET"),
        ("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp", "only Fast DDS can be kept to this computer"),
    ],
)
def test_what_cannot_be_kept_local_is_refused(quake, monkeypatch, tmp_path, name, value, message):
    monkeypatch.setenv(name, value)
    refused = quake("play", "sine-beat-x", "--out", tmp_path / "run")
    assert refused.status == 2 and message in refused.err and not (tmp_path / "run").exists()
