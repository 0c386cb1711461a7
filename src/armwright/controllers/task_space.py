"""What the laws that work at the tool share. All of it takes plain or traced numbers."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from armwright.compiler.arrays import is_traced
from armwright.compiler.linear_systems import solve_positive
from armwright.errors import InputError, quoted, suggest
from armwright.type_aliases import Array, Scalar

_TINY = 1e-12  # Under a square root, it keeps the derivative finite at zero.
_LEAST_SQUARED_REACH = 1e-6  # In m², for a tool that its joints can only turn.
_LEVER_SHARE = 0.1  # The square of the share of the reach at which a turn counts as a travel.
_PARTS = ("linear", "angular")


def linear_and_angular(value: Mapping[str, Scalar] | Scalar, key: str) -> dict[str, Scalar]:
    """Return a setting's two parts. A value that is no mapping is the linear part."""
    given = value if isinstance(value, Mapping) else {"linear": value}
    for name in given:
        if name not in _PARTS:
            problem = f"has no part {quoted(str(name))}"
            raise InputError(problem, suggest(str(name), _PARTS), key=key)
    if "linear" not in given:
        raise InputError("is missing", "Add it.", key=f"{key}.linear")
    return {"linear": given["linear"], "angular": given.get("angular", 0.0)}


def on_each_axis(value: Scalar) -> Array:
    """Return one value, or three, as three."""
    return np.ones(3) * value


def pose_error(X_WD: Array, X_WT: Array) -> Array:
    """Return the travel and the rotation vector, in the world, from a pose T to a desired one D."""
    R = X_WD[:3, :3] @ X_WT[:3, :3].T
    skew_part = 0.5 * (R - R.T)
    scaled_axis = skew_part[[2, 0, 1], [1, 2, 0]]
    sine = length_of(scaled_axis)
    cosine = 0.5 * (R[0, 0] + R[1, 1] + R[2, 2] - 1)
    rotation = scaled_axis * (np.arctan2(sine, cosine) / sine)
    return np.concatenate([X_WD[:3, 3] - X_WT[:3, 3], rotation])


def length_of(vector: Array) -> Scalar:
    """Return a vector's length, or 1e-6 if that is more. It can be divided by, and is smooth."""
    return np.sqrt(np.sum(vector * vector) + _TINY)


def projection_onto(press: Array) -> Array:
    """Return the matrix that keeps a vector's part along a press. With no press it is zero."""
    direction = press / length_of(press)
    return np.outer(direction, direction)


def squared_reach(jacobian: Array) -> Scalar:
    """Return the square of a length that is typical of an arm, from its tool's Jacobian."""
    return np.sum(jacobian[:3] * jacobian[:3]) + _LEAST_SQUARED_REACH


def normal_matrix(jacobian: Array, linear: Array, angular: Array) -> Array:
    """Return Jᵀ W J, where W has these two 3 by 3 blocks."""
    return jacobian[:3].T @ linear @ jacobian[:3] + jacobian[3:].T @ angular @ jacobian[3:]


def weight_of_turns(jacobian: Array) -> Scalar:
    """Return the squared length, in m², with which the tool's turns compare with its travels."""
    return _LEVER_SHARE * squared_reach(jacobian)


def solve(matrix: Array, vector: Array) -> Array:
    """Solve a symmetric, positive definite system."""
    if is_traced(matrix, vector):
        return solve_positive(matrix, vector)
    return np.linalg.solve(matrix, vector)
