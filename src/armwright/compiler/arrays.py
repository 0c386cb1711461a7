"""NumPy on traced values, with NumPy's own shapes and broadcasting.

NumPy hands a call to `Symbol` or `TracedArray` when either is among the arguments. A ufunc then
runs element by element, by its rule in `ufunc_rules`. Any other function runs as NumPy wrote it,
unless `_FUNCTION_RULES` replaces it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any  # noqa: TID251  (NumPy's override protocols pass on what users give.)

import numpy as np

from armwright.compiler.expression import Expression, TraceError, select
from armwright.compiler.ufunc_rules import UFUNC_RULES, clip
from armwright.type_aliases import Array, Scalar


def _ufunc_method(ufunc: np.ufunc, *, swap: bool = False) -> Callable[[Any, Any], Any]:
    """Return an operator's method that calls a ufunc. With `swap`, `self` is the right operand."""
    return lambda self, other: ufunc(other, self) if swap else ufunc(self, other)


class Symbol(Expression):
    """A traced number, which Python's operators and NumPy's functions both accept."""

    __slots__ = ()

    __mod__ = _ufunc_method(np.remainder)
    __rmod__ = _ufunc_method(np.remainder, swap=True)
    __floordiv__ = _ufunc_method(np.floor_divide)
    __rfloordiv__ = _ufunc_method(np.floor_divide, swap=True)
    __divmod__ = _ufunc_method(np.divmod)
    __rdivmod__ = _ufunc_method(np.divmod, swap=True)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return _apply_ufunc(ufunc, method, args, options)

    def __array_function__(self, function: Any, types: object, args: Any, options: Any) -> Any:
        return _apply_function(function, args, options)


class TracedArray(np.ndarray[Any, Any]):
    """An object array whose comparisons, clips and choices stay in the graph."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return _apply_ufunc(ufunc, method, args, options)

    def __array_function__(self, function: Any, types: object, args: Any, options: Any) -> Any:
        return _apply_function(function, args, options)


def is_traced(*values: object) -> bool:
    """Return whether any of the values is, or holds, part of a graph."""
    for value in values:
        if isinstance(value, Symbol | TracedArray):
            return True
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            value = list(value.flat)
        if isinstance(value, list | tuple) and is_traced(*value):
            return True
    return False


def traced(values: object) -> Array:
    """Return a number or nested sequences of them, plain or not, as an array that takes symbols."""
    return np.asarray(values, dtype=object).view(TracedArray)


def _apply_ufunc(ufunc: np.ufunc, method: str, args: Any, options: dict[str, Any]) -> Any:
    """Run a NumPy ufunc on operands of which some are traced."""
    if ufunc is np.divmod and method == "__call__" and not options:
        return np.floor_divide(*args), np.remainder(*args)
    (out,) = options.pop("out", (None,))
    if out is not None and not out.dtype.hasobject:
        raise TraceError("an array of floats can't take traced values; write `a = a + b`")
    dtype = options.pop("dtype", None)
    if dtype not in (None, float, object) or options.get("where", True) is not True:
        raise TraceError(f"`dtype` and `where` of np.{ufunc.__name__} can't be traced")
    if ufunc is np.add and method != "__call__":  # np.sum treats booleans as numbers.
        args = [operand * 1.0 for operand in args]

    if ufunc is np.matmul:
        result = np.matmul(*map(_object_array, args))
    elif rule := UFUNC_RULES.get(ufunc.__name__):

        def on_elements(*elements: Any) -> object:
            if not is_traced(*elements):
                return ufunc(*elements).item()
            # A NumPy scalar would send the operation back here.
            return rule(*(x if isinstance(x, Symbol) else float(x) for x in elements))

        # An identity of None allows a reduction in any order of axes.
        on_arrays = np.frompyfunc(on_elements, ufunc.nin, 1, identity=None)
        result = getattr(on_arrays, method)(*map(_object_array, args), **options)
    else:
        raise TraceError(f"np.{ufunc.__name__} can't be traced")

    if out is None:
        return _keep_traced(result)
    out[...] = result
    return out


def _apply_function(function: Any, args: Any, options: dict[str, Any]) -> Any:
    """Run a NumPy function on arguments of which some are traced."""
    if function in _FUNCTION_RULES:
        return _FUNCTION_RULES[function](*args, **options)
    # This is NumPy's own code for the function, without the dispatch that would lead back here.
    implementation = getattr(function, "_implementation", None)
    if implementation is None or function.__name__ in _SKIP_OBJECT_ARRAYS:
        raise TraceError(f"np.{function.__name__} can't be traced")
    return _keep_traced(implementation(*args, **options))


def _object_array(value: object) -> Array:
    """Return a plain object array, on which NumPy does its own work and does not call back."""
    return np.asarray(value, dtype=object)


def _keep_traced(result: Any) -> Any:
    """Return an object array as a `TracedArray`, and any other result as it is."""
    is_object_array = isinstance(result, np.ndarray) and result.dtype.hasobject
    return result.view(TracedArray) if is_object_array else result


def _where(condition: object, chosen: object, otherwise: object) -> Array:
    arrays = map(_object_array, (condition, chosen, otherwise))
    return _keep_traced(np.frompyfunc(select, 3, 1)(*arrays))


def _round(x: Scalar, decimals: int = 0) -> Scalar:
    return np.rint(x * 10.0**decimals) / 10.0**decimals


def _solve(matrix: Array, right: Array) -> Array:
    """Solve by Gaussian elimination with partial pivoting. Rows are swapped by selection."""
    size = len(matrix)
    rows = traced(np.column_stack([_object_array(matrix), _object_array(right)]))
    for k in range(size):
        for i in range(k + 1, size):
            swap = abs(rows[i, k]) > abs(rows[k, k])
            pivot_row = _where(swap, rows[i], rows[k])
            rows[i] = _where(swap, rows[k], rows[i])
            rows[k] = pivot_row
        rows[k] = rows[k] / rows[k, k]
        for i in range(size):
            if i != k:
                rows[i] = rows[i] - rows[i, k] * rows[k]
    return rows[:, size:].reshape(np.shape(right))


def _inverse(matrix: Array) -> Array:
    return _solve(matrix, np.eye(len(matrix)))


def _norm(x: Array, ord: float | str | None = None, axis: int | None = None) -> Scalar:
    if ord is None or (ord == 2 and np.ndim(x) == 1):
        return np.sqrt(np.sum(x * x, axis=axis))
    if ord in (1, np.inf) and np.ndim(x) == 1:
        return np.sum(abs(x)) if ord == 1 else np.max(abs(x))
    raise TraceError("this kind of np.linalg.norm can't be traced")


def _reduction(ufunc: np.ufunc) -> Callable[..., Scalar]:
    return lambda x, axis=None: ufunc.reduce(traced(x), axis=axis)


_FUNCTION_RULES: dict[object, Callable[..., Scalar]] = {
    np.where: _where,
    np.clip: clip,
    np.round: _round,
    np.linalg.solve: _solve,
    np.linalg.inv: _inverse,
    np.linalg.norm: _norm,
    np.max: _reduction(np.maximum),
    np.min: _reduction(np.minimum),
    np.any: _reduction(np.logical_or),
    np.all: _reduction(np.logical_and),
}

# These would return an object array unchanged, and so give a wrong graph with no error.
_SKIP_OBJECT_ARRAYS = (
    "nan_to_num",
    "nansum",
    "nanmean",
    "nanmax",
    "nanmin",
    "isreal",
    "real_if_close",
)
