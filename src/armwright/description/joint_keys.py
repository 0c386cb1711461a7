"""The keys of an arm file that describe a joint's drive, its limits and its link's mass."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from armwright.description.actuator_file import read_actuator
from armwright.description.angles import read_angle, read_range
from armwright.description.drive_keys import with_drive
from armwright.description.drivetrain import Number, Stribeck, numbers_of
from armwright.description.drivetrain_checks import WrittenKeys, check_drivetrain, has_gearing
from armwright.description.model import Follows, Inertia, Joint, tensor_of
from armwright.description.motor_keys import read_gear, read_motor
from armwright.description.part_keys import amended_part, read_number
from armwright.errors import InputError, quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.type_aliases import Scalar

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
    "stribeck",
    "load_friction",
    "motor",
    "gear",
    "drive",
    "actuator",
    "follows",
)
NULLABLE_KEYS = ("max_torque", "stribeck", "load_friction", "motor", "gear", "drive")
"""The keys that `null` removes from a joint."""
LOAD_FRICTION = Number(unit=units.NUMBER, may_be_zero=True, at_most=1.0, hardest_at="greatest")
MASS_KEYS = ("mass", "com", "inertia")

_LEAD_SCREW_RATIO = units.Kind("the motor's angle for a length", "rad/m", ("rev/mm",))
_TURNS_TO_ONE = re.compile(r"([\d.]+) *[:/] *1|1 *[:/] *([\d.]+)")


def with_joint_keys(joint: Joint, keys: Mapping[str, Entry], *, folder: Path) -> Joint:
    """Return the joint, with the values that these keys give in place of its own.

    `keys` has an entry for each of `JOINT_KEYS`, as `Entry.fields` gives them with
    `nullable=NULLABLE_KEYS`. The paths in them start at `folder`.
    """
    layers = [keys]
    if keys["actuator"]:
        document, its_folder = read_actuator(keys["actuator"], folder)
        actuator_keys = {key: document.child(key) for key in JOINT_KEYS}
        layers.append(actuator_keys)
        joint = _amended(_without_actuator(joint), actuator_keys, its_folder)
    amended = _amended(joint, keys, folder)
    _refuse_half_a_rotor(keys, inherited=joint, amended=amended)
    check_drivetrain(amended, WrittenKeys(*layers))
    return amended


def with_mass_keys(inertia: Inertia | None, keys: Mapping[str, Entry]) -> Inertia | None:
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


def _without_actuator(joint: Joint) -> Joint:
    """Return a joint without all that an actuator replaces. Its limits stay."""
    return replace(
        joint,
        motor=None,
        gear=None,
        drive=None,
        position_actuator=None,
        gear_ratio=1.0,
        rotor_inertia=None,
        armature=0.0,
        damping=0.0,
        friction=(0.0, 0.0),
        stribeck=None,
        load_friction=0.0,
    )


def _amended(joint: Joint, keys: Mapping[str, Entry], folder: Path) -> Joint:
    kinds = units.JOINT_KINDS[joint.type]

    def limit(what: str) -> float:
        key = f"max_{what}"
        if keys[key].is_null:
            return math.inf
        return keys[key].positive(kinds[what], getattr(joint, key))

    joint = replace(
        joint,
        range=read_range(keys["range"], joint.type) if keys["range"] else joint.range,
        max_torque=limit("torque"),
        max_velocity=limit("velocity"),
        max_acceleration=limit("acceleration"),
        damping=keys["damping"].non_negative(kinds["damping"], joint.damping),
        friction=_read_friction(keys["friction"], joint),
        stribeck=_read_stribeck(keys["stribeck"], joint),
        load_friction=_read_load_friction(keys["load_friction"], joint),
        follows=_read_follows(keys["follows"], joint),
        position_actuator=None if keys["follows"] else joint.position_actuator,
        motor=read_motor(keys["motor"], joint.motor),
        gear=read_gear(keys["gear"], joint.gear, joint.type),
    )
    return _with_rotor(with_drive(joint, keys["drive"], folder), keys)


def _with_rotor(joint: Joint, keys: Mapping[str, Entry]) -> Joint:
    """Read the gear ratio, and the armature, which is given directly or by a rotor's inertia."""
    armature = keys["armature"]
    rotor = keys["rotor_inertia"]
    if armature and rotor:
        raise _both_ways_error(armature)
    ratio = _read_gear_ratio(keys["gear_ratio"], joint)
    if armature:
        reflected = armature.non_negative(units.JOINT_KINDS[joint.type]["inertia"])
        return replace(joint, gear_ratio=ratio, rotor_inertia=None, armature=reflected)
    rotor_inertia = rotor.non_negative(units.INERTIA) if rotor else joint.rotor_inertia
    if rotor_inertia is None or not (rotor or keys["gear_ratio"]):
        return replace(joint, gear_ratio=ratio)
    reflected = float(rotor_inertia * ratio**2)
    return replace(joint, gear_ratio=ratio, rotor_inertia=rotor_inertia, armature=reflected)


def _read_gear_ratio(entry: Entry, joint: Joint) -> Scalar:
    """Read the ratio's size. Its sign says which way the motor turns, which changes nothing."""
    if not entry:
        return joint.gear_ratio
    if written := _TURNS_TO_ONE.fullmatch(str(entry)):
        turns = written[1] or written[2]
        raise entry.error(
            f"{quoted(str(entry))} is not one number",
            f"Give the motor's turns for one of the joint: {turns}, if the gear slows it down.",
        )
    has_unit = entry.unit not in ("", "%")
    kind = _LEAD_SCREW_RATIO if joint.type == "prismatic" and has_unit else units.NUMBER
    return abs(entry.quantity(kind))


def _refuse_half_a_rotor(keys: Mapping[str, Entry], *, inherited: Joint, amended: Joint) -> None:
    """Refuse a gear ratio with nothing to act on, and a rotor whose ratio may be forgotten."""
    if has_gearing(amended) or inherited.rotor_inertia is not None:
        return
    if keys["gear_ratio"]:
        if keys["armature"]:
            raise _both_ways_error(keys["armature"])
        keys["rotor_inertia"].required("1e-4")
    if keys["rotor_inertia"] and inherited.gear_ratio == 1:
        keys["gear_ratio"].required("100")


def _both_ways_error(armature: Entry) -> InputError:
    return armature.error(
        "is given together with rotor_inertia or gear_ratio", "Keep one of the two ways."
    )


def _read_stribeck(entry: Entry, joint: Joint) -> Stribeck | None:
    if not entry:
        return None if entry.is_null else joint.stribeck
    keys = entry.fields(numbers_of(Stribeck))
    return amended_part(Stribeck, joint.stribeck, keys, joint.type)


def _read_load_friction(entry: Entry, joint: Joint) -> Scalar:
    if not entry:
        return 0.0 if entry.is_null else joint.load_friction
    share = read_number(entry, LOAD_FRICTION, joint.type)
    if share == 1:
        raise entry.error(
            f"{quoted(entry.text())} would leave no torque for the link",
            "Give a share below 100 %, such as '10 %'.",
        )
    return share


def _read_friction(entry: Entry, joint: Joint) -> tuple[float, float]:
    """Read the Coulomb friction, which is one value or one for each direction."""
    if not entry:
        return joint.friction
    kind = units.JOINT_KINDS[joint.type]["torque"]
    if not isinstance(entry.value, dict):
        return entry.non_negative(kind), entry.non_negative(kind)
    for key in ("stribeck", "load_friction"):
        if entry.child(key):
            raise entry.child(key).error(
                "is a key of the joint, and not of its friction", "Move it out, beside `friction`."
            )
    positive, negative = entry.fields(("positive", "negative")).values()
    if not any(joint.friction):  # There is none to amend, so a direction may be forgotten.
        positive.required("1")
        negative.required("1")
    old_positive, old_negative = joint.friction
    return positive.non_negative(kind, old_positive), negative.non_negative(kind, old_negative)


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
