"""Timing laws: the share s of the way that is covered at the share x of the time.

Each gives s and its first two derivatives by x, on plain or traced numbers.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

Timing = tuple[Any, Any, Any]

RAMP = {"trapezoid": 0.0, "s-curve": 0.25}
"""The share of each speeding-up that the acceleration takes to rise, and again to fall."""
_USUAL_BLEND = 1 / 3
_PEAKS = {"quintic": (1.875, 10 / math.sqrt(3)), "cubic": (1.5, 6.0)}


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


def shortest(profile: str, time_at_speed: Any, time_squared: Any) -> Any:
    """The least duration of a straight move, with the same arguments as `blend_within`."""
    if profile in _PEAKS:
        speed, acceleration = _PEAKS[profile]
        return np.maximum(speed * time_at_speed, np.sqrt(acceleration * time_squared))
    time_squared = time_squared / (1 - RAMP[profile])
    # Too short a move never reaches its speed, and takes as long as one that just does.
    cruise = np.maximum(time_at_speed, np.sqrt(time_squared))
    return cruise + time_squared / np.maximum(cruise, 1e-300)
