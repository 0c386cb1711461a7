"""The steps and corners of a traced function, which its derivative does not show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import casadi as ca

_TO_WHOLE = (ca.OP_FLOOR, ca.OP_CEIL)
_LEFT_OVER = (ca.OP_FMOD, ca.OP_REMAINDER)
_CORNERS = (ca.OP_IF_ELSE_ZERO, ca.OP_FMIN, ca.OP_FMAX, ca.OP_FABS, ca.OP_SIGN, ca.OP_COPYSIGN)
_COMPARISONS = (ca.OP_LT, ca.OP_LE, ca.OP_EQ, ca.OP_NE)
_NOT_SMOOTH = frozenset((*_TO_WHOLE, *_LEFT_OVER, *_CORNERS, *_COMPARISONS))
_WRAP = 2.0
"""A rounding whose steps are more radians apart than this wraps an angle."""
_BEYOND_FRACTIONS = 2.0**200


def is_smooth(values: Any) -> bool:
    """Whether a CasADi vector is computed with no rounding, comparison, choice or clipping."""
    return _NOT_SMOOTH.isdisjoint(_codes(_function_of(values)))


def with_slopes_through_rounding(values: Any, angles: Any) -> Any:
    """The same values, but each rounding has the slope of the number that it rounds.

    A staircase is flat at almost every point, and yet it climbs. The exception is one that takes
    whole turns off one of the `angles`, which really is flat for any small motion.
    """
    function = _function_of(values)
    if {*_TO_WHOLE, *_LEFT_OVER}.isdisjoint(_codes(function)):
        return values
    symbols = ca.symvar(values)
    results = ca.SX.zeros(values.numel())
    registers: dict[int, Any] = {}
    for k, code in enumerate(_codes(function)):
        sources = function.instruction_input(k)
        targets = function.instruction_output(k)
        if code == ca.OP_OUTPUT:
            results[targets[1]] = registers[sources[0]]
        elif code == ca.OP_INPUT:
            registers[targets[0]] = symbols[sources[1]]
        elif code == ca.OP_CONST:
            registers[targets[0]] = ca.SX(function.instruction_constant(k))
        else:
            registers[targets[0]] = _operation(code, [registers[i] for i in sources], angles)
    return results


def _function_of(values: Any) -> Any:
    symbols = ca.vertcat(ca.SX(0, 1), *ca.symvar(values))
    return ca.Function("values", [symbols], [ca.densify(values)])


def _codes(function: Any) -> Iterator[int]:
    return map(function.instruction_id, range(function.n_instructions()))


def _operation(code: int, operands: list[Any], angles: Any) -> Any:
    x = operands[0]
    result = ca.SX.unary(code, x) if len(operands) == 1 else ca.SX.binary(code, *operands)
    if code in _TO_WHOLE:
        return result + ca.if_else(_wraps(x, angles), 0, _slope_of(x))
    if code in _LEFT_OVER:
        return result - ca.if_else(_wraps(x / operands[1], angles), 0, _slope_of(x))
    return result


def _wraps(steps: Any, angles: Any) -> Any:
    steps_a_radian = ca.mmax(ca.fabs(ca.densify(ca.jacobian(steps, angles))))
    return ca.logic_and(steps_a_radian > 0, steps_a_radian < 1 / _WRAP)


def _slope_of(x: Any) -> Any:
    """Zero, with the derivative of x. The floor changes no value here, and has no derivative."""
    return x - ca.floor(x * _BEYOND_FRACTIONS) / _BEYOND_FRACTIONS
