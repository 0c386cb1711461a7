"""The steps and corners of a traced function, which its derivative does not show."""

from __future__ import annotations

from collections.abc import Iterator

import casadi as ca

_ROUNDINGS = (ca.OP_FLOOR, ca.OP_CEIL)
_REMAINDERS = (ca.OP_FMOD, ca.OP_REMAINDER)
_CORNERS = (ca.OP_IF_ELSE_ZERO, ca.OP_FMIN, ca.OP_FMAX, ca.OP_FABS, ca.OP_SIGN, ca.OP_COPYSIGN)
_COMPARISONS = (ca.OP_LT, ca.OP_LE, ca.OP_EQ, ca.OP_NE)
_NOT_SMOOTH = frozenset((*_ROUNDINGS, *_REMAINDERS, *_CORNERS, *_COMPARISONS))
_SMALLEST_WRAP = 2.0
"""A rounding whose steps are more than this many radians apart is taken to wrap an angle."""
_LEAVES_NO_FRACTION = 2.0**200
"""A float that is multiplied by this is a whole number, unless it was vanishingly small."""


def is_smooth(values: ca.SX) -> bool:
    """Return whether a vector is computed with no rounding, comparison, choice or clipping."""
    return _NOT_SMOOTH.isdisjoint(_operation_codes(_function_of(values)))


def with_slopes_through_rounding(values: ca.SX, angles: ca.SX) -> ca.SX:
    """Return the same values, but with each rounding given the slope of the number that it rounds.

    A quantiser's derivative is zero almost everywhere, but its average slope is 1. The exception is
    a rounding that subtracts whole turns from one of the `angles`, which is constant for any small
    motion.
    """
    function = _function_of(values)
    if {*_ROUNDINGS, *_REMAINDERS}.isdisjoint(_operation_codes(function)):
        return values
    symbols = ca.symvar(values)
    results = ca.SX.zeros(values.numel())
    registers: dict[int, ca.SX] = {}
    for k, code in enumerate(_operation_codes(function)):
        sources = function.instruction_input(k)
        targets = function.instruction_output(k)
        # These are registers, except that an input or an output is (argument, element).
        if code == ca.OP_OUTPUT:
            _, element = targets
            results[element] = registers[sources[0]]
        elif code == ca.OP_INPUT:
            _, element = sources
            registers[targets[0]] = symbols[element]
        elif code == ca.OP_CONST:
            registers[targets[0]] = ca.SX(function.instruction_constant(k))
        else:
            registers[targets[0]] = _operation(code, [registers[i] for i in sources], angles)
    return results


def _function_of(values: ca.SX) -> ca.Function:
    """Return the values as a function of their symbols, whose instructions can be listed."""
    symbols = ca.vertcat(ca.SX(0, 1), *ca.symvar(values))
    return ca.Function("values", [symbols], [ca.densify(values)])


def _operation_codes(function: ca.Function) -> Iterator[int]:
    return map(function.instruction_id, range(function.n_instructions()))


def _operation(code: int, operands: list[ca.SX], angles: ca.SX) -> ca.SX:
    """Apply one operation, and correct its slope if it rounds."""
    x = operands[0]
    result = ca.SX.unary(code, x) if len(operands) == 1 else ca.SX.binary(code, *operands)
    if code in _ROUNDINGS:
        return result + ca.if_else(_wraps_an_angle(x, angles), 0, _zero_with_slope_of(x))
    if code in _REMAINDERS:
        return result - ca.if_else(
            _wraps_an_angle(x / operands[1], angles), 0, _zero_with_slope_of(x)
        )
    return result


def _wraps_an_angle(steps: ca.SX, angles: ca.SX) -> ca.SX:
    """Return whether rounding `steps` to a whole number takes whole turns off an angle."""
    steps_per_radian = ca.mmax(ca.fabs(ca.densify(ca.jacobian(steps, angles))))
    return ca.logic_and(steps_per_radian > 0, steps_per_radian < 1 / _SMALLEST_WRAP)


def _zero_with_slope_of(x: ca.SX) -> ca.SX:
    """Return zero, with the derivative of x. The floor changes no value here, and has no slope."""
    return x - ca.floor(x * _LEAVES_NO_FRACTION) / _LEAVES_NO_FRACTION
