"""The few gains by which two linearisations of a law are compared.

An array of gains has three last axes: the joint, the input (its own position or its own velocity),
and the kind of gain. Before these it usually has an axis for the poses and one for the probes.
"""

from __future__ import annotations

import numpy as np

from armwright.simulation.linearization.systems import StateSpace
from armwright.type_aliases import Array

GAIN_TICKS = 16
"""How many ticks of a pulse response the gains are taken from."""

LATER_TICKS_GAIN = 2
"""The index of the kind of gain that `gains_of` sums over the ticks after the first."""

SLOW_RATES = np.pi / 3 * np.array([1e-3, 0.2, 5.0])
"""In 1/s. An integral shows in the gain for errors that grow this slowly. They are not round
numbers, so that no law's own pole lies on one."""

SAME_GAIN_TOLERANCE = 0.03
"""Gains that differ by less than this fraction count as the same."""

NO_FEEDBACK_SHARE = 0.02
"""A joint has lost its feedback if it keeps less than this fraction of its highest stiffness."""

_NEGLIGIBLE_SHARE = 1e-3  # Of the sum of a joint's gains.
_TYPICAL_FREQUENCY = 100.0  # In rad/s. It puts damping on one scale with stiffness.


def gains_of(pulse_response: Array) -> Array:
    """Return the gains of pulse responses that have the ticks along their first axis.

    There are three kinds, none negative: the direct feedthrough if it is positive, its size if it
    is negative, and the sum of the sizes of the response on all later ticks.
    """
    diagonal = _diagonal_gains(pulse_response[:GAIN_TICKS])
    direct = diagonal[0]
    later = abs(diagonal[1:]).sum(axis=0)
    return np.stack([direct.clip(0), (-direct).clip(0), later], axis=-1)


def slow_gains_of(laws: StateSpace, rate: float) -> Array:
    """Return the low-frequency gains, in which an integral shows as it hardly does in a few ticks.

    The kinds are the gain at each of SLOW_RATES if it is positive, and then the size of each if it
    is negative.
    """
    by_rate = [_diagonal_gains(laws.gain_at(1 + slow_rate / rate)) for slow_rate in SLOW_RATES]
    signed = np.stack(by_rate, axis=-1)
    return np.concatenate([signed.clip(0), (-signed).clip(0)], axis=-1)


def stiffness_of(gains: Array) -> Array:
    """Return the size of each joint's response to its own position."""
    position_gains = gains[..., 0, :]
    return position_gains.sum(axis=-1)


def rise_and_fall(gains: Array) -> Array:
    """Return, for each row of gains on successive ticks, whether one both jumps up and down."""
    bounds = upper_bounds(gains)
    rises = (gains[:, 1:] > bounds[:, :-1]).any(axis=1)
    falls = (gains[:, :-1] > bounds[:, 1:]).any(axis=1)
    return np.asarray(np.logical_and(rises, falls).reshape(len(gains), -1).any(axis=1))


def gains_differ(first: Array, second: Array, tolerance: float) -> Array:
    """Return, for each pose and probe, whether two sets of gains differ by over this fraction."""
    differ = (first > upper_bounds(second, tolerance)) | (second > upper_bounds(first, tolerance))
    return np.asarray(differ.any(axis=(2, 3, 4)))


def upper_bounds(gains: Array, tolerance: float = SAME_GAIN_TOLERANCE) -> Array:
    """Return, for each gain, the largest that counts as the same."""
    return (1 + tolerance) * gains + negligible_gain(gains)


def negligible_gain(gains: Array) -> Array:
    """Return, for each pose and joint, a gain that is too small to tell two probes apart."""
    return _NEGLIGIBLE_SHARE * gains.sum(axis=(-1, -2), keepdims=True).max(axis=1, keepdims=True)


def _diagonal_gains(matrices: Array) -> Array:
    """Return the gains from each joint's position and velocity to its own torque.

    The two lie along a new last axis.
    """
    n = matrices.shape[-2]
    on_position = np.diagonal(matrices[..., :n], axis1=-2, axis2=-1)
    on_velocity = np.diagonal(matrices[..., n : 2 * n], axis1=-2, axis2=-1)
    return np.stack([on_position, _TYPICAL_FREQUENCY * on_velocity], axis=-1)
