"""CSV files of signals over time: paths to follow, and logs of an arm."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armwright.description import transforms
from armwright.errors import Place, folded
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.mechanics import Arm, PathError
from armwright.mechanics.parts import description_of
from armwright.motion.move import Move
from armwright.parsing import units
from armwright.parsing.table_file import Table, parse_table
from armwright.parsing.yaml_file import decode
from armwright.type_aliases import Array

MAX_SIZE, MAX_ROWS = 100 * MEGABYTE, 500_000
_SMALL_STEP = math.pi / 4
_TOO_QUICK = 20.0  # In rad/s, for a whole turn from one row to the next.
_TIME = ("t", "time", "timestamp", "stamp", "seconds")
_WORDS = {
    "position": ("q", "pos", "position", "angle", "theta", "joint", "j"),
    "velocity": ("qd", "dq", "v", "vel", "velocity"),
    "torque": ("tau", "torque", "effort", "u", "force"),
}
_TOOL = {"x": units.LENGTH, "y": units.LENGTH, "z": units.LENGTH}
_TOOL |= {"roll": units.ANGLE, "pitch": units.ANGLE, "yaw": units.ANGLE}


def _plain(name: str) -> str:
    return folded(re.sub(r"[./\[\]]", " ", name)).strip("_")


@dataclass(frozen=True)
class Signals:
    table: Table
    t: Array
    lines: list[int]
    found: dict[str, Array]
    """Joint quantities with a column for each joint, and tool coordinates."""
    unused: list[str]

    def required(self, quantity: str, arm: Arm) -> Array:
        if quantity not in self.found:
            raise _no_column(self.table, quantity, arm, 0)
        return self.found[quantity]


def read_signals(path: Path, arm: Arm) -> Signals:
    known = {
        name
        for q in _WORDS
        for first in (0, 1)
        for j in range(len(arm.joint_names))
        for name in _spellings(q, arm, j, first)
    }
    known |= {*_TIME, *_TOOL}
    table = parse_table(
        decode(read_bytes(path, MAX_SIZE), str(path)),
        str(path),
        is_header=lambda names: len(names) > 1 and any(_plain(name) in _TIME for name in names),
        header_example="time,q1,q2",
        is_name=lambda name: _plain(name) in known,
        max_rows=MAX_ROWS,
    )
    names, used = list(map(_plain, table.names)), set()

    def column(spellings: list[str], kind: units.Kind) -> Array | None:
        matches = [i for i, name in enumerate(names) if name in spellings]
        if len(matches) > 1:
            both = " and ".join(f"'{table.names[i]}'" for i in matches)
            raise table.place.error(f"the columns {both} say the same", "Remove or rename one.")
        used.update(matches)
        return np.array(table.column(matches[0], kind)) if matches else None

    t, found = np.asarray(column(list(_TIME), units.TIME)), {}
    if len(t) < 2 or (np.diff(t) <= 0).any():
        row = int(np.argmax(np.append(False, np.diff(t) <= 0)))
        raise Place(str(path), table.rows[row][0]).error(
            f"the time {t[row]:g} s does not follow an earlier one"
            if row
            else "there is only one row",
            "Give two or more rows in rising time, with enough decimals to tell them apart.",
        )
    for quantity, words in _WORDS.items():
        first = int(not any(f"{word}{gap}0" in names for word in words for gap in ("", "_")))
        kinds = (units.JOINT_KINDS[kind][quantity] for kind in arm.joint_types)
        columns = [
            column(list(_spellings(quantity, arm, j, first)), kind) for j, kind in enumerate(kinds)
        ]
        absent = [j for j, values in enumerate(columns) if values is None]
        if absent and len(absent) < len(columns):
            raise _no_column(table, quantity, arm, absent[0])
        if not absent:
            found[quantity] = np.column_stack(columns)  # type: ignore[arg-type]
        beyond = [f"{word}{gap}{len(columns) + first}" for word in words for gap in ("", "_")]
        if extra := [
            table.names[i] for i, name in enumerate(names) if name in beyond and i not in used
        ]:
            raise table.place.error(
                f"there is a column '{extra[0]}', and the arm has {len(columns)} joints",
                "Check that the file is for this arm, or name the columns after the joints.",
            )
    for name, kind in _TOOL.items():
        if "position" not in found and (values := column([name], kind)) is not None:
            found[name] = values
    unused = [name for i, name in enumerate(table.names) if name and i not in used]
    return Signals(table, t, [line for line, _ in table.rows], found, unused)


def _spellings(quantity: str, arm: Arm, j: int, first: int) -> Iterator[str]:
    name, others = _plain(arm.joint_names[j]), set(map(_plain, arm.joint_names))
    for word in _WORDS[quantity]:
        yield from (f"{word}_{name}", f"{name}_{word}")
        yield from {f"{word}{j + first}", f"{word}_{j + first}"} - others
    if quantity == "position":
        yield name


def _no_column(table: Table, quantity: str, arm: Arm, j: int) -> Exception:
    word, name = _WORDS[quantity][0], arm.joint_names[j]
    return table.place.error(
        f"no column gives the {quantity} of '{name}'", f"Name one {word}{j + 1} or {word}_{name}."
    )


def unwrapped(q: Array, turning: Array) -> Array:
    """The rows without the jumps of a whole turn, in the joints that `turning` marks."""
    return np.where(turning, np.unwrap(q, axis=0), q)


def _without_wraps(t: Array, q: Array, arm: Arm) -> Array:
    """Unwraps each joint that can turn without end, if its column shows a wrap.

    Rows that are far apart may well mean a whole turn. So a step of about a turn is a wrap only
    if it is too quick to be meant, if the joint keeps its velocity once the turn is taken off, or
    if the column is a log: it stays within one turn, and moves in small steps but for its wraps.
    """
    steps = np.diff(q, axis=0)
    left_over = np.diff(np.unwrap(q, axis=0), axis=0)
    is_jump = abs(steps) > math.pi
    is_a_turn = is_jump & (abs(left_over) < math.pi / 2)
    periods = np.diff(t)[:, None]
    plain_velocity = np.pad(np.where(is_jump, 0.0, steps / periods), ((1, 1), (0, 0)))
    is_wrap = abs(steps) / periods > _TOO_QUICK
    for beside in (plain_velocity[:-2], plain_velocity[2:]):
        is_wrap |= abs(left_over / periods - beside) < abs(beside) / 2
    largest_plain_step = np.where(is_jump, 0.0, abs(steps)).max(axis=0, initial=0.0)
    has_small_steps = (largest_plain_step > 0) & (largest_plain_step < _SMALL_STEP)
    is_a_log = has_small_steps & (np.ptp(q, axis=0) < 2 * math.pi - 1e-9)
    is_wrap |= is_a_log & (abs(left_over) < _SMALL_STEP)
    is_revolute = np.array(arm.joint_types) == "revolute"
    is_endless = is_revolute & np.isinf(arm.range).all(axis=1)
    return unwrapped(q, is_endless & (is_a_turn & is_wrap).any(axis=0))


def _check_rows_in_range(q: Array, signals: Signals, arm: Arm) -> None:
    for joint, column in zip(description_of(arm).free_joints, q.T, strict=True):
        for row in (column.argmin(), column.argmax()):
            place = Place(signals.table.place.file, signals.lines[row])
            joint.check_in_range(float(column[row]), place)


def read_path(path: Path, arm: Arm, guess: Array | None) -> Move:
    """Times with joint values, or with tool positions, which are followed from the guess."""
    signals = read_signals(path, arm)
    found, place = signals.found, signals.table.place
    if unknown := [
        name
        for name in signals.unused
        if folded(name) not in ("note", "notes", "remarks", "comment")
    ]:
        raise place.error(
            f"unknown column '{unknown[0]}'",
            f"A path has time with {', '.join(arm.joint_names)}; or with x, y, z and "
            "optionally roll, pitch, yaw.",
        )
    if others := [name for name in ("velocity", "acceleration", "torque") if name in found]:
        raise place.error(
            f"has columns of {others[0]}, and a path is a spline through its positions alone",
            "Remove them.",
        )
    if "position" in found or not {"x", "y"} <= found.keys():
        q = signals.required("position", arm)
        _check_rows_in_range(q, signals, arm)
        q = _without_wraps(signals.t, q, arm)
        if guess is not None and not np.allclose(guess, q[0], rtol=0, atol=1e-3):
            raise place.error("its first row is not move.from", "Remove move.from.")
        return Move.through(signals.t, q)
    zero = 0 * signals.t
    targets = np.column_stack([found.get(axis, zero) for axis in "xyz"])
    angles = [found[name] for name in ("roll", "pitch", "yaw") if name in found]
    if len(angles) in (1, 2):
        raise place.error("has only some of roll, pitch and yaw", "Give all three, or none.")
    if angles:
        targets = np.array(list(map(transforms.from_xyz_rpy, targets, np.column_stack(angles))))
    try:
        return Move.through(
            signals.t, arm.inverse_kinematics_path(signals.t, targets, guess=guess).q
        )
    except PathError as error:
        line = signals.lines[int(np.searchsorted(signals.t, error.time))]
        raise Place(str(path), line).error(
            error.problem, error.fix.replace("a guess", "move.from")
        ) from None
