"""The `joystick` of `arm.yaml`: which axis or button does what."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from armwright.mechanics import Arm
from armwright.parsing import Entry, match, parse_yaml, quoted, units
from armwright.verification.sections import whole

PRESETS = ("extreme-3d-pro", "gamepad")
AXES = ("x", "y", "z", "roll", "pitch", "yaw")
BUTTONS = ("dead_man", "estop", "clear_estop", "shift", "mode", "frame")
_KEYS = ("device", "dead_zone", "curve", "speed", "buttons", "gripper", "end_effector", "joints")
_TERM = r"([-+]?)\s*(?:(axis|button)\s*(\d{1,3})|hat\s*([xy]))\s*"


class Reading(NamedTuple):
    """Axes and the hat's x and y are from -1 to 1, and buttons 0 or 1."""

    axis: list[float]
    button: list[float]
    hat: list[float]


@dataclass(frozen=True)
class Control:
    """A sum of signed parts of a reading. Past the dead zone it rises as a power, to 1."""

    terms: tuple[tuple[int, str, int], ...] = ()
    is_shifted: bool = False
    dead_zone: float = 0.0
    curve: float = 1.0

    def __str__(self) -> str:
        parts = (
            f"{'-' if sign < 0 else '+'}{kind} {'xy'[i] if kind == 'hat' else i}"
            for sign, kind, i in self.terms
        )
        return "shift " * self.is_shifted + " ".join(parts).removeprefix("+")

    def raw(self, reading: Reading) -> float:
        return sum(sign * getattr(reading, kind)[i] for sign, kind, i in self.terms)

    def value(self, reading: Reading) -> float:
        past = (min(abs(raw := self.raw(reading)), 1) - self.dead_zone) / (1 - self.dead_zone)
        return math.copysign(past**self.curve, raw) if past > 0 else 0.0


@dataclass(frozen=True)
class Mapping:
    """`device` is a USB vendor and product, or None for any. `speed` is a lever, or a share."""

    device: tuple[int, int] | None
    speed: Control | float
    buttons: dict[str, int]
    gripper: Control
    end_effector: dict[str, Control]
    joints: dict[str, Control]

    def needs(self, kind: str) -> int:
        """How many axes, buttons or directions of a hat a device must have."""
        controls = [self.speed, self.gripper, *self.end_effector.values(), *self.joints.values()]
        used = [i for c in controls if isinstance(c, Control) for _, k, i in c.terms if k == kind]
        return 1 + max([*used, *(self.buttons.values() if kind == "button" else ())], default=-1)


def read_joystick(section: Entry, arm: Arm, gripper: str | None) -> Mapping | None:
    """A preset, with the section's own keys laid over it."""
    if isinstance(section.value, str):
        section = Entry({"mapping": section}, section.place)
    given = section.fields(("mapping", *_KEYS))
    if (name := given["mapping"].choice((*PRESETS, "none"), PRESETS[0], "mapping")) == "none":
        return None
    text = Path(__file__).with_name(f"{name}.yaml").read_text("utf-8")
    preset = parse_yaml(text, name).fields(_KEYS)
    keys = {key: given[key] or preset[key] for key in _KEYS}

    def laid_over(key: str, names: tuple[str, ...]) -> dict[str, Entry]:
        usual = preset[key].value
        under = (
            usual
            if isinstance(usual, dict)
            else dict(zip(names, preset[key].items(), strict=False))
        )
        if key == "joints":
            types = [arm.joint_types[arm.joint_names.index(name)] for name in names]
            over = given[key].per_joint(names, types)
        else:
            over = list(given[key].fields(names).values())
        chosen = {name: entry or under.get(name) for name, entry in zip(names, over, strict=True)}
        return {name: e for name, e in chosen.items() if e and not match(str(e), ["none"])}

    def control(entry: Entry) -> Control:
        return _control(entry, keys["dead_zone"], keys["curve"])

    buttons = {role: whole(entry) for role, entry in laid_over("buttons", BUTTONS).items()}
    if not {"dead_man", "estop"} <= buttons.keys() or len(set(buttons.values())) < len(buttons):
        raise given["buttons"].error(
            f"come to {buttons}", "Give `dead_man` and `estop` a button, and no button two jobs."
        )
    speed = keys["speed"]
    if speed.unit is not None and not 0 < speed.quantity(units.NUMBER) <= 1:
        raise speed.error(f"is {speed}", "Give a lever, such as -axis 3, or up to 100 %.")
    joints = tuple(joint for joint in arm.joint_names if joint != gripper)
    return Mapping(
        _device(keys["device"]),
        control(speed) if speed.unit is None else speed.quantity(units.NUMBER),
        buttons,
        control(keys["gripper"])
        if gripper and not match(str(keys["gripper"]), ["none"])
        else Control(),
        {axis: control(entry) for axis, entry in laid_over("end_effector", AXES).items()},
        {joint: control(entry) for joint, entry in laid_over("joints", joints).items()},
    )


def _device(entry: Entry) -> tuple[int, int] | None:
    if match(entry.text(), ["any"]):
        return None
    if not (found := re.fullmatch(r"([0-9a-f]{4}):([0-9a-f]{4})", entry.text().lower())):
        raise entry.error(f"{quoted(entry.text())} is not a USB id", "Write 046d:c215, or any.")
    return int(found[1], 16), int(found[2], 16)


def _control(entry: Entry, dead_zone: Entry, curve: Entry) -> Control:
    if isinstance(entry.value, dict):
        keys = entry.fields(("control", "dead_zone", "curve"))
        entry, dead_zone = keys["control"].required("axis 0"), keys["dead_zone"] or dead_zone
        curve = keys["curve"] or curve
    text = entry.text().lower().strip()
    rest = text.removeprefix("shift").lstrip()
    if len(rest) > 60 or not re.fullmatch(f"(?:{_TERM})+", rest):
        raise entry.error(
            f"{quoted(entry.text())} is not a control",
            "Write one such as `-axis 1`, `hat y`, `shift axis 2` or `button 4 - button 2`.",
        )
    terms = tuple(
        (-1 if sign == "-" else 1, kind or "hat", int(number) if kind else "xy".index(way))
        for sign, kind, number, way in re.findall(_TERM, rest)
    )
    if (dead := dead_zone.size(units.NUMBER)) >= 0.9:
        raise dead_zone.error(f"is {dead_zone}", "Give a share of the travel, such as 8 %.")
    if not 0.25 <= (power := curve.size(units.NUMBER)) <= 5:
        raise curve.error(f"is {curve}", "Give from 0.25 to 5; 1 is a straight line.")
    return Control(terms, text.startswith("shift"), dead, power)
