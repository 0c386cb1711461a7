"""A design as the text of an arm file, which amends the arm that was sized."""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from armwright.description.model import TENSOR_ENTRIES, Description, Inertia, Joint
from armwright.description.reader import bundled_name
from armwright.files.writing import path_from
from armwright.parsing import units
from armwright.verification.sizing.design import Choice, Design, loaded_inertias, mounts_of

MARK = "# Sized by `armwright size`."
"""This line tells a later sizing that the links' masses already include motors."""

_ROUNDING = 1e-13  # Of the largest number in a list.


def arm_text(original: Description, design: Design, path: Path | None) -> str:
    """Return the arm file of a design, to be written to `path` or, for None, to any folder."""
    free_joints = {joint.name: joint for joint in original.free_joints}
    choices = dict(zip(free_joints, design, strict=True))
    masses = [choice.row.mass for choice in design]
    inertias = loaded_inertias(original, mounts_of(original), masses)
    lines = [
        "# Each link's mass includes the motors that it carries.",
        "version: 1",
        f"from: {_text(_source(original.files[0], path))}",
        "joints:",
    ]
    for link in original.links:
        if link.joint is None or not (link.joint.name in choices or link.name in inertias):
            continue
        lines.append(f"  - name: {_text(link.joint.name)}")
        if link.joint.name in choices:
            lines += _motor_lines(choices[link.joint.name])
            lines += _limit_lines(free_joints[link.joint.name], choices[link.joint.name])
        if link.name in inertias:
            lines += _mass_lines(inertias[link.name])
    body = "\n".join([*lines, ""])
    return _first_line(body.encode()) + body


def is_unedited(content: bytes) -> bool:
    """Return whether a file is just as `arm_text` made it, whatever its line ends are now."""
    first, _, body = content.replace(b"\r\n", b"\n").partition(b"\n")
    return first + b"\n" == _first_line(body).encode()


def _first_line(body: bytes) -> str:
    return f"{MARK} Checksum {zlib.crc32(body):08x}.\n"


def _source(original: Path, path: Path | None) -> str:
    """Return how the file names the original. If that is a link, its paths start at the link."""
    if name := bundled_name(original):
        return name
    if path is None or path.is_symlink():  # Through a link, it can be read from two folders.
        return (original.parent.resolve() / original.name).as_posix()
    return (path_from(path.parent, original.parent) / original.name).as_posix()


def _motor_lines(choice: Choice) -> list[str]:
    row = choice.row
    peak = _number(row.peak_torque)
    lines = [
        f"    # {_text(row.name)}, {row.mass:g} kg",
        "    motor:",
        f"      speed_torque: [[0, {peak} Nm], [{_number(row.max_speed)} rad/s, {peak} Nm]]",
        f"      rated_torque: {_number(row.rated_torque)} Nm",
        f"    rotor_inertia: {_number(row.rotor_inertia)} kg m^2",
        f"    gear_ratio: {_number(choice.gear_ratio)}",
    ]
    if row.efficiency is not None:
        lines.append(f"    gear: {{efficiency: {_number(row.efficiency)}, back_efficiency: null}}")
    return lines


def _limit_lines(joint: Joint, choice: Choice) -> list[str]:
    """Return a joint's limits. A speed limit that is kept is inherited, and so stays up to date."""
    kinds = units.JOINT_KINDS[joint.type]
    lines = []
    if joint.max_torque < math.inf:
        old_limit = f"{joint.max_torque:.4g} {kinds['torque'].unit}"
        lines.append(f"    # The row replaces the arm's max_torque of {old_limit}.")
        lines.append(
            "    # If that is a limit for safety or of the structure, remove the next line."
        )
    lines.append("    max_torque: null")
    if choice.top_speed < joint.max_velocity:
        lines.append(f"    max_velocity: {_number(choice.top_speed)}")
    else:
        lines.append("    # The arm's own max_velocity is kept, since the row is no slower.")
    return lines


def _mass_lines(inertia: Inertia) -> list[str]:
    return [
        f"    mass: {_number(inertia.mass)} kg",
        f"    com: {_list(inertia.com)}",
        f"    inertia: {_list(inertia.tensor[entry] for entry in TENSOR_ENTRIES)}",
    ]


def _text(text: str) -> str:
    """Return a text in quotes, on one line. JSON's strings are YAML too."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _number(value: float) -> str:
    return f"{value:.12g}"


def _list(values: Iterable[float]) -> str:
    """Return numbers as a list. Rounding residues become 0, since no moment may be negative."""
    numbers = np.array(list(values))
    numbers[abs(numbers) <= _ROUNDING * max(1.0, abs(numbers).max())] = 0.0
    return f"[{', '.join(map(_number, numbers))}]"
