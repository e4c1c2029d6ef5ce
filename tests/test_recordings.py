"""Reports and replays of bags, whoever wrote them and however they ended."""

import json

import pytest
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer

from quake_bringup.cli import main
from quake_bringup.replay import recorded_rig, replay_nodes
from quake_console.nodes._link import Link
from quake_graph import topics
from quake_graph._processes import NodeProcesses
from quake_graph.claim import claim
from quake_runs._bags.log import read_run
from quake_runs._bags.types import typestore
from quake_runs.nodes._client import connect


@pytest.fixture(scope="module")
def run(tmp_path_factory, short_record):
    folder = tmp_path_factory.mktemp("played") / "run"
    assert main(["play", *short_record, "--rig=crossed", "--headless", f"--out={folder}"]) == 0
    return folder


def figures(folder):
    return json.loads((folder / "metrics.json").read_text())


def rewritten(run, folder, storage, without="", after_s=0):
    """As another recorder would have it: in a namespace, and on the wall clock."""
    with (
        AnyReader([run / "bag"]) as source,
        Writer(folder, version=9, storage_plugin=storage) as bag,
    ):
        copies = {
            c.id: bag.add_connection(f"/lab{c.topic}", c.msgtype, typestore=typestore())
            for c in source.connections
            if c.topic != without or after_s
        }
        for connection, time_ns, data in source.messages():
            if connection.topic != without or time_ns - source.start_time < after_s * 1e9:
                bag.write(copies[connection.id], time_ns + 1_700_000_000 * 10**9, data)
    return folder


@pytest.mark.parametrize("storage", StoragePlugin)
def test_a_bag_alone_gives_the_runs_own_figures(quake, run, tmp_path, storage):
    assert (
        quake("report", rewritten(run, tmp_path / "bag", storage), "--out", tmp_path / "r").status
        == 0
    )
    assert figures(tmp_path / "r") == figures(run)


def test_a_bag_with_no_description_is_reported_with_a_note(quake, run, tmp_path):
    bag = rewritten(run, tmp_path / "bag", StoragePlugin.MCAP, "/run/info")
    assert "has no run/info" in quake("report", bag, "--out", tmp_path / "r").out
    assert figures(tmp_path / "r")["fidelity"] == figures(run)["fidelity"]


def test_a_topic_that_ends_early_shortens_the_report(quake, run, tmp_path):
    bag = rewritten(run, tmp_path / "bag", StoragePlugin.MCAP, "/twin/truth", after_s=1.5)
    assert "are left out" in quake("report", bag, "--out", tmp_path / "r").out
    shortened, whole = figures(tmp_path / "r"), figures(run)
    assert shortened["duration_s"] == pytest.approx(1.5, abs=0.05)
    assert shortened["peak_position_error_m"] <= whole["peak_position_error_m"]


def test_a_bag_cut_anywhere_is_read_or_refused_in_words(quake, run, tmp_path):
    whole, cut = (run / "bag" / "bag.mcap").read_bytes(), tmp_path / "cut.mcap"
    for size in (0, 5, 3000):
        cut.write_bytes(whole[:size])
        assert quake("report", cut, "--out", tmp_path / "none").status == 2
    cut.write_bytes(whole[: len(whole) * 3 // 4])
    assert "cut short" in quake("report", cut, "--out", tmp_path / "r").out
    assert 1 < figures(tmp_path / "r")["duration_s"] < figures(run)["duration_s"]


@pytest.mark.wall_clock
def test_a_killed_recorder_loses_at_most_a_second(start_play):
    play, indices = start_play("sine-beat-x"), []
    with connect() as client:
        client.listen(topics.CONTROLLER_STATE, lambda message: indices.append(message.index))
        assert client.wait(lambda: indices and indices[-1] > 100, 200)
        play.wait_until_moving()
        heard = len(indices)
        client.wait(lambda: len(indices) > heard + 100, 20)
        play.nodes["recorder"].kill()
    status, said = play.finish()
    assert (status, "the recorder node was killed" in said) == (4, True)
    log, info = read_run(play.out)
    assert info.outcome == "fault" and len(log) > indices[-1] - 200 > 200


def test_two_runs_in_one_report(quake, run, tmp_path, short_record):
    quake("play", *short_record, "--law", "paper", "--headless", "--out", tmp_path / "paper")
    assert quake("report", run, tmp_path / "paper", "--out", tmp_path / "both").status == 0
    both = figures(tmp_path / "both")
    assert both == {"A: run": figures(run), "B: paper": figures(tmp_path / "paper")}


def test_a_replay_shows_in_the_console_and_commands_nothing(ros_domain, run):
    nodes, shown = replay_nodes(run, recorded_rig(run, "reference"), "replay", 2.0, False), []
    with connect("replay") as client, NodeProcesses(nodes, "replay") as processes:
        link, published = Link(client), set()
        while not processes.first_ended():
            link.spin_once()
            if link.is_live and len(shown) < 200:
                shown.append(link.snapshot())
                assert not client.status.powered
            if len(shown) == 100:
                published |= dict(
                    client.get_publisher_names_and_types_by_node("replayer", "/replay")
                ).keys()
        assert processes.first_ended() == ("replayer", 0), processes.last_words("replayer")
    assert (shown[-1]["mode"], shown[-1]["rig"], len(shown[-1]["tensions_n"])) == (
        "replay",
        "crossed",
        4,
    )
    assert "/replay/platform/state" in published
    assert not [
        name for name in published if name.endswith(("command", "setpoint", "jog", "servo/state"))
    ]


def test_a_replay_keeps_out_of_a_rigs_namespace(quake, ros_domain, run):
    with claim("lab"):
        result = quake("replay", run, "--namespace", "lab")
    assert (result.status, "Choose another namespace" in result.err) == (2, True)
