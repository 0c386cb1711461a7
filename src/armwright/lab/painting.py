"""What a program did: its canvas, its record, and their scores."""

from __future__ import annotations

import functools
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armwright.files.encoders import json_ready
from armwright.files.input_record import InputFiles
from armwright.files.writing import write_output
from armwright.lab.canvas_image import colours, png_of
from armwright.lab.errors import ProgramError
from armwright.lab.record import FLOW, RecordColumns, split_record
from armwright.lab.setup import LabSetup
from armwright.lab.spot_path import SpotPath
from armwright.lab.strokes import Stroke, measure_strokes
from armwright.lab.targets import ExerciseResult
from armwright.type_aliases import Array, FilePath, Json

VERSION = 1
"""The version of a painting's JSON and report."""
COVERED = 25.0
"""The level from which a pixel counts as covered."""
_AREA_COVERAGE = 0.5  # From this coverage on, the painting counts as an area rather than lines.


class Coat(NamedTuple):
    """The scores of the paint on the canvas.

    They leave out a border of 1 unit of length, or a tenth of the shorter side if that is less.

    Attributes:
        mean: The mean level of the paint, where 0 is white, 255 is red and 510 is black.
        variation: The level's standard deviation over its mean. It is NaN on a blank canvas.
        coverage: The fraction of the pixels that have a level of 25 or more, from 0 to 1.

    Example:
        >>> from pathlib import Path
        >>> from armwright.lab import paint
        >>> _ = Path("stroke.mc").write_text(
        ...     "int main() { gun_on(); queue_velocity_polynomials([-0.1; 0], 5); }"
        ... )
        >>> coat = paint("stroke.mc").coat
        >>> round(coat.mean, 2), round(coat.coverage, 2)
        (0.65, 0.01)
    """

    mean: float
    variation: float
    coverage: float


@dataclass(frozen=True, eq=False)
class Painting:
    """What a program painted, how the arm moved, and the scores of both. `paint` returns one.

    Each time series has a row for the start and a row for each tick. A score is NaN if nothing was
    painted for it to judge, and `pattern` says which scores suit what was painted.

    Attributes:
        program: The program's file.
        finished: Whether the program ran to its end.
        error: The mistake that ended the program, or None.
        output: What the program printed.
        notices: Warnings, such as that a joint was held back by its limit.
        levels: The paint's level in each pixel, top row first. 0 is white, and 255 is red.
        setup: The set-up in which the program ran.
        target: How the run stands against its exercise's target. It is None if the program is not
            an exercise.

    Example:
        >>> from pathlib import Path
        >>> from armwright.lab import paint
        >>> _ = Path("stroke.mc").write_text(
        ...     "int main() { gun_on(); queue_velocity_polynomials([-0.1; 0], 5); }"
        ... )
        >>> painting = paint("stroke.mc")
        >>> painting.pattern, painting.q.shape, painting.image().shape
        ('strokes', (101, 2), (200, 400, 3))
        >>> round(painting.stroke.length, 1)
        11.1
        >>> painting.to_dict()["ticks"]
        100
        >>> painting.write_png("stroke.png")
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
    target: ExerciseResult | None = field(default=None, kw_only=True, repr=False)

    @property
    def ticks(self) -> int:
        """The number of ticks that the program ran for."""
        return len(self._record) - 1

    @property
    def t(self) -> Array:
        """The simulated time in seconds, of shape (ticks + 1,)."""
        return np.arange(len(self._record)) * self.setup.tick

    @property
    def q(self) -> Array:
        """The joint positions in radians or lengths, of shape (ticks + 1, n)."""
        return self._columns.q

    @property
    def qd(self) -> Array:
        """The joint velocities per second, of shape (ticks + 1, n)."""
        return self._columns.qd

    @property
    def torque(self) -> Array:
        """Each tick's mean torques in N m or N, of shape (ticks + 1, n). NaN without dynamics."""
        return self._columns.torque

    @property
    def power(self) -> Array:
        """Each tick's mean joint powers in W, of shape (ticks + 1, n). NaN without dynamics."""
        return self.torque * np.diff(self.q, axis=0, prepend=self.q[:1]) / self.setup.tick

    @property
    def peak_torque(self) -> float:
        """The largest torque of any joint while the gun sprays. It is NaN without dynamics."""
        return _peak(self.torque[self.is_spraying])

    @property
    def peak_power(self) -> float:
        """The largest power of any joint, driving or braking, while the gun sprays, in W."""
        return _peak(self.power[self.is_spraying])

    @property
    def is_spraying(self) -> Array:
        """Whether paint flowed during each tick, of shape (ticks + 1,)."""
        return self._columns.gun[:, FLOW] > 0

    @property
    def tip(self) -> Array:
        """The tip's x, y and z in the world, of shape (ticks + 1, 3)."""
        return self._poses[:, :3, 3]

    @functools.cached_property
    def coat(self) -> Coat:
        """The paint's mean level, its variation and its coverage, inside the canvas's border."""
        canvas = self.setup.canvas
        width, height = canvas.size
        columns, rows = canvas.pixels
        border = min(1, min(width, height) / 10)
        border_columns = round(border * columns / width)
        border_rows = round(border * rows / height)
        inner = self.levels[
            border_rows : rows - border_rows, border_columns : columns - border_columns
        ]
        mean = float(inner.mean())
        return Coat(
            mean=mean,
            variation=float(inner.std() / mean) if mean else math.nan,
            coverage=float((inner >= COVERED).mean()),
        )

    @property
    def straightness(self) -> float:
        """The worst row's spread in y. A row is one sprayed pass in one direction of x."""
        return self._spot_path.row_straightness()

    @property
    def speed_variation(self) -> float:
        """The standard deviation of the spot's speed while it paints, over the mean speed."""
        return self._spot_path.speed_variation()

    @functools.cached_property
    def stroke(self) -> Stroke | None:
        """The scores of a stroke in any direction, or the worst of several.

        It is None for rows, and for a path that is no stroke, such as a dot or a circle.
        """
        if self._spot_path.has_rows() or not self.levels.any():
            return None
        return measure_strokes(self.setup, self.q, self._columns.gun, self.levels)

    @property
    def pattern(self) -> str:
        """What was painted: "blank", "strokes", "rows" along x, another "area", or "other"."""
        if not self.levels.any():
            return "blank"
        if self._spot_path.has_rows():
            return "rows"
        is_one_stroke = self.stroke is not None and self.stroke.strokes == 1
        if self.coat.coverage >= _AREA_COVERAGE and not is_one_stroke:
            return "area"
        return "strokes" if self.stroke else "other"

    def image(self) -> Array:
        """Return the canvas as RGB bytes, of shape (rows, columns, 3), with the top row first."""
        return colours(self.levels)

    def write_png(self, path: FilePath) -> None:
        """Write the canvas as a picture.

        Args:
            path: The PNG file to write.

        Raises:
            InputError: The file can't be written, or is one that the run has read.
        """
        write_output(Path(path), png_of(self.levels), inputs=self._inputs)

    def write_report(self, path: FilePath) -> None:
        """Write a page with the canvas, the scores and the plots, which opens without a network.

        Args:
            path: The HTML file to write.

        Raises:
            InputError: The file can't be written, or is one that the run has read.
        """
        from armwright.lab.report import render  # Plotly is slow to import.

        write_output(Path(path), render(self, VERSION).encode(), inputs=self._inputs)

    def to_dict(self) -> dict[str, Json]:
        """Return the outcome and the scores as `armwright paint --json` prints them.

        A score that is NaN becomes None.
        """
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
                "stroke": asdict(self.stroke) if self.stroke else None,
                "peak_torque": self.peak_torque,
                "peak_power": self.peak_power,
                "target": self.target.to_dict() if self.target else None,
                "error": vars(self.error) if self.error else None,
                "notices": self.notices,
                "output": self.output,
            }
        )

    @property
    def _columns(self) -> RecordColumns:
        return split_record(self._record)

    @functools.cached_property
    def _poses(self) -> Array:
        return self.setup.arm.pose(self.q)

    @functools.cached_property
    def _spot_path(self) -> SpotPath:
        return SpotPath(self.setup, self._poses, self._columns.gun)


def _peak(values: Array) -> float:
    return float(abs(values).max()) if values.size else math.nan
