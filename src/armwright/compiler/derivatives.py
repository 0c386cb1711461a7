"""Exact derivatives of traced functions, from CasADi."""

from __future__ import annotations

from collections.abc import Callable

import casadi as ca

from armwright.compiler import discontinuities
from armwright.compiler.arrays import Symbol, traced
from armwright.compiler.expression import to_sx
from armwright.compiler.nests import State, flatten, refill
from armwright.compiler.program import active_operands
from armwright.type_aliases import Array, Scalar


def jacobian(
    function: Callable[[State], object], point: State, *, angles: slice | None = None
) -> Array:
    """Return the derivative of one flattened nest of numbers with respect to another.

    The point may be traced or plain. Its plain parts, zeros above all, fold away. All else that
    the function uses is held constant.

    `angles` says which parts of the flattened point are angles. If it is given, each rounding has
    the slope of the number that it rounds, as in `with_slopes_through_rounding`.
    """
    values = flatten(point)
    symbols = ca.SX.sym("d", len(values))
    operands = active_operands()
    first_new = len(operands)
    results = flatten(function(refill(point, map(Symbol, ca.vertsplit(symbols)))))
    if new := operands[first_new:]:  # A `lookup` reads the row that it has at the point.
        at_the_point = ca.substitute(_vector(new), symbols, _vector(values))
        operands[first_new:] = map(Symbol, ca.vertsplit(at_the_point))  # type: ignore[arg-type]
    vector = _vector(results)
    if angles is not None:
        vector = discontinuities.with_slopes_through_rounding(vector, symbols[angles])
    slopes = ca.substitute(ca.jacobian(vector, symbols), symbols, _vector(values))
    dense = traced([[0.0] * len(values)] * len(results))
    rows, columns = slopes.sparsity().get_triplet()
    for row, column, slope in zip(rows, columns, slopes.nonzeros(), strict=True):
        dense[row, column] = float(slope) if slope.is_constant() else Symbol(slope)
    return dense


def is_smooth(values: object) -> bool:
    """Return whether a nest is computed with no rounding, comparison, choice or clipping."""
    return discontinuities.is_smooth(_vector(flatten(values)))


def depends_on(values: object, inputs: object) -> bool:
    """Return whether any number of a nest is computed from any of a nest of symbols."""
    used = {symbol.element_hash() for symbol in ca.symvar(_vector(flatten(values)))}
    return any(to_sx(symbol).element_hash() in used for symbol in flatten(inputs))


def _vector(values: list[Scalar]) -> ca.SX:
    """Return the values as a CasADi column, which may be empty."""
    return ca.vertcat(ca.SX(0, 1), *map(to_sx, values))
