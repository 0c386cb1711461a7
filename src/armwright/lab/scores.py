"""The scores that a person is shown: those that suit the painting, each with its meaning."""

from __future__ import annotations

import math
from operator import attrgetter
from typing import NamedTuple

from armwright.lab.painting import Painting
from armwright.lab.targets import shown


class Score(NamedTuple):
    """`key` is its path in the painting's JSON. `better` is "lower", "higher", or "" for neither."""

    key: str
    label: str
    value: float
    text: str
    meaning: str
    better: str

    @property
    def advice(self) -> str:
        return f"{self.better.capitalize()} is better." if self.better else "Neither way is better."


class _Kind(NamedTuple):
    label: str
    meaning: str
    better: str = "lower"
    unit: str = ""


_KINDS = {
    "coat.mean": _Kind("mean coat", "The paint's level: 0 is white, 255 red and 510 black.", ""),
    "coat.variation": _Kind("variation", "How uneven the coat is: its deviation over its mean."),
    "coat.coverage": _Kind("coverage", "The share of the canvas that has paint.", "higher"),
    "straightness": _Kind("straightness", "How far the worst row spreads in y."),
    "speed_variation": _Kind("speed variation", "The spot's speed: its deviation over its mean."),
    "stroke.length": _Kind("stroke length", "How far the spot travels on the canvas.", ""),
    "stroke.straightness": _Kind(
        "stroke straightness", "How far a stroke strays from the line between its ends."
    ),
    "stroke.coat_variation": _Kind(
        "stroke variation", "How uneven the paint is along a stroke: its deviation over its mean."
    ),
    "stroke.speed_variation": _Kind(
        "stroke speed variation", "The speed along a stroke: its deviation over its mean."
    ),
    "peak_torque": _Kind(
        "peak torque", "The most that any joint gives while it paints.", unit="N m"
    ),
    "peak_power": _Kind(
        "peak power", "The most that any joint takes or brakes while it paints.", unit="W"
    ),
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
        kind = _KINDS[key]
        unit = kind.unit
        if key == "peak_torque" and "prismatic" in painting.setup.arm.joint_types:
            unit = "N m, or N"
        text = f"{shown(value)} {unit}".strip()
        scores.append(Score(key, kind.label, value, text, kind.meaning, kind.better))
    return scores


def suits(key: str, pattern: str) -> bool:
    """Whether the score with this key means something for a painting of this pattern."""
    return key in _SUITED[pattern]
