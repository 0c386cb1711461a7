"""Refusing a study whose motors can't be sized, or that would override the rows that are chosen."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from armwright.description.drivetrain import Servo, Stepper
from armwright.description.model import MAX_SIZE, Description, Joint
from armwright.description.motor_keys import DC_KEYS
from armwright.errors import Place, folded, match
from armwright.files.reading import read_bytes
from armwright.parsing.entry import Entry
from armwright.simulation.drives.servo import PositionServo
from armwright.verification.sizing.arm_text import MARK
from armwright.verification.sizing.catalog import Row
from armwright.verification.sizing.design import mounts_of
from armwright.verification.sizing.trial import Trial

_OF_EVERY_ROW = (
    "actuator",
    "armature",
    "rotor_inertia",
    "gear_ratio",
    "motor",
    *(f"motor.{key}" for key in ("speed_torque", "rated_torque", *DC_KEYS)),
)
_OF_A_GEAR = ("gear", "gear.efficiency", "gear.back_efficiency")
_OF_A_CARRIER = ("mass", "com", "inertia")
_KEY_OF_A_TIMING = re.compile(r"(move|job\.steps.*)\.(profile|duration)")


def refuse_sized_arm(description: Description, place: Place) -> None:
    """Refuse an arm that `size` wrote, or one that amends it, since it has its motors' masses."""
    for file in description.files[:-1]:
        if MARK.encode() in read_bytes(file, MAX_SIZE):
            raise place.error(
                f"'{file.name}' was written by `size`, so its links already carry motors, and "
                "their masses would count twice",
                "Size the arm that it names under `from`, with --set arm=THAT_ARM.",
            )


def refuse_unsizable_drives(joints: Iterable[Joint]) -> None:
    """Refuse a drive whose behaviour depends on more of its motor than a row gives."""
    for joint in joints:
        drive = joint.drive or joint.position_actuator
        if isinstance(drive, Stepper):
            raise joint.place.error(
                f"'{joint.name}' has a stepper, which can't be sized from rated and peak torques",
                "Give it a servo or a cascade drive, or compare steppers as cases of a study.",
            )
        if isinstance(drive, Servo) and drive.gain is not None:
            raise joint.place.error(
                f"the servo of '{joint.name}' has a gain in duty cycle, which needs a DC motor's "
                "constants, and a catalogue has none",
                f"In the arm's file, give the joint `drive: {_gains_at_the_joint(joint, drive)}`, "
                "which is as stiff and as damped as it is now. Do so for each such joint.",
            )


def _gains_at_the_joint(joint: Joint, servo: Servo) -> str:
    """Return the keys of the same servo for any motor. Its back EMF becomes damping."""
    same = PositionServo(servo, joint)
    return f"{{stiffness: {same.stiffness:.4g}, damping: {same.damping:.4g}}}"


def refuse_overrides(document: Entry, description: Description, rows: Sequence[Row]) -> None:
    """Refuse each key of the study, its cases and its campaign that would undo a choice."""
    replaced = _replaced_keys(description, rows)
    changes = [case.child("set") for case in document.child("cases").items()]
    for section in (document, document.child("vary"), *changes):
        for key, entry in _leaves(section):
            if section is not document and key == "arm":
                raise entry.error(
                    "a case with its own arm would not have the motors that are chosen",
                    "Size each arm in its own study, or change it with keys under `joints`.",
                )
            if key in replaced and (entry or key.endswith((".motor", ".gear"))):
                raise entry.error("would override what `size` chooses", replaced[key])
            _refuse_planned_timing(key, entry)


def refuse_unsuitable_step(document: Entry, best: Trial) -> None:
    """Refuse the study's own step or integrator, if even the best design can't be run with it."""
    simulation = document.child("simulation")
    entry = simulation.child("step") or simulation.child("integrator")
    for failure in best.failures:
        if entry and failure.kind == "refusal":
            raise entry.error(
                failure.name, "Remove it, so that each design gets one that suits it."
            )


def _replaced_keys(description: Description, rows: Sequence[Row]) -> dict[str, str]:
    """Return the fix for each key whose value comes from the rows, by its folded dotted name."""
    of_a_row = "Remove it. A row's values come from the catalogue, or else from the arm's file."
    of_a_link = (
        "Give the link's own mass in the arm's file, so that the motor's is added to it. "
        "To vary it, use plant.mass_scale."
    )
    paths = list(_OF_EVERY_ROW)
    if any(row.efficiency is not None for row in rows):
        paths += _OF_A_GEAR
    carriers = {mount.link for mount in mounts_of(description) if mount}
    fixes = {"plant.armature": of_a_row}
    for prefix in ("joints", "plant.joints"):
        for joint in description.free_joints:
            fixes |= {f"{prefix}.{folded(joint.name)}.{path}": of_a_row for path in paths}
        for link in description.links:
            if link.joint and link.name in carriers:
                name = folded(link.joint.name)
                fixes |= {f"{prefix}.{name}.{path}": of_a_link for path in _OF_A_CARRIER}
    return fixes


def _leaves(entry: Entry, prefix: str = "") -> Iterator[tuple[str, Entry]]:
    """Yield each value below a mapping with its folded dotted key, however that is nested."""
    if not isinstance(entry.value, dict):
        return
    for name, child in entry.value.items():
        key = prefix + folded(name)
        is_part = key.endswith((".motor", ".gear")) and bool(child)
        if not is_part:  # A part's keys amend it one by one.
            yield key, child
        yield from _leaves(child, f"{key}.")
        for item in child.value if isinstance(child.value, list) else ():
            if item.child("name") and key.endswith("joints"):
                yield from _leaves(item, f"{key}.{folded(item.child('name').text())}.")
            else:  # It may be one of the values that a campaign lists.
                yield from _leaves(item, f"{key}.")


def _refuse_planned_timing(key: str, entry: Entry) -> None:
    if not _KEY_OF_A_TIMING.fullmatch(key):
        return
    duration = "move.duration" if key.startswith("move.") else "the step's `duration`"
    for item in entry.value if isinstance(entry.value, list) else [entry]:
        if isinstance(item.value, str) and match(item.value, ("time-optimal", "fastest")):
            raise item.error(
                f"'{item.value}' times the move by the limits of the motors that are to be chosen",
                f"Give the time that the move may take as {duration}, with a profile such as "
                "trapezoid.",
            )
