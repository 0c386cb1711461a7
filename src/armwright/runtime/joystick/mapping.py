"""The `joystick` section of a teleoperation file: which axis or button does what."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from armwright.errors import match, quoted
from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.parsing.yaml_file import parse_yaml
from armwright.runtime.joystick.control import Control, Term, button_term, read_button, read_control
from armwright.runtime.joystick.layout import XBOX, Layout
from armwright.runtime.joystick.names import XBOX_BUTTONS, label, name_of
from armwright.runtime.joystick.reading import Reading

__all__ = ["AXES", "BUTTONS", "PRESETS", "Control", "Mapping", "Reading", "read_joystick"]

PRESETS = ("extreme-3d-pro", "gamepad")
AXES = ("x", "y", "z", "roll", "pitch", "yaw")
BUTTONS = ("dead_man", "estop", "clear_estop", "shift", "mode", "frame")
_KEYS = (
    "device",
    "dead_zone",
    "curve",
    "speed",
    "buttons",
    "poses",
    "gripper",
    "end_effector",
    "joints",
)


class Origin(NamedTuple):
    """How a mapping was written, which decides how it is fitted to a device.

    Attributes:
        default_poses: The poses whose buttons the preset chose. Any other use overrides them.
        is_gamepad_preset: Whether the mapping began as the preset `gamepad`.
        is_numbered: Whether the file gives numbers and no names, and so is meant for one device.
    """

    default_poses: frozenset[str] = frozenset()
    is_gamepad_preset: bool = False
    is_numbered: bool = False


@dataclass(frozen=True)
class Mapping:
    """Which control does what.

    Each button, and each term of a control, is the device's own number or a gamepad's name. A name
    is an `int` too: the number that the control has on a wired Xbox 360 pad.

    Attributes:
        device: A USB vendor and product, or None for any.
        speed: A lever, or a fixed fraction of the limits.
        buttons: The button for each job in `BUTTONS` that has one.
        gripper: The control that opens the gripper. It has no terms if there is none.
        end_effector: The control for each of the tool's `AXES` that has one.
        joints: The control for each joint that has one, by the joint's name.
        poses: The button that goes to each stored pose, by the pose's name.
    """

    device: tuple[int, int] | None
    speed: Control | float
    buttons: dict[str, int]
    gripper: Control
    end_effector: dict[str, Control]
    joints: dict[str, Control]
    poses: dict[str, int] = field(default_factory=dict, kw_only=True)
    _origin: Origin = field(default=Origin(), kw_only=True, repr=False)

    def needs(self, kind: str) -> int:
        """Return how many of an "axis", "button" or "hat" direction a raw reading must have."""
        count = 0
        for assignment in assignments_of(self):
            if assignment.is_default:
                continue
            for _, term_kind, index in assignment.terms:
                has_a_number = not name_of(index) or index < XBOX_BUTTONS
                if term_kind == kind and has_a_number:
                    count = max(count, index + 1)
        return count


def origin_of(mapping: Mapping) -> Origin:
    """Return how a mapping was written."""
    return mapping._origin  # noqa: SLF001


class Assignment(NamedTuple):
    """One function of a mapping: its `section` of the file, its `key`, and its control.

    `is_default` marks a stored pose whose button the preset chose.
    """

    section: str
    key: str
    terms: tuple[Term, ...]
    is_default: bool = False

    def __str__(self) -> str:
        return f"`{self.section}.{self.key}`" if self.key else f"`{self.section}`"

    @property
    def is_button(self) -> bool:
        return self.section in ("buttons", "poses")

    @property
    def has_names(self) -> bool:
        return any(name_of(index) for _, _, index in self.terms)

    def switches(self, layout: Layout) -> set[str]:
        """Return the physical parts of a device that operate this assignment."""
        return {part for _, kind, index in self.terms for part in layout.switches(kind, index)}


def assignments_of(mapping: Mapping) -> list[Assignment]:
    """Return everything that a mapping does, with the buttons first."""
    assignments = []
    for role, index in mapping.buttons.items():
        assignments.append(Assignment("buttons", role, (button_term(index),)))
    for pose, index in mapping.poses.items():
        is_default = pose in origin_of(mapping).default_poses
        assignments.append(Assignment("poses", pose, (button_term(index),), is_default))
    if isinstance(mapping.speed, Control):
        assignments.append(Assignment("speed", "", mapping.speed.terms))
    assignments.append(Assignment("gripper", "", mapping.gripper.terms))
    for joint, control in mapping.joints.items():
        assignments.append(Assignment("joints", joint, control.terms))
    for axis, control in mapping.end_effector.items():
        assignments.append(Assignment("end_effector", axis, control.terms))
    return assignments


def with_motions(mapping: Mapping, change: Callable[[Control], Control]) -> Mapping:
    """Return a mapping with a change made to each control that moves the arm."""
    return replace(
        mapping,
        gripper=change(mapping.gripper),
        end_effector={axis: change(control) for axis, control in mapping.end_effector.items()},
        joints={joint: change(control) for joint, control in mapping.joints.items()},
    )


def by_number(control: Control, kinds: tuple[str, ...]) -> Control:
    """Return a control in which the names of these kinds have become plain numbers."""
    terms = [
        (sign, kind, int(index) if kind in kinds else index) for sign, kind, index in control.terms
    ]
    return replace(control, terms=tuple(terms))


def without_clashing_defaults(mapping: Mapping, layout: Layout) -> Mapping:
    """Return a mapping without the preset's poses whose buttons are taken, or are not there."""
    assignments = assignments_of(mapping)
    taken: set[str] = set()
    for assignment in assignments:
        if not assignment.is_default:
            taken |= assignment.switches(layout)
    poses = dict(mapping.poses)
    for assignment in assignments:
        switches = assignment.switches(layout)
        if assignment.is_default and (not switches or switches & taken):
            del poses[assignment.key]
    return replace(mapping, poses=poses)


def find_clash(mapping: Mapping, layout: Layout) -> tuple[Assignment, Assignment] | None:
    """Return two assignments that one button would have on this device, if there are any."""
    assignments = [item for item in assignments_of(mapping) if item.section != "speed"]
    with_switches = [(assignment, assignment.switches(layout)) for assignment in assignments]
    for (first, switches), (second, other_switches) in itertools.combinations(with_switches, 2):
        if not first.is_button:  # The buttons come first, so none is left.
            break
        # A file is free to use the number of one of `buttons` in a control.
        is_allowed = first.section == "buttons" and not (
            second.is_button or first.has_names or second.has_names
        )
        if switches & other_switches and not is_allowed:
            return first, second
    return None


def read_joystick(section: Entry, arm: Arm, gripper: str | None) -> Mapping | None:
    """Read the section: a preset, overridden by the section's own keys."""
    if isinstance(section.value, str):
        section = Entry({"mapping": section}, section.place)
    given = section.fields(("mapping", *_KEYS))
    name = given["mapping"].choice((*PRESETS, "none"), PRESETS[0], "mapping")
    if name == "none":
        return None
    text = Path(__file__).with_name(f"{name}.yaml").read_text("utf-8")
    preset = parse_yaml(text, name).fields(_KEYS)
    keys = {key: given[key] or preset[key] for key in _KEYS}

    def control(entry: Entry) -> Control:
        return read_control(entry, keys["dead_zone"], keys["curve"])

    joints = [joint for joint in arm.joint_names if joint != gripper]
    types = [arm.joint_types[arm.joint_names.index(joint)] for joint in joints]
    own = {
        "buttons": given["buttons"].fields(BUTTONS),
        "poses": _own_poses(given["poses"], arm),
        "end_effector": given["end_effector"].fields(AXES),
        "joints": dict(zip(joints, given["joints"].per_joint(joints, types), strict=True)),
    }
    chosen = {key: _laid_over(preset[key], entries) for key, entries in own.items()}
    has_gripper = gripper is not None and not _is_none(keys["gripper"])
    is_lever = keys["speed"].unit is None
    mapping = Mapping(
        device=_read_device(keys["device"]),
        speed=control(keys["speed"]) if is_lever else _read_share(keys["speed"]),
        buttons={role: read_button(entry) for role, entry in chosen["buttons"].items()},
        gripper=control(keys["gripper"]) if has_gripper else Control(),
        end_effector={axis: control(entry) for axis, entry in chosen["end_effector"].items()},
        joints={joint: control(entry) for joint, entry in chosen["joints"].items()},
        poses={pose: read_button(entry) for pose, entry in chosen["poses"].items()},
        _origin=Origin(
            default_poses=frozenset(pose for pose in chosen["poses"] if not own["poses"][pose]),
            is_gamepad_preset=name == "gamepad",
        ),
    )

    def entry_of(assignment: Assignment) -> Entry:
        """Return the file's own entry, which is absent if the preset made the assignment."""
        if assignment.key:
            return own[assignment.section][assignment.key]
        return given[assignment.section]

    written = [
        assignment
        for assignment in assignments_of(mapping)
        if entry_of(assignment) and assignment.section != "poses"
    ]
    has_controls = any(assignment.terms for assignment in written)
    if has_controls and not any(assignment.has_names for assignment in written):
        mapping = _with_numbered_buttons(mapping)
    mapping = without_clashing_defaults(mapping, XBOX)
    _check_buttons(mapping, given["buttons"], entry_of)
    return mapping


def _with_numbered_buttons(mapping: Mapping) -> Mapping:
    """Return a mapping whose buttons are plain numbers.

    A user who wrote numbers chose them to avoid the preset's buttons, so those must not move.
    """
    return replace(
        with_motions(mapping, lambda control: by_number(control, ("button",))),
        buttons={role: int(index) for role, index in mapping.buttons.items()},
        _origin=origin_of(mapping)._replace(is_numbered=True),
    )


def _check_buttons(
    mapping: Mapping, buttons: Entry, entry_of: Callable[[Assignment], Entry]
) -> None:
    """Refuse a mapping with no dead-man switch or no E-stop, or with two jobs on one button."""
    for role in ("dead_man", "estop"):
        if role not in mapping.buttons:
            raise buttons.child(role).error(
                "has no button", "Give `dead_man` and `estop` a button each."
            )
    if clash := find_clash(mapping, XBOX):
        first, second = clash
        _, kind, index = first.terms[0]
        raise (entry_of(second) or entry_of(first)).error(
            f"{label(kind, index)} has two jobs, {first} and {second}",
            "Give one of them another button, or `none`.",
        )


def _is_none(entry: Entry) -> bool:
    return match(str(entry), ["none"]) is not None


def _own_poses(section: Entry, arm: Arm) -> dict[str, Entry]:
    """Return the file's entry for each of the arm's stored poses. `none` stands for them all."""
    if _is_none(section):
        return dict.fromkeys(arm.poses, section)
    if section.mapping() and not arm.poses:
        raise section.error(
            "the arm has no stored poses", "Add `poses` to the arm's own file, or remove this key."
        )
    return section.fields(arm.poses, "pose")


def _laid_over(preset: Entry, own: dict[str, Entry]) -> dict[str, Entry]:
    """Return the file's entries, or else the preset's, which may be a list in the same order."""
    if isinstance(preset.value, dict):
        defaults = preset.value
    else:
        defaults = dict(zip(own, preset.items(), strict=False))
    chosen = {key: entry or defaults.get(key) for key, entry in own.items()}
    return {key: entry for key, entry in chosen.items() if entry and not _is_none(entry)}


def _read_share(entry: Entry) -> float:
    fraction = entry.quantity(units.NUMBER)
    if not 0 < fraction <= 1:
        raise entry.error(f"is {entry}", "Give a lever, such as -axis 3, or up to 100 %.")
    return fraction


def _read_device(entry: Entry) -> tuple[int, int] | None:
    if match(entry.text(), ["any"]):
        return None
    found = re.fullmatch(r"([0-9a-f]{4}):([0-9a-f]{4})", entry.text().lower())
    if not found:
        raise entry.error(f"{quoted(entry.text())} is not a USB id", "Write 046d:c215, or any.")
    vendor, product = found.groups()
    return int(vendor, 16), int(product, 16)
