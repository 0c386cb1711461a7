"""Timing laws: the share s of the way that is covered at the share x of the time.

Each gives s and its first two derivatives by x, on plain or traced numbers.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armwright.motion.piecewise import Piecewise

Timing = tuple[Any, Any, Any]

TIMED = ("quintic", "cubic", "trapezoid", "s-curve")
"""The profiles that are a timing law here."""
RAMP = {"trapezoid": 0.0, "s-curve": 0.25}
"""The share of each speeding-up that the acceleration takes to rise, and again to fall."""
_USUAL_BLEND = 1 / 3
_PEAKS = {"quintic": (1.875, 10 / math.sqrt(3)), "cubic": (1.5, 6.0)}
_STEEPEST_AT = {"quintic": 0.5 - math.sqrt(3) / 6, "cubic": 0.0}
_POWERS = {"quintic": (0, 0, 0, 10, -15, 6), "cubic": (0, 0, 3, -2)}


def quintic(x: Any) -> Timing:
    bump = x * (1 - x)
    return x * x * x * (10 + x * (6 * x - 15)), 30 * (bump * bump), 60 * (bump * (1 - 2 * x))


def cubic(x: Any) -> Timing:
    return x * x * (3 - 2 * x), 6 * (x * (1 - x)), 6 - 12 * x


def cruising(x: Any, blend: Any, ramp: float) -> Timing:
    """Speed up for the share `blend` of the time, cruise, and slow down the same way."""
    early = x < 0.5
    y, speed = np.minimum(x, 1 - x), 1 / (1 - blend)
    u, peak = np.minimum(y * (1 / blend), 1.0), 1 / (1 - ramp)
    # Over the speeding-up u runs from 0 to 1, and so does the velocity.
    if ramp:
        rise, fall = np.minimum(u, ramp), np.maximum(u - (1 - ramp), 0.0)
        level = u - rise
        a = (rise - fall) * (peak / ramp)
        v = peak * (level + (rise**2 - fall**2) / (2 * ramp))
        s = peak * (level * (level + ramp) / 2 + (rise**3 - fall**3) / (6 * ramp))
    else:
        a, v, s = np.where(early, y < blend, y <= blend) * 1.0, u, u * u / 2
    s = speed * (blend * s + np.maximum(y - blend, 0.0))
    return np.where(early, s, 1 - s), speed * v, np.where(early, a, -a) * (speed / blend)


def blend_within(time_at_speed: Any, time_squared: Any, duration: Any, ramp: float) -> Any:
    """A third, or the nearest blend that keeps to the limits. The first two arguments are the
    largest travel / max_velocity and travel / max_acceleration."""
    least = 0.5 - np.sqrt(np.maximum(0.0, 0.25 - time_squared / ((1 - ramp) * duration * duration)))
    most = 1 - time_at_speed / duration
    return np.where(
        least <= most + 1e-7,
        np.clip(np.maximum(least, np.minimum(_USUAL_BLEND, most)), 1e-6, 0.5),
        _USUAL_BLEND,
    )


def peaks(profile: str, blend: Any) -> list[tuple[Any, Any]]:
    """The peaks of s' and of s'', each with the first x at which it is reached."""
    if profile in RAMP:
        ramp = RAMP[profile]
        speed = 1 / (1 - blend)
        return [(speed, blend), (speed / (blend * (1 - ramp)), ramp * blend)]
    if profile in _PEAKS:
        speed, acceleration = _PEAKS[profile]
        return [(speed, 0.5), (acceleration, _STEEPEST_AT[profile])]
    return [(0.0, 0.0), (0.0, 0.0)]  # Any other has a curve, unless it goes nowhere.


def as_pieces(profile: str, blend: float) -> Piecewise:
    """A timing law as polynomials."""
    if profile in _POWERS:
        return Piecewise(np.reshape(_POWERS[profile], (1, -1, 1)))
    ramp = RAMP[profile]
    speeding_up = blend * np.array([0, ramp, 1 - ramp, 1])
    breaks = np.union1d(speeding_up, 1 - speeding_up)
    starts = breaks[:-1]
    widths = np.diff(breaks)
    s, speed, _ = cruising(starts, blend, ramp)
    # The acceleration is linear within a piece, and may jump at its ends.
    early, late = (cruising(starts + share * widths, blend, ramp)[2] for share in (0.25, 0.75))
    rise = 2 * (late - early)
    first = early - rise / 4
    terms = [s, speed * widths, first * widths**2 / 2, rise * widths**2 / 6]
    return Piecewise(np.stack(terms, axis=1)[:, :, None], breaks)


def shortest(profile: str, time_at_speed: Any, time_squared: Any) -> Any:
    """The least duration of a straight move, with the same arguments as `blend_within`."""
    if profile in _PEAKS:
        speed, acceleration = _PEAKS[profile]
        return np.maximum(speed * time_at_speed, np.sqrt(acceleration * time_squared))
    time_squared = time_squared / (1 - RAMP[profile])
    # Too short a move never reaches its speed, and takes as long as one that just does.
    cruise = np.maximum(time_at_speed, np.sqrt(time_squared))
    return cruise + time_squared / np.maximum(cruise, 1e-300)
