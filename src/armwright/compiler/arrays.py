"""NumPy on traced values, with NumPy's own shapes and broadcasting."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import casadi as ca
import numpy as np

from armwright.compiler import division
from armwright.compiler.symbol import Symbol, TraceError, apply, select
from armwright.type_aliases import Array


class TracedArray(np.ndarray[Any, Any]):
    """An object array whose comparisons, clips and choices stay in the graph."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return apply_ufunc(ufunc, method, args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return apply_function(function, args, options)


def is_traced(*values: Any) -> bool:
    """Whether any of the values is, or holds, part of a graph."""
    for value in values:
        if isinstance(value, Symbol | TracedArray):
            return True
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            value = list(value.flat)
        if isinstance(value, list | tuple) and is_traced(*value):
            return True
    return False


def traced(values: Any) -> Array:
    """The values, plain or not, as an array that can take symbols."""
    return np.asarray(values, dtype=object).view(TracedArray)


def solve_positive(matrix: Any, vector: Any) -> Array:
    """Solve a symmetric positive definite system by LDL', which needs no pivots.

    It eliminates from the last row up. For a matrix ordered root first over a tree, that
    fills in no zeros.
    """
    rows, x = [list(row) for row in matrix], list(vector)
    size = len(x)
    for k in reversed(range(size)):
        inverse = 1.0 / rows[k][k]
        for i in reversed(range(k)):
            factor = rows[k][i] * inverse
            for j in range(i + 1):
                rows[i][j] = rows[i][j] - factor * rows[k][j]
            x[i] = x[i] - rows[k][i] * (x[k] * inverse)
            rows[k][i] = factor
        x[k] = x[k] * inverse
    for k in range(size):
        for i in range(k):
            x[k] = x[k] - rows[k][i] * x[i]
    return traced(x)


def _solve(matrix: Any, right: Any) -> Array:
    """Gaussian elimination with partial pivoting, the row swaps made by selection."""
    size = len(matrix)
    rows = traced(np.column_stack([_plain(matrix), _plain(right)]))
    for k in range(size):
        for i in range(k + 1, size):
            swap = abs(rows[i, k]) > abs(rows[k, k])
            rows[k], rows[i] = _where(swap, rows[i], rows[k]), _where(swap, rows[k], rows[i])
        rows[k] = rows[k] / rows[k, k]
        for i in range(size):
            if i != k:
                rows[i] = rows[i] - rows[i, k] * rows[k]
    return rows[:, size:].reshape(np.shape(right))


def _where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return _wrap(np.frompyfunc(select, 3, 1)(*map(_plain, (condition, chosen, otherwise))))


def _norm(x: Any, ord: Any = None, axis: Any = None) -> Any:
    if ord is None or (ord == 2 and np.ndim(x) == 1):
        return np.sqrt(np.sum(x * x, axis=axis))
    if ord in (1, np.inf) and np.ndim(x) == 1:
        return np.sum(abs(x)) if ord == 1 else np.max(abs(x))
    raise TraceError("this kind of np.linalg.norm can't be traced")


def _clip(
    value: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    a_min, a_max = a_min if min is None else min, a_max if max is None else max
    value = value if a_min is None else np.maximum(a_min, value)
    return value if a_max is None else np.minimum(a_max, value)


def _extreme(code: int, idle: float) -> Callable[[Any, Any], Any]:
    def extreme(a: Any, b: Any) -> Any:
        if not isinstance(a, Symbol) and a == idle:
            return b
        return a if not isinstance(b, Symbol) and b == idle else apply(code, a, b)

    return extreme


def _casadi(code: int) -> Callable[..., Any]:
    return lambda *args: apply(code, *args)


_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{
        name: _casadi(getattr(ca, "OP_" + name.replace("arc", "a").upper()))
        for name in (
            *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "hypot", "copysign"),
            *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh", "exp", "expm1"),
            *("log", "log1p", "sqrt", "floor", "ceil", "fabs", "fmod", "sign"),
        )
    },
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "positive": operator.pos,
    "absolute": abs,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "logical_and": operator.and_,
    "bitwise_and": operator.and_,
    "logical_or": operator.or_,
    "bitwise_or": operator.or_,
    "logical_not": operator.invert,
    "invert": operator.invert,
    "minimum": _extreme(ca.OP_FMIN, np.inf),
    "maximum": _extreme(ca.OP_FMAX, -np.inf),
    "clip": _clip,
    "conjugate": operator.pos,
    "log10": lambda x: np.log(x) / np.log(10),
    "log2": lambda x: np.log(x) / np.log(2),
    "exp2": lambda x: 2.0**x,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1.0 / x,
    "rint": lambda x: x - apply(ca.OP_REMAINDER, x, 1.0),
    "floor_divide": division.floor_divide,
    "remainder": division.remainder,
    "isfinite": lambda x: abs(x) < np.inf,
    "isnan": lambda x: ~(abs(x) <= np.inf),
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (np.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / np.pi)),
}

# These pass over an object array, and so would give a wrong graph and no error.
_BY_DTYPE = ("nan_to_num", "nansum", "nanmean", "nanmax", "nanmin", "isreal", "real_if_close")

_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.clip: _clip,
    np.round: lambda x, decimals=0: np.rint(x * 10.0**decimals) / 10.0**decimals,
    np.linalg.solve: _solve,
    np.linalg.inv: lambda matrix: _solve(matrix, np.eye(len(matrix))),
    np.linalg.norm: _norm,
    **{
        function: lambda x, axis=None, ufunc=ufunc: ufunc.reduce(traced(x), axis=axis)
        for function, ufunc in (
            (np.max, np.maximum),
            (np.min, np.minimum),
            (np.any, np.logical_or),
            (np.all, np.logical_and),
        )
    },
}


def apply_ufunc(ufunc: np.ufunc, method: str, args: Any, options: dict[str, Any]) -> Any:
    """Run a NumPy ufunc on operands of which some are traced."""
    if ufunc is np.divmod and method == "__call__" and not options:
        return np.floor_divide(*args), np.remainder(*args)
    (out,) = options.pop("out", (None,))
    if out is not None and not out.dtype.hasobject:
        raise TraceError("an array of floats can't take traced values; write `a = a + b`")
    if (
        options.pop("dtype", None) not in (None, float, object)
        or options.get("where", True) is not True
    ):
        raise TraceError(f"`dtype` and `where` of np.{ufunc.__name__} can't be traced")
    if ufunc is np.add and method != "__call__":  # np.sum counts truth values.
        args = [x * 1.0 for x in args]
    if ufunc is np.matmul:
        result = np.matmul(*map(_plain, args))
    elif rule := _ELEMENTWISE.get(ufunc.__name__):

        def item(*items: Any) -> Any:
            if not is_traced(*items):
                return ufunc(*items).item()
            # A NumPy scalar would send the operation back here.
            return rule(*(x if isinstance(x, Symbol) else float(x) for x in items))

        each = np.frompyfunc(item, ufunc.nin, 1, identity=None)  # None allows any order of axes.
        result = getattr(each, method)(*map(_plain, args), **options)
    else:
        raise TraceError(f"np.{ufunc.__name__} can't be traced")
    if out is None:
        return _wrap(result)
    out[...] = result
    return out


def apply_function(function: Any, args: Any, options: dict[str, Any]) -> Any:
    """Run a NumPy function on arguments of which some are traced."""
    if function in _FUNCTIONS:
        return _FUNCTIONS[function](*args, **options)
    if function.__name__ in _BY_DTYPE or not hasattr(function, "_implementation"):
        raise TraceError(f"np.{function.__name__} can't be traced")
    return _wrap(function._implementation(*args, **options))


def _plain(value: Any) -> Array:
    return np.asarray(value, dtype=object)


def _wrap(result: Any) -> Any:
    is_objects = isinstance(result, np.ndarray) and result.dtype.hasobject
    return result.view(TracedArray) if is_objects else result
