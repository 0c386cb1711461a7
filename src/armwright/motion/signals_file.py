"""CSV files of signals over time: paths to follow, and logs of an arm."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armwright.errors import InputError, Place, folded
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.table_file import Table, parse_table
from armwright.parsing.yaml_file import decode
from armwright.type_aliases import Array

MAX_SIZE = 100 * MEGABYTE
MAX_ROWS = 500_000
_TIME_NAMES = ("t", "time", "timestamp", "stamp", "seconds")
# A joint's column is named by one of these words, with the joint's name or number.
_QUANTITY_WORDS = {
    "position": ("q", "pos", "position", "angle", "theta", "joint", "j"),
    "velocity": ("qd", "dq", "v", "vel", "velocity"),
    "torque": ("tau", "torque", "effort", "u", "force"),
}
_TOOL_COORDINATES = {
    "x": units.LENGTH,
    "y": units.LENGTH,
    "z": units.LENGTH,
    "roll": units.ANGLE,
    "pitch": units.ANGLE,
    "yaw": units.ANGLE,
}


@dataclass(frozen=True)
class Signals:
    """The columns of a file, in SI."""

    table: Table
    t: Array
    lines: list[int]
    """The line of each row in the file."""
    found: dict[str, Array]
    """Joint quantities, which have a column for each joint, and tool coordinates, by name."""
    unused: list[str]
    """The names of the columns that are none of these."""

    def required(self, quantity: str, arm: Arm) -> Array:
        """Return a joint quantity, such as "position", or refuse a file that lacks it."""
        if quantity not in self.found:
            raise _no_column(self.table, quantity, arm, 0)
        return self.found[quantity]

    def place(self, row: int) -> Place:
        """Return where a row is in the file."""
        return Place(self.table.place.file, self.lines[row])


def read_signals(path: Path, arm: Arm) -> Signals:
    """Read a file's times, and whichever joint quantities and tool coordinates it has."""
    known = _known_names(arm)
    table = parse_table(
        decode(read_bytes(path, MAX_SIZE), str(path)),
        str(path),
        is_header=_is_header,
        header_example="time,q1,q2",
        is_name=lambda name: _normalised(name) in known,
        max_rows=MAX_ROWS,
    )
    columns = _Columns(table, arm)
    lines = [line for line, _ in table.rows]
    t = np.asarray(columns.take(_TIME_NAMES, units.TIME))
    _check_times(t, str(path), lines)
    found = {}
    for quantity in _QUANTITY_WORDS:
        values = columns.take_for_joints(quantity)
        if values is not None:
            found[quantity] = values
    if "position" not in found:
        for name, kind in _TOOL_COORDINATES.items():
            values = columns.take([name], kind)
            if values is not None:
                found[name] = values
    return Signals(table, t, lines, found, columns.unused())


def unwrapped(q: Array, is_turning: Array) -> Array:
    """Return the rows without the jumps of a whole turn, in the joints that `is_turning` marks."""
    return np.where(is_turning, np.unwrap(q, axis=0), q)


class _Columns:
    """Finds a table's columns by any of their spellings, and remembers which were taken."""

    def __init__(self, table: Table, arm: Arm) -> None:
        self._table = table
        self._arm = arm
        self._names = [_normalised(name) for name in table.names]
        self._taken: set[int] = set()

    def take(self, spellings: Collection[str], kind: units.Kind) -> Array | None:
        """Return the one column that has any of these names, or None if there is none."""
        table = self._table
        matches = [i for i, name in enumerate(self._names) if name in spellings]
        if len(matches) > 1:
            both = " and ".join(f"'{table.names[i]}'" for i in matches)
            raise table.place.error(f"the columns {both} say the same", "Remove or rename one.")
        self._taken.update(matches)
        return np.array(table.column(matches[0], kind)) if matches else None

    def take_for_joints(self, quantity: str) -> Array | None:
        """Return a quantity's column for each joint, or None if no joint has one."""
        arm = self._arm
        counts_from_zero = not _numbered(quantity, 0).isdisjoint(self._names)
        first_number = 0 if counts_from_zero else 1
        columns = []
        missing = []
        for j, joint_type in enumerate(arm.joint_types):
            spellings = _spellings(quantity, arm, j, first_number)
            column = self.take(spellings, units.JOINT_KINDS[joint_type][quantity])
            if column is None:
                missing.append(j)
            else:
                columns.append(column)
        if columns and missing:
            raise _no_column(self._table, quantity, arm, missing[0])
        self._refuse_extra_joint(_numbered(quantity, len(arm.joint_names) + first_number))
        return np.column_stack(columns) if columns else None

    def unused(self) -> list[str]:
        """Return the names of the columns that have not been taken."""
        return [name for i, name in enumerate(self._table.names) if name and i not in self._taken]

    def _refuse_extra_joint(self, spellings: set[str]) -> None:
        for i, name in enumerate(self._names):
            if name in spellings and i not in self._taken:
                raise self._table.place.error(
                    f"there is a column '{self._table.names[i]}', and the arm has "
                    f"{len(self._arm.joint_names)} joints",
                    "Check that the file is for this arm, or name the columns after the joints.",
                )


def _normalised(name: str) -> str:
    """Return a name without its case and punctuation, so that `Joint.1` is `joint_1`."""
    return folded(re.sub(r"[./\[\]]", " ", name)).strip("_")


def _is_header(names: list[str]) -> bool:
    return len(names) > 1 and any(_normalised(name) in _TIME_NAMES for name in names)


def _known_names(arm: Arm) -> set[str]:
    """Return every name that a column could have, whether joints are counted from 0 or from 1."""
    known = {*_TIME_NAMES, *_TOOL_COORDINATES}
    for quantity in _QUANTITY_WORDS:
        for j in range(len(arm.joint_names)):
            known |= _spellings(quantity, arm, j, first_number=0)
            known |= _spellings(quantity, arm, j, first_number=1)
    return known


def _numbered(quantity: str, number: int) -> set[str]:
    """Return the names that give a quantity with a joint's number, such as q1 and pos_1."""
    return {f"{word}{gap}{number}" for word in _QUANTITY_WORDS[quantity] for gap in ("", "_")}


def _spellings(quantity: str, arm: Arm, j: int, first_number: int) -> set[str]:
    """Return the names that the column of a quantity of joint j may have."""
    name = _normalised(arm.joint_names[j])
    # Where a joint is itself named like `joint2`, that is its name and not a number.
    spellings = _numbered(quantity, j + first_number) - set(map(_normalised, arm.joint_names))
    for word in _QUANTITY_WORDS[quantity]:
        spellings |= {f"{word}_{name}", f"{name}_{word}"}
    if quantity == "position":
        spellings.add(name)
    return spellings


def _check_times(t: Array, file: str, lines: list[int]) -> None:
    fix = "Give two or more rows in rising time, with enough decimals to tell them apart."
    if len(t) < 2:
        raise Place(file, lines[0]).error("there is only one row", fix)
    is_not_later = np.diff(t) <= 0
    if is_not_later.any():
        row = int(np.argmax(is_not_later)) + 1
        raise Place(file, lines[row]).error(
            f"the time {t[row]:g} s does not follow an earlier one", fix
        )


def _no_column(table: Table, quantity: str, arm: Arm, j: int) -> InputError:
    word = _QUANTITY_WORDS[quantity][0]
    name = arm.joint_names[j]
    return table.place.error(
        f"no column gives the {quantity} of '{name}'", f"Name one {word}{j + 1} or {word}_{name}."
    )
