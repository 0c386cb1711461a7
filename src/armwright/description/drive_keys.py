"""A joint's `drive` in an arm file."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from armwright.description.angles import read_range
from armwright.description.drivetrain import (
    STEPS_PER_TOOTH,
    Cascade,
    Drive,
    Notch,
    OwnDrive,
    Servo,
    Stepper,
    TorqueDrive,
    numbers_of,
)
from armwright.description.model import Joint
from armwright.description.part_keys import amended_part, is_given, part_fields, read_number
from armwright.errors import folded, match, quoted, suggest
from armwright.files.reading import is_file, missing_file
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.user_code.deferred_class import DeferredClass

_OWN_TYPE = "file.py:Class"
_KEYS_BY_TYPE = {
    TorqueDrive.type: (),
    Servo.type: (*numbers_of(Servo), "range"),
    Cascade.type: (*numbers_of(Cascade), "notch"),
    Stepper.type: tuple(numbers_of(Stepper)),
    _OWN_TYPE: ("settings", "rate"),
}
_BUILT_IN_TYPES = (TorqueDrive.type, Servo.type, Cascade.type, Stepper.type)
_COUNTS = re.compile(r"(counts?|ticks?)(\s*(/|per )\s*(rev|revolution|turn))?|cpr", re.IGNORECASE)
WIDEST_BARE_WIDTH = 5.0  # Times the frequency. A larger bare number is likely to be Hz or %.


def with_drive(joint: Joint, entry: Entry, folder: Path) -> Joint:
    """Return the joint with its drive amended. Another `type` starts a drive afresh.

    Keys with no `type` amend an MJCF file's own servo, if the joint has no other drive.
    """
    if entry.is_null:
        return replace(joint, drive=None, position_actuator=None)
    if not entry:
        return joint
    if isinstance(entry.value, str):
        raise entry.error(
            f"expected keys with values, not {quoted(entry.value)}",
            "Write the type as a key, as in `drive: {type: servo, stiffness: 20}`.",
        )
    if joint.drive is None and joint.position_actuator and not entry.child("type"):
        keys = _fields(entry, Servo.type)
        servo = _read_servo(keys, joint.position_actuator, joint.type)
        return replace(joint, position_actuator=servo)
    return replace(joint, drive=_read_drive(entry, joint, folder))


def _read_drive(entry: Entry, joint: Joint, folder: Path) -> Drive:
    old = joint.drive
    drive_type = _read_type(entry.child("type"), old)
    keys = _fields(entry, drive_type)
    if drive_type == Servo.type:
        return _read_servo(keys, old if isinstance(old, Servo) else None, joint.type)
    if drive_type == Cascade.type:
        return _read_cascade(keys, old if isinstance(old, Cascade) else None, joint.type)
    if drive_type == Stepper.type:
        return _read_stepper(keys, old if isinstance(old, Stepper) else None)
    if drive_type == _OWN_TYPE:
        return _read_own_drive(keys, old if isinstance(old, OwnDrive) else None, folder)
    return TorqueDrive()


def _read_type(entry: Entry, inherited: Drive | None) -> str:
    if not entry:
        if isinstance(inherited, OwnDrive):
            return _OWN_TYPE
        return inherited.type if inherited else TorqueDrive.type
    text = entry.text()
    if ":" in text:
        return _OWN_TYPE
    found = match(text, _BUILT_IN_TYPES)
    if found is None:
        raise entry.error(f"unknown drive type {quoted(text)}", suggest(text, _KEYS_BY_TYPE))
    return found


def _fields(entry: Entry, drive_type: str) -> dict[str, Entry]:
    """Read a drive's mapping. The error for a key of another type of drive names that type."""
    keys = _KEYS_BY_TYPE[drive_type]
    for written, value in entry.mapping().items():
        owners = [name for name, its_keys in _KEYS_BY_TYPE.items() if match(written, its_keys)]
        if owners and drive_type not in owners:
            fix = f"Write `type: {owners[0]}` in `drive`, or remove the key."
            if drive_type == _OWN_TYPE:
                fix = "Put it under `settings` if it is for your class, or remove it."
            raise value.error(
                f"is a key of a {owners[0]} drive, and this drive's type is {drive_type}", fix
            )
    return entry.fields(("type", *keys), nullable=keys)


def _read_servo(keys: Mapping[str, Entry], inherited: Servo | None, joint_type: str) -> Servo:
    if keys["stiffness"] and keys["gain"]:
        raise keys["gain"].error(
            "is given together with stiffness, which follows from it", "Keep one of the two."
        )
    already_read: dict[str, object] = {}
    if keys["stiffness"]:
        already_read["gain"] = None
    if keys["gain"]:
        already_read["stiffness"] = None
    if keys["encoder"]:
        already_read["encoder"] = _read_encoder(keys["encoder"], joint_type)
    if keys["range"]:
        already_read["range"] = read_range(keys["range"], joint_type)
    return amended_part(Servo, inherited, keys, joint_type, already_read)


def _read_encoder(entry: Entry, joint_type: str) -> float:
    """Read the size of one count, which a revolute joint may give as counts in a turn."""
    is_revolute = joint_type == "revolute"
    if entry.unit and _COUNTS.fullmatch(entry.unit):
        if not is_revolute:
            raise entry.error(
                f"{quoted(entry.text())} is for a turn, and this joint slides",
                "Give the length of one count, such as '0.01 mm'.",
            )
        counts = replace(entry, value=entry.text().strip().removesuffix(entry.unit))
        size = math.tau / counts.positive(units.NUMBER)
    elif is_revolute and folded(entry.unit or "") in ("bit", "bits"):
        raise entry.error(
            f"{quoted(entry.text())} is not the size of one count",
            "Give the counts in a turn, such as '4096 counts' for 12 bits.",
        )
    else:
        size = read_number(entry, numbers_of(Servo)["encoder"], joint_type)
    if size > 1:
        fix = "Give the length of one count, such as '0.01 mm'."
        if is_revolute:
            counts_in_a_turn = entry.text() if entry.unit == "" and size > math.tau else "4096"
            fix = f"For {counts_in_a_turn} counts a turn, write '{counts_in_a_turn} counts'."
        raise entry.error(f"{quoted(entry.text())} is too coarse for the size of one count", fix)
    return size


def _read_cascade(keys: Mapping[str, Entry], inherited: Cascade | None, joint_type: str) -> Cascade:
    already_read = {}
    if keys["notch"]:
        already_read["notch"] = _read_notch(keys["notch"], inherited.notch if inherited else None)
    return amended_part(Cascade, inherited, keys, joint_type, already_read)


def _read_notch(entry: Entry, inherited: Notch | None) -> Notch:
    keys = part_fields(entry, ("frequency", "width", "depth"))
    width = keys["width"]
    already_read: dict[str, object] = {}
    if is_given(width):
        already_read["relative_width"] = 1.0
    if width.unit in ("", "%"):
        already_read["relative_width"] = _read_relative_width(width)
        already_read["width"] = None
    if keys["depth"]:
        already_read["depth"] = _read_depth(keys["depth"])
    return amended_part(Notch, inherited, keys, "revolute", already_read)


def _read_relative_width(entry: Entry) -> float:
    width = entry.positive(units.NUMBER)
    if entry.unit == "" and width > WIDEST_BARE_WIDTH:
        raise entry.error(
            f"{quoted(entry.text())} has no unit, so it would be {width:g} times the frequency",
            f"Write '{entry.text()} Hz' for a bandwidth, or '{entry.text()} %' for a share of "
            "the frequency.",
        )
    return width


def _read_depth(entry: Entry) -> float:
    """Read the gain that a notch leaves. In dB it is an attenuation, whatever its sign."""
    if entry.unit and entry.unit.casefold() == "db":
        number = replace(entry, value=entry.text().strip().removesuffix(entry.unit))
        return float(10 ** (-abs(number.quantity(units.NUMBER)) / 20))
    depth = entry.quantity(units.NUMBER)
    if not 0 <= depth <= 1:
        raise entry.error(
            f"{quoted(entry.text())} is not a gain from 0 to 1",
            "Give the gain that is left at the notch's frequency, such as 0.1, or write the "
            f"attenuation in dB, as in '{abs(depth) if entry.unit == '' else 20:g} dB'.",
        )
    return depth


def _read_stepper(keys: Mapping[str, Entry], inherited: Stepper | None) -> Stepper:
    stepper = amended_part(Stepper, inherited, keys, "revolute")
    if stepper.steps % STEPS_PER_TOOTH:
        raise keys["steps"].error(
            f"{quoted(keys['steps'].text())} is not a multiple of {STEPS_PER_TOOTH}",
            "Give the full steps in one turn of the motor, such as 200 for steps of 1.8 deg.",
        )
    return stepper


def _read_own_drive(
    keys: Mapping[str, Entry], inherited: OwnDrive | None, folder: Path
) -> OwnDrive:
    """Read a drive that is a user's class. Its file is recorded as an input, and is not run."""
    drive = inherited
    if keys["type"]:
        drive = _named_class(keys["type"], folder)
        if inherited and (inherited.file, inherited.class_name) == (drive.file, drive.class_name):
            drive = inherited
    assert drive is not None
    settings = {} if keys["settings"].is_null else dict(drive.settings)
    for written, value in keys["settings"].mapping().items():
        name = match(written, settings) or written
        if value.is_null:
            settings.pop(name, None)
        else:
            settings[name] = value.required("1").plain()
    return amended_part(OwnDrive, drive, keys, "revolute", {"settings": settings})


def _named_class(entry: Entry, folder: Path) -> OwnDrive:
    file, _, class_name = (part.strip() for part in entry.text().rpartition(":"))
    if not file or not class_name.isidentifier():
        raise entry.error(
            f"{quoted(entry.text())} does not name a class",
            "Write file.py:ClassName, such as my_drive.py:MyDrive.",
        )
    path = folder / file
    if not is_file(path):
        raise missing_file(path, entry.place)
    code = DeferredClass(path, class_name, entry.place, what="drive")
    return OwnDrive(file=path.absolute(), class_name=class_name, place=entry.place, code=code)
