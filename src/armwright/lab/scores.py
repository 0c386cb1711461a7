"""The scores that a person is shown: those that suit the painting, each with its meaning."""

from __future__ import annotations

import math
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from armwright.lab.painting import Painting


class Score(NamedTuple):
    """One score of a painting, ready to be shown.

    Attributes:
        key: Its dotted path in the painting's JSON.
        label: Its name for a person.
        value: The number.
        text: The number as it is shown, with its unit.
        meaning: A sentence on what it measures.
        better: "lower" or "higher", or "" if neither is better.
    """

    key: str
    label: str
    value: float
    text: str
    meaning: str
    better: str

    @property
    def advice(self) -> str:
        """A sentence on which way is better."""
        return SCORE_KINDS[self.key].advice


class ScoreKind(NamedTuple):
    """What a score is called, and what it means."""

    label: str
    meaning: str
    better: str = "lower"
    unit: str = ""

    @property
    def advice(self) -> str:
        """A sentence on which way is better."""
        return f"{self.better.capitalize()} is better." if self.better else "Neither way is better."


SCORE_KINDS = {
    "coat.mean": ScoreKind(
        "mean coat", "The paint's level: 0 is white, 255 is red, 510 is black.", better=""
    ),
    "coat.variation": ScoreKind("variation", "How uneven the coat is over the canvas."),
    "coat.coverage": ScoreKind(
        "coverage", "The share of the canvas that has paint.", better="higher"
    ),
    "straightness": ScoreKind("straightness", "How far the worst row spreads in y."),
    "speed_variation": ScoreKind("speed variation", "How much the speed changes while it paints."),
    "stroke.straightness": ScoreKind(
        "stroke straightness", "How far a stroke strays from the line between its ends."
    ),
    "stroke.coat_variation": ScoreKind(
        "stroke variation", "How uneven the coat is along a stroke."
    ),
    "stroke.speed_variation": ScoreKind(
        "stroke speed variation", "How much the speed changes along a stroke."
    ),
    "stroke.length": ScoreKind(
        "stroke length", "How far the spray travels on the canvas.", better=""
    ),
    "peak_torque": ScoreKind("peak torque", "The most at any joint while it paints.", unit="N m"),
    "peak_power": ScoreKind("peak power", "The most at any joint while it paints.", unit="W"),
}
_COAT_KEYS = ("coat.mean", "coat.variation", "coat.coverage")
_KEYS_BY_PATTERN = {
    "blank": (),
    "rows": (*_COAT_KEYS, "straightness", "speed_variation"),
    "area": (*_COAT_KEYS, "stroke.straightness", "speed_variation"),
    "strokes": (
        "stroke.straightness",
        "stroke.coat_variation",
        "stroke.speed_variation",
        "stroke.length",
    ),
    "other": ("coat.coverage", "speed_variation"),
}


def scores_of(painting: Painting) -> list[Score]:
    """Return the scores that mean something for what was painted."""
    scores = []
    for key in (*_KEYS_BY_PATTERN[painting.pattern], "peak_torque", "peak_power"):
        if key.startswith("stroke.") and painting.stroke is None:
            continue
        value = attrgetter(key)(painting)
        if math.isnan(value):
            continue
        kind = SCORE_KINDS[key]
        unit = kind.unit
        if key == "peak_torque" and "prismatic" in painting.setup.arm.joint_types:
            unit = "N m, or N"
        text = f"{format_score(value)} {unit}".strip()
        scores.append(
            Score(
                key=key,
                label=kind.label,
                value=value,
                text=text,
                meaning=kind.meaning,
                better=kind.better,
            )
        )
    return scores


def suits(key: str, pattern: str) -> bool:
    """Return whether the score with this key means something for a painting of this pattern."""
    return key in _KEYS_BY_PATTERN[pattern]


def format_score(value: float | None) -> str:
    """Format a score. Small ones keep two digits, since a canvas may be measured in metres."""
    if value is None or math.isnan(value):
        return "-"
    if 1e-5 <= abs(value) < 0.01:
        decimals = 1 - math.floor(math.log10(abs(value)))
        return f"{value:.{decimals}f}"
    return f"{value:z.3f}" if abs(value) < 10 else f"{value:.1f}"
