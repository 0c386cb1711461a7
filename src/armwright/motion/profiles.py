"""Timing laws: the path parameter s as a function of normalised time x. Both run from 0 to 1.

Each law gives s and its first two derivatives with respect to x, on plain or traced numbers.
There are two families, each with one table: `POLYNOMIALS`, and the cruising profiles in `RAMP`.
To add a polynomial profile, add an entry to `POLYNOMIALS`.

A cruising profile accelerates for the fraction `blend` of the duration, and decelerates for as
long. A move's limits enter as `travel_over_velocity` in s and `travel_over_acceleration` in s²:
the largest travel / max_velocity and travel / max_acceleration of any joint.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armwright.errors import InputError
from armwright.motion.piecewise import Piecewise
from armwright.type_aliases import Array, Scalar

Timing = tuple[Array, Array, Array]
"""s, ds/dx and d²s/dx²."""


class PolynomialProfile(NamedTuple):
    """A timing law that is one polynomial.

    The law must be symmetric, s(1 - x) = 1 - s(x), with its peak speed at x = 0.5.
    """

    evaluate: Callable[[Array], Timing]
    coefficients: tuple[int, ...]
    """The coefficients of s(x), lowest power first."""
    peak_speed: float
    peak_acceleration: float
    peak_acceleration_at: float
    """The first x at which the acceleration peaks."""
    derivatives_vanish_at_ends: bool
    """Whether speed and acceleration are both zero at x = 0 and x = 1."""


def quintic(x: Array) -> Timing:
    bump = x * (1 - x)
    return x * x * x * (10 + x * (6 * x - 15)), 30 * (bump * bump), 60 * (bump * (1 - 2 * x))


def cubic(x: Array) -> Timing:
    return x * x * (3 - 2 * x), 6 * (x * (1 - x)), 6 - 12 * x


POLYNOMIALS = {
    "quintic": PolynomialProfile(
        evaluate=quintic,
        coefficients=(0, 0, 0, 10, -15, 6),
        peak_speed=1.875,
        peak_acceleration=10 / math.sqrt(3),
        peak_acceleration_at=0.5 - math.sqrt(3) / 6,
        derivatives_vanish_at_ends=True,
    ),
    "cubic": PolynomialProfile(
        evaluate=cubic,
        coefficients=(0, 0, 3, -2),
        peak_speed=1.5,
        peak_acceleration=6.0,
        peak_acceleration_at=0.0,
        derivatives_vanish_at_ends=False,
    ),
}
RAMP = {"trapezoid": 0.0, "s-curve": 0.25}
"""For each cruising profile, the acceleration's rise time as a fraction of the blend.

The fall time is the same.
"""
TIMING_LAWS = (*POLYNOMIALS, *RAMP)
"""The profiles that this module times."""
PROFILES = (*TIMING_LAWS, "step", "line", "time-optimal")
"""The profiles that a user can ask for."""
RECORDED = "recorded"
"""The profile of a move that `Move.through` makes."""
TIMED_BY_PLAN = ("line", "time-optimal", RECORDED)
"""The profiles whose timing is in the move's `Plan`. The plan has none if the travel is zero."""
_DEFAULT_BLEND = 1 / 3


def no_timing_law(profile: str) -> InputError:
    """Return the error for a profile that is in none of the tables above."""
    return InputError(
        f"the profile {profile!r} has no timing law",
        f"Use one of {', '.join(PROFILES)}.",
        key="move.profile",
    )


def cruising(x: Array, blend: Scalar, ramp: float) -> Timing:
    """Accelerate for the fraction `blend` of the duration, cruise, and decelerate likewise."""
    is_first_half = x < 0.5
    from_end = np.minimum(x, 1 - x)  # The second half mirrors the first.
    top_speed = 1 / (1 - blend)
    # During the blend, `progress` and `velocity` both run from 0 to 1.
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
    travel_over_velocity: Scalar, travel_over_acceleration: Scalar, duration: Scalar, ramp: float
) -> Array:
    """Return the blend nearest to 1/3 that satisfies the velocity and acceleration limits.

    The acceleration limit bounds the blend from below, and the velocity limit from above. If no
    blend satisfies both, return 1/3.
    """
    least = 0.5 - np.sqrt(
        np.maximum(0.0, 0.25 - travel_over_acceleration / ((1 - ramp) * duration * duration))
    )
    most = 1 - travel_over_velocity / duration
    nearest = np.clip(np.maximum(least, np.minimum(_DEFAULT_BLEND, most)), 1e-6, 0.5)
    return np.where(least <= most + 1e-7, nearest, _DEFAULT_BLEND)


def peaks(profile: str, blend: Scalar) -> list[tuple[Scalar, Scalar]]:
    """Return the peaks of s' and of s'', each with the first x at which it is reached."""
    if profile in RAMP:
        ramp = RAMP[profile]
        speed = 1 / (1 - blend)
        return [(speed, blend), (speed / (blend * (1 - ramp)), ramp * blend)]
    if law := POLYNOMIALS.get(profile):
        return [(law.peak_speed, 0.5), (law.peak_acceleration, law.peak_acceleration_at)]
    if profile == "step" or profile in TIMED_BY_PLAN:
        # A step's reference has no velocity or acceleration. The other moves take their peaks
        # from their plans, and get here only if their travel is zero.
        return [(0.0, 0.0), (0.0, 0.0)]
    raise no_timing_law(profile)


def as_pieces(profile: str, blend: float) -> Piecewise:
    """Return a timing law as polynomials."""
    if law := POLYNOMIALS.get(profile):
        return Piecewise(np.reshape(law.coefficients, (1, -1, 1)))
    ramp = RAMP[profile]
    blend_breaks = blend * np.array([0, ramp, 1 - ramp, 1])
    breaks = np.union1d(blend_breaks, 1 - blend_breaks)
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


def shortest_duration(
    profile: str, travel_over_velocity: Scalar, travel_over_acceleration: Scalar
) -> Scalar:
    """Return the least duration in which a straight move keeps to the limits."""
    if law := POLYNOMIALS.get(profile):
        by_speed = law.peak_speed * travel_over_velocity
        return np.maximum(by_speed, np.sqrt(law.peak_acceleration * travel_over_acceleration))
    # The ramps lower the mean acceleration of a blend.
    travel_over_acceleration = travel_over_acceleration / (1 - RAMP[profile])
    # A short move never reaches the velocity limit, so its velocity profile is a triangle.
    cruise = np.maximum(travel_over_velocity, np.sqrt(travel_over_acceleration))
    return cruise + travel_over_acceleration / np.maximum(cruise, 1e-300)
