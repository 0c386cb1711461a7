"""sin, cos, exp and tanh as branch-free polynomials, so that they run across a vector."""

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


def _economised(series: list[Fraction], terms: int, low: float, high: float) -> list[float]:
    """Shorten a power series on an interval, by taking off Chebyshev polynomials."""
    scale = 2 / (Fraction(high) - Fraction(low))
    shift, zero = -1 - scale * Fraction(low), Fraction(0)
    chebyshev = [[Fraction(1)], [shift, scale]]
    while len(chebyshev) < len(series):
        before, last = chebyshev[-2:]
        columns = zip([*last, zero], [zero, *last], [*before, zero, zero], strict=True)
        chebyshev.append([2 * (shift * a + scale * b) - c for a, b, c in columns])
    while len(series) > terms:
        highest = chebyshev[len(series) - 1]
        weight = series[-1] / highest[-1]
        series = [a - weight * b for a, b in zip(series[:-1], highest[:-1], strict=True)]
    return [float(a) for a in series]


def _taylor(sign: int, first: int, stride: int) -> list[Fraction]:
    return [Fraction(sign ** (k + 1), math.factorial(first + stride * k)) for k in range(13)]


_SIN = _economised(_taylor(-1, 3, 2), 8, 0, 2.47)  # (sin r - r) / r³, in r²
_COS = _economised(_taylor(-1, 2, 2), 8, 0, 2.47)  # (cos r - 1) / r², in r²
_EXPM1 = _economised(_taylor(1, 2, 1), 11, -0.347, 0.347)  # (exp r - 1 - r) / r², in r


def _polynomial(g: Graph, coefficients: list[float], x: Node) -> Node:
    result = g.lift(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = g.node("fmuladd", result, x, coefficient)
    return result


def _reduce(g: Graph, x: Node, period: Fraction) -> tuple[Node, Node]:
    """x = k period + r. Gives k plus the rounder, and r."""
    rounded = g.node("fmuladd", x, float(1 / period), _ROUNDER)
    k = g.node("fsub", rounded, _ROUNDER)
    for _ in range(3):  # The period in three floats, to keep r accurate where it is near zero.
        x = g.node("fma", k, -float(period), x)
        period -= Fraction(float(period))
    return rounded, x


def _half_turns(g: Graph, x: Node) -> tuple[Node, Node, Node]:
    turns, r = _reduce(g, x, _PI)
    r = g.node("select", g.node("ole", g.node("fabs", x), LARGEST_ANGLE), r, math.nan)
    return turns, r, g.mul(r, r)


def sin(g: Graph, x: Node) -> Node:
    turns, r, square = _half_turns(g, x)
    value = g.node("fmuladd", g.mul(r, square), _polynomial(g, _SIN, square), r)
    return g.node("negate_if_odd", value, turns)


def cos(g: Graph, x: Node) -> Node:
    turns, _, square = _half_turns(g, x)
    return g.node("negate_if_odd", _polynomial(g, [1.0, *_COS], square), turns)


def _octaves(g: Graph, x: Node) -> tuple[Node, Node]:
    """exp x = 2^k (1 + p). Gives k plus the rounder, and p."""
    octaves, r = _reduce(g, x, _LN2)
    return octaves, g.node("fmuladd", g.mul(r, r), _polynomial(g, _EXPM1, r), r)


def exp(g: Graph, x: Node) -> Node:
    x = g.extreme(710.0, g.extreme(-746.0, x, largest=True), largest=False)
    octaves, p = _octaves(g, x)
    # 2^k in two factors, since it can leave the range of a float where the result does not.
    half = g.node("fmuladd", g.node("fsub", octaves, _ROUNDER), 0.5, _ROUNDER)
    rest = g.node("fadd", g.node("fsub", octaves, half), _ROUNDER)
    scale = g.node("two_to_the", half)
    return g.mul(g.node("fmuladd", scale, p, scale), g.node("two_to_the", rest))


def tanh(g: Graph, x: Node) -> Node:
    size = g.extreme(20.0, g.node("fabs", x), largest=False)
    octaves, p = _octaves(g, g.node("fadd", size, size))
    scale = g.node("two_to_the", octaves)
    expm1 = g.node("fmuladd", scale, p, g.node("fsub", scale, 1.0))
    return g.node("copysign", g.node("fdiv", expm1, g.node("fadd", expm1, 2.0)), x)
