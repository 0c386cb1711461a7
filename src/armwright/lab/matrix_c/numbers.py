"""C's arithmetic. An int has 32 bits and wraps round, and a double never raises an error."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

import numpy as np

from armwright.lab.errors import ProgramError

INT_LIMIT = 2**31
"""An int is at least the negative of this, and less than this."""


def wrapped(x: int) -> int:
    """Wrap a whole number into the range of an int."""
    return x if -INT_LIMIT <= x < INT_LIMIT else (x + INT_LIMIT) % (2 * INT_LIMIT) - INT_LIMIT


def to_int(x: float) -> int:
    """Drop a double's fraction, as the cast (int) does."""
    if not -INT_LIMIT - 1 < x < INT_LIMIT:
        raise ProgramError(f"{x:g} does not fit in an int. Keep it in a double.")
    return int(x)


def negative_int(x: int) -> int:
    """Negate an int. The lowest one wraps round to itself."""
    return wrapped(-x)


def _divide_ints(a: int, b: int) -> int:
    """Divide, and round toward zero as C does."""
    if not b:
        raise ProgramError("This divides a whole number by zero.")
    return wrapped(a // b if (a < 0) == (b < 0) else -(-a // b))


def _checked_shift(bits: int) -> int:
    if not 0 <= bits < 32:
        raise ProgramError(f"This shifts by {bits} bits. Shift by 0 to 31.")
    return bits


def _divide_doubles(a: float, b: float) -> float:
    """Divide. A division by zero gives an infinity or a NaN."""
    return a / b if b else a * math.copysign(math.inf, b)


def _math_function(name: str) -> Callable[..., float]:
    """Wrap a function of `math`, to give an infinity or a NaN where it would raise, as C does."""
    quick = getattr(math, name)
    never_raising = getattr(np, name)

    def function(*values: float) -> float:
        try:
            return quick(*values)
        except (ValueError, OverflowError):
            with np.errstate(all="ignore"):
                return float(never_raising(*values))

    return function


def _rounding(to_whole: Callable[[float], int]) -> Callable[[float], float]:
    """Make a rounding give a double, and keep infinities, NaN and the sign of zero."""
    return lambda x: math.copysign(to_whole(x), x) if math.isfinite(x) else x


def _round_half_away_from_zero(x: float) -> int:
    whole = math.trunc(x)
    return whole + math.trunc(2 * (x - whole))


INT_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": lambda a, b: wrapped(a + b),
    "-": lambda a, b: wrapped(a - b),
    "*": lambda a, b: wrapped(a * b),
    "/": _divide_ints,
    "%": lambda a, b: wrapped(a - b * _divide_ints(a, b)),
    "<<": lambda a, b: wrapped(a << _checked_shift(b)),
    ">>": lambda a, b: a >> _checked_shift(b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
DOUBLE_OPERATORS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    ".*": operator.mul,
    "/": _divide_doubles,
    "./": _divide_doubles,
    "\\": lambda a, b: _divide_doubles(b, a),
}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_UNARY_NAMES = (
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
    "exp", "log", "log2", "log10", "sqrt", "cbrt", "fabs",
)  # fmt: skip
UNARY_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: _math_function(name) for name in _UNARY_NAMES},
    "floor": _rounding(math.floor),
    "ceil": _rounding(math.ceil),
    "trunc": _rounding(math.trunc),
    "round": _rounding(_round_half_away_from_zero),
}
BINARY_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: _math_function(name) for name in ("atan2", "pow", "fmod", "hypot", "copysign")},
    # These two ignore a NaN, which is the one value that differs from itself.
    "fmin": lambda a, b: b if b < a or a != a else a,
    "fmax": lambda a, b: b if b > a or a != a else a,
}
