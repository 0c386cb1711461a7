"""What each of NumPy's elementwise functions does to traced numbers, one element at a time."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

import casadi as ca
import numpy as np

from armwright.compiler import division
from armwright.compiler.expression import Expression, Operand, apply_binary, apply_unary
from armwright.type_aliases import Scalar

_UNARY_CODES = {
    "sin": ca.OP_SIN,
    "cos": ca.OP_COS,
    "tan": ca.OP_TAN,
    "arcsin": ca.OP_ASIN,
    "arccos": ca.OP_ACOS,
    "arctan": ca.OP_ATAN,
    "sinh": ca.OP_SINH,
    "cosh": ca.OP_COSH,
    "tanh": ca.OP_TANH,
    "arcsinh": ca.OP_ASINH,
    "arccosh": ca.OP_ACOSH,
    "arctanh": ca.OP_ATANH,
    "exp": ca.OP_EXP,
    "expm1": ca.OP_EXPM1,
    "log": ca.OP_LOG,
    "log1p": ca.OP_LOG1P,
    "sqrt": ca.OP_SQRT,
    "floor": ca.OP_FLOOR,
    "ceil": ca.OP_CEIL,
    "fabs": ca.OP_FABS,
    "sign": ca.OP_SIGN,
}

_BINARY_CODES = {
    "arctan2": ca.OP_ATAN2,
    "hypot": ca.OP_HYPOT,
    "copysign": ca.OP_COPYSIGN,
    "fmod": ca.OP_FMOD,
}


def clip(
    value: Scalar,
    a_min: Scalar | None = None,
    a_max: Scalar | None = None,
    *,
    min: Scalar | None = None,
    max: Scalar | None = None,
) -> Scalar:
    """Stand in for `np.clip`, which takes each limit under either of two names."""
    lower = a_min if min is None else min
    upper = a_max if max is None else max
    if lower is not None:
        value = np.maximum(lower, value)
    if upper is not None:
        value = np.minimum(upper, value)
    return value


def _extreme(code: int, identity: float, left: Operand, right: Operand) -> Operand:
    """Return the minimum or the maximum. A plain `identity` never wins, so it folds away."""
    if not isinstance(left, Expression) and left == identity:
        return right
    if not isinstance(right, Expression) and right == identity:
        return left
    return apply_binary(code, left, right)


UFUNC_RULES: dict[str, Callable[..., object]] = {
    **{name: partial(apply_unary, code) for name, code in _UNARY_CODES.items()},
    **{name: partial(apply_binary, code) for name, code in _BINARY_CODES.items()},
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
    "minimum": partial(_extreme, ca.OP_FMIN, np.inf),
    "maximum": partial(_extreme, ca.OP_FMAX, -np.inf),
    "clip": clip,
    "conjugate": operator.pos,
    "log10": lambda x: np.log(x) / np.log(10),
    "log2": lambda x: np.log(x) / np.log(2),
    "exp2": lambda x: 2.0**x,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1.0 / x,
    "rint": lambda x: x - apply_binary(ca.OP_REMAINDER, x, 1.0),
    "floor_divide": division.floor_divide,
    "remainder": division.remainder,
    "isfinite": lambda x: abs(x) < np.inf,
    "isnan": lambda x: ~(abs(x) <= np.inf),
    "deg2rad": lambda x: x * (np.pi / 180),
    "radians": lambda x: x * (np.pi / 180),
    "rad2deg": lambda x: x * (180 / np.pi),
    "degrees": lambda x: x * (180 / np.pi),
}
"""The rule for each ufunc, by name. Of the operands that a rule gets, one at least is traced."""
