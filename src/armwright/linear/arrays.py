"""Checking arrays over time, interpolating them, and integrating linear equations between times."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from armwright.errors import InputError, suggest
from armwright.type_aliases import Array

MAX_STEPS = 200_000
Curve = Callable[[Array], Array]


def finite(name: str, values: Any, *shapes: tuple[int, ...]) -> Array:
    """An array of finite floats, in one of these shapes if any are given."""
    try:
        array = np.asarray(values)
        array = array.astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{name} is not an array of real numbers", "Give one.") from None
    if shapes and array.shape not in shapes:
        raise InputError(
            f"{name} has shape {array.shape}",
            f"Give {' or '.join(map(str, dict.fromkeys(shapes)))}.",
        )
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(f"{name}{where or ''} is not finite", "Give finite numbers.")
    return array


def times(values: Any, name: str = "t") -> Array:
    t = finite(name, values)
    if t.ndim != 1 or not len(t):
        raise InputError(f"{name} has shape {t.shape}", "Give a list of one or more times.")
    if (np.diff(t) <= 0).any():
        i = int(np.argmax(np.diff(t) <= 0)) + 1
        raise InputError(
            f"{name}[{i}] = {t[i]:g} does not come after {t[i - 1]:g}", "Give rising values."
        )
    return t


def check_interpolation(
    kind: str, count: int, kinds: tuple[str, ...] = ("linear", "cubic")
) -> None:
    if kind not in kinds:
        raise InputError(f"unknown interpolation {kind!r}", suggest(str(kind), kinds))
    if kind == "cubic" and count < 4:
        raise InputError(
            f"cubic interpolation needs 4 snapshots, and there are {count}", 'Use "linear".'
        )


def interpolant(t: Array, values: Array, kind: str) -> Curve:
    """Along the first axis. Outside the times it holds the end values."""
    from scipy.interpolate import make_interp_spline

    if len(t) == 1 or not values.strides[0] or not values.size:
        return lambda at: np.broadcast_to(values[0], (*np.shape(at), *values.shape[1:]))
    if kind == "hold":
        return lambda at: values[np.maximum(np.searchsorted(t, at + 1e-12, "right") - 1, 0)]
    spline = make_interp_spline(t, values, k=3 if kind == "cubic" else 1)
    return lambda at: spline(np.clip(at, t[0], t[-1]))


def input_curve(t: Array, u: Any, size: int, kind: str) -> Curve:
    check_interpolation(kind, len(t), ("linear", "cubic", "hold"))
    shapes = [(len(t), size), (size,), *[(len(t),)] * (size == 1)]
    return interpolant(
        t, np.broadcast_to(finite("u", u, *shapes).reshape(-1, size), (len(t), size)), kind
    )


def with_knots(t: Array, knots: Array) -> Array:
    """The times, and those knots between them at which the coefficients have corners."""
    inside = knots[(knots > t[0]) & (knots < t[-1])]
    return np.union1d(t, inside)


def transitions(matrix: Curve, edges: Array) -> Array:
    """For x' = matrix(t) x, the matrix that takes x across each interval.

    It is the fourth-order Magnus method, with each interval halved until it agrees with itself
    to 1e-10. Exponentials make it exact for constant coefficients, however stiff.
    """
    from scipy.linalg import expm

    def across(begin: Array, h: Array) -> Array:
        first, second = (matrix(begin + h * (0.5 + side * math.sqrt(3) / 6)) for side in (-1, 1))
        h = h[:, None, None]
        return expm(
            h / 2 * (first + second) + math.sqrt(3) / 12 * h * h * (second @ first - first @ second)
        )

    def refined(begin: Array, h: Array, whole: Array, depth: int) -> Array:
        left, right = across(begin, h / 2), across(begin + h / 2, h / 2)
        result = right @ left
        rough = ~(abs(result - whole).max(axis=(1, 2)) <= 1e-10 * abs(result).max(axis=(1, 2)))
        if rough.any():
            if depth == 30 or rough.sum() > MAX_STEPS:
                raise InputError(
                    "the model grows or changes too fast to integrate",
                    "Check its matrices and times.",
                )
            starts, halves = (
                np.append(begin[rough], (begin + h / 2)[rough]),
                np.tile(h[rough] / 2, 2),
            )
            parts = refined(starts, halves, np.vstack([left[rough], right[rough]]), depth + 1)
            result[rough] = parts[rough.sum() :] @ parts[: rough.sum()]
        return result

    with np.errstate(all="ignore"):
        return refined(edges[:-1], np.diff(edges), across(edges[:-1], np.diff(edges)), 0)


def apply(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]
