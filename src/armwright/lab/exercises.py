"""The lab's exercises: what each asks for, and whether a run has done it."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from armwright.examples.catalog import example_files
from armwright.lab.painting import Painting
from armwright.lab.program_setup import header_of, load_own_setup, own_setup_text
from armwright.lab.setup import LabSetup, differences
from armwright.lab.targets import Check, Judgement
from armwright.type_aliases import Array

# A program can set the gun by itself, and more time makes no exercise easier.
_FREE_KEYS = ("gun.flow", "gun.height", "gun.width", "time_limit")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Exercise:
    """One exercise. `name` is the stem of its starter's file, and `task` and `target` are prose."""

    number: int
    name: str
    title: str
    task: str
    target: str
    _checks: Callable[[Painting], list[Check]] = field(repr=False)
    paints: bool = True

    @property
    def starter(self) -> str:
        """The file's name in the example `lab`."""
        return f"{self.name}.mc"

    @property
    def solution(self) -> str:
        """The file's name in the example `lab-solutions`."""
        return f"{self.name}-solved.mc"

    @property
    def next(self) -> Exercise | None:
        return EXERCISES[self.number] if self.number < len(EXERCISES) else None

    @property
    def setup_text(self) -> str:
        """The set-up that its starter carries, as YAML."""
        return own_setup_text(self._starter_file.read_text("utf-8")) or ""

    def load_setup(self, changes: Mapping[str, Any] | None = None) -> LabSetup:
        """Return the set-up that the target is for, with any changes by dotted key."""
        setup = load_own_setup(self._starter_file.read_text("utf-8"), self._starter_file, changes)
        assert setup is not None
        return setup

    def judge(self, painting: Painting) -> Judgement:
        """Compare a run with the target. It must have finished, in the exercise's set-up."""
        changed = [key for key in differences(self._setup, painting.setup) if key not in _FREE_KEYS]
        reason = ""
        if changed and self.paints:
            reason = f"the set-up differs from the exercise's in {', '.join(changed)}"
        elif not painting.finished:
            reason = "the program did not finish"
        return Judgement(self.number, tuple(self._checks(painting)), reason)

    @property
    def _starter_file(self) -> Path:
        return example_files("lab")[0].with_name(self.starter)

    @functools.cached_property
    def _setup(self) -> LabSetup:
        return self.load_setup()


def exercise_of(name: str | Path, source: str = "") -> Exercise | None:
    """Return the exercise that a program works on, or None.

    Args:
        name: The program's file. It decides if the source does not.
        source: The program's text. A header comment with an exercise's number and title, such as
            `// 2. A polynomial move`, marks it under any name. Of several titles, the one that
            the name agrees with decides, or else the first.
    """
    header = header_of(source)
    titled = {}  # By the place of the title in the header.
    for exercise in EXERCISES:
        title = re.escape(f"{exercise.number}. {exercise.title}")
        if found := re.search(rf"^[^\w\n]*{title}\b", header, re.MULTILINE | re.IGNORECASE):
            titled[found.start()] = exercise
    for exercise in titled.values() or EXERCISES:
        if re.match(rf"{exercise.name}(?![a-z])", Path(name).name, re.IGNORECASE):
            return exercise
    return titled[min(titled)] if titled else None


def _equations(painting: Painting) -> list[Check]:
    """The answer is the last four numbers that the program prints."""
    printed = [float(x) for x in re.findall(rf"(?<![\w.]){_NUMBER}", painting.output)[-4:]]
    if len(printed) < 4:
        return [Check("largest error in c", math.nan, most=0.001)]
    error = abs(np.subtract(printed, [0, 0, 0.75, -0.25])).max()
    return [Check("largest error in c", float(error), most=0.001)]


def _move(painting: Painting) -> list[Check]:
    speeds = _speeds(painting)
    at_ends = speeds[[0, -1]].max() / speeds.max() if speeds.any() else math.nan
    return [
        Check("miss at the ends", _miss(painting, (32, 12), (48, 18)), most=0.01),
        Check("end speed over top speed", float(at_ends), most=0.1),
        Check("coverage", painting.coat.coverage, least=0.02),
    ]


def _polynomials(painting: Painting) -> list[Check]:
    return [
        Check("coverage", painting.coat.coverage, least=0.95),
        Check("variation", painting.coat.variation, most=0.3),
    ]


def _jacobian(painting: Painting) -> list[Check]:
    return [
        Check("mean coat", painting.coat.mean, least=214, most=234),
        Check("variation", painting.coat.variation, most=0.03),
    ]


def _feedback(painting: Painting) -> list[Check]:
    speeds = _speeds(painting, is_over_canvas=True)
    return [
        Check("straightness", painting.straightness, most=0.02),
        Check("variation", painting.coat.variation, most=0.05),
        Check("coverage", painting.coat.coverage, least=0.99),
        Check("mean speed", float(speeds.mean()) if speeds.size else math.nan, least=9.5),
    ]


def _curved(painting: Painting) -> list[Check]:
    canvas = painting.setup.canvas
    u, v, distance = canvas.hit(painting.tip[painting.is_spraying].T, np.array([[0], [0], [-1.0]]))
    errors = abs(distance[canvas.holds(u, v)] - 2)
    return [
        Check("mean coat", painting.coat.mean, least=214, most=234),
        Check("variation", painting.coat.variation, most=0.02),
        Check("stand-off error", float(errors.max()) if errors.size else math.nan, most=0.05),
    ]


def _torque(painting: Painting) -> list[Check]:
    """The peaks are of the whole run, so that switching the gun off hides none."""
    stroke = painting.stroke
    peak_torque, peak_power = (
        float(abs(series[1:]).max()) if painting.ticks else math.nan
        for series in (painting.torque, painting.power)
    )
    return [
        Check("torque at any time, N m", peak_torque, most=25),
        Check("power at any time, W", peak_power, most=17),
        Check("time, s", round(float(painting.t[-1]), 9), most=1.05),
        Check("miss at the ends, m", _miss(painting, (0.45, -0.15), (0.45, 0.15)), most=0.002),
        Check("stroke straightness, m", stroke.straightness if stroke else math.nan, most=0.002),
        Check("coverage", painting.coat.coverage, least=0.02),
    ]


def _speeds(painting: Painting, *, is_over_canvas: bool = False) -> Array:
    """The tip's speed on each tick that sprays."""
    counts = painting.is_spraying
    if is_over_canvas:
        counts = counts & painting.setup.canvas.holds(*painting.tip[:, :2].T)
    steps = np.linalg.norm(np.diff(painting.tip, axis=0), axis=1)
    return steps[counts[1:]] / painting.setup.tick


def _miss(painting: Painting, start: tuple[float, float], end: tuple[float, float]) -> float:
    """How far the worse end of the stroke is from its place. NaN unless there is just one."""
    if painting.stroke is None or painting.stroke.strokes != 1:
        return math.nan
    ticks = np.flatnonzero(painting.is_spraying)
    ends = painting.tip[[ticks[0] - 1, ticks[-1]], :2]
    return float(np.linalg.norm(ends - [start, end], axis=1).max())


EXERCISES = (
    Exercise(
        1,
        "1-equations",
        "Simultaneous equations",
        "Complete the four conditions on a cubic, and solve for its coefficients. "
        "This exercise prints its answer, and does not paint.",
        "Print c = 0 0 0.75 -0.25.",
        _equations,
        paints=False,
    ),
    Exercise(
        2,
        "2-move",
        "A polynomial move",
        "Give each joint the velocity of a cubic, so that the stroke starts and ends at rest.",
        "Paint one stroke from (32, 12) to (48, 18), within 0.01, with a coverage of at least "
        "0.02. At its ends it may have 0.1 of its top speed.",
        _move,
    ),
    Exercise(
        3,
        "3-polynomials",
        "Painting with polynomials",
        "Cover the canvas in rows, back and forth, with one cubic for each joint and row.",
        "Reach a coverage of at least 0.95, and a variation of at most 0.3.",
        _polynomials,
    ),
    Exercise(
        4,
        "4-jacobian",
        "Painting with the inverse Jacobian",
        "Write the arm's Jacobian, so that the tip runs along each row at a constant speed.",
        "Paint an even red: a mean coat of 214 to 234, and a variation of at most 0.03.",
        _jacobian,
    ),
    Exercise(
        5,
        "5-feedback",
        "Adding position feedback",
        "Steer the tip back to its row, so that the rows stay straight at ten times the speed.",
        "At a mean speed of at least 9.5, reach a straightness of at most 0.02, a variation of "
        "at most 0.05, and a coverage of at least 0.99.",
        _feedback,
    ),
    Exercise(
        6,
        "6-curved",
        "A curved canvas",
        "Follow a cylinder at a constant stand-off, and at a constant speed along its surface.",
        "Stay 2 above the surface, within 0.05. Paint a mean coat of 214 to 234, with a "
        "variation of at most 0.02.",
        _curved,
    ),
    Exercise(
        7,
        "7-torque",
        "Torque and power",
        "Time one upward stroke of an arm with masses. A sudden start takes torque, and a high "
        "top speed takes power.",
        "Paint one stroke from (0.45, -0.15) to (0.45, 0.15), straight and in place within "
        "0.002 m, with a coverage of at least 0.02. Finish in 1.05 s, with at most 25 N m and "
        "17 W at any joint.",
        _torque,
    ),
)
