"""Solving a positive definite system, such as one with a mass matrix, in traced code."""

from __future__ import annotations

from collections.abc import Iterable

from armwright.compiler.arrays import traced
from armwright.type_aliases import Array, Scalar


def solve_positive(matrix: Iterable[Iterable[Scalar]], vector: Iterable[Scalar]) -> Array:
    """Solve a symmetric positive definite system by LDL', which needs no pivots.

    It eliminates from the last row up. For a matrix ordered root first over a tree, that causes no
    fill-in.
    """
    rows = [list(row) for row in matrix]
    x = list(vector)
    size = len(x)
    for k in reversed(range(size)):
        inverse = 1.0 / rows[k][k]
        for i in reversed(range(k)):
            factor = rows[k][i] * inverse
            for j in range(i + 1):
                rows[i][j] = rows[i][j] - factor * rows[k][j]
            x[i] = x[i] - rows[k][i] * (x[k] * inverse)
            rows[k][i] = factor
        x[k] = x[k] * inverse
    for k in range(size):
        for i in range(k):
            x[k] = x[k] - rows[k][i] * x[i]
    return traced(x)
