"""Reading a move from a CSV file of times, with joint values or with the tool's poses."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from armwright.description import transforms
from armwright.errors import folded
from armwright.mechanics import Arm, PathError
from armwright.mechanics.arm import description_of, model_of
from armwright.mechanics.joint_path import PathWording
from armwright.motion.move import Move
from armwright.motion.signals_file import Signals, read_signals, unwrapped
from armwright.type_aliases import Array

_NOTE_COLUMNS = ("note", "notes", "remarks", "comment")
_SMALL_STEP = math.pi / 4
_TOO_QUICK = 20.0  # In rad/s, for a whole turn from one row to the next.
_IN_A_STUDY = PathWording(guess="move.from")


def read_path(path: Path, arm: Arm, guess: Array | None) -> Move:
    """Read a path. `guess` is the pose that it starts from, which picks a tool path's branch."""
    signals = read_signals(path, arm)
    _refuse_other_columns(signals, arm)
    is_of_the_tool = "position" not in signals.found and {"x", "y"} <= signals.found.keys()
    q = _follow_tool(signals, arm, guess) if is_of_the_tool else _joint_rows(signals, arm, guess)
    return Move.through(signals.t, q)


def _refuse_other_columns(signals: Signals, arm: Arm) -> None:
    place = signals.table.place
    for name in signals.unused:
        if folded(name) not in _NOTE_COLUMNS:
            raise place.error(
                f"unknown column '{name}'",
                f"A path has time with {', '.join(arm.joint_names)}; or with x, y, z and "
                "optionally roll, pitch, yaw.",
            )
    for quantity in ("velocity", "acceleration", "torque"):
        if quantity in signals.found:
            raise place.error(
                f"has columns of {quantity}, and a path is a spline through its positions alone",
                "Remove them.",
            )


def _joint_rows(signals: Signals, arm: Arm, start: Array | None) -> Array:
    """Return the file's joint values, once they are known to be in range and to begin at start."""
    q = signals.required("position", arm)
    for joint, column in zip(description_of(arm).free_joints, q.T, strict=True):
        for row in (column.argmin(), column.argmax()):
            joint.check_in_range(float(column[row]), signals.place(row))
    q = _without_wraps(signals.t, q, arm)
    if start is not None and not np.allclose(start, q[0], rtol=0, atol=1e-3):
        raise signals.table.place.error("its first row is not move.from", "Remove move.from.")
    return q


def _follow_tool(signals: Signals, arm: Arm, guess: Array | None) -> Array:
    """Return the joint values that take the tool through the file's positions or poses."""
    found = signals.found
    zero = 0 * signals.t
    targets = np.column_stack([found.get(axis, zero) for axis in "xyz"])
    angles = [found[name] for name in ("roll", "pitch", "yaw") if name in found]
    if len(angles) in (1, 2):
        raise signals.table.place.error(
            "has only some of roll, pitch and yaw", "Give all three, or none."
        )
    if angles:
        targets = np.array(list(map(transforms.from_xyz_rpy, targets, np.column_stack(angles))))
    try:
        return model_of(arm).follow_path(signals.t, targets, guess=guess, wording=_IN_A_STUDY).q
    except PathError as error:
        row = int(np.searchsorted(signals.t, error.time))
        raise signals.place(row).error(error.problem, error.fix) from None


def _without_wraps(t: Array, q: Array, arm: Arm) -> Array:
    """Unwrap each joint that can turn without end, if its column shows a wrap.

    Rows that are far apart may well mean a whole turn. So a step of about a turn is a wrap only
    if it is too quick to be meant, if the joint has a continuous velocity once the turn is
    subtracted, or if the column is a log: it stays within one turn, and moves in small steps except
    at its wraps.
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
