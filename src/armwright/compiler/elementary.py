"""sin, cos, exp and tanh as branch-free polynomials, so that they run across a vector.

Each function writes its argument as x = k period + r, for a whole number k and a small r, and
evaluates a polynomial in r. The period is pi for sin and cos, and ln 2 for exp and tanh.
"""

from __future__ import annotations

import math
from fractions import Fraction

from armwright.compiler.graph import Graph, Node

LARGEST_ANGLE = 2.0**40
"""Past this the range reduction loses digits, so sin and cos give NaN instead."""

_PI = Fraction("3.14159265358979323846264338327950288419716939937510")
_LN2 = Fraction("0.69314718055994530941723212145817656807550013436026")
# Adding this rounds to a whole number, and leaves that number in the low bits of the sum.
_ROUNDER = 1.5 * 2.0**52

_TAYLOR_TERMS = 13
_LARGEST_SQUARE = 2.47  # Just above (pi / 2)², the largest r² in sin and cos.
_LARGEST_EXPONENT = 0.347  # Just above (ln 2) / 2, the largest |r| in exp and tanh.
_EXP_IS_ZERO = -746.0
_EXP_IS_INFINITE = 710.0
_TANH_IS_ONE = 20.0


def _economised(series: list[Fraction], *, terms: int, low: float, high: float) -> list[float]:
    """Shorten a power series on an interval, by Chebyshev economisation."""
    # The polynomials are in u = shift + scale x, which runs from -1 to 1 over the interval.
    scale = 2 / (Fraction(high) - Fraction(low))
    shift = -1 - scale * Fraction(low)
    zero = Fraction(0)
    chebyshev = [[Fraction(1)], [shift, scale]]
    while len(chebyshev) < len(series):
        before, last = chebyshev[-2:]
        # T(n + 1) = 2 u T(n) - T(n - 1), one power of x at a time.
        columns = zip([*last, zero], [zero, *last], [*before, zero, zero], strict=True)
        chebyshev.append([2 * (shift * a + scale * b) - c for a, b, c in columns])
    while len(series) > terms:
        highest = chebyshev[len(series) - 1]
        weight = series[-1] / highest[-1]
        series = [a - weight * b for a, b in zip(series[:-1], highest[:-1], strict=True)]
    return [float(coefficient) for coefficient in series]


def _taylor(*, sign: int, first: int, stride: int) -> list[Fraction]:
    """Return the coefficients sign^(k + 1) / (first + stride k)!, from k = 0."""
    return [
        Fraction(sign ** (k + 1), math.factorial(first + stride * k)) for k in range(_TAYLOR_TERMS)
    ]


# (sin r - r) / r³ and (cos r - 1) / r², as polynomials in r².
_SIN = _economised(_taylor(sign=-1, first=3, stride=2), terms=8, low=0, high=_LARGEST_SQUARE)
_COS = _economised(_taylor(sign=-1, first=2, stride=2), terms=8, low=0, high=_LARGEST_SQUARE)
# (exp r - 1 - r) / r², as a polynomial in r.
_EXPM1 = _economised(
    _taylor(sign=1, first=2, stride=1), terms=11, low=-_LARGEST_EXPONENT, high=_LARGEST_EXPONENT
)


def sin(graph: Graph, x: Node) -> Node:
    half_turns, r, square = _reduce_angle(graph, x)
    value = graph.node("fmuladd", graph.mul(r, square), _polynomial(graph, _SIN, square), r)
    return graph.node("negate_if_odd", value, half_turns)


def cos(graph: Graph, x: Node) -> Node:
    half_turns, _, square = _reduce_angle(graph, x)
    return graph.node("negate_if_odd", _polynomial(graph, [1.0, *_COS], square), half_turns)


def exp(graph: Graph, x: Node) -> Node:
    x = graph.extreme(_EXP_IS_ZERO, x, largest=True)
    x = graph.extreme(_EXP_IS_INFINITE, x, largest=False)
    power, excess = _reduce_exponent(graph, x)
    # 2^k is in two factors, since it can leave the range of a float where the result does not.
    half = graph.node("fmuladd", graph.node("fsub", power, _ROUNDER), 0.5, _ROUNDER)
    rest = graph.node("fadd", graph.node("fsub", power, half), _ROUNDER)
    scale = graph.node("two_to_the", half)
    return graph.mul(graph.node("fmuladd", scale, excess, scale), graph.node("two_to_the", rest))


def tanh(graph: Graph, x: Node) -> Node:
    """Return tanh x, from tanh |x| = expm1(2 |x|) / (expm1(2 |x|) + 2)."""
    size = graph.extreme(_TANH_IS_ONE, graph.node("fabs", x), largest=False)
    power, excess = _reduce_exponent(graph, graph.node("fadd", size, size))
    scale = graph.node("two_to_the", power)
    expm1 = graph.node("fmuladd", scale, excess, graph.node("fsub", scale, 1.0))
    return graph.node("copysign", graph.node("fdiv", expm1, graph.node("fadd", expm1, 2.0)), x)


def _polynomial(graph: Graph, coefficients: list[float], x: Node) -> Node:
    """Evaluate a polynomial by Horner's rule. The coefficients start from the constant term."""
    result = graph.as_node(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = graph.node("fmuladd", result, x, coefficient)
    return result


def _reduce(graph: Graph, x: Node, period: Fraction) -> tuple[Node, Node]:
    """Write x as k period + r, and return k + `_ROUNDER` and r."""
    rounded = graph.node("fmuladd", x, float(1 / period), _ROUNDER)
    k = graph.node("fsub", rounded, _ROUNDER)
    for _ in range(3):  # The period is split into three floats, to keep r accurate near zero.
        x = graph.node("fma", k, -float(period), x)
        period -= Fraction(float(period))
    return rounded, x


def _reduce_angle(graph: Graph, x: Node) -> tuple[Node, Node, Node]:
    """Write x as k pi + r, and return k + `_ROUNDER`, r and r²."""
    half_turns, r = _reduce(graph, x, _PI)
    is_in_range = graph.node("ole", graph.node("fabs", x), LARGEST_ANGLE)
    r = graph.node("select", is_in_range, r, math.nan)
    return half_turns, r, graph.mul(r, r)


def _reduce_exponent(graph: Graph, x: Node) -> tuple[Node, Node]:
    """Write exp x as 2^k (1 + excess), and return k + `_ROUNDER` and the excess."""
    power, r = _reduce(graph, x, _LN2)
    return power, graph.node("fmuladd", graph.mul(r, r), _polynomial(graph, _EXPM1, r), r)
