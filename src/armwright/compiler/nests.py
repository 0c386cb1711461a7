"""Nests of numbers (arrays in lists, tuples and dicts) as flat lists, and back."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.symbol import Symbol, TraceError


def flatten(nest: Any) -> list[Any]:
    """Every number of the nest, in a fixed order."""
    if isinstance(nest, Symbol | numbers.Real | np.bool_):
        return [nest]
    if isinstance(nest, np.ndarray):
        return list(nest.flat)
    if isinstance(nest, dict):
        return flatten([nest[key] for key in sorted(nest)])
    if isinstance(nest, list | tuple):
        return [number for item in nest for number in flatten(item)]
    if nest is None:
        return []
    raise TraceError(
        f"a {type(nest).__name__} can't be carried from step to step; "
        "numbers, arrays, lists, tuples and dicts can"
    )


def layout(nest: Any) -> Any:
    """What two nests must share to stand in for each other."""
    if isinstance(nest, dict):
        return {key: layout(value) for key, value in nest.items()}
    if isinstance(nest, list | tuple) or (isinstance(nest, np.ndarray) and nest.ndim):
        return [layout(item) for item in nest]
    return nest is not None


def refill(nest: Any, values: Iterable[Any]) -> Any:
    """A nest like the given one that holds these traced values instead."""
    return _refill(nest, iter(values))


def _refill(nest: Any, values: Iterator[Any]) -> Any:
    if isinstance(nest, np.ndarray):
        return traced([next(values) for _ in range(nest.size)]).reshape(nest.shape)
    if isinstance(nest, dict):
        filled = {key: _refill(nest[key], values) for key in sorted(nest)}
        return {key: filled[key] for key in nest}
    if isinstance(nest, list | tuple):
        items = [_refill(item, values) for item in nest]
        return type(nest)(*items) if hasattr(nest, "_fields") else type(nest)(items)
    return None if nest is None else next(values)
