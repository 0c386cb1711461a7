"""Coulomb friction in the joints, on plain or traced numbers."""

from __future__ import annotations

import numpy as np

from armwright.description.model import Joint
from armwright.mechanics.tree import Tree
from armwright.type_aliases import Array, Scalar

SMOOTHING = 0.01
"""Coulomb friction is its level times tanh(velocity / SMOOTHING)."""


def coulomb(tree: Tree, qd: Array) -> list[Scalar]:
    """Return the torque that overcomes each coordinate's Coulomb friction."""
    torques = []
    for body in tree.bodies:
        velocity = body.rate(qd)
        torques.append(_level(body.joint, velocity) * np.tanh(velocity * (1 / SMOOTHING)))
    return tree.to_coordinates(torques)


def coulomb_slope(tree: Tree, qd: Array) -> list[Scalar]:
    """Return the derivative of each coordinate's Coulomb friction with respect to its velocity."""
    slopes = []
    for body in tree.bodies:
        velocity = body.rate(qd)
        slope_at_rest = _level(body.joint, velocity) * (body.ratio / SMOOTHING)
        slopes.append(slope_at_rest * (1 - np.tanh(velocity * (1 / SMOOTHING)) ** 2))
    return tree.to_coordinates(slopes)


def _level(joint: Joint, velocity: Scalar) -> Scalar:
    """Return the size of a joint's friction in the direction in which it moves."""
    positive, negative = joint.friction
    if positive == negative:
        return positive
    return np.where(velocity < 0, negative, positive) * 1.0
