"""Checks of the arrays, times and names that users give to a linear model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armwright.errors import InputError, suggest
from armwright.type_aliases import Array

MIN_CUBIC_POINTS = 4


def finite_array(name: str, values: object, *shapes: tuple[int, ...]) -> Array:
    """Return the values as an array of finite floats, in one of these shapes if any are given."""
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{name} is not an array of real numbers", "Give one.") from None
    if shapes and array.shape not in shapes:
        choices = " or ".join(map(str, dict.fromkeys(shapes)))
        raise InputError(f"{name} has shape {array.shape}", f"Give {choices}.")
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        element = f"{name}{index}" if index else name
        raise InputError(f"{element} is not finite", "Give finite numbers.")
    return array


def rising_times(name: str, values: object) -> Array:
    """Return the values as an array of one or more times, each later than the one before."""
    t = finite_array(name, values)
    if t.ndim != 1 or not len(t):
        raise InputError(f"{name} has shape {t.shape}", "Give a list of one or more times.")
    is_out_of_order = np.diff(t) <= 0
    if is_out_of_order.any():
        i = int(np.argmax(is_out_of_order)) + 1
        raise InputError(
            f"{name}[{i}] = {t[i]:g} does not come after {t[i - 1]:g}", "Give rising values."
        )
    return t


def check_interpolation(
    kind: str, count: int, kinds: tuple[str, ...] = ("linear", "cubic")
) -> None:
    """Refuse an interpolation that is not one of `kinds`, or that needs over `count` points."""
    if kind not in kinds:
        raise InputError(f"unknown interpolation {kind!r}", suggest(str(kind), kinds))
    if kind == "cubic" and count < MIN_CUBIC_POINTS:
        raise InputError(
            f"cubic interpolation needs {MIN_CUBIC_POINTS} snapshots, and there are {count}",
            'Use "linear".',
        )


def check_horizon(t: Array) -> None:
    """Refuse a model's times if they span no interval."""
    if t[-1] == t[0]:
        raise InputError("the model has one time, and so no horizon", "Give it a first and a last.")


def indices_of(argument: str, items: Sequence[int | str], names: Sequence[str]) -> list[int]:
    """Return the index of each item of an argument, which gives signals by number or by name."""
    known: dict[int | str, int] = {}
    for index, name in enumerate(names):
        known[index] = index
        known[name] = index
    is_list = isinstance(items, list | tuple | range) or np.ndim(items) == 1
    if not is_list or not len(items) or any(np.ndim(item) or item not in known for item in items):
        raise InputError(
            f"{argument} is {items!r}",
            f"Give a list of numbers below {len(names)}, or of {', '.join(names)}.",
        )
    return [known[item] for item in items]
