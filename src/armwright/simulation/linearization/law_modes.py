"""The modes of a law, and which of them its loop is judged by.

A law with a dead band, a switch or a limit is a switched system. Each of its distinct
linearisations is one mode.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.linearization.law_gains import (
    LATER_TICKS_GAIN,
    NO_FEEDBACK_SHARE,
    SAME_GAIN_TOLERANCE,
    negligible_gain,
    stiffness_of,
    upper_bounds,
)
from armwright.simulation.linearization.operating_point import PROBE_COUNT
from armwright.simulation.linearization.systems import StateSpace
from armwright.type_aliases import Array


class LawModes(NamedTuple):
    """The linear models of a law at all poses.

    Attributes:
        laws: A stack of systems from (q, qd, torque) to the demand, one for each mode.
        pose: For each mode, the index of its pose.
        is_dominant: For each mode, whether the loop is judged by it. Each of the others has less
            gain in every respect than a dominant one, as a law has in a dead band or at a limit.
        error: For each mode, the error at which it was found, on the joint that was farthest off.
        is_moving: For each mode, whether it was found on the move, and not at rest.
        restoring_torque: For each pose, the torque with which the law at rest meets each of the
            PROBE_ERRORS.
        has_moving_model: For each pose, whether the law has a linear model as it moves through.
    """

    laws: StateSpace
    pose: Array
    is_dominant: Array
    error: Array
    is_moving: Array
    restoring_torque: Array
    has_moving_model: Array

    @property
    def is_relay(self) -> Array:
        """For each pose, whether the law meets a tiny error with as much torque as a larger one."""
        _, at_tiny_error, at_larger_error, *_ = abs(self.restoring_torque).swapaxes(0, 1)
        return np.asarray((at_tiny_error > at_larger_error / 2).any(axis=1))


def select_modes(
    gains: Array, slow_gains: Array, *, is_linear: Array, is_clipped: Array
) -> tuple[Array, Array]:
    """Return which probes are distinct modes, and which of those are dominant.

    Every array has a row for each pose and a column for each probe: the PROBE_COUNT at rest, and
    then those on the move. A law that is weaker at rest than on the move is judged by both, since
    it stays at rest. A pose has no mode if the law is not linear at rest.

    Where the demand `is_clipped`, a law may only be unwinding its integral. So such a probe counts
    only if it shows a higher direct gain, or a higher slow one, than all the others.
    """
    pose_count, probe_count = is_linear.shape
    is_at_rest = np.arange(probe_count) < PROBE_COUNT
    gains = np.where(is_linear[..., None, None, None], gains, 0.0)

    stiffness = stiffness_of(gains)
    stiffest = stiffness[:, is_at_rest].max(axis=1, keepdims=True)
    is_usable = is_linear & (stiffness >= NO_FEEDBACK_SHARE * stiffest).all(axis=-1)

    slow_bounds = (1 + SAME_GAIN_TOLERANCE) * slow_gains + negligible_gain(gains)
    bounds = np.concatenate([upper_bounds(gains), slow_bounds], axis=-1)
    all_gains = np.concatenate([gains, slow_gains], axis=-1)

    unclipped_bounds = np.where((is_usable & ~is_clipped)[..., None, None, None], bounds, 0.0)
    exceeds_unclipped = all_gains > unclipped_bounds.max(axis=1, keepdims=True)
    has_higher_gain = np.delete(exceeds_unclipped, LATER_TICKS_GAIN, axis=-1).any(axis=(2, 3, 4))
    is_at_rest_without_error = np.arange(probe_count) == 0
    is_usable &= ~is_clipped | has_higher_gain | is_at_rest_without_error
    is_usable &= is_usable[:, is_at_rest].any(axis=1, keepdims=True)

    return _distinct_and_dominant(
        all_gains.reshape(pose_count, probe_count, -1),
        bounds.reshape(pose_count, probe_count, -1),
        is_usable,
        is_at_rest,
    )


def _distinct_and_dominant(
    gains: Array, bounds: Array, is_usable: Array, is_at_rest: Array
) -> tuple[Array, Array]:
    """Take the probes in turn, and compare each with those that have been kept so far.

    One probe covers another if none of the other's gains is above its bounds. Two that cover each
    other are the same mode.
    """
    is_distinct = np.zeros(is_usable.shape, dtype=bool)
    is_dominant = np.zeros(is_usable.shape, dtype=bool)
    for new in range(len(is_at_rest)):
        covers_new = (gains[:, [new]] <= bounds).all(axis=-1)
        is_covered_by_new = (gains <= bounds[:, [new]]).all(axis=-1)
        is_repeat = (is_distinct & covers_new & is_covered_by_new).any(axis=1)
        is_distinct[:, new] = is_usable[:, new] & ~is_repeat
        new_is_dominant = is_distinct[:, new] & ~(is_dominant & covers_new).any(axis=1)
        has_same_motion = is_at_rest == is_at_rest[new]
        is_dominant &= ~(new_is_dominant[:, None] & is_covered_by_new & has_same_motion)
        is_dominant[:, new] = new_is_dominant
    return is_distinct, is_dominant
