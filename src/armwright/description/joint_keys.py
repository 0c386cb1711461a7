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
    "range",
    "max_torque",
    "max_velocity",
    "max_acceleration",
    "armature",
    "rotor_inertia",
    "gear_ratio",
    "damping",
    "friction",
    "follows",
)
MASS_KEYS = ("mass", "com", "inertia")

_ROUNDED_UP = 1.001  # This lets 6.284 count as one turn.


def read_angle(entry: Entry, turns: float = 1.0) -> float:
    """Read an angle. A bare number of more than `turns` turns is refused, as likely degrees."""
    value = entry.quantity(units.ANGLE)
    if entry.unit == "" and abs(value) > _ROUNDED_UP * turns * math.tau:
        raise entry.error(
            f"{quoted(entry.text())} has no unit, so it would be radians",
            f"Write '{value:g} deg', or '{value:g} rad' if that is what you mean.",
        )
    return value


def with_joint_keys(joint: Joint, keys: dict[str, Entry]) -> Joint:
    """Return the joint, with the values that these keys give in place of its own."""
    kinds = units.JOINT_KINDS[joint.type]

    def limit(what: str) -> float:
        key = f"max_{what}"
        return keys[key].positive(kinds[what], getattr(joint, key))

    return replace(
        joint,
        range=_read_range(keys["range"], joint),
        max_torque=limit("torque"),
        max_velocity=limit("velocity"),
        max_acceleration=limit("acceleration"),
        armature=_read_armature(keys, joint),
        damping=keys["damping"].non_negative(kinds["damping"], joint.damping),
        friction=_read_friction(keys["friction"], joint),
        follows=_read_follows(keys["follows"], joint),
    )


def with_mass_keys(inertia: Inertia | None, keys: dict[str, Entry]) -> Inertia | None:
    """Return a link's inertia, with the values that these keys give in place of its own."""
    mass = keys["mass"]
    com = keys["com"]
    moments = keys["inertia"]
    if not (mass or com or moments):
        return inertia
    if inertia is None:
        inertia = Inertia(mass.required("2 kg").non_negative(units.MASS))
    tensor = tensor_of(moments.vector(units.INERTIA, 3, 6)) if moments else inertia.tensor
    if moments and min(np.diag(tensor)) < 0:
        raise moments.error(
            f"{moments} has a negative moment", "Give xx yy zz first, and then xy xz yz."
        )
    return Inertia(
        mass=mass.non_negative(units.MASS, inertia.mass),
        com=np.array(com.vector(units.LENGTH, 3)) if com else inertia.com,
        tensor=tensor,
    )


def _read_range(entry: Entry, joint: Joint) -> tuple[float, float]:
    if not entry:
        return joint.range
    lower, upper = entry.vector(units.JOINT_KINDS[joint.type]["position"], 2)
    if joint.type == "revolute":
        lower, upper = (read_angle(end, turns=2) for end in entry.items())
    if lower >= upper:
        raise entry.error(f"{entry} does not rise", "Give the lower end first, then the upper.")
    return lower, upper


def _read_armature(keys: dict[str, Entry], joint: Joint) -> float:
    """Read the armature, which is given directly or as a rotor's inertia and a gear ratio."""
    armature = keys["armature"]
    rotor = keys["rotor_inertia"]
    gear = keys["gear_ratio"]
    if not (rotor or gear):
        return armature.non_negative(units.JOINT_KINDS[joint.type]["inertia"], joint.armature)
    if armature:
        raise armature.error(
            "is given together with rotor_inertia or gear_ratio", "Keep one of the two ways."
        )
    ratio = gear.required("100").quantity(units.NUMBER)
    return rotor.required("1e-4").non_negative(units.INERTIA) * ratio**2


def _read_friction(entry: Entry, joint: Joint) -> tuple[float, float]:
    """Read the Coulomb friction, which is one value or one for each direction."""
    if not entry:
        return joint.friction
    kind = units.JOINT_KINDS[joint.type]["torque"]
    if not isinstance(entry.value, dict):
        return entry.non_negative(kind), entry.non_negative(kind)
    positive, negative = entry.fields(("positive", "negative")).values()
    return positive.required("1").non_negative(kind), negative.required("1").non_negative(kind)


def _read_follows(entry: Entry, joint: Joint) -> Follows | None:
    if not entry:
        return joint.follows
    kind = units.JOINT_KINDS[joint.type]["position"]
    leader, ratio, offset = entry.fields(("joint", "ratio", "offset")).values()
    return Follows(
        joint=leader.required("shoulder").text(),
        ratio=ratio.quantity(units.NUMBER, 1.0),
        offset=read_angle(offset) if kind is units.ANGLE else offset.quantity(kind),
    )
