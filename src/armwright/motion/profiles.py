"""Timing laws: the share s of the way that is covered at the share x of the time.

Each gives s and its first two derivatives by x, on plain or traced numbers.

A profile that cruises speeds up for the share `blend` of the time, and slows down for as long. A
move's limits enter as `time_at_speed` and `time_squared`, which are the largest of any joint's
travel / max_velocity and travel / max_acceleration.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.motion.piecewise import Piecewise
from armwright.type_aliases import Array, Scalar

Timing = tuple[Array, Array, Array]

TIMING_LAWS = ("quintic", "cubic", "trapezoid", "s-curve")
"""The profiles that this module times."""
PROFILES = (*TIMING_LAWS, "step", "line", "time-optimal")
"""The profiles that a user can ask for."""
RECORDED = "recorded"
"""The profile of a move that `Move.through` makes."""
RAMP = {"trapezoid": 0.0, "s-curve": 0.25}
"""The share of each speeding-up that the acceleration takes to rise, and again to fall."""
_USUAL_BLEND = 1 / 3


class _Polynomial(NamedTuple):
    coefficients: tuple[int, ...]
    """The lowest power comes first."""
    peak_speed: float
    peak_acceleration: float
    peak_acceleration_at: float


_POLYNOMIALS = {
    "quintic": _Polynomial(
        coefficients=(0, 0, 0, 10, -15, 6),
        peak_speed=1.875,
        peak_acceleration=10 / math.sqrt(3),
        peak_acceleration_at=0.5 - math.sqrt(3) / 6,
    ),
    "cubic": _Polynomial(
        coefficients=(0, 0, 3, -2), peak_speed=1.5, peak_acceleration=6.0, peak_acceleration_at=0.0
    ),
}


def quintic(x: Array) -> Timing:
    bump = x * (1 - x)
    return x * x * x * (10 + x * (6 * x - 15)), 30 * (bump * bump), 60 * (bump * (1 - 2 * x))


def cubic(x: Array) -> Timing:
    return x * x * (3 - 2 * x), 6 * (x * (1 - x)), 6 - 12 * x


def cruising(x: Array, blend: Scalar, ramp: float) -> Timing:
    """Speed up for the share `blend` of the time, cruise, and slow down the same way."""
    is_first_half = x < 0.5
    from_end = np.minimum(x, 1 - x)  # The second half mirrors the first.
    top_speed = 1 / (1 - blend)
    # Over the speeding-up, `progress` runs from 0 to 1, and so does the velocity.
    progress = np.minimum(from_end * (1 / blend), 1.0)
    if ramp:
        peak = 1 / (1 - ramp)
        rise = np.minimum(progress, ramp)
        fall = np.maximum(progress - (1 - ramp), 0.0)
        level = progress - rise
        acceleration = (rise - fall) * (peak / ramp)
        velocity = peak * (level + (rise**2 - fall**2) / (2 * ramp))
        distance = peak * (level * (level + ramp) / 2 + (rise**3 - fall**3) / (6 * ramp))
    else:
        acceleration = np.where(is_first_half, from_end < blend, from_end <= blend) * 1.0
        velocity = progress
        distance = progress * progress / 2
    s = top_speed * (blend * distance + np.maximum(from_end - blend, 0.0))
    return (
        np.where(is_first_half, s, 1 - s),
        top_speed * velocity,
        np.where(is_first_half, acceleration, -acceleration) * (top_speed / blend),
    )


def blend_within(
    time_at_speed: Scalar, time_squared: Scalar, duration: Scalar, ramp: float
) -> Array:
    """Return a third, or else the nearest blend that keeps to the limits, if there is one."""
    least = 0.5 - np.sqrt(np.maximum(0.0, 0.25 - time_squared / ((1 - ramp) * duration * duration)))
    most = 1 - time_at_speed / duration
    nearest = np.clip(np.maximum(least, np.minimum(_USUAL_BLEND, most)), 1e-6, 0.5)
    return np.where(least <= most + 1e-7, nearest, _USUAL_BLEND)


def peaks(profile: str, blend: Scalar) -> list[tuple[Scalar, Scalar]]:
    """Return the peaks of s' and of s'', each with the first x at which it is reached."""
    if profile in RAMP:
        ramp = RAMP[profile]
        speed = 1 / (1 - blend)
        return [(speed, blend), (speed / (blend * (1 - ramp)), ramp * blend)]
    if law := _POLYNOMIALS.get(profile):
        return [(law.peak_speed, 0.5), (law.peak_acceleration, law.peak_acceleration_at)]
    return [(0.0, 0.0), (0.0, 0.0)]  # Any other profile has a curve, unless it goes nowhere.


def as_pieces(profile: str, blend: float) -> Piecewise:
    """Return a timing law as polynomials."""
    if law := _POLYNOMIALS.get(profile):
        return Piecewise(np.reshape(law.coefficients, (1, -1, 1)))
    ramp = RAMP[profile]
    speeding_up = blend * np.array([0, ramp, 1 - ramp, 1])
    breaks = np.union1d(speeding_up, 1 - speeding_up)
    starts = breaks[:-1]
    widths = np.diff(breaks)
    s, speed, _ = cruising(starts, blend, ramp)
    # The acceleration is linear within a piece, and may jump at its ends.
    _, _, early = cruising(starts + 0.25 * widths, blend, ramp)
    _, _, late = cruising(starts + 0.75 * widths, blend, ramp)
    rise = 2 * (late - early)
    first = early - rise / 4
    terms = [s, speed * widths, first * widths**2 / 2, rise * widths**2 / 6]
    return Piecewise(np.stack(terms, axis=1)[:, :, None], breaks)


def shortest_duration(profile: str, time_at_speed: Scalar, time_squared: Scalar) -> Scalar:
    """Return the least duration in which a straight move keeps to the limits."""
    if law := _POLYNOMIALS.get(profile):
        by_speed = law.peak_speed * time_at_speed
        return np.maximum(by_speed, np.sqrt(law.peak_acceleration * time_squared))
    time_squared = time_squared / (1 - RAMP[profile])
    # Too short a move never reaches its speed, and takes as long as one that just does.
    cruise = np.maximum(time_at_speed, np.sqrt(time_squared))
    return cruise + time_squared / np.maximum(cruise, 1e-300)
