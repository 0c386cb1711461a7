"""What a program did: its canvas, its record, and their scores."""

from __future__ import annotations

import functools
import io
import math
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from armwright.files.encoders import json_ready
from armwright.files.input_record import InputFiles
from armwright.files.writing import write_output
from armwright.lab.canvas import colours
from armwright.lab.errors import ProgramError
from armwright.lab.setup import LabSetup
from armwright.lab.strokes import Stroke, measure_strokes
from armwright.lab.targets import Judgement
from armwright.type_aliases import Array

VERSION = 1
COVERED = 25.0
"""The level from which a pixel counts as covered."""
_FEWEST_ROWS = 3
_STEEPEST_ROWS = 1 / 3  # Travel in y over travel in x.
_FILLED = 0.5  # The coverage from which an area was painted, and not some lines.


class Coat(NamedTuple):
    """Of the canvas less its border: the mean level, deviation over mean, and share covered."""

    mean: float
    variation: float
    coverage: float


@dataclass(frozen=True, eq=False)
class Painting:
    """`levels` is the canvas, top row first. The series have a row for the start and for each tick.

    A score is NaN if nothing was painted for it to judge. `pattern` says which scores suit what
    was painted. `target` is the judgement of an exercise, and None for any other program.
    """

    program: Path
    finished: bool
    error: ProgramError | None
    output: str = field(repr=False)
    notices: tuple[str, ...]
    levels: Array = field(repr=False)
    _record: Array = field(repr=False)
    setup: LabSetup = field(repr=False)
    _inputs: InputFiles = field(default_factory=InputFiles, kw_only=True, repr=False)
    target: Judgement | None = field(default=None, kw_only=True, repr=False)

    @property
    def ticks(self) -> int:
        return len(self._record) - 1

    @property
    def t(self) -> Array:
        return np.arange(len(self._record)) * self.setup.tick

    @property
    def q(self) -> Array:
        return np.split(self._record[:, :-3], 3, axis=1)[0]

    @property
    def qd(self) -> Array:
        return np.split(self._record[:, :-3], 3, axis=1)[1]

    @property
    def torque(self) -> Array:
        """The mean over each tick. NaN without dynamics."""
        return np.split(self._record[:, :-3], 3, axis=1)[2]

    @property
    def power(self) -> Array:
        return self.torque * np.diff(self.q, axis=0, prepend=self.q[:1]) / self.setup.tick

    @property
    def peak_torque(self) -> float:
        """The largest torque of any joint while the gun sprays. NaN without dynamics."""
        return _peak(self.torque[self.is_spraying])

    @property
    def peak_power(self) -> float:
        """The largest power of any joint, driving or braking, while the gun sprays."""
        return _peak(self.power[self.is_spraying])

    @property
    def is_spraying(self) -> Array:
        return self._record[:, -3] > 0

    @property
    def tip(self) -> Array:
        return self._poses[:, :3, 3]

    @functools.cached_property
    def coat(self) -> Coat:
        canvas = self.setup.canvas
        border = min(1, min(canvas.size) / 10)
        across, down = (
            round(border * n / size) for n, size in zip(canvas.pixels, canvas.size, strict=True)
        )
        inner = self.levels[down : -down or None, across : -across or None]
        mean = float(inner.mean())
        return Coat(
            mean, float(inner.std() / mean) if mean else math.nan, float((inner >= COVERED).mean())
        )

    @property
    def straightness(self) -> float:
        """The worst row's spread in y. A row is one sprayed pass in one direction of x."""
        ticks, starts = self._rows
        if not len(starts):
            return math.nan
        v = self._aim[1]
        highest = np.maximum.reduceat(np.maximum(v[ticks], v[ticks - 1]), starts)
        lowest = np.minimum.reduceat(np.minimum(v[ticks], v[ticks - 1]), starts)
        return float((highest - lowest).max())

    @property
    def speed_variation(self) -> float:
        """Deviation over mean, of the spot's speed while it paints."""
        speeds = np.hypot(*self._steps)
        return float(speeds.std() / speeds.mean()) if speeds.any() else math.nan

    @functools.cached_property
    def stroke(self) -> Stroke | None:
        """The scores of a stroke in any direction, or the worst of several.

        It is None for rows, and for a path that is no stroke, such as a dot or a circle.
        """
        if self._has_rows or not self.levels.any():
            return None
        return measure_strokes(self.setup, self.q, self._record[:, -3:], self.levels)

    @property
    def pattern(self) -> str:
        """What was painted: "blank", "strokes", "rows" along x, another "area", or "other"."""
        if not self.levels.any():
            return "blank"
        if self._has_rows:
            return "rows"
        is_single = self.stroke is not None and self.stroke.strokes == 1
        if self.coat.coverage >= _FILLED and not is_single:
            return "area"
        return "strokes" if self.stroke else "other"

    def image(self) -> Array:
        """RGB bytes."""
        return colours(self.levels)

    def write_png(self, path: str | os.PathLike[str]) -> None:
        write_output(Path(path), png_of(self.levels), inputs=self._inputs)

    def write_report(self, path: str | os.PathLike[str]) -> None:
        from armwright.lab.report import render

        write_output(Path(path), render(self).encode(), inputs=self._inputs)

    def to_dict(self) -> dict[str, Any]:
        return json_ready(
            {
                "version": VERSION,
                "program": str(self.program),
                "finished": self.finished,
                "ticks": self.ticks,
                "coat": self.coat._asdict(),
                "straightness": self.straightness,
                "speed_variation": self.speed_variation,
                "pattern": self.pattern,
                "stroke": self.stroke and asdict(self.stroke),
                "peak_torque": self.peak_torque,
                "peak_power": self.peak_power,
                "target": self.target and self.target.to_dict(),
                "error": self.error and vars(self.error),
                "notices": self.notices,
                "output": self.output,
            }
        )

    @functools.cached_property
    def _poses(self) -> Array:
        return self.setup.arm.pose(self.q)

    @functools.cached_property
    def _aim(self) -> Array:
        """The middle of the spot, in the canvas's coordinates."""
        rays = self._poses[:, :3, :3] @ self.setup.gun.aim
        return np.array(self.setup.canvas.hit(self.tip.T, rays.T)[:2])

    @property
    def _steps(self) -> Array:
        """The spot's travel in u and in v, on each tick of the passes."""
        return self._aim[:, self._passes] - self._aim[:, self._passes - 1]

    @functools.cached_property
    def _rows(self) -> tuple[Array, Array]:
        """The ticks of the passes that move in x, and the index among them of each row's first."""
        way = np.sign(self._steps[0])
        ticks = self._passes[way != 0]
        has_turned = np.diff(way[way != 0], prepend=0) != 0
        return ticks, np.flatnonzero((np.diff(ticks, prepend=-1) > 1) | has_turned)

    @property
    def _has_rows(self) -> bool:
        """A row counts by its travel, so that a joint's tremor does not make rows of a stroke."""
        ticks, starts = self._rows
        if len(starts) < _FEWEST_ROWS:
            return False
        u = self._aim[0]
        lengths = np.add.reduceat(abs(u[ticks] - u[ticks - 1]), starts)
        across, up = abs(self._steps).sum(axis=1)
        has_enough = (lengths > lengths.max() / 2).sum() >= _FEWEST_ROWS
        return bool(has_enough and up < _STEEPEST_ROWS * across)

    @functools.cached_property
    def _passes(self) -> Array:
        """The ticks that spray between the canvas's sides, in runs that touch it."""
        canvas, (u, v) = self.setup.canvas, self._aim
        is_over = abs(u - canvas.middle[0]) <= canvas.size[0] / 2
        ticks = 1 + np.flatnonzero(self.is_spraying[1:] & is_over[1:] & is_over[:-1])
        runs = np.cumsum(np.diff(ticks, prepend=-1) > 1)
        touches = abs(v[ticks] - canvas.middle[1]) <= (canvas.size[1] + self._record[ticks, -2]) / 2
        return ticks[np.isin(runs, runs[touches])]


def _peak(values: Array) -> float:
    return float(abs(values).max()) if values.size else math.nan


def png_of(levels: Array) -> bytes:
    from PIL import Image

    Image.fromarray(colours(levels)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
