"""The path of the spot over the canvas, seen as rows that run along x."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from armwright.lab.record import FLOW, HEIGHT
from armwright.lab.setup import LabSetup
from armwright.type_aliases import Array

_FEWEST_ROWS = 3
_STEEPEST_ROWS = 1 / 3  # Travel in y over travel in x.


class _Rows(NamedTuple):
    """The painting ticks that move in x, and the index among them of each row's first."""

    ticks: Array
    starts: Array


class SpotPath:
    """Where the middle of the spot was on the canvas, at the start and after each tick.

    A row is one sprayed pass in one direction of x.

    Args:
        setup: The lab's set-up.
        poses: The tool's poses, one for each row of the record.
        gun: The gun's columns of the record.
    """

    def __init__(self, setup: LabSetup, poses: Array, gun: Array) -> None:
        self._canvas = setup.canvas
        self._gun = gun
        rays = poses[:, :3, :3] @ setup.gun.aim
        hit = setup.canvas.hit(poses[:, :3, 3].T, rays.T)
        self._u = hit.u
        self._v = hit.v

    def row_straightness(self) -> float:
        """Return the worst row's spread in y, or NaN if there is no row."""
        ticks, starts = self._rows
        if not len(starts):
            return math.nan
        before = self._v[ticks - 1]
        after = self._v[ticks]
        highest = np.maximum.reduceat(np.maximum(after, before), starts)
        lowest = np.minimum.reduceat(np.minimum(after, before), starts)
        return float((highest - lowest).max())

    def speed_variation(self) -> float:
        """Return the coefficient of variation of the painting speed, or NaN for a still spot."""
        speeds = np.hypot(*self._steps())
        return float(speeds.std() / speeds.mean()) if speeds.any() else math.nan

    def has_rows(self) -> bool:
        """Return whether the path is made of rows.

        A row counts by its travel, so that a joint's tremor does not make rows of a stroke.
        """
        ticks, starts = self._rows
        if len(starts) < _FEWEST_ROWS:
            return False
        lengths = np.add.reduceat(abs(self._u[ticks] - self._u[ticks - 1]), starts)
        long_rows = (lengths > lengths.max() / 2).sum()
        travel_across, travel_up = abs(self._steps()).sum(axis=1)
        return bool(long_rows >= _FEWEST_ROWS and travel_up < _STEEPEST_ROWS * travel_across)

    def _steps(self) -> Array:
        """Return the spot's travel in u and in v on each painting tick, of shape (2, ticks)."""
        points = np.array([self._u, self._v])
        return points[:, self._painting_ticks] - points[:, self._painting_ticks - 1]

    @functools.cached_property
    def _rows(self) -> _Rows:
        step_across, _ = self._steps()
        direction = np.sign(step_across)
        is_moving = direction != 0
        ticks = self._painting_ticks[is_moving]
        has_turned = np.diff(direction[is_moving], prepend=0) != 0
        follows_a_gap = np.diff(ticks, prepend=-1) > 1
        return _Rows(ticks, starts=np.flatnonzero(follows_a_gap | has_turned))

    @functools.cached_property
    def _painting_ticks(self) -> Array:
        """The ticks that spray between the canvas's sides, in passes that touch the canvas."""
        middle_u, middle_v, _ = self._canvas.middle
        width, height = self._canvas.size
        is_spraying = self._gun[:, FLOW] > 0
        is_between = abs(self._u - middle_u) <= width / 2
        ticks = 1 + np.flatnonzero(is_spraying[1:] & is_between[1:] & is_between[:-1])
        pass_numbers = np.cumsum(np.diff(ticks, prepend=-1) > 1)
        touches = abs(self._v[ticks] - middle_v) <= (height + self._gun[ticks, HEIGHT]) / 2
        return ticks[np.isin(pass_numbers, pass_numbers[touches])]
