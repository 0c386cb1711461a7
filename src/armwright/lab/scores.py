"""The scores that a person is shown: those that suit the painting, each with its meaning."""

from __future__ import annotations

import math
from operator import attrgetter
from typing import NamedTuple

from armwright.lab.painting import Painting
from armwright.lab.targets import shown


class Score(NamedTuple):
    """`key` is its path in the painting's JSON. `better` is "lower", "higher", or "" if neither."""

    key: str
    label: str
    value: float
    text: str
    meaning: str
    better: str

    @property
    def advice(self) -> str:
        return KINDS[self.key].advice


class Kind(NamedTuple):
    """What a score is called, and what it means."""

    label: str
    meaning: str
    better: str = "lower"
    unit: str = ""

    @property
    def advice(self) -> str:
        return f"{self.better.capitalize()} is better." if self.better else "Neither way is better."


KINDS = {
    "coat.mean": Kind("mean coat", "The paint's level: 0 is white, 255 is red, 510 is black.", ""),
    "coat.variation": Kind("variation", "How uneven the coat is over the canvas."),
    "coat.coverage": Kind("coverage", "The share of the canvas that has paint.", "higher"),
    "straightness": Kind("straightness", "How far the worst row spreads in y."),
    "speed_variation": Kind("speed variation", "How much the speed changes while it paints."),
    "stroke.straightness": Kind(
        "stroke straightness", "How far a stroke strays from the line between its ends."
    ),
    "stroke.coat_variation": Kind("stroke variation", "How uneven the coat is along a stroke."),
    "stroke.speed_variation": Kind(
        "stroke speed variation", "How much the speed changes along a stroke."
    ),
    "stroke.length": Kind("stroke length", "How far the spray travels on the canvas.", ""),
    "peak_torque": Kind("peak torque", "The most at any joint while it paints.", unit="N m"),
    "peak_power": Kind("peak power", "The most at any joint while it paints.", unit="W"),
}
_COAT = ("coat.mean", "coat.variation", "coat.coverage")
_SUITED = {
    "blank": (),
    "rows": (*_COAT, "straightness", "speed_variation"),
    "area": (*_COAT, "stroke.straightness", "speed_variation"),
    "strokes": (
        "stroke.straightness",
        "stroke.coat_variation",
        "stroke.speed_variation",
        "stroke.length",
    ),
    "other": ("coat.coverage", "speed_variation"),
}


def scores_of(painting: Painting) -> list[Score]:
    """Return the scores that mean something for what was painted.

    Example:
        for score in scores_of(paint("2-move.mc")):
            print(score.label, score.text, score.meaning, score.advice)
    """
    scores = []
    for key in (*_SUITED[painting.pattern], "peak_torque", "peak_power"):
        if key.startswith("stroke.") and painting.stroke is None:
            continue
        value = attrgetter(key)(painting)
        if math.isnan(value):
            continue
        kind = KINDS[key]
        unit = kind.unit
        if key == "peak_torque" and "prismatic" in painting.setup.arm.joint_types:
            unit = "N m, or N"
        text = f"{shown(value)} {unit}".strip()
        scores.append(Score(key, kind.label, value, text, kind.meaning, kind.better))
    return scores


def suits(key: str, pattern: str) -> bool:
    """Whether the score with this key means something for a painting of this pattern."""
    return key in _SUITED[pattern]
