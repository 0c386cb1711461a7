"""A job's reference, kept in tables. Compiled code reads them, and so has one size for any job."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.program import lookup
from armwright.motion.move import Move, as_array
from armwright.motion.peaks import path_and_timing
from armwright.motion.piecewise import PieceFinder, Piecewise
from armwright.motion.reference import Reference
from armwright.type_aliases import Array, Scalar

EDGE = 1e-9
"""Rounding may put a tick this far to either side of a step's edge, in seconds."""

_JUST_INSIDE = 1 - 1e-12  # At 1, a joined curve is already at the start of the next step's.
_UNTIMED = Piecewise(np.array([[[0.0], [1.0]]]))


class StepRow(NamedTuple):
    """One step of the run. Each field has a last axis, so that it broadcasts over the joints."""

    number: Array
    start_time: Array
    duration: Array
    start: Array
    target: Array


class JobReference:
    """The reference of planned moves, which repeat in cycles.

    The timings of all the moves are joined into one curve, and so are their paths.

    Args:
        moves: The moves of one cycle.
        times: When each step of the run begins, and then when the last one ends.
        presses: The force with which each step of a cycle presses.
    """

    def __init__(self, moves: Sequence[Move], times: Array, presses: Array) -> None:
        self._presses = presses if presses.any() else None
        paths, timings = zip(*map(path_and_timing, moves), strict=True)
        self._count = len(moves)
        self._path = Piecewise.joined(paths)
        self._timing = Piecewise.joined([timing or _UNTIMED for timing in timings])
        numbers = np.arange(len(times) - 1) % len(moves)
        of_moves = np.array([[move.duration, *move.start, *move.target] for move in moves])
        self._rows = np.column_stack([numbers, times[:-1], of_moves[numbers]])
        self._length = float(times[-1])
        lasting = np.flatnonzero(np.diff(times) > 0)
        self._lasting_steps = lasting.astype(np.float64)[:, None]
        self._finder = PieceFinder(np.append(times[lasting], self._length) / self._length)

    def index_at(self, t: Scalar) -> Array:
        """Return the index of the step that a time is in. A step that takes no time has none."""
        share = np.clip((as_array(t)[..., None] + EDGE) * (1 / self._length), 0.0, 1.0)
        piece, _, _ = self._finder.find(share)
        return lookup(self._lasting_steps, piece[..., 0])[..., 0]

    def row(self, index: Scalar) -> StepRow:
        """Return the step of the run with this index, which may be traced, or an array."""
        row = lookup(self._rows, index)
        start, target = np.split(row[..., 3:], 2, axis=-1)
        return StepRow(row[..., 0:1], row[..., 1:2], row[..., 2:3], start, target)

    def at(self, t: ArrayLike) -> Reference:
        """Return the reference at a time of the run, or at each of many."""
        times = as_array(t)
        return self.within(self.row(self.index_at(times)), times[..., None])

    def within(self, step: StepRow, t: Scalar) -> Reference:
        """Return one step's reference at a time of the run. Once it has moved, it holds still."""
        elapsed = t - step.start_time
        rate = 1 / np.where(step.duration > 0, step.duration, 1.0)
        x = np.clip(elapsed * rate, 0.0, _JUST_INSIDE)
        s, speed, acceleration = self._of_step(self._timing, step.number, x)
        s = np.clip(s, 0.0, _JUST_INSIDE)
        q, slope, curvature = self._of_step(self._path, step.number, s)
        has_begun = elapsed >= -EDGE
        has_arrived = has_begun & (elapsed >= step.duration - EDGE)
        is_moving = has_begun & ~has_arrived
        speed = np.where(is_moving, speed * rate, 0.0)
        acceleration = np.where(is_moving, acceleration * (rate * rate), 0.0)
        return Reference(
            np.where(has_arrived, step.target, q),
            slope * speed,
            slope * acceleration + curvature * (speed * speed),
            press=self.press_in(step),
        )

    def press_in(self, step: StepRow) -> Array | None:
        """Return the force with which a step presses, or None if no step of the job does."""
        return None if self._presses is None else lookup(self._presses, step.number[..., 0])

    def _of_step(self, joined: Piecewise, number: Array, x: Array) -> tuple[Array, Array, Array]:
        """Return the value and two derivatives of one step's share of a joined curve."""
        value, slope, curvature = joined.at((number + x) / self._count)
        return value, slope * (1 / self._count), curvature * (1 / self._count**2)
