"""Python's operators on a traced number, which build a CasADi graph instead of a value."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn, TypeAlias  # noqa: TID251  (CasADi has no types.)

import casadi as ca
import numpy as np

Operand: TypeAlias = "Expression | float"

_TRUTH_VALUED = (ca.OP_LT, ca.OP_LE, ca.OP_EQ, ca.OP_NE, ca.OP_AND, ca.OP_OR)


class TraceError(TypeError):
    """The code asked for the value of a traced number, which has none yet."""

    latest: ClassVar[TraceError | None] = None
    """The most recent error. A tracer looks here, since the traced code may have caught it."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        TraceError.latest = self


def _binary_method(code: int, *, swap: bool = False) -> Callable[[Expression, object], Operand]:
    """Return the method for a CasADi operation. With `swap`, `self` is the right operand."""

    def method(self: Expression, other: Any) -> Operand:
        if not isinstance(other, Expression | float | numbers.Real | np.bool_):
            return NotImplemented
        return apply_binary(code, other, self) if swap else apply_binary(code, self, other)

    return method


def _unary_method(code: int) -> Callable[[Expression], Expression]:
    return lambda self: apply_unary(code, self)


class Expression:
    """One scalar of a CasADi graph, with Python's operators.

    A bare CasADi symbol turns into NaN under ``float()``, and with it under ``math.sin``.
    This class raises `TraceError`, so that code which can't be traced says so.

    Traced code only meets the subclass `arrays.Symbol`, which adds NumPy's functions. So the
    result of an operation is always of its operand's class.
    """

    __slots__ = ("is_truth", "sx")

    def __init__(self, sx: Any, is_truth: bool = False) -> None:
        self.sx = sx
        self.is_truth = is_truth

    __add__ = _binary_method(ca.OP_ADD)
    __radd__ = _binary_method(ca.OP_ADD, swap=True)
    __sub__ = _binary_method(ca.OP_SUB)
    __rsub__ = _binary_method(ca.OP_SUB, swap=True)
    __mul__ = _binary_method(ca.OP_MUL)
    __rmul__ = _binary_method(ca.OP_MUL, swap=True)
    __truediv__ = _binary_method(ca.OP_DIV)
    __rtruediv__ = _binary_method(ca.OP_DIV, swap=True)
    __pow__ = _binary_method(ca.OP_POW)
    __rpow__ = _binary_method(ca.OP_POW, swap=True)

    __lt__ = _binary_method(ca.OP_LT)
    __gt__ = _binary_method(ca.OP_LT, swap=True)
    __le__ = _binary_method(ca.OP_LE)
    __ge__ = _binary_method(ca.OP_LE, swap=True)
    __eq__ = _binary_method(ca.OP_EQ)  # type: ignore[assignment]
    __ne__ = _binary_method(ca.OP_NE)  # type: ignore[assignment]

    __and__ = _binary_method(ca.OP_AND)
    __rand__ = __and__
    __or__ = _binary_method(ca.OP_OR)
    __ror__ = __or__

    __neg__ = _unary_method(ca.OP_NEG)
    __abs__ = _unary_method(ca.OP_FABS)
    __invert__ = _unary_method(ca.OP_NOT)

    # NumPy looks for methods of these names on the items of a plain object array.
    sin = _unary_method(ca.OP_SIN)
    cos = _unary_method(ca.OP_COS)
    tanh = _unary_method(ca.OP_TANH)
    exp = _unary_method(ca.OP_EXP)
    sqrt = _unary_method(ca.OP_SQRT)

    def __pos__(self) -> Expression:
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

    __int__ = __float__
    __index__ = __float__

    def __repr__(self) -> str:
        return "<traced>"

    def __deepcopy__(self, memo: object) -> Expression:
        return self


def to_sx(value: Any) -> Any:
    """Return the CasADi scalar for a traced or a plain number."""
    return value.sx if isinstance(value, Expression) else ca.SX(float(value))


def apply_unary(code: int, operand: Expression) -> Expression:
    """Apply the CasADi operation with this code to a traced number."""
    return type(operand)(ca.SX.unary(code, operand.sx), code == ca.OP_NOT)


def apply_binary(code: int, left: Any, right: Any) -> Operand:
    """Apply the CasADi operation with this code to two numbers, of which one at least is traced.

    Zeros and ones fold here, where it costs no call into CasADi.
    """
    if code == ca.OP_ADD and _is_truth(left) and _is_truth(right):
        raise TraceError("a sum of truth values is `or` in NumPy; write `|`, or multiply by 1.0")
    symbol, other = (left, right) if isinstance(left, Expression) else (right, left)
    kind = type(symbol)
    if not isinstance(other, Expression):
        if code == ca.OP_MUL:
            if other == 0:
                return 0.0
            if other == 1:
                return kind(symbol.sx)
            if other == -1:
                return -symbol
        elif code == ca.OP_ADD and other == 0:
            return kind(symbol.sx)
        elif code == ca.OP_SUB and other == 0:
            return left if other is right else -right
        elif code == ca.OP_DIV and other is left and other == 1:
            # If this were written as 1 / x, CasADi would turn each product with it back into a
            # division.
            return -apply_binary(code, -1.0, right)
    return kind(ca.SX.binary(code, to_sx(left), to_sx(right)), code in _TRUTH_VALUED)


def select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Return ``chosen if condition else otherwise``. A NaN in the unused branch is ignored."""
    if not isinstance(condition, Expression):
        return chosen if condition else otherwise
    return type(condition)(ca.if_else(condition.sx, to_sx(chosen), to_sx(otherwise)))


def _is_truth(value: object) -> bool:
    return getattr(value, "is_truth", isinstance(value, bool))
