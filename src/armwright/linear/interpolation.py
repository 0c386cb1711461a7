"""Arrays as functions of time, and the grids of times on which they are taken."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.linear.input_checks import check_interpolation, finite_array
from armwright.type_aliases import Array

MAX_STEPS = 200_000
"""The most samples, or steps of integration, that one computation may take."""

Curve = Callable[[Array], Array]
"""A function that takes an array of times, and gives a value for each."""


def interpolant(t: Array, values: Array, kind: str) -> Curve:
    """Return the curve through values that have the times along their first axis.

    `kind` is "linear", "cubic" or "hold". Outside the times, the curve holds the end values.
    """
    from scipy.interpolate import make_interp_spline

    is_broadcast_in_time = not values.strides[0]
    if len(t) == 1 or is_broadcast_in_time or not values.size:
        return lambda at: np.broadcast_to(values[0], (*np.shape(at), *values.shape[1:]))
    if kind == "hold":
        return lambda at: values[np.maximum(np.searchsorted(t, at + 1e-12, "right") - 1, 0)]
    spline = make_interp_spline(t, values, k=3 if kind == "cubic" else 1)
    return lambda at: spline(np.clip(at, t[0], t[-1]))


def input_curve(t: Array, u: ArrayLike, size: int, kind: str) -> Curve:
    """Check a user's input signal of this size, which may be constant, and return its curve."""
    check_interpolation(kind, len(t), ("linear", "cubic", "hold"))
    shapes: list[tuple[int, ...]] = [(len(t), size), (size,)]
    if size == 1:
        shapes.append((len(t),))
    rows = finite_array("u", u, *shapes).reshape(-1, size)
    return interpolant(t, np.broadcast_to(rows, (len(t), size)), kind)


def with_knots(t: Array, knots: Array) -> Array:
    """Return the times, and those knots between them at which the coefficients are not smooth."""
    inside = knots[(knots > t[0]) & (knots < t[-1])]
    return np.union1d(t, inside)


def sample_times(first: float, last: float, dt: float) -> Array:
    """Return the times from `first` in steps of `dt`, up to `last`."""
    count = (last - first) / dt + 1e-6
    if count > MAX_STEPS:
        raise InputError(
            f"that makes {count:,.0f} samples, over the limit of {MAX_STEPS:,}", "Take a longer dt."
        )
    return first + dt * np.arange(int(count) + 1)
