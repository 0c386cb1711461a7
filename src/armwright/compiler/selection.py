"""Choosing between values without a branch, which traced numbers can't take."""

from __future__ import annotations

from typing import TypeVar, cast

import numpy as np

from armwright.compiler.arrays import is_traced
from armwright.type_aliases import Array, Nest, Scalar

Value = TypeVar("Value", bound=Nest)


def select(condition: Scalar, if_true: Value, if_false: Value) -> Value:
    """Return `np.where` of each array in two nests of the same layout."""
    return cast(Value, _select(condition, if_true, if_false))


def _select(condition: Scalar, if_true: object, if_false: object) -> object:
    if if_true is None:
        return None
    if isinstance(if_true, dict) and isinstance(if_false, dict):
        return {key: _select(condition, if_true[key], if_false[key]) for key in if_true}
    if isinstance(if_true, list | tuple) and isinstance(if_false, list | tuple):
        items = [_select(condition, *pair) for pair in zip(if_true, if_false, strict=True)]
        make_named_tuple = getattr(if_true, "_make", None)
        return make_named_tuple(items) if make_named_tuple else type(if_true)(items)
    return np.where(condition, cast(Array, if_true), cast(Array, if_false))


def either(condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
    """Return `np.where` of single numbers, as a number and not as an array with no axes.

    It takes arrays too, so that a motor's curve can be read at many speeds at once.
    """
    if is_traced(condition) or (isinstance(condition, np.ndarray) and condition.ndim):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false
