"""Nests of numbers (arrays in lists, tuples and dicts) as flat lists, and back."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias, TypeVar  # noqa: TID251  (A nest may be of a user's own types.)

import numpy as np

from armwright.compiler.arrays import Symbol, traced
from armwright.compiler.expression import TraceError
from armwright.type_aliases import Scalar

State = TypeVar("State")
"""A nest of any one type, which a function gives back as it got it."""

Layout: TypeAlias = "bool | list[Layout] | dict[str, Layout]"
"""The form of a nest, with True for each number and False for each None."""

_NUMBER_TYPES = (Symbol, numbers.Real, np.bool_)


def flatten(nest: Any) -> list[Scalar]:
    """Return every number of a nest, in a fixed order. Raise `TraceError` if it is not a nest."""
    if isinstance(nest, _NUMBER_TYPES):
        return [nest]  # type: ignore[list-item]  # To traced code, a Symbol is a float.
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


def layout(nest: object) -> Layout:
    """Return a nest's structure. Two nests with the same structure are interchangeable."""
    if isinstance(nest, dict):
        return {key: layout(value) for key, value in nest.items()}
    if isinstance(nest, list | tuple) or (isinstance(nest, np.ndarray) and nest.ndim):
        return [layout(item) for item in nest]
    return nest is not None


def refill(nest: State, values: Iterable[Scalar | Symbol]) -> State:
    """Return a nest like the given one that holds these values, in the order of `flatten`."""
    return _refill(nest, iter(values))


def _refill(nest: Any, values: Iterator[Scalar | Symbol]) -> Any:
    if isinstance(nest, np.ndarray):
        return traced([next(values) for _ in range(nest.size)]).reshape(nest.shape)
    if isinstance(nest, dict):
        filled = {key: _refill(nest[key], values) for key in sorted(nest)}
        return {key: filled[key] for key in nest}
    if isinstance(nest, list | tuple):
        items = [_refill(item, values) for item in nest]
        is_named_tuple = hasattr(nest, "_fields")
        return type(nest)(*items) if is_named_tuple else type(nest)(items)
    return None if nest is None else next(values)
