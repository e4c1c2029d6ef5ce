"""Strike the emulated rig with each fault at 0.5 m/s, and see how it ends.

Arguments choose faults by name. The exit status is 1 if any ends other than it should.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from quake_bringup.nodes.session import running_rig
from quake_control.plan import Request
from quake_description.options import RunOptions
from quake_description.signals import Mode
from quake_graph import messages, topics
from quake_runs._bags.log import read_run
from quake_runs.nodes._client import connect
from quake_seismic.fidelity import low_passed

OPTIONS = RunOptions(hardware="emulated", drive_mode="speed")
STRIKE_AT_S = 2.9


class Fault(NamedTuple):
    """`cause` is what the supervisor must say, or None if the rig must ride it through."""

    name: str
    strike: str
    cause: str | None
    ends_the_rig: bool = False


FAULTS = [
    Fault("bad CRC", "crc winch_1", None),
    Fault("short reply", "short winch_2", None),
    Fault("late reply", "late winch_3", None),
    Fault("silent IMU", "silent imu", "IMU"),
    Fault("silent drive", "silent winch_2", "winch_2 does not answer"),
    Fault("adapter echo", "echo wire_x", "echoes"),
    Fault("port unplugged, replugged", "unplug winch_4", "/dev/quake/winch4"),
    Fault("drive alarm", "alarm winch_1", "winch_1 has an alarm"),
    Fault("frozen draw wire", "frozen wire_x", "x draw wire disagree"),
    Fault("frozen load cells", "frozen load_cells", "is frozen"),
    Fault("NaN in a command", "nan", "not a finite value"),
    Fault("emergency stop", "emergency_stop", "emergency stop"),
    Fault("gate opened", "gate", "gate was opened"),
    Fault("drive power lost", "power", "lost power"),
    Fault("lost steps", "weak screw_3", "out of level", True),
    Fault("broken cable", "break winch_1", "cable 1 has broken", True),
    Fault("killed controller", "kill controller", "controller", True),
    Fault("killed drive node", "kill servos", "servo drives have gone silent", True),
    Fault("killed supervisor", "kill supervisor", "supervisor has gone silent", True),
    Fault("full disk", "disk", "the recording failed", True),
    Fault("killed client", "client", "shut down", True),
]


class Witness:
    """Keeps the twin's truth, and when each cause was first named."""

    def __init__(self, client):
        self.client, self.rows, self.causes, self.index = client, [], {}, -1
        client.listen(topics.TWIN_TRUTH, self._on_truth, 100)
        client.listen(topics.RIG_STATUS, lambda m: self._on_cause(m.cause, m), 10)
        client.listen(topics.CONTROLLER_STATE, self._on_target)

    def _on_truth(self, m):
        self.rows.append(
            (messages.stamp_ns(m) / 1e9, m.pose[:3], m.velocity[:3], m.acceleration[:3])
        )

    def _on_target(self, message):
        self.index = message.index
        self._on_cause(message.stop_cause, message)

    def _on_cause(self, cause, message):
        if cause:
            self.causes.setdefault(cause, messages.stamp_ns(message) / 1e9)

    def wait_for_the_moment(self):
        assert self.client.wait(lambda: self.index * OPTIONS.tick_s >= STRIKE_AT_S, 120), (
            self.causes
        )
        self.rows, self.causes = [], {}
        return time.time()

    def verdict(self, fault, struck_s):
        def still():
            return len(self.rows) > 50 and max(np.abs(r[2]).max() for r in self.rows[-30:]) < 0.005

        if fault.cause is None:
            self.client.wait(lambda: False, 1.5)
            return not self.causes, f"ridden through | | | {'; '.join(self.causes)}"
        self.client.wait(lambda: self.causes and still(), 10)
        _, poses, _, accelerations = map(
            np.array, zip(*(r for r in self.rows if r[0] >= struck_s), strict=True)
        )
        named = [at_s for cause, at_s in self.causes.items() if fault.cause in cause]
        sound = named and still() and (np.abs(poses) <= OPTIONS.stated_rig.travel_m).all()
        detected_s = min(self.causes.values(), default=np.nan) - struck_s
        distance_m = np.linalg.norm(poses - poses[0], axis=1).max()
        peak_m_s2 = np.linalg.norm(low_passed(accelerations, 0.01), axis=1).max()
        cause = max(self.causes, key=len, default="")
        return bool(
            sound
        ), f"{1000 * detected_s:.0f} | {1000 * distance_m:.0f} | {peak_m_s2:.1f} | {cause}"


def on_one_rig(faults, bag):
    with running_rig(OPTIONS, bag) as (client, nodes):
        witness = Witness(client)
        injector = client.create_publisher(String, topics.EMULATOR_FAULT.name, 10)
        for fault in faults:
            assert client.wait(lambda: not client.unready(list(nodes.processes)), 20), client.health
            client.request("arm")
            assert client.wait(lambda: client.status.mode == Mode.ARMED, 60), client.status
            rogue = fault.strike == "nan" and client.create_publisher(
                JointState, "servo/command", 1
            )
            client.start(Request(("sine-beat-xy",)))
            struck_s = witness.wait_for_the_moment()
            client.while_waiting = lambda: None
            if rogue:
                for _ in range(20):
                    rogue.publish(
                        JointState(name=OPTIONS.stated_rig.servo_names, velocity=[np.nan] * 4)
                    )
                    time.sleep(0.002)
                client.destroy_publisher(rogue)
            elif fault.strike == "disk":
                size = (bag / "bag.mcap").stat().st_size
                resource.prlimit(
                    nodes.processes["recorder"].pid, resource.RLIMIT_FSIZE, (size, size)
                )
            elif fault.strike.startswith("kill "):
                nodes.processes[fault.strike[5:]].kill()
            else:
                injector.publish(String(data=fault.strike))
            yield fault, *witness.verdict(fault, struck_s)
            if not fault.ends_the_rig:
                client.request("stop")
                injector.publish(
                    String(
                        data=fault.strike.replace("unplug", "replug")
                        if "unplug" in fault.strike
                        else "mend"
                    )
                )
                client.wait(lambda: not client.status.moving and witness.index < 0, 6)
                client.wait(lambda: False, 1.5)  # a sensor that returns moves the estimate
                client.wait(lambda: not client.status.moving, 6)
                client.request("reset")


def with_a_killed_client(fault, out):
    words = ["play", "sine-beat-xy", "--hardware=emulated", "--drive-mode=speed", f"--out={out}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        connect() as client,
        subprocess.Popen([sys.executable, "-m", "quake_bringup", *words], **quiet) as play,
    ):
        try:
            witness = Witness(client)
            struck_s = witness.wait_for_the_moment()
        finally:
            play.kill()
        yield fault, *witness.verdict(fault, struck_s)
        client.wait(lambda: False, 3)


def main(names):
    waiting, failed = [fault for fault in FAULTS if not names or fault.name in names], False
    print(
        "| Fault | Detected (ms) | Moved on (mm) | Peak (m/s²) | Cause given |\n"
        "|---|---|---|---|---|"
    )
    while waiting:
        count = next((i for i, fault in enumerate(waiting, 1) if fault.ends_the_rig), len(waiting))
        count -= count > 1 and waiting[count - 1].strike == "client"
        faults, waiting = waiting[:count], waiting[count:]
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder)
            alone = faults[0].strike == "client"
            for fault, sound, row in (
                with_a_killed_client(faults[0], out) if alone else on_one_rig(faults, out / "bag")
            ):
                print(f"| {fault.name}{'' if sound else ' FAILED'} | {row} |", flush=True)
                failed |= not sound
            recorded_s = len(read_run(out)[0]) * OPTIONS.tick_s
            assert recorded_s > STRIKE_AT_S - 1, f"only {recorded_s} s of the last run can be read"
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
