"""Many polynomials at once, each over its own 0 to 1: substitution, derivatives and maxima.

They are arrays `coefficients[piece, power, column]`, with the lowest power first.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.type_aliases import Array

_TOLERANCE = 1e-12  # The accuracy of a maximum, relative to the polynomials' magnitude.


class Maximum(NamedTuple):
    """The largest value of some polynomials, its piece, and its place within that piece."""

    value: float
    piece: int
    place: float


def derivative(coefficients: Array) -> Array:
    if coefficients.shape[1] == 1:
        return np.zeros(coefficients.shape)
    return coefficients[:, 1:] * np.arange(1, coefficients.shape[1])[:, None]


def substituted(outer: Array, inner: Array) -> Array:
    """Return outer(inner(u)) by Horner's rule. `inner[piece, power]` has no columns."""
    pieces, powers, columns = outer.shape
    result = outer[:, -1:]
    for power in reversed(range(powers - 1)):
        size = result.shape[1]
        product = np.zeros((pieces, size + inner.shape[1] - 1, columns))
        for shift in range(inner.shape[1]):
            product[:, shift : shift + size] += result * inner[:, shift, None, None]
        product[:, 0] += outer[:, power]
        result = product
    return result


def maximum(coefficients: Array) -> Maximum:
    """Return the largest value of one column, whose coefficients are `[piece, power]`.

    A polynomial stays below the largest of its Bernstein coefficients, and the first and the
    last of those are its values at the ends. So an interval is halved for as long as its
    coefficients allow a larger value than the best so far, and no peak is too narrow to find.
    """
    points = coefficients @ _to_bernstein(coefficients.shape[1] - 1)
    tolerance = _TOLERANCE * abs(points).max()
    pieces = np.arange(len(points))
    starts = np.zeros(len(points))
    width = 1.0
    best = Maximum(-math.inf, piece=0, place=0.0)
    while len(points):
        ends = points[:, [0, -1]]
        row, side = np.unravel_index(ends.argmax(), ends.shape)
        if ends[row, side] > best.value:
            place = float(starts[row] + side * width)
            best = Maximum(float(ends[row, side]), int(pieces[row]), place)
        is_open = points.max(axis=1) > best.value + tolerance
        width /= 2
        points = _halves(points[is_open])
        pieces = np.tile(pieces[is_open], 2)
        starts = np.concatenate([starts[is_open], starts[is_open] + width])
    return best


def _to_bernstein(degree: int) -> Array:
    """Return the matrix that turns a row of coefficients of powers into Bernstein's."""
    orders = range(degree + 1)
    return np.array([[math.comb(k, i) / math.comb(degree, i) for k in orders] for i in orders])


def _halves(points: Array) -> Array:
    """Return the Bernstein coefficients of all first halves, then of all second (de Casteljau)."""
    first = np.empty(points.shape)
    second = np.empty(points.shape)
    for k in range(points.shape[1]):
        first[:, k] = points[:, 0]
        second[:, -1 - k] = points[:, -1]
        points = (points[:, :-1] + points[:, 1:]) / 2
    return np.concatenate([first, second])
