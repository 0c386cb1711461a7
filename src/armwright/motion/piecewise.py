"""Curves over 0 to 1 as polynomials on pieces, which native code finds in a few steps."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler.program import lookup
from armwright.motion import polynomials
from armwright.type_aliases import Array


class Extremes(NamedTuple):
    """Each column's lowest and highest value, and where it takes them."""

    low: Array
    high: Array
    low_at: Array
    high_at: Array


class Piecewise:
    """`coefficients[piece, power, column]`, each piece over its own 0 to 1.

    `breaks` are the pieces' ends, rising from 0 to 1. Without them the pieces are even.
    """

    def __init__(self, coefficients: Array, breaks: Array | None = None) -> None:
        self._coefficients = np.ascontiguousarray(coefficients, dtype=np.float64)
        self._finder = None if breaks is None else _PieceFinder(breaks)
        self.breaks = np.linspace(0, 1, len(coefficients) + 1) if breaks is None else breaks

    def __deepcopy__(self, memo: dict[int, Any]) -> Piecewise:
        return self

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Piecewise)
            and np.array_equal(self._coefficients, other._coefficients)
            and np.array_equal(self.breaks, other.breaks)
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
        if self._finder is None:
            piece = np.minimum(np.floor(x * pieces), pieces - 1)
            local = x * pieces - piece
            rate: Any = pieces
        else:
            piece, local, rate = self._finder.find(x)
        rows = lookup(self._coefficients, piece[..., 0])
        value, slope, bend = 0.0, 0.0, 0.0
        for power in reversed(range(powers)):
            bend, slope = bend * local + 2 * slope, slope * local + value
            value = value * local + rows[..., power, :]
        return value, slope * rate, bend * (rate * rate)  # type: ignore[return-value]

    @functools.cached_property
    def extremes(self) -> Extremes:
        return self._extremes(0)

    @functools.cached_property
    def peaks(self) -> list[tuple[Array, Array]]:
        """For the slope and the bend, each column's largest absolute value, and where it is."""
        return [
            (np.maximum(high, -low), np.where(high >= -low, high_at, low_at))
            for low, high, low_at, high_at in (self._extremes(1), self._extremes(2))
        ]

    def after(self, timing: Piecewise) -> Piecewise:
        """This curve at timing(x), where the timing has one column that rises from 0 to 1."""
        breaks = np.union1d(timing.breaks, timing._reaching(self.breaks[1:-1]))
        starts = breaks[:-1]
        widths = np.diff(breaks)
        shares = timing._along(np.column_stack([starts, widths]))[:, :, 0]
        return Piecewise(self._along(shares), breaks)

    def _extremes(self, order: int) -> Extremes:
        widths = np.diff(self.breaks)
        coefficients = self._coefficients
        for _ in range(order):
            coefficients = polynomials.derivative(coefficients) / widths[:, None, None]
        values = np.zeros((2, coefficients.shape[2]))
        places = np.zeros(values.shape)
        for side, sign in enumerate((-1, 1)):
            for column in range(coefficients.shape[2]):
                value, piece, local = polynomials.maximum(sign * coefficients[:, :, column])
                values[side, column] = sign * value
                places[side, column] = self.breaks[piece] + local * widths[piece]
        return Extremes(low=values[0], high=values[1], low_at=places[0], high_at=places[1])

    def _reaching(self, values: Array) -> Array:
        """Where a rising curve of one column reaches each of the values, by bisection."""
        x = np.zeros((len(values), 1))
        for halving in range(1, 54 if len(values) else 0):
            further = x + 0.5**halving
            x = np.where(self.at(further)[0] <= values[:, None], further, x)
        return x[:, 0]

    def _along(self, inner: Array) -> Array:
        """The curve at the polynomials `inner[stretch, power]`, which each stay in one piece."""
        middles = inner @ 0.5 ** np.arange(inner.shape[1])
        pieces = np.searchsorted(self.breaks[1:-1], middles, side="right")
        local = inner.copy()
        local[:, 0] -= self.breaks[pieces]
        local /= np.diff(self.breaks)[pieces, None]
        return polynomials.substituted(self._coefficients[pieces], local)


class _PieceFinder:
    """Finds x among uneven pieces, with no loop or branch, so that it can be traced.

    A table of even buckets gives the first piece that x can be in. A binary search does the
    rest, in as many steps as the most crowded bucket needs.
    """

    def __init__(self, breaks: Array) -> None:
        self._buckets = 2 * len(breaks)
        bucket_of_break = np.floor(breaks[1:-1] * self._buckets).astype(int)
        crowds = np.bincount(bucket_of_break, minlength=self._buckets + 1)
        self._steps = int(crowds.max()).bit_length()
        self._first_pieces = (np.cumsum(crowds) - crowds).astype(np.float64)[:, None]
        # A search past the last piece reads the last row, whose start no x reaches.
        self._starts = np.append(breaks[:-1], 2.0)[:, None]
        self._spans = np.column_stack([breaks[:-1], 1 / np.diff(breaks)])

    def find(self, x: Array) -> tuple[Array, Array, Array]:
        """The piece, the place within it, and one over its width, each in the shape of x."""
        piece = lookup(self._first_pieces, np.floor(x * self._buckets)[..., 0])
        for step in reversed(range(self._steps)):
            further = piece + 2.0**step
            piece = np.where(x >= lookup(self._starts, further[..., 0]), further, piece)
        span = lookup(self._spans, piece[..., 0])
        rate = span[..., 1:]
        return piece, (x - span[..., :1]) * rate, rate
