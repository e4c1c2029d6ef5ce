"""A MuJoCo model of a hexapod, made from its rig file."""

import math
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from quake_description._bodies import Sway
from quake_description.arrays import Array
from quake_description.hexapod import HexapodRig, LegPart
from quake_description.reality import Reality

_NO_INERTIA_KG_M2 = 1e-9  # about a leg's own axis; MuJoCo wants it positive
_NO_MASS_KG = 1e-6
_STIFF = "0.9999 0.9999 0.001"


class _LoadPart(NamedTuple):
    mass_kg: float
    height_m: float
    springs: tuple[Sway | None, Sway | None, Sway | None]  # along x, y and z


def mjcf(rig: HexapodRig, step_s: float = 0.001, *, reality: Reality | None = None) -> str:
    """Each leg is two hinges and a slider, tied to the free platform by a stiff constraint.

    A slider's position is the leg's extension from home, and its control the leg's force.
    """
    root = Element("mujoco", model=rig.name)
    reality = reality or Reality()
    gravity_m_s2 = rig.gravity_m_s2 * np.array([*reality._downhill, -1])
    gravity = _words(gravity_m_s2)
    option = SubElement(root, "option", timestep=repr(step_s), integrator="RK4", gravity=gravity)
    SubElement(option, "flag", contact="disable")
    world = SubElement(root, "worldbody")
    SubElement(world, "light", pos="0 0 6")
    platform = SubElement(world, "body", name="platform", pos=_words(rig.home_m))
    SubElement(platform, "freejoint")
    parts = _parts(rig, reality)
    mass_kg = repr(rig.platform.mass_kg + rig.payload.mass_kg - sum(p.mass_kg for p in parts))
    inertia = _words(rig.platform.inertia_kg_m2)
    SubElement(platform, "inertial", pos="0 0 0", mass=mass_kg, diaginertia=inertia)
    SubElement(platform, "geom", type="cylinder", size=_words([rig.platform_radius_m, 0.03]))
    for part in parts:
        _add_part(platform, part, gravity_m_s2)
    equality, actuators = SubElement(root, "equality"), SubElement(root, "actuator")
    firmly = {"solref": _words([2 * step_s, 1]), "solimp": _STIFF}

    legs, most_n = rig.legs, rig.legs.max_force_n
    for name, base_m, top_m in zip(
        rig.servo_names, rig.base_joints_m, rig.platform_joints_m, strict=True
    ):
        span_m = np.add(rig.home_m, top_m) - base_m
        length_m = float(np.linalg.norm(span_m))
        along = span_m / length_m
        # The first hinge is level, so that a leg can swing through the base's plane.
        level = np.cross([0, 0, 1], along) if abs(along[2]) < 0.999 else np.cross([0, 1, 0], along)
        axes = _words([*level, *np.cross(along, level)])
        cylinder = SubElement(
            world, "body", name=f"{name}_cylinder", pos=_words(base_m), xyaxes=axes
        )
        SubElement(cylinder, "joint", axis="1 0 0")
        SubElement(cylinder, "joint", axis="0 1 0")
        _part(cylinder, legs.cylinder, 1, 0.06 * rig.platform_radius_m, 0.6 * length_m)
        piston = SubElement(cylinder, "body", name=f"{name}_piston", pos=_words([0, 0, length_m]))
        friction = {f"{key}friction": value for key, value in firmly.items()}
        friction["frictionloss"] = repr(legs.dry_friction_n)
        SubElement(piston, "joint", friction, name=name, type="slide", axis="0 0 1")
        _part(piston, legs.piston, -1, 0.03 * rig.platform_radius_m, 0.8 * length_m)
        SubElement(piston, "site", name=f"{name}_end")
        SubElement(platform, "site", name=f"{name}_joint", pos=_words(top_m))
        SubElement(equality, "connect", firmly, site1=f"{name}_end", site2=f"{name}_joint")
        lag = {"dyntype": "filter", "dynprm": repr(legs.force_lag_s)} if legs.force_lag_s else {}
        SubElement(actuators, "general", lag, joint=name, ctrlrange=_words([-most_n, most_n]))
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _parts(rig: HexapodRig, reality: Reality) -> list[_LoadPart]:
    """A specimen is at the platform's origin, and a rider at the centre of mass's height.

    What sways of a rider bounces too. So may more, and then the rest is rigid.
    """
    horizontal, vertical = reality._springs(rig.payload.mass_kg)
    parts = []
    if reality.specimen_kg:
        specimen = horizontal.pop(0)
        parts.append(_LoadPart(specimen.mass_kg, 0.0, (specimen, specimen, None)))
    for bounce in vertical:
        height_m = rig._rider_points_m("seated" if reality.rider == "seated" else "standing")[0, 2]
        parts += [_LoadPart(sway.mass_kg, height_m, (sway, sway, bounce)) for sway in horizontal]
        swaying_kg = sum(sway.mass_kg for sway in horizontal)
        rigid_kg = rig.payload.mass_kg - reality.specimen_kg - max(bounce.mass_kg, swaying_kg)
        parts.append(_LoadPart(bounce.mass_kg - swaying_kg, height_m, (None, None, bounce)))
        parts.append(_LoadPart(rigid_kg, height_m, (None, None, None)))
    return [part for part in parts if part.mass_kg > _NO_MASS_KG]


def _add_part(platform: Element, part: _LoadPart, gravity_m_s2: Array) -> None:
    """Each spring is preloaded, so that the part starts at rest."""
    body = SubElement(platform, "body", pos=_words([0, 0, part.height_m]))
    inertia = _words([_NO_INERTIA_KG_M2] * 3)
    SubElement(body, "inertial", pos="0 0 0", mass=repr(part.mass_kg), diaginertia=inertia)
    for axis, spring in zip(np.eye(3), part.springs, strict=True):
        if spring:
            omega = math.tau * spring.frequency_hz
            values: dict[str, Iterable[float]] = {
                "axis": axis,
                "stiffness": [part.mass_kg * omega**2],
                "damping": [2 * spring.damping * part.mass_kg * omega],
                "springref": [-float(axis @ gravity_m_s2) / omega**2],
            }
            SubElement(body, "joint", {k: _words(v) for k, v in values.items()}, type="slide")


def _part(body: Element, part: LegPart, way: int, radius_m: float, length_m: float) -> None:
    inertia = _words([part.inertia_kg_m2, part.inertia_kg_m2, _NO_INERTIA_KG_M2])
    centre = _words([0, 0, way * part.centre_m])
    SubElement(body, "inertial", pos=centre, mass=repr(part.mass_kg), diaginertia=inertia)
    ends = _words([0, 0, 0, 0, 0, way * length_m])
    SubElement(body, "geom", type="capsule", fromto=ends, size=repr(radius_m))


def _words(numbers: Iterable[float]) -> str:
    return " ".join(repr(float(number)) for number in numbers)
