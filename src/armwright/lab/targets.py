"""How a run's figures stand against an exercise's target."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Check:
    """One figure and its bounds. A figure that could not be measured is NaN, and is never met."""

    label: str
    value: float
    least: float = -math.inf
    most: float = math.inf

    @property
    def is_met(self) -> bool:
        return bool(self.least <= self.value <= self.most)

    @property
    def text(self) -> str:
        """The value, with enough digits that a near miss does not read as its bound."""
        text = shown(self.value)
        if math.isfinite(self.value) and not self.is_met and self.least <= float(text) <= self.most:
            return repr(float(self.value))
        return text

    @property
    def wanted(self) -> str:
        if self.least == -math.inf:
            return f"at most {self.most:g}"
        if self.most == math.inf:
            return f"at least {self.least:g}"
        return f"{self.least:g} to {self.most:g}"


@dataclass(frozen=True)
class Judgement:
    """Whether a run meets the target of the exercise with this number.

    `reason` says why the run can't count, whatever its figures are. It is empty if the run counts.
    """

    exercise: int
    checks: tuple[Check, ...]
    reason: str = ""

    @property
    def is_met(self) -> bool:
        return not self.reason and all(check.is_met for check in self.checks)

    @property
    def summary(self) -> str:
        if self.is_met:
            return f"The target of exercise {self.exercise} is met."
        because = f", because {self.reason}" if self.reason else ""
        return f"The target of exercise {self.exercise} is not met{because}."

    def to_dict(self) -> dict[str, Any]:
        checks = [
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


def shown(value: float | None) -> str:
    """Format a score. Small ones keep two digits, since a canvas may be measured in metres."""
    if value is None or math.isnan(value):
        return "-"
    if 1e-5 <= abs(value) < 0.01:
        return f"{value:.{1 - math.floor(math.log10(abs(value)))}f}"
    return f"{value:z.3f}" if abs(value) < 10 else f"{value:.1f}"
