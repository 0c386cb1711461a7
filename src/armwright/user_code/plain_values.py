"""Comparing the numbers and texts in two copies of a module."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

_MAX_DEPTH = 4


def differing_names(first: Mapping[str, object], second: Mapping[str, object]) -> list[str]:
    """Return the names that both copies have, with plain values that are not the same."""
    shared = [name for name in first if name in second and not str(name).startswith("__")]
    return [name for name in shared if _differ(first[name], second[name], _MAX_DEPTH)]


def _differ(first: object, second: object, depth: int) -> bool:
    """Return whether two values differ, looking `depth` levels into containers and classes.

    Objects other than numbers, texts and containers of them are taken to be the same.
    """
    if _is_plain(first) and _is_plain(second):
        return not _are_equal(np.asarray(first), np.asarray(second))
    if depth == 0:
        return False
    if isinstance(first, dict) and isinstance(second, dict):
        if len(first) != len(second):
            return True
        return any(_differ(first[key], second[key], depth - 1) for key in first if key in second)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        if len(first) != len(second):
            return True
        return any(_differ(one, other, depth - 1) for one, other in zip(first, second, strict=True))
    if isinstance(first, type) and isinstance(second, type) and first is not second:
        names = [name for name in vars(first) if name in vars(second) and not name.startswith("_")]
        return any(_differ(vars(first)[name], vars(second)[name], depth - 1) for name in names)
    return _is_data(first) and _is_data(second)  # One kind has replaced another.


def _is_plain(value: object) -> bool:
    """Return whether a value is None, a number, a text, or an array of numbers or texts."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biufU"
    return value is None or isinstance(value, int | float | str | np.number | np.bool_)


def _is_data(value: object) -> bool:
    return _is_plain(value) or isinstance(value, dict | list | tuple)


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    may_hold_nan = first.dtype.kind == "f" and second.dtype.kind == "f"
    return bool(np.array_equal(first, second, equal_nan=may_hold_nan))
