"""Telling, in the compiled loop, a tip that chatters on a surface from one that lands on it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.selection import select
from armwright.simulation.sample import Sample
from armwright.type_aliases import Scalar

NEVER = -1.0
"""The time of something that has not happened."""

CHATTER_BOUNCES = 8
"""So many bounces in a row, none of them less than half as hard as the first, are chatter."""

_LEAST_FORCE = 1.0  # In N. A tip that only grazes a surface does not chatter.
_FASTEST_TAPPING = 0.1  # A moving reference may mean to tap with this period, in seconds.
_WEAKER = 0.9  # A series is dying down if it has fallen to this share of its first force.


class _Series(NamedTuple):
    """The latest bounces in a row. A force is the peak of one touch, in N."""

    bounces: Scalar
    first_force: Scalar
    first_time: Scalar
    last_force: Scalar
    last_time: Scalar


class Chatter(NamedTuple):
    """What the tip has done on one surface during a step.

    Attributes:
        series: Its latest bounces.
        peak: The greatest force of the touch that goes on now.
        touching_since: When that touch began, or the present time if the tip is in the air.
        time: When the bounces became chatter, or `NEVER`.
        calm_needed: For how long the tip must stay in contact to show that it had only landed. It
            is infinite unless the bounces were growing weaker.
    """

    series: _Series
    peak: Scalar
    touching_since: Scalar
    time: Scalar
    calm_needed: Scalar


def no_chatter() -> Chatter:
    """Return the state with which a step begins."""
    return Chatter(_Series(0.0, 0.0, 0.0, 0.0, 0.0), 0.0, 0.0, NEVER, np.inf)


def after_one_sample(state: Chatter, force: Scalar, sample: Sample) -> Chatter:
    """Return the state after a sample at which the surface pushes with a force of this size."""
    t = sample.t
    peak = np.maximum(state.peak, force)
    has_bounced = np.logical_and(force == 0, peak > _LEAST_FORCE)
    series = select(has_bounced, _with_bounce(state.series, peak, sample), state.series)
    touching_since = np.where(force == 0, t, state.touching_since)

    is_new = np.logical_and(series.bounces >= CHATTER_BOUNCES, state.time == NEVER)
    is_weakening = series.last_force < _WEAKER * series.first_force
    of_the_series = np.where(is_weakening, series.last_time - series.first_time, np.inf)
    calm_needed = np.where(is_new, of_the_series, state.calm_needed)
    has_landed = t - touching_since > calm_needed
    return Chatter(
        series=series._replace(bounces=np.where(has_landed, 0.0, series.bounces)),
        peak=np.where(force == 0, 0.0, peak),
        touching_since=touching_since,
        time=np.where(has_landed, NEVER, np.where(is_new, t, state.time)),
        calm_needed=np.where(has_landed, np.inf, calm_needed),
    )


def _with_bounce(series: _Series, force: Scalar, sample: Sample) -> _Series:
    """Return the series with one more bounce, or a new series if this is weak or may be meant."""
    step = sample.job_step
    means_to_stay = np.logical_or(np.any(traced(step.press != 0)), step.elapsed >= step.duration)
    is_unmeant = np.logical_or(means_to_stay, sample.t - series.last_time < _FASTEST_TAPPING)
    is_as_hard = np.logical_and(series.bounces > 0, force >= 0.5 * series.first_force)
    longer = series._replace(bounces=series.bounces + 1, last_force=force, last_time=sample.t)
    afresh = _Series(1.0, force, sample.t, force, sample.t)
    return select(np.logical_and(is_as_hard, is_unmeant), longer, afresh)
