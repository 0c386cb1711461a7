"""Comparing the numbers and texts in two copies of a module."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

_MOST_DEPTH = 4


def differing_names(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """The names that both copies have, with plain values that are not the same."""
    shared = [name for name in first if name in second and not str(name).startswith("__")]
    return [name for name in shared if _differ(first[name], second[name], _MOST_DEPTH)]


def _differ(first: Any, second: Any, depth: int) -> bool:
    """Other objects than numbers, texts and containers of them are taken to be the same."""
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
        return any(_differ(a, b, depth - 1) for a, b in zip(first, second, strict=True))
    if isinstance(first, type) and isinstance(second, type) and first is not second:
        names = [name for name in vars(first) if name in vars(second) and name[:1] != "_"]
        return any(_differ(vars(first)[name], vars(second)[name], depth - 1) for name in names)
    return _is_data(first) and _is_data(second)  # One kind has replaced another.


def _is_plain(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biufU"
    return value is None or isinstance(value, int | float | str | np.number | np.bool_)


def _is_data(value: Any) -> bool:
    return _is_plain(value) or isinstance(value, dict | list | tuple)


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    may_hold_nan = first.dtype.kind == "f" and second.dtype.kind == "f"
    return bool(np.array_equal(first, second, equal_nan=may_hold_nan))
