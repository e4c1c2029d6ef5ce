"""A recording that lacks any of its run says so, and is never done."""

import re
import shutil
import sqlite3

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer

from quake_control.plan import Request, make_plan
from quake_description.errors import InputError
from quake_description.options import RunOptions
from quake_graph import messages
from quake_runs import _run_folder, _sequence
from quake_runs._bags.log import read_run
from quake_runs._bags.types import typestore
from quake_runs._run_file import concluded_info, write_info
from quake_runs.headless import Simulation, _InProcess
from quake_seismic.sources import SourceOptions

MCAP, SQLITE = StoragePlugin.MCAP, StoragePlugin.SQLITE3
KEPT = ("/run/info", "/setpoint", "/platform/state", "/controller/state", "/twin/truth")


@pytest.fixture(scope="module")
def whole(tmp_path_factory, short_record):
    folder, options = tmp_path_factory.mktemp("whole"), RunOptions()
    request = Request((short_record[0],), source_options=SourceOptions(low_hz=0.3))
    table = _InProcess(Simulation(options), make_plan(request, options), options.stated_rig)
    assert _sequence.run(table, folder, lambda _: False).outcome == "done"
    return folder


@pytest.fixture(scope="module")
def rows(whole):
    """The topic, type, time since the start, and bytes of the messages that a report needs."""
    with AnyReader([whole / "bag"]) as bag:
        return [
            (c.topic, c.msgtype, (time_ns - messages.SIMULATED_EPOCH_NS) / 1e9, data)
            for c, time_ns, data in bag.messages()
            if c.topic in KEPT
        ]


@pytest.fixture
def run(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "run")


def write(folder, rows, storage=MCAP):
    """Returns the bag's one file."""
    with Writer(folder, version=9, storage_plugin=storage) as bag:
        connections = {
            topic: bag.add_connection(topic, kind, typestore=typestore())
            for topic, kind in dict(row[:2] for row in rows).items()
        }
        for topic, _, time_s, data in rows:
            bag.write(connections[topic], round(time_s * 1e9), data)
    return next(path for path in folder.iterdir() if path.suffix != ".yaml")


def ending_in_a_fault(whole, rows):
    """As a recorder has it: the outcome comes last."""

    def announcement(time_s, **fields):
        text = concluded_info(whole).model_copy(update=fields).model_dump_json()
        kind = "std_msgs/msg/String"
        data = typestore().serialize_cdr(typestore().types[kind](text), kind)
        return "/run/info", kind, time_s, data

    last = announcement(rows[-1][2], outcome="fault", message="a test")
    return [announcement(0, outcome="running"), *rows[1:], last]


def seconds_read(path):
    info = read_run(path)[1]
    said = re.match(r"the recording is incomplete: ([\d.]+) s (of 7.0 s )?were read", info.message)
    assert info.outcome == "unknown" and said, info.message
    return float(said[1])


def overwrite(file, share, damage):
    data = bytearray(file.read_bytes())
    start = int(len(data) * share) // 4096 * 4096
    data[start : start + len(damage)] = damage
    file.write_bytes(data)


def test_every_result_of_a_folder_with_a_cut_bag_says_so(quake, run, tmp_path):
    file, out = run / "bag" / "bag.mcap", tmp_path / "report"
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    said = quake("report", run, "--out", out).out
    assert "Outcome: unknown: the recording is incomplete" in said
    assert "Outcome unknown: the recording is incomplete" in (out / "report.html").read_text()
    assert '"outcome": "unknown"' in (out / "metrics.json").read_text()
    assert concluded_info(out).message in said
    assert seconds_read(file) == pytest.approx(len(read_run(file)[0]) * 0.005, abs=0.06)


@pytest.mark.parametrize("chunk", ["first", "later"])
def test_one_changed_bit_of_a_message_loses_its_chunk_alone(run, rows, chunk):
    file = run / "bag" / "bag.mcap"
    data = bytearray(file.read_bytes())
    truths = [row[3] for row in rows if row[0] == "/twin/truth"]
    data[data.index(truths[100 if chunk == "first" else -100]) + 40] ^= 1
    file.write_bytes(data)
    assert 2 < seconds_read(run) < 6.9


@pytest.mark.parametrize("storage", StoragePlugin)
def test_a_file_that_lacks_its_last_bytes_is_incomplete(rows, tmp_path, storage):
    file = write(tmp_path / "bag", rows, storage)
    assert read_run(file)[1].outcome == "done"
    file.write_bytes(file.read_bytes()[:-5])
    assert seconds_read(file) > 6


def test_half_of_an_sqlite_file_is_read(rows, tmp_path):
    file = write(tmp_path / "bag", rows, SQLITE)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert 2 < seconds_read(file) < 4


@pytest.mark.parametrize(
    ("is_lost", "read_s"),
    [
        (lambda topic, time_s: 3 < time_s < 4, 6),
        (lambda topic, time_s: 3 < time_s < 3.007 and topic == "/platform/state", 7),
        (lambda topic, time_s: 0 < time_s < 2, 5),
        (lambda topic, time_s: time_s > 5, 5),
        (lambda topic, time_s: time_s > 5 and topic == "/controller/state", 5),
        (lambda topic, time_s: topic == "/controller/state", 0),
    ],
    ids=["middle", "one message", "start", "end", "end of a topic", "a topic"],
)
def test_a_sound_file_that_lacks_messages_is_incomplete(rows, tmp_path, is_lost, read_s):
    file = write(tmp_path / "bag", [row for row in rows if not is_lost(row[0], row[2])])
    assert seconds_read(file) == pytest.approx(read_s, abs=0.06)


def test_an_impossible_value_shows_damage_where_there_is_no_checksum(quake, rows, tmp_path):
    at = next(i for i, row in enumerate(rows) if row[0] == "/twin/truth" and row[2] > 3)
    topic, kind, time_s, data = rows[at]
    truth = typestore().deserialize_cdr(data, kind)
    truth.acceleration = np.full(6, 1e300)
    damaged = topic, kind, time_s, typestore().serialize_cdr(truth, kind)
    file = write(tmp_path / "bag", [*rows[:at], damaged, *rows[at + 1 :]], SQLITE)
    said = quake("report", file, "--out", tmp_path / "report").out
    assert "Outcome: unknown: " in said and "(a value on twin/truth is damaged)" in said


def test_the_metadata_tells_of_a_missing_file_or_message(rows, tmp_path):
    file = write(tmp_path / "bag", rows, SQLITE)
    with sqlite3.connect(file) as db:
        db.execute("DELETE FROM messages WHERE id = (SELECT max(id) FROM messages)")
    db.close()
    assert f"(1 of {len(rows)} messages are missing)" in read_run(file.parent)[1].message
    metadata = file.with_name("metadata.yaml")
    metadata.write_text(metadata.read_text().replace("- bag.db3", "- bag.db3\n  - bag_1.db3"))
    assert "(bag_1.db3 is missing)" in read_run(file.parent)[1].message


@pytest.mark.parametrize("storage", StoragePlugin)
def test_the_cause_of_a_fault_is_read_beyond_the_damage(whole, rows, tmp_path, storage):
    file = write(tmp_path / "bag", ending_in_a_fault(whole, rows), storage)
    overwrite(file, 0.2, b"\xff" * 8192)
    info = read_run(file)[1]
    assert info.outcome == "fault"
    assert info.message.startswith("a test; the recording is incomplete: ")


def test_a_run_whose_recorder_did_not_finish_is_a_fault(run):
    file = run / "bag" / "bag.mcap"
    file.write_bytes(file.read_bytes()[:-200_000])
    info = _run_folder.read_back(run, concluded_info(run))[1]
    assert info.outcome == "fault"
    assert info.message.startswith("the recorder node failed; the recording is incomplete")
    write_info(run, info)
    assert read_run(run)[1].message == info.message


def test_a_bag_with_nothing_left_is_refused_with_the_runs_cause(run):
    write_info(run, concluded_info(run).ended("a test", fault=True))
    (run / "bag" / "bag.mcap").write_bytes(b"")
    with pytest.raises(InputError, match="Outcome: fault: a test"):
        read_run(run)


def test_the_motion_is_followed_to_rest_after_the_controller_dies(whole, rows, tmp_path):
    of_the_controller = ("/controller/state", "/setpoint")
    kept = [row for row in rows if row[0] not in of_the_controller or row[2] < 3.301]
    log, info = read_run(write(tmp_path / "bag", ending_in_a_fault(whole, kept)))
    played, last = read_run(whole)[0], 659
    assert (info.outcome, info.message) == ("fault", "a test")
    assert "The controller is silent for the last 3.7 s" in info.source.notes[-1]
    np.testing.assert_array_equal(log.truth.velocity, played.truth.velocity)
    np.testing.assert_array_equal(log.target.velocity[last], played.target.velocity[last])
    assert np.abs(log.target.velocity[last]).max() > 0.01
    assert (log.target.pose[last:] == played.target.pose[last]).all()
    assert not log.target.velocity[last + 1 :].any()
    assert not log.target.acceleration[last + 1 :].any()
