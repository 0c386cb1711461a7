"""Piecewise polynomial curves over 0 to 1, with a quick, traceable lookup of the piece."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from armwright.compiler.program import lookup
from armwright.motion import polynomials
from armwright.type_aliases import Array, Scalar

if TYPE_CHECKING:
    from scipy.interpolate import BSpline

_BITS_IN_A_FLOAT = 53


class Extremes(NamedTuple):
    """Each column's lowest and highest value, and where it takes them."""

    low: Array
    high: Array
    low_at: Array
    high_at: Array


class Piecewise:
    """A curve over 0 to 1 that is a polynomial on each of its pieces. It never changes.

    The coefficients are indexed `[piece, power, column]`, and each piece runs over its own 0 to 1.
    `breaks` are the pieces' ends, rising from 0 to 1. Without them the pieces have equal widths.
    """

    def __init__(self, coefficients: Array, breaks: Array | None = None) -> None:
        self.coefficients = np.ascontiguousarray(coefficients, dtype=np.float64)
        self._finder = None if breaks is None else PieceFinder(breaks)
        self.breaks = np.linspace(0, 1, len(coefficients) + 1) if breaks is None else breaks

    def __deepcopy__(self, memo: dict[int, object]) -> Piecewise:
        return self

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Piecewise)
            and np.array_equal(self.coefficients, other.coefficients)
            and np.array_equal(self.breaks, other.breaks)
        )

    def __hash__(self) -> int:
        return hash(self.coefficients.shape)

    @classmethod
    def of_spline(cls, spline: BSpline, pieces: int) -> Piecewise:
        """Cut a spline into equal pieces. This is exact if every knot is at the end of a piece."""
        starts = np.arange(pieces) / pieces
        terms = [spline(starts)]
        for order in range(1, spline.k + 1):
            # A derivative may jump at a knot, so it is taken just inside the piece.
            terms.append(spline(starts + 1e-15, order) / math.factorial(order) / pieces**order)
        return cls(np.stack(terms, axis=1).reshape(pieces, spline.k + 1, -1))

    @classmethod
    def quintic_hermite(cls, values: Array, slopes: Array, curvatures: Array) -> Piecewise:
        """Join evenly spaced samples by quintics that match their values and two derivatives."""
        pieces = len(values) - 1
        slopes = slopes / pieces
        curvatures = curvatures / pieces**2
        # The higher terms make up what a quadratic from a piece's start lacks at its end.
        value_gap = np.diff(values, axis=0) - slopes[:-1] - curvatures[:-1] / 2
        slope_gap = np.diff(slopes, axis=0) - curvatures[:-1]
        curvature_gap = np.diff(curvatures, axis=0)
        terms = [
            values[:-1],
            slopes[:-1],
            curvatures[:-1] / 2,
            10 * value_gap - 4 * slope_gap + curvature_gap / 2,
            -15 * value_gap + 7 * slope_gap - curvature_gap,
            6 * value_gap - 3 * slope_gap + curvature_gap / 2,
        ]
        return cls(np.stack(terms, axis=1))

    @classmethod
    def joined(cls, curves: Sequence[Piecewise]) -> Piecewise:
        """Put curves one after the other, each over an equal share of 0 to 1."""
        powers = max(curve.coefficients.shape[1] for curve in curves)
        coefficients = [
            np.pad(curve.coefficients, [(0, 0), (0, powers - curve.coefficients.shape[1]), (0, 0)])
            for curve in curves
        ]
        starts = [(number + curve.breaks[:-1]) / len(curves) for number, curve in enumerate(curves)]
        return cls(np.concatenate(coefficients), np.concatenate([*starts, [1.0]]))

    def at(self, x: Array) -> tuple[Array, Array, Array]:
        """Return the value and two derivatives, at a plain or traced x whose last axis is 1."""
        pieces, powers, _ = self.coefficients.shape
        if self._finder is None:
            piece = np.minimum(np.floor(x * pieces), pieces - 1)
            local = x * pieces - piece
            rate: Scalar = pieces
        else:
            piece, local, rate = self._finder.find(x)
        rows = lookup(self.coefficients, piece[..., 0])
        value: Scalar = 0.0
        slope: Scalar = 0.0
        curvature: Scalar = 0.0
        for power in reversed(range(powers)):  # Horner's rule.
            curvature = curvature * local + 2 * slope
            slope = slope * local + value
            value = value * local + rows[..., power, :]
        return value, slope * rate, curvature * (rate * rate)  # type: ignore[return-value]

    @functools.cached_property
    def extremes(self) -> Extremes:
        return self._extremes(0)

    @functools.cached_property
    def peaks(self) -> list[tuple[Array, Array]]:
        """For the first two derivatives, each column's largest absolute value, and its x."""
        return [
            (np.maximum(high, -low), np.where(high >= -low, high_at, low_at))
            for low, high, low_at, high_at in (self._extremes(1), self._extremes(2))
        ]

    def composed_with(self, timing: Piecewise) -> Piecewise:
        """Return this curve at timing(x). The timing has one column, which rises from 0 to 1."""
        breaks = np.union1d(timing.breaks, timing.inverse(self.breaks[1:-1]))
        starts = breaks[:-1]
        widths = np.diff(breaks)
        inner = timing.substituted(np.column_stack([starts, widths]))[:, :, 0]
        return Piecewise(self.substituted(inner), breaks)

    def inverse(self, values: Array) -> Array:
        """Find where a rising curve of one column reaches each of the values, by bisection."""
        if not len(values):
            return np.zeros(0)
        x = np.zeros((len(values), 1))
        for halving in range(1, _BITS_IN_A_FLOAT + 1):
            further = x + 0.5**halving
            x = np.where(self.at(further)[0] <= values[:, None], further, x)
        return x[:, 0]

    def substituted(self, inner: Array) -> Array:
        """Return the coefficients of the curve at the polynomials `inner[interval, power]`.

        Each of those must stay within one piece.
        """
        middles = inner @ 0.5 ** np.arange(inner.shape[1])
        pieces = np.searchsorted(self.breaks[1:-1], middles, side="right")
        local = inner.copy()
        local[:, 0] -= self.breaks[pieces]
        local /= np.diff(self.breaks)[pieces, None]
        return polynomials.substituted(self.coefficients[pieces], local)

    def _extremes(self, order: int) -> Extremes:
        """Return the extremes of the derivative of this order."""
        widths = np.diff(self.breaks)
        coefficients = self.coefficients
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


class PieceFinder:
    """Finds x among pieces of unequal width, with no loop or branch, so that it can be traced.

    A table of equal buckets gives the first piece that x can be in. A binary search does the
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
        """Return the piece, the place within it, and one over its width, in the shape of x."""
        piece = lookup(self._first_pieces, np.floor(x * self._buckets)[..., 0])
        for step in reversed(range(self._steps)):
            further = piece + 2.0**step
            piece = np.where(x >= lookup(self._starts, further[..., 0]), further, piece)
        span = lookup(self._spans, piece[..., 0])
        rate = span[..., 1:]
        return piece, (x - span[..., :1]) * rate, rate
