"""The curve through a recorded path's rows, however unevenly they are spaced in time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline
from scipy.linalg import solve_banded

from armwright.errors import InputError
from armwright.mechanics.inverse_kinematics import as_float_array
from armwright.motion.piecewise import Piecewise
from armwright.type_aliases import Array

_EVEN = 1e-9  # Times within this fraction of a step of a uniform grid count as evenly spaced.
_LONG = 2.5  # A spline's ringing grows from row to row once each step is 2.7 times the last.
_LEAST_SWING = 0.25  # As a fraction of the change from one row to the next.
_REACH = 0.25  # How far a gap's cubic is extrapolated, as a fraction of the gap.
_MISFIT = 0.2  # The allowed error of that extrapolation, as a fraction of the cubic's overshoot.
_SLOW = 0.25  # The fraction of its top speed up to which a joint may be coming to rest.
_CREEPING = 0.01  # The fraction of its top speed up to which a joint counts as still.
_STEADY = 1.2  # A joint is moving if its speed is this multiple of the speed's change in a step.
_MOST_ROUNDS = 20


class Recording(NamedTuple):
    """A recorded path as a curve over normalised time, with its duration and its ends."""

    path: Piecewise
    duration: float
    start: Array
    target: Array


def fit_recording(times: ArrayLike, rows: ArrayLike) -> Recording:
    """Fit a cubic spline through a row of joint values for each time."""
    t = as_float_array(times)
    q = as_float_array(rows)
    is_valid = q.ndim == 2 and t.shape == q.shape[:1] and np.isfinite(t.sum() + q.sum())
    if not is_valid or len(t) < 2 or (np.diff(t) <= 0).any():
        raise InputError(
            "these are not rising times with a row of joint values for each",
            "Give two or more finite rows, each at a later time.",
        )
    duration = float(t[-1] - t[0])
    x = (t - t[0]) / duration
    if np.diff(x).min() < 1e-14:
        raise InputError(
            f"two rows at {t[np.diff(x).argmin()]:g} s are too close in time to tell apart",
            "Remove one of the two.",
        )
    even = np.linspace(0, 1, len(x))
    is_even = abs(x - even).max() < _EVEN * even[1]
    if is_even:
        x = even
    slopes = np.zeros(q.shape)
    for j, column in enumerate(q.T):
        slopes[:, j] = _slopes(x, column)
    path = Piecewise(_cubics(x, q, slopes), breaks=None if is_even else x)
    return Recording(path, duration, start=q[0], target=q[-1])


def _slopes(x: Array, q: Array) -> Array:
    """Return one joint's slope at each row. The slope is zero at both ends and around a pause."""
    rests = np.zeros(len(x), dtype=bool)
    rests[[0, -1]] = True
    for _ in range(_MOST_ROUNDS):
        slopes = _spline_slopes(x, q, rests)
        pauses = _pauses(x, q, slopes)
        if not len(pauses):
            break
        rests[pauses] = True
        rests[pauses + 1] = True
    return slopes


def _spline_slopes(x: Array, q: Array, rests: Array) -> Array:
    """Return slopes that are zero at the rests, and elsewhere keep the acceleration continuous."""
    steps = np.diff(x)
    secants = np.diff(q) / steps
    before = steps[:-1] / (steps[:-1] + steps[1:])
    after = 1 - before
    is_free = ~rests[1:-1]
    bands = np.zeros((3, len(x)))
    bands[0, 2:] = before * is_free
    bands[1] = 2.0
    bands[2, :-2] = after * is_free
    right = np.zeros(len(x))
    right[1:-1] = 3 * (after * secants[:-1] + before * secants[1:]) * is_free
    return np.where(rests, 0.0, solve_banded((1, 1), bands, right))


def _pauses(x: Array, q: Array, slopes: Array) -> Array:
    """Find the long gaps in which the spline overshoots both rows, though the joint has stopped.

    Where a log lost some rows while the joint reversed, the overshoot is real. Then the gap's
    cubic, extrapolated to either side, fits the rows there, or those rows show the joint moving.
    """
    steps = np.diff(x)
    shorter_neighbour = np.minimum(np.append(np.inf, steps[:-1]), np.append(steps[1:], np.inf))
    gaps = np.flatnonzero(steps > _LONG * shorter_neighbour)
    if not len(gaps):
        return gaps
    cubics = _cubics(x, q[:, None], slopes[:, None])[gaps, :, 0]
    change = abs(q[gaps + 1] - q[gaps])
    middle = (q[gaps + 1] + q[gaps]) / 2
    inside = np.polynomial.polynomial.polyval(np.linspace(0, 1, 13), cubics.T)
    swing = abs(inside - middle[:, None]).max(axis=1) - change / 2
    outside = np.array([-_REACH, 1 + _REACH])
    carried_on = np.polynomial.polynomial.polyval(outside, cubics.T)
    there = x[gaps, None] + np.outer(steps[gaps], outside)
    misfit = abs(carried_on - CubicHermiteSpline(x, q, slopes)(there.clip(0, 1))).max(axis=1)
    is_doubtful = (swing > _LEAST_SWING * change + 1e-12) & (misfit > _MISFIT * swing)
    return gaps[is_doubtful & _has_stopped(x, q, gaps, swing)]


def _has_stopped(x: Array, q: Array, gaps: Array, swing: Array) -> Array:
    """Return, for each gap, whether the rows beside it show the joint at rest.

    Rows may be too coarse to show the speed at the gap. Then the joint has stopped if its value is
    repeated across the gap, or if continuing would make it overshoot by more than its whole
    recorded travel.
    """
    velocities = np.pad(np.diff(q) / np.diff(x), 3)  # The joint rests before and after the path.
    top_speed = abs(velocities).max()
    is_under_way = np.ones(len(gaps), dtype=bool)
    is_at_rest = np.ones(len(gaps), dtype=bool)
    for side in ([-1, -2, -3], [1, 2, 3]):
        beside = velocities[3 + gaps[:, None] + side]
        speed = abs(beside[:, 0])
        change = abs(np.diff(beside, axis=1)).max(axis=1)
        is_steady = (speed > _STEADY * change) & (speed > _CREEPING * top_speed)
        is_under_way &= is_steady
        is_at_rest &= ~is_steady & (speed <= _SLOW * top_speed)
    is_repeated = q[gaps] == q[gaps + 1]
    is_wild = swing > np.ptp(q)
    return is_at_rest | (~is_under_way & (is_repeated | is_wild))


def _cubics(x: Array, q: Array, slopes: Array) -> Array:
    """Return the cubic from each row to the next that has these values and slopes at its ends."""
    steps = np.diff(x)[:, None]
    change = np.diff(q, axis=0)
    first = slopes[:-1] * steps
    last = slopes[1:] * steps
    return np.stack([q[:-1], first, 3 * change - 2 * first - last, first + last - 2 * change], 1)
