"""State-transition matrices: integrating linear, time-varying equations between times."""

from __future__ import annotations

import math

import numpy as np

from armwright.errors import InputError
from armwright.linear.interpolation import MAX_STEPS, Curve
from armwright.type_aliases import Array

_TOLERANCE = 1e-10
_MAX_HALVINGS = 30
_GAUSS_OFFSET = math.sqrt(3) / 6  # From an interval's middle to its Gauss points, per unit length.


def transition_matrices(matrix: Curve, edges: Array) -> Array:
    """Return, for x' = matrix(t) x, the matrix that takes x across each interval between edges.

    It is the fourth-order Magnus method, with each interval halved until the result converges to
    1e-10. Exponentials make it exact for constant coefficients, however stiff.
    """
    starts = edges[:-1]
    lengths = np.diff(edges)
    with np.errstate(all="ignore"):
        return _refined(matrix, starts, lengths, _magnus_step(matrix, starts, lengths), halvings=0)


def multiply_each(matrices: Array, vectors: Array) -> Array:
    """Return the product of each matrix of a stack with its own vector."""
    return (matrices @ vectors[..., None])[..., 0]


def _magnus_step(matrix: Curve, starts: Array, lengths: Array) -> Array:
    """Return the transition across each interval, in one step."""
    from scipy.linalg import expm

    early = matrix(starts + lengths * (0.5 - _GAUSS_OFFSET))
    late = matrix(starts + lengths * (0.5 + _GAUSS_OFFSET))
    h = lengths[:, None, None]
    commutator = late @ early - early @ late
    return expm(h / 2 * (early + late) + math.sqrt(3) / 12 * h * h * commutator)


def _refined(matrix: Curve, starts: Array, lengths: Array, coarse: Array, halvings: int) -> Array:
    """Return the transitions in two steps each, or in more where that differs from `coarse`."""
    middles = starts + lengths / 2
    first_halves = _magnus_step(matrix, starts, lengths / 2)
    second_halves = _magnus_step(matrix, middles, lengths / 2)
    fine = second_halves @ first_halves
    change = abs(fine - coarse).max(axis=(1, 2))
    is_rough = ~(change <= _TOLERANCE * abs(fine).max(axis=(1, 2)))  # NaN counts as rough.
    if not is_rough.any():
        return fine
    if halvings == _MAX_HALVINGS or is_rough.sum() > MAX_STEPS:
        raise InputError(
            "the model grows or changes too fast to integrate", "Check its matrices and times."
        )
    halves = _refined(
        matrix,
        starts=np.append(starts[is_rough], middles[is_rough]),
        lengths=np.tile(lengths[is_rough] / 2, 2),
        coarse=np.vstack([first_halves[is_rough], second_halves[is_rough]]),
        halvings=halvings + 1,
    )
    first, second = np.split(halves, 2)
    fine[is_rough] = second @ first
    return fine
