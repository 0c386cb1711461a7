"""Curves over 0 to 1 as polynomials on even pieces, which native code finds with one product."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from armwright.compiler import Array, lookup


class Piecewise:
    """`coefficients[piece, power, column]`, each piece over its own 0 to 1."""

    def __init__(self, coefficients: Array) -> None:
        self._coefficients = np.ascontiguousarray(coefficients, dtype=np.float64)

    def __deepcopy__(self, memo: dict[int, Any]) -> Piecewise:
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Piecewise) and np.array_equal(
            self._coefficients, other._coefficients
        )

    def __hash__(self) -> int:
        return hash(self._coefficients.shape)

    @classmethod
    def of_spline(cls, spline: Any, pieces: int) -> Piecewise:
        """Exact, if the knots of this SciPy spline are among the pieces' ends."""
        starts = np.arange(pieces) / pieces
        terms = [
            spline(starts + 1e-15, k) / math.factorial(k) / pieces**k for k in range(spline.k + 1)
        ]
        terms[0] = spline(starts)
        return cls(np.stack(terms, axis=1).reshape(pieces, spline.k + 1, -1))

    @classmethod
    def resembling(cls, curve: Callable[[Array, int], Array], pieces: int) -> Piecewise:
        """Quintic pieces that match a curve and two derivatives at both their ends."""
        ends = np.linspace(0, 1, pieces + 1)
        p, v, a = (curve(ends, order) / pieces**order for order in range(3))
        gap, slope, bend = (
            np.diff(p, axis=0) - v[:-1] - a[:-1] / 2,
            np.diff(v, axis=0) - a[:-1],
            np.diff(a, axis=0),
        )
        higher = [
            10 * gap - 4 * slope + bend / 2,
            -15 * gap + 7 * slope - bend,
            6 * gap - 3 * slope + bend / 2,
        ]
        return cls(np.stack([p[:-1], v[:-1], a[:-1] / 2, *higher], axis=1))

    def at(self, x: Array) -> tuple[Array, Array, Array]:
        """The value and two derivatives, for x with a last axis of length 1."""
        pieces, powers, _ = self._coefficients.shape
        piece = np.minimum(np.floor(x * pieces), pieces - 1)
        rows, local = lookup(self._coefficients, piece[..., 0]), x * pieces - piece
        value, slope, bend = 0.0, 0.0, 0.0
        for power in reversed(range(powers)):
            bend, slope = bend * local + 2 * slope, slope * local + value
            value = value * local + rows[..., power, :]
        return value, slope * pieces, bend * pieces**2  # type: ignore[return-value]
