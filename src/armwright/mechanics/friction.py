"""Viscous and Coulomb friction in the joints, on plain or traced numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from armwright.description.model import Joint
from armwright.mechanics.tree import Tree
from armwright.type_aliases import Array

SMOOTHING = 0.01
"""Coulomb friction is its level times tanh(velocity / SMOOTHING)."""


def _level(joint: Joint, rate: Any) -> Any:
    positive, negative = joint.friction
    return positive if positive == negative else np.where(rate < 0, negative, positive) * 1.0


def coulomb(tree: Tree, qd: Array) -> list[Any]:
    rates = [(body.joint, body.rate(qd)) for body in tree.bodies]
    return tree.gather([_level(j, v) * np.tanh(v * (1 / SMOOTHING)) for j, v in rates])


def coulomb_slope(tree: Tree, qd: Array) -> list[Any]:
    """The derivative of each coordinate's Coulomb friction by its own velocity."""
    slopes = []
    for body in tree.bodies:
        rate = body.rate(qd)
        level = _level(body.joint, rate) * (body.ratio / SMOOTHING)
        slopes.append(level * (1 - np.tanh(rate * (1 / SMOOTHING)) ** 2))
    return tree.gather(slopes)
