"""C's arithmetic. An int has 32 bits and wraps round, and a double never raises an error."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from armwright.lab.errors import ProgramError

_HALF = 2**31


def wrapped(x: int) -> int:
    return x if -_HALF <= x < _HALF else (x + _HALF) % (2 * _HALF) - _HALF


def to_int(x: float) -> int:
    if not -_HALF - 1 < x < _HALF:
        raise ProgramError(f"{x:g} does not fit in an int. Keep it in a double.")
    return int(x)


def _quotient(a: int, b: int) -> int:
    if not b:
        raise ProgramError("This divides a whole number by zero.")
    return wrapped(a // b if (a < 0) == (b < 0) else -(-a // b))


def _distance(b: int) -> int:
    if not 0 <= b < 32:
        raise ProgramError(f"This shifts by {b} bits. Shift by 0 to 31.")
    return b


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _total(function: Callable[..., float], otherwise: Any) -> Callable[..., float]:
    """Where Python raises an error, C gives an infinity or a NaN, as NumPy does."""

    def total(*values: float) -> float:
        try:
            return function(*values)
        except (ValueError, OverflowError):
            with np.errstate(all="ignore"):
                return float(otherwise(*values))

    return total


def _rounding(function: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


OF_INTS: dict[str, Callable[[int, int], int]] = {
    "+": lambda a, b: wrapped(a + b),
    "-": lambda a, b: wrapped(a - b),
    "*": lambda a, b: wrapped(a * b),
    "/": _quotient,
    "%": lambda a, b: wrapped(a - b * _quotient(a, b)),
    "<<": lambda a, b: wrapped(a << _distance(b)),
    ">>": lambda a, b: a >> _distance(b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
OF_DOUBLES: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    ".*": operator.mul,
    "/": divide,
    "./": divide,
    "\\": lambda a, b: divide(b, a),
}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
OF_ONE: dict[str, Callable[..., float]] = {
    **{
        name: _total(getattr(math, name), getattr(np, name))
        for name in [
            "sin",
            "cos",
            "tan",
            "asin",
            "acos",
            "atan",
            "sinh",
            "cosh",
            "tanh",
            "exp",
            "log",
            "log2",
            "log10",
            "sqrt",
            "cbrt",
            "fabs",
        ]
    },
    **{name: _rounding(getattr(math, name)) for name in ("floor", "ceil", "trunc")},
    "round": _rounding(lambda x: math.trunc(x) + math.trunc(2 * (x - math.trunc(x)))),
}
OF_TWO: dict[str, Callable[..., float]] = {
    **{
        name: _total(getattr(math, name), getattr(np, name))
        for name in ("atan2", "pow", "fmod", "hypot", "copysign")
    },
    "fmin": lambda a, b: b if b < a or a != a else a,
    "fmax": lambda a, b: b if b > a or a != a else a,
}
