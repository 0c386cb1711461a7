"""The lab's exercises: what each asks for, and whether a run has done it."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from armwright.examples.catalog import example_files
from armwright.lab import exercise_checks
from armwright.lab.painting import Painting
from armwright.lab.program_setup import load_own_setup, own_setup_text
from armwright.lab.setup import LabSetup, differing_keys
from armwright.lab.setup_comment import header_of
from armwright.lab.targets import ExerciseResult, TargetCheck

# The keys in which a run's set-up may differ from the exercise's. A program can set the gun by
# itself, and more time makes no exercise easier.
_FREE_KEYS = ("gun.flow", "gun.height", "gun.width", "time_limit")


@dataclass(frozen=True)
class Exercise:
    """One exercise of the lab.

    Attributes:
        number: Its place in the course, counted from 1.
        name: The stem of its starter's file.
        title: Its title.
        task: What the student is to do, in prose.
        target: What a run must achieve, in prose.
        measure: Gives the figures of a painting that the target bounds.
        paints: Whether it uses the canvas. If not, the set-up does not matter.
    """

    number: int
    name: str
    title: str
    task: str
    target: str
    measure: Callable[[Painting], list[TargetCheck]] = field(repr=False)
    paints: bool = True

    @property
    def starter(self) -> str:
        """The name of the file to start from, in the example `lab`."""
        return f"{self.name}.mc"

    @property
    def solution(self) -> str:
        """The name of the solution's file, in the example `lab-solutions`."""
        return f"{self.name}-solved.mc"

    @property
    def next(self) -> Exercise | None:
        """The exercise that follows this one, or None after the last."""
        return EXERCISES[self.number] if self.number < len(EXERCISES) else None

    @property
    def setup_text(self) -> str:
        """The set-up that its starter carries, as YAML."""
        return own_setup_text(self._starter_file.read_text("utf-8")) or ""

    def load_setup(self, changes: Mapping[str, object] | None = None) -> LabSetup:
        """Return the set-up that the target is for, with any changes by dotted key."""
        setup = load_own_setup(self._starter_file.read_text("utf-8"), self._starter_file, changes)
        assert setup is not None
        return setup

    def judge(self, painting: Painting) -> ExerciseResult:
        """Compare a run with the target. It must have finished, in the exercise's set-up."""
        changed = [
            key for key in differing_keys(self._setup, painting.setup) if key not in _FREE_KEYS
        ]
        reason = ""
        if changed and self.paints:
            reason = f"the set-up differs from the exercise's in {', '.join(changed)}"
        elif not painting.finished:
            reason = "the program did not finish"
        return ExerciseResult(self.number, tuple(self.measure(painting)), reason)

    @property
    def _starter_file(self) -> Path:
        return example_files("lab")[0].with_name(self.starter)

    @functools.cached_property
    def _setup(self) -> LabSetup:
        return self.load_setup()


def exercise_of(name: str | Path, source: str = "") -> Exercise | None:
    """Return the exercise that a program works on, or None.

    Args:
        name: The program's file. Its name identifies the exercise if the source does not.
        source: The program's text. A header comment with an exercise's number and title, such as
            `// 2. A polynomial move`, marks it under any name. Of several titles, the one that
            the name agrees with decides, or else the first.
    """
    header = header_of(source)
    by_position = {}  # The exercises that the header names, by their position in it.
    for exercise in EXERCISES:
        title = re.escape(f"{exercise.number}. {exercise.title}")
        found = re.search(rf"^[^\w\n]*{title}\b", header, re.MULTILINE | re.IGNORECASE)
        if found:
            by_position[found.start()] = exercise
    candidates = by_position.values() if by_position else EXERCISES
    for exercise in candidates:
        if re.match(rf"{exercise.name}(?![a-z])", Path(name).name, re.IGNORECASE):
            return exercise
    return by_position[min(by_position)] if by_position else None


EXERCISES = (
    Exercise(
        number=1,
        name="1-equations",
        title="Simultaneous equations",
        task=(
            "Complete the four conditions on a cubic, and solve for its coefficients. "
            "This exercise prints its answer, and does not paint."
        ),
        target="Print c = 0 0 0.75 -0.25.",
        measure=exercise_checks.check_equations,
        paints=False,
    ),
    Exercise(
        number=2,
        name="2-move",
        title="A polynomial move",
        task="Give each joint the velocity of a cubic, so that the stroke starts and ends at rest.",
        target=(
            "Paint one stroke from (32, 12) to (48, 18), within 0.01, with a coverage of at least "
            "0.02. At its ends it may have 0.1 of its top speed."
        ),
        measure=exercise_checks.check_move,
    ),
    Exercise(
        number=3,
        name="3-polynomials",
        title="Painting with polynomials",
        task="Cover the canvas in rows, back and forth, with one cubic for each joint and row.",
        target="Reach a coverage of at least 0.95, and a variation of at most 0.3.",
        measure=exercise_checks.check_polynomials,
    ),
    Exercise(
        number=4,
        name="4-jacobian",
        title="Painting with the inverse Jacobian",
        task="Write the arm's Jacobian, so that the tip runs along each row at a constant speed.",
        target="Paint an even red: a mean coat of 214 to 234, and a variation of at most 0.03.",
        measure=exercise_checks.check_jacobian,
    ),
    Exercise(
        number=5,
        name="5-feedback",
        title="Adding position feedback",
        task=(
            "Steer the tip back to its row, so that the rows stay straight at ten times the speed."
        ),
        target=(
            "At a mean speed of at least 9.5, reach a straightness of at most 0.02, a variation of "
            "at most 0.05, and a coverage of at least 0.99."
        ),
        measure=exercise_checks.check_feedback,
    ),
    Exercise(
        number=6,
        name="6-curved",
        title="A curved canvas",
        task=(
            "Follow a cylinder at a constant stand-off, and at a constant speed along its surface."
        ),
        target=(
            "Stay 2 above the surface, within 0.05. Paint a mean coat of 214 to 234, with a "
            "variation of at most 0.02."
        ),
        measure=exercise_checks.check_curved,
    ),
    Exercise(
        number=7,
        name="7-torque",
        title="Torque and power",
        task=(
            "Time one upward stroke of an arm with masses. A sudden start takes torque, and a high "
            "top speed takes power."
        ),
        target=(
            "Paint one stroke from (0.45, -0.15) to (0.45, 0.15), straight and in place within "
            "0.002 m, with a coverage of at least 0.02. Finish in 1.05 s, with at most 25 N m and "
            "17 W at any joint."
        ),
        measure=exercise_checks.check_torque,
    ),
)
