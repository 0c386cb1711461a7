"""The keys of an arm file that describe a joint's drive, its limits and its link's mass."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from armwright.description.model import Follows, Inertia, Joint, tensor_of
from armwright.errors import quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry

JOINT_KEYS = (
    *("range", "max_torque", "max_velocity", "max_acceleration"),
    *("armature", "rotor_inertia", "gear_ratio", "damping", "friction", "follows"),
)
MASS_KEYS = ("mass", "com", "inertia")


def angle(entry: Entry, turns: float = 1.0) -> float:
    """An angle, refusing a bare number so large that degrees were likely meant."""
    value = entry.quantity(units.ANGLE)
    if entry.unit == "" and abs(value) > 1.001 * turns * math.tau:
        raise entry.error(
            f"{quoted(entry.text())} has no unit, so it would be radians",
            f"Write '{value:g} deg', or '{value:g} rad' if that is what you mean.",
        )
    return value


def with_joint_keys(joint: Joint, keys: dict[str, Entry]) -> Joint:
    """The joint, with the values that these keys give in place of its own."""
    kinds = units.JOINT_KINDS[joint.type]

    def limit(what: str) -> float:
        key = f"max_{what}"
        return keys[key].size(kinds[what], getattr(joint, key), zero=False)

    return replace(
        joint,
        range=_range(keys["range"], joint.type) if keys["range"] else joint.range,
        max_torque=limit("torque"),
        max_velocity=limit("velocity"),
        max_acceleration=limit("acceleration"),
        armature=_armature(keys, joint),
        damping=keys["damping"].size(kinds["damping"], joint.damping),
        friction=_friction(keys["friction"], kinds["torque"])
        if keys["friction"]
        else joint.friction,
        follows=_follows(keys["follows"], kinds["position"]) if keys["follows"] else joint.follows,
    )


def with_mass_keys(inertia: Inertia | None, keys: dict[str, Entry]) -> Inertia | None:
    """The link's inertia, with the values that these keys give in place of its own."""
    mass, com, moments = (keys[key] for key in MASS_KEYS)
    if not (mass or com or moments):
        return inertia
    if inertia is None:
        inertia = Inertia(mass.required("2 kg").size(units.MASS))
    tensor = tensor_of(moments.vector(units.INERTIA, 3, 6)) if moments else inertia.tensor
    if moments and min(np.diag(tensor)) < 0:
        raise moments.error(
            f"{moments} has a negative moment", "Give xx yy zz first, and then xy xz yz."
        )
    return Inertia(
        mass.size(units.MASS, inertia.mass),
        np.array(com.vector(units.LENGTH, 3)) if com else inertia.com,
        tensor,
    )


def _range(entry: Entry, joint_type: str) -> tuple[float, float]:
    lower, upper = entry.vector(units.JOINT_KINDS[joint_type]["position"], 2)
    if joint_type == "revolute":
        lower, upper = (angle(end, turns=2) for end in entry.items())
    if lower >= upper:
        raise entry.error(f"{entry} does not rise", "Give the lower end first, then the upper.")
    return lower, upper


def _armature(keys: dict[str, Entry], joint: Joint) -> float:
    armature, rotor, gear = keys["armature"], keys["rotor_inertia"], keys["gear_ratio"]
    if not (rotor or gear):
        return armature.size(units.JOINT_KINDS[joint.type]["inertia"], joint.armature)
    if armature:
        raise armature.error(
            "is given together with rotor_inertia or gear_ratio", "Keep one of the two ways."
        )
    ratio = gear.required("100").quantity(units.NUMBER)
    return rotor.required("1e-4").size(units.INERTIA) * ratio**2


def _friction(entry: Entry, kind: units.Kind) -> tuple[float, float]:
    if not isinstance(entry.value, dict):
        return entry.size(kind), entry.size(kind)
    positive, negative = entry.fields(("positive", "negative")).values()
    return positive.required("1").size(kind), negative.required("1").size(kind)


def _follows(entry: Entry, kind: units.Kind) -> Follows:
    joint, ratio, offset = entry.fields(("joint", "ratio", "offset")).values()
    return Follows(
        joint.required("shoulder").text(),
        ratio.quantity(units.NUMBER, 1.0),
        angle(offset) if kind is units.ANGLE else offset.quantity(kind),
    )
