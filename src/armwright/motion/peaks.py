"""The extremes of a planned move, found from its polynomials and not from samples.

Each function looks at the outward leg. A return leg has the same poses, speeds and accelerations.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from armwright.motion import profiles
from armwright.motion.piecewise import Extremes, Piecewise
from armwright.motion.plan import Plan, plan_of
from armwright.type_aliases import Array, Scalar

if TYPE_CHECKING:
    from armwright.motion.move import Move

_UNIFORM_TIMES = np.linspace(0, 1, 1025)
# The offset from a piece's end, as a fraction of the piece, that is safely inside it.
_INSIDE = 1e-6


class Peak(NamedTuple):
    """For each joint, the largest absolute value, and the time at which it is reached."""

    value: Array
    t: Array


def rate_peaks(move: Move) -> tuple[Peak, Peak]:
    """Return the peaks of velocity and of acceleration, for any move but a step.

    The move may have a row of ends, or a duration, for each run. The peaks then have rows too.
    """
    plan = plan_of(move) or Plan()
    duration = np.asarray(move.duration)[..., None]
    travel = abs(np.subtract(move.target, move.start))
    if plan.path is None and plan.timing is None:
        unit_peaks = profiles.peaks(move.profile, _blend(move, plan, travel, duration))
        in_one_second = [(travel * size, x) for size, x in unit_peaks]
    else:
        in_one_second = list(_curve(move).peaks)
    velocity, acceleration = (
        Peak(*np.broadcast_arrays(size / duration**order, x * duration))
        for order, (size, x) in enumerate(in_one_second, start=1)
    )
    return velocity, acceleration


def position_extremes(move: Move) -> Extremes:
    """Return each joint's lowest and highest position, and the times at which it is there."""
    found = _curve(move).extremes
    return found._replace(
        low_at=found.low_at * move.duration, high_at=found.high_at * move.duration
    )


def piece_times(move: Move) -> Array:
    """Return rising times that miss no part of the move, however short that part is.

    They are evenly spaced times, and the middle and both ends of each piece. The ends are taken
    from within the piece, so a jump in acceleration is seen from both sides.
    """
    breaks = _curve(move).breaks
    within = breaks[:-1] + np.outer([_INSIDE, 0.5, 1 - _INSIDE], np.diff(breaks))
    return np.union1d(within, _UNIFORM_TIMES) * move.duration


def covering_times(move: Move, count: int) -> Array:
    """Return the times of each joint's extremes, and of `count` more poses that lie far apart."""
    extremes = position_extremes(move)
    chosen = list(np.union1d(extremes.low_at, extremes.high_at))
    times = np.union1d(_curve(move).breaks, _UNIFORM_TIMES) * move.duration
    poses = move.at(times).q
    to_nearest_chosen = np.full(len(times), np.inf)
    for pose in move.at(chosen).q:
        to_nearest_chosen = np.minimum(to_nearest_chosen, abs(poses - pose).max(axis=1))
    for _ in range(count):
        farthest = to_nearest_chosen.argmax()
        chosen.append(times[farthest])
        to_nearest_chosen = np.minimum(to_nearest_chosen, abs(poses - poses[farthest]).max(axis=1))
    return np.unique(chosen)


def path_and_timing(move: Move) -> tuple[Piecewise, Piecewise | None]:
    """Return the joints' positions by the path parameter, and that by normalised time.

    There is no timing if the path is already a function of time.
    """
    plan = plan_of(move) or Plan()
    travel = np.subtract(move.target, move.start)
    path = plan.path or Piecewise(np.array([[move.start, travel]]))
    if plan.timing is None and move.profile in profiles.TIMING_LAWS:
        blend = _blend(move, plan, abs(travel), move.duration)
        return path, profiles.as_pieces(move.profile, blend.item())
    return path, plan.timing


def _curve(move: Move) -> Piecewise:
    """Return the joints' positions as a function of normalised time."""
    path, timing = path_and_timing(move)
    return path if timing is None else _timed(path, timing)


@functools.lru_cache(maxsize=4)
def _timed(path: Piecewise, timing: Piecewise) -> Piecewise:
    """Compose a path with a timing. The result is cached, since every run needs its extremes."""
    return path.composed_with(timing)


def _blend(move: Move, plan: Plan, travel: Array, duration: Scalar) -> Array:
    travel_over_velocity = np.max(travel / plan.max_velocity, axis=-1, keepdims=True)
    travel_over_acceleration = np.max(travel / plan.max_acceleration, axis=-1, keepdims=True)
    ramp = profiles.RAMP.get(move.profile, 0.0)
    return np.asarray(
        profiles.blend_within(travel_over_velocity, travel_over_acceleration, duration, ramp)
    )
