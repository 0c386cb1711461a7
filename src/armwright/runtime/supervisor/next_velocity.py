"""The limiter's choice of the velocity at the end of a tick, on traced values.

It has three stages: slow the wanted velocity to one that the range, the velocity limit and the goal
allow; approach that within the acceleration limit; and blend the result with braking until the
stop that would follow is in range.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.program import Program
from armwright.runtime.limits import Limits
from armwright.type_aliases import Array, Scalar

FAR = 1e9
"""A finite stand-in for infinity, which the arithmetic here would turn into NaN."""
ACCELERATION_LIMIT = "acceleration"
LIMIT_KINDS = ("range", "velocity", ACCELERATION_LIMIT, "recovery")
"""A joint's label in `Status.limits` begins with one of these."""
_TINY = 1e-12  # Keeps a divisor from being zero.
_BRAKING_FRACTION = 0.9  # The fraction of the acceleration limit that a planned stop uses.
_BISECTIONS = 6


class TickEnd(NamedTuple):
    """The state at the end of a tick, and the stop that would follow it.

    Attributes:
        q: The positions.
        qd: The velocities.
        q_stop: Where the joints would come to rest.
        braking: How long that would take.
        is_in_range: Whether each joint stays in its range, through the tick and the stop.
    """

    q: Array
    qd: Array
    q_stop: Array
    braking: Scalar
    is_in_range: Array


class VelocityStep(NamedTuple):
    """What the limiter chose.

    Attributes:
        end: The state at the end of the tick.
        fraction: The fraction of the wanted velocity change that is applied, up to 1.
        is_safe: Whether a velocity was found that keeps the range. If not, the arm must brake.
        active_limits: For each of `LIMIT_KINDS`, whether it slows each joint.
    """

    end: TickEnd
    fraction: Scalar
    is_safe: Array
    active_limits: tuple[Array, ...]


def next_velocity(
    program: Program,
    limits: Limits,
    period: float,
    q: Array,
    qd: Array,
    *,
    direction: Array,
    coupled: Array,
    travel: Array,
    scale: Scalar,
    stop_after: Scalar,
) -> VelocityStep:
    """Choose the next velocity from (q, qd). The keywords are the fields of a `WantedMotion`."""
    # A joint that is outside its range may come back slowly, and go no further out.
    lower, upper = limits.range.clip(-FAR, FAR).T
    is_outside = (q < lower - 1e-9) | (q > upper + 1e-9)
    lower = np.minimum(q, lower)
    upper = np.maximum(q, upper)
    max_speed = np.where(is_outside, limits.recovery, limits.velocity)
    q_coasted = q + 0.5 * period * qd  # Where the tick would end, if it ended at rest.
    braking_now = np.max(abs(qd) / limits.acceleration)
    distance = np.maximum(np.where(direction > 0, upper - q_coasted, q_coasted - lower) - 1e-7, 0.0)
    is_coupled = coupled > 0
    size = abs(direction)
    # A joint that rests on its limit must not halt a move in which it hardly takes part.
    is_idle = is_coupled & (distance < 1e-4) & (size < 1e-3 * np.max(size * coupled))
    direction = np.where(is_idle, 0.0, direction)
    size = np.where(is_idle, 0.0, size) + _TINY

    # Each `scale` here is a factor on `direction`. Coupled joints all use the smallest.
    stop_time = np.where(
        is_coupled, np.max(coupled * size / limits.acceleration), size / limits.acceleration
    )
    range_scale = np.minimum(
        _scale_that_stops_in(distance / size, stop_time, period),
        # All joints brake together, so a joint's stop lasts as long as the slowest one's.
        distance / size / planned_stop_length(braking_now, period),
    )
    goal_scale = _scale_that_stops_in(
        np.where(is_coupled, stop_after, travel / size), stop_time, period
    )
    asked_scale = np.minimum(np.where(is_coupled, scale, 1.0), goal_scale)
    allowed_scale = np.where(size > 2 * _TINY, np.minimum(range_scale, max_speed / size), FAR)
    own_scale = np.minimum(asked_scale, allowed_scale)
    final_scale = np.where(is_coupled, np.min(np.where(is_coupled, own_scale, FAR)), own_scale)
    qd_target = final_scale * direction

    # Each `fraction` is of the change to that velocity. Coupled joints all use the smallest.
    change = np.where(np.max(abs(qd_target) / max_speed) < 1e-6, 0.0, qd_target) - qd
    own_fraction = limits.acceleration * period / (abs(change) + _TINY)
    coupled_fraction = np.minimum(np.min(np.where(is_coupled, own_fraction, 1.0)), 1.0)
    qd_candidate = (
        qd + np.where(is_coupled, coupled_fraction, np.minimum(own_fraction, 1.0)) * change
    )
    qd_braked = qd * np.maximum(1 - period / (braking_now + _TINY), 0.0)

    def tick_end(blend: Scalar) -> TickEnd:
        """Return the outcome of a velocity between braking, at 0, and the candidate, at 1."""
        qd_end = np.where(blend >= 1, qd_candidate, qd_braked + blend * (qd_candidate - qd_braked))
        q_end = q_coasted + 0.5 * period * qd_end
        braking = np.max(abs(qd_end) / limits.acceleration)
        q_stop = q_end + 0.5 * braking * qd_end
        # A joint that reverses within the tick peaks beyond its start and end positions.
        turns_round = qd * qd_end < 0
        overshoot = 0.5 * period * qd * abs(qd) / (abs(qd_end - qd) + _TINY)
        q_turn = q + np.where(turns_round, overshoot, 0.0)
        highest = np.maximum(np.maximum(q_end, q_stop), q_turn)
        lowest = np.minimum(np.minimum(q_end, q_stop), q_turn)
        return TickEnd(q_end, qd_end, q_stop, braking, (highest <= upper) & (lowest >= lower))

    def bisect(search: tuple[Scalar, Scalar, Scalar]) -> tuple[Scalar, Scalar, Scalar]:
        """Take one step toward the largest blend in range. `best` is -1 until one is found."""
        best, trial, step = search
        is_in_range = np.all(tick_end(trial).is_in_range)
        best = np.where(is_in_range, np.maximum(best, trial), best)
        trial = np.minimum(np.where(is_in_range, trial + step, trial - step), 1.0)
        return best, trial, step / 2

    first_search: tuple[Scalar, Scalar, Scalar] = (-1.0, 1.0, 0.5)
    blend, _, _ = program.repeat(_BISECTIONS, bisect, first_search)
    end = tick_end(blend)
    is_binding = (allowed_scale < 0.999 * asked_scale) & (allowed_scale <= final_scale * 1.001)
    is_at_max_speed = is_binding & (max_speed / size < range_scale)
    by_range = (is_binding & ~is_at_max_speed) | ~tick_end(1.0).is_in_range
    by_velocity = is_at_max_speed & ~is_outside
    by_acceleration = (own_fraction < 1) & (~is_coupled | (own_fraction <= coupled_fraction))
    return VelocityStep(
        end,
        fraction=np.minimum(coupled_fraction, blend),
        is_safe=np.greater_equal(blend, 0),
        active_limits=(by_range, by_velocity, by_acceleration, is_outside),
    )


def planned_stop_length(braking: Scalar, period: float) -> Scalar:
    """Return how far a planned stop goes, in seconds at its first speed.

    `braking` is the time that the hardest stop would take.
    """
    return 2 * period + braking / (2 * _BRAKING_FRACTION)


def _scale_that_stops_in(distance: Array, stop_time: Array, period: float) -> Array:
    """Return the s for which `2 period s + stop_time s² / (2 _BRAKING_FRACTION)` is `distance`.

    The second term is the braking distance, and the first ends an approach smoothly.
    """
    return distance / (
        period + np.sqrt(period * period + distance * stop_time / (2 * _BRAKING_FRACTION))
    )
