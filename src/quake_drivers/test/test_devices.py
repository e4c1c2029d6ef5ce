"""The drivers against the emulators, over pseudo-terminals and loopback TCP."""

import contextlib
import json
import re
import time

import numpy as np
import pytest
import yaml
from pymodbus.client import ModbusSerialClient

from quake_description.loading import load_rig
from quake_drivers import commissioning
from quake_drivers.brt38 import DrawWires
from quake_drivers.load_cells import tensions_n
from quake_drivers.port import DeviceError, Port
from quake_drivers.safety_io import SafetyIo
from quake_drivers.servos import servo_driver
from quake_graph import wiring

RIG = load_rig("reference")


def links(port, **more):
    return [
        {"port": port.format(i), "device_id": i + 1, "timeout_s": 0.3, **more} for i in range(4)
    ]


def inject(bench, words):
    bench.inject(words)
    time.sleep(0.05)


@pytest.mark.wall_clock
@pytest.mark.parametrize(
    "changes",
    [
        {
            "devices.servos.modbus.links": links("/dev/w{}"),
            "devices.servos.directions": [1, -1, 1, 1],
        },
        {"devices.servos.modbus.links": links("tcp://drives:502")},
        {"devices.servos.modbus.links": links("/dev/w{}", echo=True)},
        {"devices.servos.modbus": {"map": "asda-b2", "links": links("/dev/w{}", framing="8N2")}},
        {"devices.servos.modbus": None},
    ],
)
def test_one_winch_spools_the_right_way_within_its_force_limit(bench_for, changes):
    rig, bench = bench_for(changes)
    wound_m = commissioning.spool(rig, bench.folder, 2, 0.02, 100, 1.6)
    truth = bench.machine.twin.truth()
    assert 0.01 < wound_m < 0.035
    assert truth.pose[1] > 0.001 and truth.pose[0] < -0.001
    assert not any(winch.enabled for winch in bench.machine.winches)
    assert bench.machine.winches[1].limit_n_m == pytest.approx(0.2, abs=0.015)
    assert not any(getattr(drive, "saved_writes", 0) > 1 for drive in bench.devices["winch_2"])


@pytest.mark.wall_clock
def test_a_drive_that_saves_every_write_is_not_written_to(bench_for):
    rig, bench = bench_for(powered=True)
    drive = bench.devices["winch_3"][0]
    drive.settings[0x0A05] = 1
    with (
        contextlib.closing(servo_driver(rig, bench.folder, "speed", 0.02)) as driver,
        pytest.raises(DeviceError, match=r"winch_3.*EEPROM"),
    ):
        driver.connect()
    assert drive.saved_writes == 0


@pytest.mark.wall_clock
def test_a_shared_bus_that_cannot_keep_the_rate_is_refused(bench_for):
    rig, bench = bench_for({"devices.servos.modbus.links": links("/dev/bus")}, powered=True)
    with (
        contextlib.closing(servo_driver(rig, bench.folder, "speed", 0.02)) as driver,
        pytest.raises(DeviceError, match=r"can reach \d+ Hz.*its own port"),
    ):
        driver.connect()


@pytest.mark.wall_clock
def test_damaged_and_late_replies_never_become_readings(bench_for):
    rig, bench = bench_for({"devices.draw_wires.home_counts": [100, 2000, 30000]})
    with contextlib.closing(DrawWires(rig, bench.folder)) as wires:
        for fault in ("crc", "short", "late", "late"):
            inject(bench, f"{fault} wire_y")
            before, found = wires.errors, []
            for _ in range(5):
                with contextlib.suppress(DeviceError):
                    found.append(wires.counts())
            assert wires.errors > before and found
            assert np.abs(np.array(found) - [100, 2000, 30000]).max() < 20
        inject(bench, "unplug wire_x")
        with pytest.raises(DeviceError, match="/dev/quake/wires"):
            wires.counts()
        inject(bench, "replug wire_x")
        assert wires.lengths_m() == pytest.approx([0.95, 0.95, 0.2], abs=0.003)


def test_pymodbus_own_client_reads_the_emulator(bench_for):
    _, bench = bench_for(powered=True)
    with ModbusSerialClient(
        wiring.resolve(bench.folder, "/dev/quake/screw1"), baudrate=115200
    ) as client:
        assert client.read_holding_registers(1).registers == [10000]
        time.sleep(0.002)  # the gap between frames, which this client leaves out
        assert client.read_holding_registers(0x7777).exception_code == 2


@pytest.mark.parametrize(
    "cells",
    [
        {"zet058": {"host": "unit"}, "zeros": [0.01] * 4, "newtons_per_unit": [900.0] * 4},
        {
            "modbus": {"map": "dgt4x", "link": links("/dev/c")[0]},
            "zeros": [-50.0] * 4,
            "newtons_per_unit": [0.1] * 4,
        },
    ],
)
def test_load_cells_read_the_twins_tension(bench_for, cells):
    rig, bench = bench_for({"devices.load_cells": cells, "winch.dry_friction_n": 400.0})
    found_n = tensions_n(
        rig.devices.load_cells, commissioning.load_cell_readings(rig, bench.folder)
    )
    assert found_n == pytest.approx([300] * 4, abs=0.5)


def test_doctor_names_what_is_wrong_and_enables_nothing(bench_for):
    rig, bench = bench_for()
    inject(bench, "silent screw_2")
    inject(bench, "unplug imu")
    failed = {f.device: f.detail for f in commissioning.examine(rig, bench.folder) if not f.sound}
    assert "screw_2 does not answer. Check its power" in failed["stepper drives"]
    assert "udev" in failed["IMU"]
    assert not any(axis.enabled for axis in [*bench.machine.winches, *bench.machine.screws])


def test_doctor_gives_the_remedy_for_the_cause_whatever_a_port_is_called(bench_for):
    rig, bench = bench_for({"devices.draw_wires.links": links("/dev/Permission denied")[:3]})
    inject(bench, "unplug wire_x")
    inject(bench, "unplug winch_1")
    inject(bench, "unplug can")
    taken = Port(rig.devices.safety_io.link.port, bench.folder, 9600)
    with contextlib.closing(taken):
        taken.open()
        failed = [f.detail for f in commissioning.examine(rig, bench.folder) if not f.sound]
    remedies = {re.split(":| /", detail)[0]: detail.rpartition(". ")[2] for detail in failed}
    assert remedies == {
        "winch_1": "Plug it in, and install udev/99-quake.rules",
        "the CAN adapter": "Plug it in, and install udev/99-quake.rules",
        "not checked": "not checked: the drives cannot have power, since the safety module: the "
        "port /dev/quake/io cannot be opened (Resource temporarily unavailable)",
        "the x draw wire": "Plug it in, and install udev/99-quake.rules",
        "the safety module": "Another program has the port open",
    }


@pytest.mark.wall_clock
def test_doctor_waits_for_a_computer_that_stalls(bench_for):
    rig, bench = bench_for()
    random = np.random.default_rng(0)

    def stall():  # every emulator, for far longer than any link's timeout
        time.sleep(random.uniform(0.1, 0.4))
        bench.loop.after(random.uniform(0.05, 0.15), stall)

    bench.loop.after(0, stall)
    assert [f for f in commissioning.examine(rig, bench.folder) if not f.sound] == []
    assert commissioning.load_cell_readings(rig, bench.folder).shape == (4,)
    assert len(commissioning.draw_wire_counts(rig, bench.folder)) == 3


def test_doctor_names_a_device_that_is_always_later_than_its_timeout(bench_for):
    rig, bench = bench_for()
    module = bench.devices["safety_io"][0]
    answer = module.answer
    module.answer = lambda request: module.faults.add("late") or answer(request)
    (failed,) = (f.detail for f in commissioning.examine(rig, bench.folder) if not f.sound)
    assert re.search(r"module takes \d+ ms to answer, but its link's timeout_s is 0.03", failed)


@pytest.mark.wall_clock
def test_the_commissioning_commands(quake):
    assert len(json.loads(quake("doctor", "--hardware", "emulated", "--json").out)["devices"]) == 7
    assert quake("commission", "level", "--hardware", "emulated").status == 0
    assert (
        len(
            yaml.safe_load(quake("commission", "wires", "--hardware", "emulated").out)[
                "home_counts"
            ]
        )
        == 3
    )
    assert quake("commission", "winch", 1, "--speed", 0.5, "--hardware", "emulated").status == 3
    assert (
        "reads no pull"
        in quake("commission", "weigh", 1, "--newtons", 98, "--hardware", "emulated").err
    )


def test_anchors_are_fitted_to_poses(quake, tmp_path):
    random = np.random.default_rng(0)
    anchors_m, poses_m = (
        RIG.anchors_m + random.normal(0, 0.03, (4, 2)),
        random.uniform(-0.45, 0.45, (25, 2)),
    )
    lengths_m = np.linalg.norm(anchors_m - RIG.attachments_m - poses_m[:, None], axis=2)
    wound_m = 2.0 - lengths_m / (1 + 300 / 250e3) + random.normal(0, 2e-5, lengths_m.shape)
    titles = "X (m);y_m;" + ";".join(f"wound_{n}_m" for n in "1234")
    np.savetxt(
        tmp_path / "poses.csv",
        np.hstack([poses_m, wound_m]),
        delimiter=";",
        header=titles,
        comments="",
    )
    fitted = yaml.safe_load(quake("commission", "anchors", tmp_path / "poses.csv").out)["cables"]
    np.testing.assert_allclose([cable["anchor_m"] for cable in fitted], anchors_m, atol=5e-4)
    np.savetxt(
        tmp_path / "one.csv", np.ones((9, 6)) / 10, delimiter=";", header=titles, comments=""
    )
    assert "too close" in quake("commission", "anchors", tmp_path / "one.csv").err


@pytest.mark.wall_clock
def test_doctor_passes_a_computer_that_has_time_to_spare(quake, rig_file):
    leisurely = rig_file({"loop.torque_rate_hz": 20.0})
    said = quake("doctor", "--hardware=emulated", "--json", "--rig", leisurely)
    assert (said.status, json.loads(said.out)["computer"]["sound"]) == (0, True), said


@pytest.mark.wall_clock
def test_doctor_fails_a_computer_that_cannot_keep_the_rate(quake, rig_file):
    too_fast = rig_file({"loop.torque_rate_hz": 20_000.0})
    said = quake("doctor", "--hardware=emulated", "--json", "--rig", too_fast)
    computer = json.loads(said.out)["computer"]
    assert (said.status, computer["sound"]) == (4, False)
    assert re.match(r"20000 Hz .* busy for \d+% .* cycles lost. Close other", computer["detail"])


def test_no_tool_works_the_contactor_of_a_running_rig(bench_for):
    rig, bench = bench_for({"devices.safety_io.link": {"port": "tcp://io:502", "timeout_s": 0.5}})
    with contextlib.closing(SafetyIo(rig, bench.folder)._patient()) as of_the_node:
        of_the_node.connect()
        with pytest.raises(DeviceError, match="a running rig or another tool is in charge"):
            list(commissioning.examine(rig, bench.folder))
