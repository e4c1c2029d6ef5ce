"""The real supervisor, controller, estimator, watchdog ramp and twin, on simulated time.

What lies between them is modelled here: how long a driver takes to give a device up, what it then
says, and the contactor's delay. The campaign on the emulators has the real drivers.
"""

import copy
from dataclasses import replace

import numpy as np

from quake_control._silence import CAUSES, silence
from quake_control.controller import Controller
from quake_control.interfaces import Fault
from quake_control.mechanism import mechanism
from quake_control.supervisor import Supervisor
from quake_description.errors import LimitError
from quake_description.signals import NOTHING, Commands, Mode
from quake_drivers.watchdog import Fallback
from quake_graph import topics
from quake_sim.twin import Twin

_GIVING_UP_S = 0.13
_ALARM_READ_S = 0.1
_CONTACTOR_S = 0.04
_NO_COMMAND_S = 0.15
_NO_SUPERVISOR_S = 0.5

_LIFT_M_S2, _LIFT_CATCH_UP_1_S = 5.0, 6.0
# A node that dies silences its own topic, and those that are made from it.
_FLOW = (topics.SERVO_STATE, topics.PLATFORM_STATE, topics.CONTROLLER_STATE)
_NODES = dict(zip(("servos", "kinematics", "controller"), _FLOW, strict=True))
_SENSORS = {
    "imu": ("specific_force_m_s2", slice(None), topics.IMU),
    "wire_x": ("rope_lengths_m", 0, topics.ROPE_LENGTHS),
    "load_cells": ("tensions_n", slice(None), topics.CABLE_TENSIONS),
}


class InProcessRig:
    def __init__(self, options):
        self._rig, self._options = options.believed_rig, options
        self._twin = Twin._of(options)
        self._controller = Controller(self._rig, options)
        self._supervisor = Supervisor(self._rig, options)
        self._estimator = mechanism(self._rig).estimator()
        self.now_s, self.index, self.causes, self.truth = 0.0, -1, {}, []
        self._due, self._reports, self._stuck, self._silent_since_s = [], [], {}, {}
        self._obeyed = self._target = self._fallback = self._broken = None
        self._commanded_s = self._deaf_until_s = self._observed_s = 0.0
        self._is_supervised = True
        self._sent = self._lift_rad = None
        self._tick()

    def copy(self):
        """It shares what does not change, and the twin's source of noise."""
        shared = (self._rig, self._options, self._twin.plant._noise, *CAUSES, *self.truth)
        return copy.deepcopy(self, {id(each): each for each in shared})

    @property
    def status(self):
        return self._supervisor.status

    def wait(self, done, timeout_s):
        end_s = self.now_s + timeout_s
        while not done():
            if self.now_s >= end_s:
                return False
            self._tick()
        return True

    def request(self, name):
        if not self._is_supervised:
            raise LimitError("the supervisor does not answer")
        if name == "arm" and (silent := self._silence()):
            raise LimitError(silent.cause)
        getattr(self._supervisor, name)()

    def play(self, record):
        self._tick()
        number = self._target.stream + 1
        self._controller.reference.receive(number, 0, record.plan.states, last=True)

    def jog(self, velocity_m_s, for_s):
        self.wait(lambda: self._controller.jog(velocity_m_s), for_s)

    def strike(self, words):
        kind, _, name = words.partition(" ")
        plant = self._twin.plant
        if kind in ("crc", "short", "late"):
            self._deaf_until_s = self.now_s + self._options.tick_s / 2 * name.startswith("winch")
        elif name in _SENSORS:
            field, part, topic = _SENSORS[name]
            self._stuck[field] = part, getattr(plant.read(), field)[part]
            if kind != "frozen":
                self._silent_since_s[topic] = self.now_s
            if kind == "echo":
                self._report(_GIVING_UP_S, "the adapter echoes")
        elif kind in ("silent", "unplug"):
            self._silence_from(topics.SERVO_STATE)
            lost = f"{name} does not answer" if kind == "silent" else "/dev/quake/ lost a port"
            self._report(_GIVING_UP_S, lost, cut_power=True)
        elif kind in ("alarm", "power"):
            self._broken = kind
            said = f"{name} has an alarm" if kind == "alarm" else "a drive has lost power"
            self._report(_ALARM_READ_S, said, cut_power=True)
        elif kind == "weak":
            self._broken = kind
        elif kind == "break":
            plant.break_cable(0)
        elif kind in ("emergency_stop", "gate"):
            self._supervisor.read_interlocks(
                emergency_stop=kind != "gate" or self._supervisor._emergency_stop,
                gate_open=kind == "gate",
            )
        elif kind == "nan":
            self._take_over("a command is not a finite value")
        elif kind == "disk":
            self._supervisor.trip(Fault("the recording failed"), from_a_device=True)
        elif kind == "client":
            self._supervisor.stop("the rig was shut down")
        elif name == "supervisor":
            self._lose_the_supervisor()
        else:
            self._silence_from(_NODES[name])

    def _silence_from(self, topic):
        self._silent_since_s |= dict.fromkeys(_FLOW[_FLOW.index(topic) :], self.now_s)

    def _silence(self):
        ages_s = {topic: self.now_s - since_s for topic, since_s in self._silent_since_s.items()}
        return silence(ages_s, self._rig.trips.stale_s)

    def _report(self, after_s, cause, *, cut_power=False):
        self._reports.append((self.now_s + after_s, Fault(cause, cut_power=cut_power)))

    def _lose_the_supervisor(self):
        self._is_supervised = False
        if self.status.powered:
            off = replace(self.status, powered=False)
            self._due.append((self.now_s + _NO_SUPERVISOR_S, None))
            self._due.append((self.now_s + self._rig._longest_stop_s(off.occupant), off))

    def _take_over(self, cause):
        target, options = self._target, self._options
        state = np.array([target.pose, target.velocity, target.acceleration])
        held_s = self.now_s - self._commanded_s
        stop_m_s2 = self._rig.limits.stopping_m_s2(options.occupant)
        torque = options.drive_mode == "torque"
        ramp = Fallback(self._rig, state, held_s, stop_m_s2, _held_torque=torque)
        self._fallback = ramp, self.now_s
        self._report(0, cause)

    def _tick(self):
        self._pass_the_status_on()
        plant = self._twin.plant
        readings, truth = plant.read(), plant.truth()
        self.truth.append((self.now_s, truth.pose[:3], truth.velocity[:3], truth.acceleration[:3]))
        for field, (part, value) in self._stuck.items():
            getattr(readings, field)[part] = value
        commands = None
        if _FLOW[-1] not in self._silent_since_s and self.now_s >= self._deaf_until_s:
            state = self._estimator.update(readings)
            commands, self._target = self._controller.step(readings, state)
            self.index, self._commanded_s = self._target.index, self.now_s
            if self._is_supervised:
                wire_age_s = self.now_s - self._silent_since_s.get(topics.ROPE_LENGTHS, self.now_s)
                self._supervisor.observe(readings, state, self._target, wire_age_s)
        if self._is_supervised:
            self._supervise()
        self._drive(commands)
        self.now_s += self._options.tick_s

    def _pass_the_status_on(self):
        if self._is_supervised and self.status is not self._obeyed:
            self._obeyed = self.status
            self._controller.obey(self.status)
            self._due.append((self.now_s + _CONTACTOR_S * (not self.status.powered), self.status))
            self.causes.setdefault(self.status.cause, self.now_s)
        while self._due and self._due[0][0] <= self.now_s:
            _, status = self._due.pop(0)
            if status:
                self._twin._obey(status)
            else:
                self._controller._lose_the_supervisor()
                self.causes["the supervisor has gone silent"] = self.now_s

    def _supervise(self):
        status = self.status
        if status.powered or status.mode == Mode.FAULTED:
            while self._reports and self._reports[0][0] <= self.now_s:
                self._supervisor.trip(self._reports.pop(0)[1], from_a_device=True)
        if status.powered and (silent := self._silence()):
            self._supervisor.trip(silent, from_a_device=True)

    def _drive(self, commands):
        """With no command, the drives keep their last."""
        twin, tick_s = self._twin, self._options.tick_s
        has_driver = topics.SERVO_STATE not in self._silent_since_s
        is_overdue = self.now_s - self._commanded_s > _NO_COMMAND_S
        if has_driver and is_overdue and self.status.powered and not self._fallback:
            self._take_over("no command comes from the controller")
        if self._fallback:
            ramp, began_s = self._fallback
            ahead_s = self.now_s - began_s + tick_s
            lift = (
                np.outer(ramp.state(ahead_s)[:2, 2], np.ones(4)) / self._rig.screws.metres_per_rad
            )
            commands = Commands(self.now_s, NOTHING, ramp.winch_speeds_rad_s(ahead_s), *lift)
        if commands is None or self._fallback or self._lift_rad is not None:
            commands = self._with_the_lift_eased(commands, is_overdue)
        self._sent = commands
        if self._broken == "power":
            twin._obey(replace(self.status, powered=False))
        elif self._broken == "alarm":
            twin.plant.command_winch(0, 0.0, 0.0, speed_mode=False)
        elif self._broken == "weak":
            twin.plant.power_stepper(2, 0.01 * twin.plant._powered)
        twin.step(commands)

    def _with_the_lift_eased(self, commands, is_overdue):
        """Once its commands have had a gap, the steppers' driver makes up for it gently."""
        tick_s, sent = self._options.tick_s, self._sent
        position_rad, speed_rad_s = sent.stepper_position_rad, sent.stepper_velocity_rad_s
        wanted_rad_s = speed_rad_s * (not is_overdue)
        if commands:
            behind_rad = commands.stepper_position_rad - position_rad - tick_s * speed_rad_s
            wanted_rad_s = commands.stepper_velocity_rad_s + _LIFT_CATCH_UP_1_S * behind_rad
        most_rad_s = tick_s * _LIFT_M_S2 / self._rig.screws.metres_per_rad
        change_rad_s = np.clip(wanted_rad_s - speed_rad_s, -most_rad_s, most_rad_s)
        self._lift_rad = position_rad + tick_s * (speed_rad_s + change_rad_s / 2)
        lift = {"stepper_position_rad": self._lift_rad}
        return replace(commands or sent, **lift, stepper_velocity_rad_s=speed_rad_s + change_rad_s)
