"""A traced number: arithmetic on it builds a CasADi graph instead of a value."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

import casadi as ca
import numpy as np

_TRUTH_VALUED = (ca.OP_LT, ca.OP_LE, ca.OP_EQ, ca.OP_NE, ca.OP_AND, ca.OP_OR)


class TraceError(TypeError):
    """The code asked for the value of a traced number, which has none yet."""

    latest: ClassVar[TraceError | None] = None
    """The last one made. A tracer looks here, since the traced code may have caught it."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        TraceError.latest = self


def _binary(code: int, *, swap: bool = False) -> Callable[[Symbol, Any], Any]:
    def method(self: Symbol, other: Any) -> Any:
        if not isinstance(other, Symbol | float | numbers.Real | np.bool_):
            return NotImplemented
        return apply(code, other, self) if swap else apply(code, self, other)

    return method


def _ufunc(ufunc: np.ufunc, *, swap: bool = False) -> Callable[[Any, Any], Any]:
    return lambda self, other: ufunc(other, self) if swap else ufunc(self, other)


def _unary(code: int) -> Callable[[Symbol], Any]:
    return lambda self: apply(code, self)


class Symbol:
    """One scalar of a graph.

    A bare CasADi symbol turns into NaN under ``float()``, and with it under ``math.sin``.
    This one refuses, so that code which can't be traced says so.
    """

    __slots__ = ("is_truth", "sx")

    def __init__(self, sx: Any, is_truth: bool = False) -> None:
        self.sx, self.is_truth = sx, is_truth

    __add__, __radd__ = _binary(ca.OP_ADD), _binary(ca.OP_ADD, swap=True)
    __sub__, __rsub__ = _binary(ca.OP_SUB), _binary(ca.OP_SUB, swap=True)
    __mul__, __rmul__ = _binary(ca.OP_MUL), _binary(ca.OP_MUL, swap=True)
    __truediv__, __rtruediv__ = _binary(ca.OP_DIV), _binary(ca.OP_DIV, swap=True)
    __pow__, __rpow__ = _binary(ca.OP_POW), _binary(ca.OP_POW, swap=True)
    __mod__, __rmod__ = _ufunc(np.remainder), _ufunc(np.remainder, swap=True)
    __floordiv__, __rfloordiv__ = _ufunc(np.floor_divide), _ufunc(np.floor_divide, swap=True)
    __divmod__, __rdivmod__ = _ufunc(np.divmod), _ufunc(np.divmod, swap=True)
    __lt__, __gt__ = _binary(ca.OP_LT), _binary(ca.OP_LT, swap=True)
    __le__, __ge__ = _binary(ca.OP_LE), _binary(ca.OP_LE, swap=True)
    __eq__, __ne__ = _binary(ca.OP_EQ), _binary(ca.OP_NE)
    __and__ = __rand__ = _binary(ca.OP_AND)
    __or__ = __ror__ = _binary(ca.OP_OR)
    __neg__, __abs__, __invert__ = _unary(ca.OP_NEG), _unary(ca.OP_FABS), _unary(ca.OP_NOT)

    # NumPy looks for methods of these names on the items of a plain object array.
    sin, cos, tanh = _unary(ca.OP_SIN), _unary(ca.OP_COS), _unary(ca.OP_TANH)
    exp, sqrt = _unary(ca.OP_EXP), _unary(ca.OP_SQRT)

    def __pos__(self) -> Symbol:
        return self

    def __bool__(self) -> NoReturn:
        raise TraceError(
            "`if`, `and`, `or`, min(), max() and comparisons on an np.array([...]) need a value; "
            "np.where, np.minimum, np.maximum and np.stack([...]) can be traced"
        )

    def __float__(self) -> NoReturn:
        raise TraceError(
            "`math` functions, float(), int() and arrays of floats need a value; "
            "NumPy's functions (np.sin) and np.stack([...]) can be traced"
        )

    __int__ = __index__ = __float__

    def __repr__(self) -> str:
        return "<traced>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Symbol:
        return self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        from armwright.compiler.arrays import apply_ufunc

        return apply_ufunc(ufunc, method, args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        from armwright.compiler.arrays import apply_function

        return apply_function(function, args, options)


def to_sx(value: Any) -> Any:
    """The CasADi scalar for a symbol or a plain number."""
    return value.sx if isinstance(value, Symbol) else ca.SX(float(value))


def apply(code: int, *args: Any) -> Any:
    """One CasADi operation. Zeros and ones fold here, where it costs no call into CasADi."""
    if len(args) == 1:
        return Symbol(ca.SX.unary(code, args[0].sx), code == ca.OP_NOT)
    left, right = args
    if code == ca.OP_ADD and all(getattr(x, "is_truth", isinstance(x, bool)) for x in args):
        raise TraceError("a sum of truth values is `or` in NumPy; write `|`, or multiply by 1.0")
    for constant, other in ((right, left), (left, right)):
        if isinstance(constant, Symbol):
            continue
        if code == ca.OP_MUL and constant in (0, 1, -1):
            return 0.0 if constant == 0 else Symbol(other.sx) if constant == 1 else -other
        if code == ca.OP_ADD and constant == 0:
            return Symbol(other.sx)
        if code == ca.OP_SUB and constant == 0:
            return left if constant is right else -right
    if code == ca.OP_DIV and not isinstance(left, Symbol) and left == 1:
        # Written as 1 / x, CasADi would turn each product with it back into a division.
        return -apply(code, -1.0, right)
    return Symbol(ca.SX.binary(code, to_sx(left), to_sx(right)), code in _TRUTH_VALUED)


def select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """``chosen if condition else otherwise``; a NaN on the other side does not leak."""
    if not isinstance(condition, Symbol):
        return chosen if condition else otherwise
    return Symbol(ca.if_else(condition.sx, to_sx(chosen), to_sx(otherwise)))
