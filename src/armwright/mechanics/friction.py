"""Coulomb and Stribeck friction in the joints, on plain or traced numbers."""

from __future__ import annotations

import numpy as np

from armwright.compiler.arrays import is_traced
from armwright.description.model import Joint
from armwright.mechanics.tree import Tree
from armwright.type_aliases import Array, Scalar

SMOOTHING = 0.01
"""Dry friction is its level times tanh(velocity / SMOOTHING)."""


def coulomb(tree: Tree, qd: Array) -> list[Scalar]:
    """Return the torque that overcomes each coordinate's Coulomb and Stribeck friction."""
    torques = []
    for body in tree.bodies:
        velocity = body.rate(qd)
        torques.append(_level(body.joint, velocity) * np.tanh(velocity * (1 / SMOOTHING)))
    return tree.to_coordinates(torques)


def coulomb_slope(tree: Tree, qd: Array) -> list[Scalar]:
    """Return the derivative of each coordinate's dry friction with respect to its velocity.

    It leaves out the fall of the Stribeck level with speed, and so is never negative.
    """
    slopes = []
    for body in tree.bodies:
        velocity = body.rate(qd)
        slope_at_rest = _level(body.joint, velocity) * (body.ratio / SMOOTHING)
        slopes.append(slope_at_rest * (1 - np.tanh(velocity * (1 / SMOOTHING)) ** 2))
    return tree.to_coordinates(slopes)


def levels(tree: Tree, qd: Array | None) -> tuple[list[Scalar], list[Scalar]]:
    """Return each coordinate's level against positive motion, and against negative motion.

    They include the Stribeck friction at the velocity `qd`, if that is given.
    """
    positive: list[Scalar] = [0.0] * tree.size
    negative: list[Scalar] = [0.0] * tree.size
    for body in tree.bodies:
        forward, backward = body.joint.friction
        if body.ratio < 0:
            forward, backward = backward, forward
        extra = 0.0 if qd is None else _stribeck(body.joint, body.rate(qd))
        positive[body.coordinate] += abs(body.ratio) * (forward + extra)
        negative[body.coordinate] += abs(body.ratio) * (backward + extra)
    return positive, negative


def dry_friction_numbers(joint: Joint) -> list[Scalar]:
    """Return a joint's Coulomb levels, and then its Stribeck numbers if it has them."""
    if joint.stribeck is None:
        return list(joint.friction)
    return [*joint.friction, joint.stribeck.extra, joint.stribeck.speed]


def _level(joint: Joint, velocity: Scalar) -> Scalar:
    """Return the size of a joint's friction at a velocity."""
    positive, negative = joint.friction
    is_symmetric = positive is negative if is_traced(positive, negative) else positive == negative
    level = positive if is_symmetric else np.where(velocity < 0, negative, positive) * 1.0
    return level if joint.stribeck is None else level + _stribeck(joint, velocity)


def _stribeck(joint: Joint, velocity: Scalar) -> Scalar:
    """Return by how much a joint's friction exceeds its Coulomb level at a velocity."""
    if joint.stribeck is None:
        return 0.0
    relative_speed = velocity / joint.stribeck.speed
    return joint.stribeck.extra * np.exp(-relative_speed * relative_speed)
