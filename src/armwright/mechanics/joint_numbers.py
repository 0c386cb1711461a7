"""The values of an arm's joints by dotted key, such as "elbow.gear.backlash".

A key is a joint's name and then a path. A path names a field of the joint or of one of its parts,
or the `mass`, `com` or `inertia` of the link that the joint moves.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any  # noqa: TID251  (A path leads to a field of any type.)

from armwright.description.drivetrain import (
    Gear,
    Motor,
    Notch,
    Number,
    OwnDrive,
    Stribeck,
    numbers_of,
)
from armwright.description.joint_keys import LOAD_FRICTION
from armwright.description.model import Description, Inertia, Joint, Link
from armwright.parsing import units

Changes = Mapping[str, object]
"""New values by dotted key, in the order in which they are given to the joints.

A number may be traced. The class of a part stands for a blank one.
"""

_FRICTION = Number(unit="torque", may_be_zero=True, hardest_at="greatest")
_OWN_NUMBERS = {
    "mass": Number(unit=units.MASS, may_be_zero=True, hardest_at="either"),
    "max_torque": Number(unit="torque"),
    "armature": Number(unit="inertia", may_be_zero=True, hardest_at="least"),
    "rotor_inertia": Number(unit=units.INERTIA, may_be_zero=True, hardest_at="least"),
    "gear_ratio": Number(unit=units.NUMBER, hardest_at="either"),
    "damping": Number(unit="damping", may_be_zero=True, hardest_at="either"),
    "friction": _FRICTION,
    "friction.positive": _FRICTION,
    "friction.negative": _FRICTION,
    "load_friction": LOAD_FRICTION,
}
PARTS: Mapping[str, type] = {"motor": Motor, "gear": Gear, "stribeck": Stribeck, "notch": Notch}
"""The class of each part that is always of one class, by the name of its field."""
_INERTIA_FIELDS = {"mass": "mass", "com": "com", "inertia": "tensor"}
_DIRECTIONS = {"friction": 0, "friction.positive": 0, "friction.negative": 1}
_FIRST_NAMES = {*_INERTIA_FIELDS, *_OWN_NUMBERS, *PARTS, "drive"}
_ALTERNATIVES = {"drive.stiffness": "drive.gain", "drive.gain": "drive.stiffness"}
DRIVE_SETTING = "drive.settings."
"""What the path of a setting of a user's drive begins with."""
_ANY_NUMBER = Number(unit=units.NUMBER, may_be_zero=True, may_be_negative=True)


def joint_links(description: Description) -> dict[str, Link]:
    """Return the link that each joint moves, by the joint's name."""
    return {link.joint.name: link for link in description.links if link.joint}


def joint_of(link: Link) -> Joint:
    """Return the joint of a link that has one."""
    assert link.joint is not None
    return link.joint


def split_key(key: str, joints: Iterable[str]) -> tuple[str, str] | None:
    """Return the joint and the path that a key names. A joint's name may itself hold dots."""
    for name in sorted(joints, key=len, reverse=True):
        path = key.removeprefix(f"{name}.")
        if path != key and path.partition(".")[0] in _FIRST_NAMES:
            return name, path
    return None


def declared_numbers(link: Link) -> dict[str, Number]:
    """Return each number that a link's joint has or could be given, by its path."""
    joint = joint_of(link)
    drive = joint.drive or joint.position_actuator
    parts: dict[str, type] = {"stribeck": Stribeck, "motor": Motor, "gear": Gear}
    if drive is not None:
        parts["drive"] = type(drive)
    if hasattr(drive, "notch"):
        parts["drive.notch"] = Notch
    numbers = dict(_OWN_NUMBERS)
    for prefix, part in parts.items():
        numbers |= {f"{prefix}.{name}": number for name, number in numbers_of(part).items()}
    if isinstance(drive, OwnDrive):
        numbers |= {DRIVE_SETTING + name: _ANY_NUMBER for name in drive.numeric_settings()}
    if value_at(link, "drive.notch.width") is not None:
        del numbers["drive.notch.relative_width"]
    return numbers


def values_of(link: Link) -> dict[str, object]:
    """Return each value of a link that a change can give, by path. A class stands for a part."""
    joint = joint_of(link)
    paths = [path for path in (*_OWN_NUMBERS, "com", "inertia") if path != "friction"]
    values = {path: value_at(link, path) for path in paths}
    for name in ("stribeck", "motor", "gear", "drive"):
        values.update(_part_values(name, getattr(joint, _field_of(joint, name))))
    return values


def _part_values(path: str, part: object) -> Iterator[tuple[str, object]]:
    yield path, None if part is None else type(part)
    for name, value in vars(part).items() if part is not None else ():
        if name in PARTS:
            yield from _part_values(f"{path}.{name}", value)
        elif name == "settings":
            yield from ((DRIVE_SETTING + key, setting) for key, setting in value.items())
        else:
            yield f"{path}.{name}", value


def _field_of(joint: Joint, name: str) -> str:
    """Return the field that a key names. With no other, a joint's drive is its MJCF servo."""
    has_only_a_servo = joint.drive is None and joint.position_actuator is not None
    return "position_actuator" if name == "drive" and has_only_a_servo else name


def value_at(link: Link, path: str) -> object:
    """Return what a path holds. In a part that is absent, that is the part's default or None."""
    joint = joint_of(link)
    if path in _INERTIA_FIELDS:
        return getattr(link.inertia or Inertia(), _INERTIA_FIELDS[path])
    if path in _DIRECTIONS:
        return joint.friction[_DIRECTIONS[path]]
    if path.startswith(DRIVE_SETTING):
        return getattr(joint.drive, "settings", {}).get(path.removeprefix(DRIVE_SETTING))
    first, *rest = path.split(".")
    *part_names, name = _field_of(joint, first), *rest
    owner: object = joint
    for part_name in part_names:
        owner = _part(owner, part_name)
    value = getattr(owner, name, None)
    is_unlimited = isinstance(value, float) and value == math.inf
    return None if is_unlimited else value


def with_changes(description: Description, changes: Changes) -> Description:
    """Return the description with these values. The links that they leave alone are shared."""
    if not changes:
        return description
    links = joint_links(description)
    changed: dict[str, Link] = {}
    for key in changes:
        found = split_key(key, links)
        assert found is not None, key
        name, path = found
        changed[name] = _with_value_at(changed.get(name, links[name]), path, changes[key])
    return description.with_links(*changed.values())


def _with_value_at(link: Link, path: str, value: Any) -> Link:
    if path in _INERTIA_FIELDS:
        inertia = replace(link.inertia or Inertia(), **{_INERTIA_FIELDS[path]: value})
        return replace(link, inertia=inertia)
    joint = joint_of(link)
    if path in _DIRECTIONS:
        positive, negative = joint.friction
        friction = (
            positive if path == "friction.negative" else value,
            negative if path == "friction.positive" else value,
        )
        return replace(link, joint=replace(joint, friction=friction))
    if path.startswith(DRIVE_SETTING):
        settings = {**getattr(joint.drive, "settings", {}), path.removeprefix(DRIVE_SETTING): value}
        remaining = {name: setting for name, setting in settings.items() if setting is not None}
        return replace(link, joint=_with_field(joint, ["drive", "settings"], remaining))
    if path == "drive":
        joint = replace(joint, position_actuator=None)
    if path == "max_torque" and value is None:
        value = math.inf
    first, *rest = path.split(".")
    joint = _with_field(joint, [_field_of(joint, first), *rest], value)
    if path in _ALTERNATIVES and value is not None:
        return _with_value_at(replace(link, joint=joint), _ALTERNATIVES[path], None)
    if path == "armature":
        joint = replace(joint, rotor_inertia=None)
    elif path in ("gear_ratio", "rotor_inertia") and joint.rotor_inertia is not None:
        joint = replace(joint, armature=joint.rotor_inertia * joint.gear_ratio**2)
    return replace(link, joint=joint)


def _with_field(owner: Any, names: list[str], value: object) -> Any:
    name, *rest = names
    if not hasattr(owner, name):  # The plant's own drive may be of another type.
        return owner
    if rest:
        value = _with_field(_part(owner, name), rest, value)
    elif isinstance(value, type):
        value = _blank(value)
    return replace(owner, **{name: value})


def _part(owner: object, name: str) -> object:
    """Return a part, or a blank one in place of one that is absent."""
    part = getattr(owner, name, None)
    return _blank(PARTS[name]) if part is None and name in PARTS else part


def _blank(part: type) -> object:
    """Return a part with its defaults, and None in each field that has none."""
    missing = dataclasses.MISSING
    required = [
        field.name
        for field in dataclasses.fields(part)
        if field.default is missing and field.default_factory is missing
    ]
    return part(**dict.fromkeys(required))
