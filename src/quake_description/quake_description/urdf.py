"""The URDF of a rig.

Cables and legs close loops, which a URDF cannot hold. So the platform hangs on a chain of virtual
joints from `world`, and markers draw the cables and legs.
"""

import math
from collections.abc import Sequence
from functools import singledispatch
from xml.etree import ElementTree

from quake_description.arrays import Array
from quake_description.cable import CableRig
from quake_description.hexapod import HexapodRig
from quake_description.rig import Camera, Rig

_AXES = {
    "x": "1 0 0",
    "y": "0 1 0",
    "z": "0 0 1",
    "roll": "1 0 0",
    "pitch": "0 1 0",
    "yaw": "0 0 1",
}
_COLOURS = {"steel": "0.55 0.58 0.62 1", "deck": "0.93 0.62 0.2 1", "dark": "0.2 0.22 0.25 1"}
_ORIGIN = (0.0, 0.0, 0.0)


def joint_positions(rig: Rig, pose: Array, servo_position: Array) -> dict[str, float]:
    """The contents of `joint_states`."""
    joints = dict(zip(_AXES, pose.tolist(), strict=True))
    if not rig.has_rotations:  # it may still drift in yaw
        del joints["roll"], joints["pitch"]
    if not (rig.has_rotations or rig.has_lift):
        del joints["z"]
    return joints | rig._drum_angles_rad(servo_position)


def urdf(rig: Rig) -> str:
    """`base_link` is on the platform, and `deck` carries `imu_link` if there is an IMU."""
    robot = _Robot(rig.name)
    robot.link("world")
    _add_mechanism(rig, robot)
    ElementTree.indent(robot.root)
    return ElementTree.tostring(robot.root, encoding="unicode")


def _words(numbers: Sequence[float]) -> str:
    return " ".join(f"{number:.6g}" for number in numbers)


class _Robot:
    def __init__(self, name: str) -> None:
        self.root = ElementTree.Element("robot", name=name)
        for colour, rgba in _COLOURS.items():
            material = ElementTree.SubElement(self.root, "material", name=colour)
            ElementTree.SubElement(material, "color", rgba=rgba)

    def link(
        self,
        name: str,
        parent: str = "",
        at_m: Sequence[float] = _ORIGIN,
        rpy_rad: Sequence[float] = _ORIGIN,
        joint: str = "",
    ) -> ElementTree.Element:
        """`joint` names a moving joint: one of the pose's axes, or else a drum."""
        link = ElementTree.SubElement(self.root, "link", name=name)
        if not parent:
            return link
        kind = "prismatic" if joint in ("x", "y", "z") else "continuous" if joint else "fixed"
        element = ElementTree.SubElement(
            self.root, "joint", name=joint or f"{name}_mount", type=kind
        )
        ElementTree.SubElement(element, "parent", link=parent)
        ElementTree.SubElement(element, "child", link=name)
        ElementTree.SubElement(element, "origin", xyz=_words(at_m), rpy=_words(rpy_rad))
        if joint:
            ElementTree.SubElement(element, "axis", xyz=_AXES.get(joint, "0 0 1"))
        if kind == "prismatic":
            ElementTree.SubElement(
                element, "limit", lower="-5", upper="5", effort="0", velocity="0"
            )
        return link

    def shape(
        self, link: ElementTree.Element, colour: str, at_m: Sequence[float], *size_m: float
    ) -> None:
        """A box of three sizes, or a cylinder of a radius and a length."""
        visual = ElementTree.SubElement(link, "visual")
        ElementTree.SubElement(visual, "origin", xyz=_words(at_m))
        geometry = ElementTree.SubElement(visual, "geometry")
        if len(size_m) == 3:
            ElementTree.SubElement(geometry, "box", size=_words(size_m))
        else:
            radius, length = _words(size_m).split()
            ElementTree.SubElement(geometry, "cylinder", radius=radius, length=length)
        ElementTree.SubElement(visual, "material", name=colour)

    def camera(self, side: str, camera: Camera) -> None:
        x, y, z = (to - at for to, at in zip(camera.looks_at_m, camera.position_m, strict=True))
        aim_rad = (0.0, math.atan2(-z, math.hypot(x, y)), math.atan2(y, x))
        body = self.link(f"{side}_camera", "world", camera.position_m, aim_rad)
        self.shape(body, "dark", _ORIGIN, 0.06, 0.04, 0.04)
        self.link(
            f"{side}_camera_optical", f"{side}_camera", rpy_rad=(-math.pi / 2, 0, -math.pi / 2)
        )


@singledispatch
def _add_mechanism(rig: Rig, robot: _Robot) -> None:
    """Each kind of rig registers its own links."""


@_add_mechanism.register
def _hexapod(rig: HexapodRig, robot: _Robot) -> None:
    frame = robot.link("frame", "world")
    for joint_m in rig.base_joints_m:
        robot.shape(frame, "steel", joint_m, 0.15, 0.1)
    parent = "world"
    for joint in ("x", "y", "z", "yaw", "pitch"):
        robot.link(
            f"{joint}_carriage", parent, rig.home_m if joint == "x" else _ORIGIN, joint=joint
        )
        parent = f"{joint}_carriage"
    robot.link("base_link", parent, joint="roll")
    robot.shape(robot.link("deck", "base_link"), "deck", _ORIGIN, rig.platform_radius_m, 0.06)
    robot.link("imu_link", "deck")


@_add_mechanism.register
def _cable_table(rig: CableRig, robot: _Robot) -> None:
    platform, height_m = rig.platform, rig.rope.height_m
    frame = robot.link("frame", "world")
    low, high = rig.anchors_m.min(axis=0), rig.anchors_m.max(axis=0)
    (centre_x, centre_y), (width, depth) = (low + high) / 2, high - low
    for side in (0.5, -0.5):
        robot.shape(frame, "steel", (centre_x, centre_y + side * depth, 0.02), width, 0.04, 0.04)
        robot.shape(frame, "steel", (centre_x + side * width, centre_y, 0.02), 0.04, depth, 0.04)
    for name, cable in zip(rig.servo_names, rig.cables, strict=True):
        drum = robot.link(f"{name}_drum", "frame", (*cable.anchor_m, height_m), joint=name)
        robot.shape(drum, "dark", _ORIGIN, rig.winch.drum_radius_m, 0.2)

    robot.link("x_carriage", "world", joint="x")
    robot.link("y_carriage", "x_carriage", joint="y")
    base = robot.link("base_link", "y_carriage", joint="yaw")
    robot.shape(base, "steel", (0, 0, height_m - 0.03), platform.side_m, platform.side_m, 0.08)
    corner_m, screw_m = platform.side_m / 2 - 0.03, platform.deck_height_m + rig.travel_m[2]
    for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1)):  # the screws, or else the deck's legs
        robot.shape(base, "dark", (x * corner_m, y * corner_m, screw_m / 2), 0.012, screw_m)
    for number, cable in enumerate(rig.cables, 1):
        robot.link(f"load_cell_{number}", "base_link", (*cable.attachment_m, height_m))
    lift = "z" if rig.has_lift else ""
    deck = robot.link("deck", "base_link", (0, 0, platform.deck_height_m), joint=lift)
    robot.shape(deck, "deck", (0, 0, -0.01), platform.side_m, platform.side_m, 0.02)
    if rig.imu:
        robot.link("imu_link", "deck")
    for axis, wire in (("x", rig.sensors.draw_wire_x), ("y", rig.sensors.draw_wire_y)):
        if wire:
            robot.link(f"draw_wire_{axis}", "frame", (*wire.anchor_m, height_m))
    if below_m := rig.sensors.draw_wire_z_home_m:
        robot.link("draw_wire_z", "base_link", (0, 0, platform.deck_height_m - below_m))
    for name, camera in rig.cameras.items():
        robot.camera(name, camera)
