"""How a run's figures stand against an exercise's target."""

from __future__ import annotations

import math
from dataclasses import dataclass

from armwright.bounds import Bound
from armwright.lab.scores import format_score
from armwright.type_aliases import Json


@dataclass(frozen=True)
class TargetCheck:
    """One figure of a run, and the bounds that the exercise's target sets on it.

    Attributes:
        label: The figure's name.
        value: The figure. If it could not be measured it is NaN, which never meets a target.
        least: The lowest value that meets the target.
        most: The highest value that meets the target.
    """

    label: str
    value: float
    least: float = -math.inf
    most: float = math.inf

    @property
    def is_met(self) -> bool:
        """Whether the value is within its bounds."""
        return self._allows(self.value)

    @property
    def text(self) -> str:
        """The value, with enough digits that a near miss does not read as its bound."""
        text = format_score(self.value)
        if math.isfinite(self.value) and not self.is_met and self._allows(float(text)):
            return repr(float(self.value))
        return text

    @property
    def wanted(self) -> str:
        """The bounds in words, such as "at most 0.03"."""
        if self.least == -math.inf:
            return f"at most {self.most:g}"
        if self.most == math.inf:
            return f"at least {self.least:g}"
        return f"{self.least:g} to {self.most:g}"

    def _allows(self, value: float) -> bool:
        return Bound(">=", self.least).is_met(value) and Bound("<=", self.most).is_met(value)


@dataclass(frozen=True)
class ExerciseResult:
    """Whether a run meets the target of an exercise.

    Attributes:
        exercise: The exercise's number.
        checks: Each figure of the target, with its bounds.
        reason: Why the run can't count, whatever its figures are. It is empty if the run counts.
    """

    exercise: int
    checks: tuple[TargetCheck, ...]
    reason: str = ""

    @property
    def is_met(self) -> bool:
        """Whether the run counts, and every figure is within its bounds."""
        return not self.reason and all(check.is_met for check in self.checks)

    @property
    def summary(self) -> str:
        """The verdict, in one sentence."""
        if self.is_met:
            return f"The target of exercise {self.exercise} is met."
        because = f", because {self.reason}" if self.reason else ""
        return f"The target of exercise {self.exercise} is not met{because}."

    def to_dict(self) -> dict[str, Json]:
        """Return the verdict and the checks, as they are in a painting's JSON."""
        checks: list[Json] = [
            {
                "name": check.label,
                "value": check.value,
                "least": check.least if math.isfinite(check.least) else None,
                "most": check.most if math.isfinite(check.most) else None,
                "met": check.is_met,
            }
            for check in self.checks
        ]
        return {
            "exercise": self.exercise,
            "met": self.is_met,
            "summary": self.summary,
            "checks": checks,
        }
