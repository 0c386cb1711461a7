"""How one design came out: what its motors had to give, and what failed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from armwright.motion.step import step_words
from armwright.type_aliases import Array
from armwright.verification.case import Case
from armwright.verification.sizing.design import RATINGS, Design, ratings_of

NEED_METRICS = ("peak_torque", "rms_torque", "peak_velocity")
"""The metric that each of `RATINGS` is a limit on."""

_ROUNDING = 1e-9
_WEIGHT_OF_A_FAULT = 100.0  # A fault may hide any number of failed requirements.
_WEIGHT_OF_NO_RUN = 1e6
_LEAST_WEIGHT = 1e-6


class Failure(NamedTuple):
    """One reason for which a design does not pass."""

    kind: Literal["rating", "requirement", "fault", "unexpected pass", "refusal"]
    name: str
    """That of the rating, the requirement or the fault. For a refusal, it is the reason."""
    joint: str | None = None
    margin: float = -math.inf
    """As a fraction of the limit."""
    where: str = ""
    """The case or the campaign, in words."""

    @property
    def weight(self) -> float:
        """How bad it is. A requirement counts for less than 1, however far it is missed."""
        if self.kind in ("fault", "refusal"):
            return _WEIGHT_OF_A_FAULT
        if not math.isfinite(self.margin):
            return 1.0
        return max(_LEAST_WEIGHT, -self.margin / (1 - self.margin))


@dataclass(frozen=True, eq=False)
class Trial:
    """The outcome of a design.

    Attributes:
        needs: For each joint, the most that any run asked of each of `RATINGS`.
        failures: Each thing that failed, once, and the worst first.
        is_verified: Whether the outcome is that of the study itself, and not of the screen.
        is_hopeless: Whether a row is so far from what the reference needs that nothing was run.
    """

    needs: Array
    failures: tuple[Failure, ...]
    is_verified: bool = False
    is_hopeless: bool = False

    def badness(self, joint: str | None = None) -> float:
        """Return how far the design is from passing, on one joint or in all. It is 0 for a pass."""
        total = sum(failure.weight for failure in self.failures if joint in (None, failure.joint))
        return total + _WEIGHT_OF_NO_RUN if self.is_hopeless else total


def trial_of(
    design: Design,
    joint_names: Sequence[str],
    needs: Array,
    failures: Iterable[Failure],
    *,
    is_verified: bool = False,
) -> Trial:
    """Return a trial with these failures, and with those of each rating that a need exceeds."""
    found = [*_exceeded_ratings(design, joint_names, needs), *failures]
    worst: dict[tuple[str, str, str | None], Failure] = {}
    for failure in sorted(found, key=lambda each: -each.weight):
        worst.setdefault((failure.kind, failure.name, failure.joint), failure)
    return Trial(needs, tuple(worst.values()), is_verified)


def _exceeded_ratings(design: Design, names: Sequence[str], needs: Array) -> Iterator[Failure]:
    margins = 1 - needs / ratings_of(design)
    for j, rating in np.argwhere(margins < -_ROUNDING):
        yield Failure("rating", RATINGS[rating], names[j], float(margins[j, rating]))


def telling_needs(design: Design, in_the_loop: Array, on_the_reference: Array) -> Array:
    """Return the needs of the closed loop, but for the joints on which they would mislead.

    A run that a fault ended has none. A motor that saturates falls behind, and its demand then
    winds up far above what the move needs. If the move itself is too much for such a motor, the
    inverse dynamics of the reference say better what it lacks.
    """
    ratings = ratings_of(design)
    saturates = in_the_loop[:, 0] > ratings[:, 0]
    is_too_much = (on_the_reference > ratings * (1 + _ROUNDING)).any(axis=1)
    misleads = np.isnan(in_the_loop).any(axis=1) | (saturates & is_too_much)
    return np.where(misleads[:, None], on_the_reference, in_the_loop)


def in_step(step: str | None, where: str) -> str:
    """Return a failure's `where`, with the step of the job if there is one."""
    return where if step is None else f"{step_words(step)} of {where}"


def is_a_duty(case: Case) -> bool:
    """Return whether the motors must keep to their ratings in a case."""
    return not case.expect_failure
