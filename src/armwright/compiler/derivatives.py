"""Exact derivatives of traced functions, from CasADi."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import casadi as ca

from armwright.compiler import discontinuities
from armwright.compiler.arrays import traced
from armwright.compiler.nests import flatten, refill
from armwright.compiler.symbol import Symbol, to_sx
from armwright.type_aliases import Array


def jacobian(function: Callable[[Any], Any], point: Any, *, angles: slice | None = None) -> Array:
    """The derivative of a nest of numbers by another, both flattened, at a traced or plain point.

    All else that the function uses is held. Plain parts of the point, zeros above all, fold away.
    With `angles`, which says where the flattened point has any, rounding passes a slope on.
    """
    values = flatten(point)
    symbols = ca.SX.sym("d", len(values))
    results = flatten(function(refill(point, map(Symbol, ca.vertsplit(symbols)))))
    vector = _vector(results)
    if angles is not None:
        vector = discontinuities.with_slopes_through_rounding(vector, symbols[angles])
    slopes = ca.substitute(ca.jacobian(vector, symbols), symbols, _vector(values))
    dense = traced([[0.0] * len(values)] * len(results))
    for row, column, slope in zip(*slopes.sparsity().get_triplet(), slopes.nonzeros(), strict=True):
        dense[row, column] = float(slope) if slope.is_constant() else Symbol(slope)
    return dense


def is_smooth(values: Any) -> bool:
    """Whether a nest of numbers is computed with no rounding, comparison, choice or clipping."""
    return discontinuities.is_smooth(_vector(flatten(values)))


def depends_on(values: Any, inputs: Any) -> bool:
    """Whether any of a nest of numbers is computed from any of a nest of a program's symbols."""
    used = {symbol.element_hash() for symbol in ca.symvar(_vector(flatten(values)))}
    return any(to_sx(symbol).element_hash() in used for symbol in flatten(inputs))


def _vector(values: list[Any]) -> Any:
    return ca.vertcat(ca.SX(0, 1), *map(to_sx, values))
