"""Exact derivatives of traced functions, from CasADi."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import casadi as ca

from armwright.compiler.arrays import Array, traced
from armwright.compiler.nests import flatten, refill
from armwright.compiler.symbol import Symbol, to_sx


def jacobian(function: Callable[[Any], Any], point: Any) -> Array:
    """The derivative of a nest of numbers by another, both flattened, at a traced or plain point.

    All else that the function uses is held. Plain parts of the point, zeros above all, fold away.
    """
    values = flatten(point)
    symbols = ca.SX.sym("d", len(values))
    results = flatten(function(refill(point, map(Symbol, ca.vertsplit(symbols)))))
    slopes = ca.jacobian(ca.vertcat(*map(to_sx, results)), symbols)
    slopes = ca.substitute(slopes, symbols, ca.vertcat(*map(to_sx, values)))
    dense = traced([[0.0] * len(values)] * len(results))
    for row, column, slope in zip(
        *slopes.sparsity().get_triplet(), ca.vertsplit(slopes.nz[:]), strict=True
    ):
        dense[row, column] = float(slope) if slope.is_constant() else Symbol(slope)
    return dense
