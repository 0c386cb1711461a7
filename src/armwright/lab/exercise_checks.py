"""The figures that each exercise's target bounds, measured on a painting."""

from __future__ import annotations

import math
import re

import numpy as np

from armwright.lab.painting import Painting
from armwright.lab.targets import TargetCheck
from armwright.type_aliases import Array

_PRINTED_NUMBER = r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CUBIC_COEFFICIENTS = (0, 0, 0.75, -0.25)
_CURVED_STAND_OFF = 2


def check_equations(painting: Painting) -> list[TargetCheck]:
    """Check exercise 1, whose answer is the last four numbers that the program prints."""
    count = len(_CUBIC_COEFFICIENTS)
    answer = [float(number) for number in re.findall(_PRINTED_NUMBER, painting.output)[-count:]]
    error = math.nan
    if len(answer) == count:
        error = float(abs(np.subtract(answer, _CUBIC_COEFFICIENTS)).max())
    return [TargetCheck("largest error in c", error, most=0.001)]


def check_move(painting: Painting) -> list[TargetCheck]:
    """Check exercise 2: one stroke between two points, which starts and ends at rest."""
    speeds = _tip_speeds(painting, painting.is_spraying)
    end_speed_ratio = speeds[[0, -1]].max() / speeds.max() if speeds.any() else math.nan
    return [
        TargetCheck("miss at the ends", _end_error(painting, (32, 12), (48, 18)), most=0.01),
        TargetCheck("end speed over top speed", float(end_speed_ratio), most=0.1),
        TargetCheck("coverage", painting.coat.coverage, least=0.02),
    ]


def check_polynomials(painting: Painting) -> list[TargetCheck]:
    """Check exercise 3: a covered canvas."""
    return [
        TargetCheck("coverage", painting.coat.coverage, least=0.95),
        TargetCheck("variation", painting.coat.variation, most=0.3),
    ]


def check_jacobian(painting: Painting) -> list[TargetCheck]:
    """Check exercise 4: an even red coat."""
    return [
        TargetCheck("mean coat", painting.coat.mean, least=214, most=234),
        TargetCheck("variation", painting.coat.variation, most=0.03),
    ]


def check_feedback(painting: Painting) -> list[TargetCheck]:
    """Check exercise 5: straight rows and an even coat, at speed."""
    x, y, _ = painting.tip.T
    speeds = _tip_speeds(painting, painting.is_spraying & painting.setup.canvas.holds(x, y))
    return [
        TargetCheck("straightness", painting.straightness, most=0.02),
        TargetCheck("variation", painting.coat.variation, most=0.05),
        TargetCheck("coverage", painting.coat.coverage, least=0.99),
        TargetCheck("mean speed", float(speeds.mean()) if speeds.size else math.nan, least=9.5),
    ]


def check_curved(painting: Painting) -> list[TargetCheck]:
    """Check exercise 6: an even coat on a cylinder, from a constant height above it."""
    canvas = painting.setup.canvas
    straight_down = np.array([[0], [0], [-1.0]])
    hit = canvas.hit(painting.tip[painting.is_spraying].T, straight_down)
    errors = abs(hit.distance[canvas.holds(hit.u, hit.v)] - _CURVED_STAND_OFF)
    return [
        TargetCheck("mean coat", painting.coat.mean, least=214, most=234),
        TargetCheck("variation", painting.coat.variation, most=0.02),
        TargetCheck("stand-off error", float(errors.max()) if errors.size else math.nan, most=0.05),
    ]


def check_torque(painting: Painting) -> list[TargetCheck]:
    """Check exercise 7: one quick stroke, within bounds on torque and power.

    The peaks are those of the whole run, so that switching the gun off hides none.
    """
    stroke = painting.stroke
    end_error = _end_error(painting, (0.45, -0.15), (0.45, 0.15))
    return [
        TargetCheck("torque at any time, N m", _peak_after_start(painting.torque), most=25),
        TargetCheck("power at any time, W", _peak_after_start(painting.power), most=17),
        TargetCheck("time, s", round(float(painting.t[-1]), 9), most=1.05),
        TargetCheck("miss at the ends, m", end_error, most=0.002),
        TargetCheck(
            "stroke straightness, m", stroke.straightness if stroke else math.nan, most=0.002
        ),
        TargetCheck("coverage", painting.coat.coverage, least=0.02),
    ]


def _peak_after_start(series: Array) -> float:
    """Return the largest magnitude on any tick, or NaN if there was no tick."""
    ticks = series[1:]
    return float(abs(ticks).max()) if len(ticks) else math.nan


def _tip_speeds(painting: Painting, is_counted: Array) -> Array:
    """Return the tip's speed on the ticks that a mask over the record's rows picks."""
    steps = np.linalg.norm(np.diff(painting.tip, axis=0), axis=1)
    return steps[is_counted[1:]] / painting.setup.tick


def _end_error(painting: Painting, start: tuple[float, float], end: tuple[float, float]) -> float:
    """Return the larger position error of the stroke's ends, or NaN unless there is one stroke."""
    if painting.stroke is None or painting.stroke.strokes != 1:
        return math.nan
    ticks = np.flatnonzero(painting.is_spraying)
    ends = painting.tip[[ticks[0] - 1, ticks[-1]], :2]
    return float(np.linalg.norm(ends - [start, end], axis=1).max())
