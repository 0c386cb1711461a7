"""The torques that an arm's joints exert by themselves: friction, springs and counterbalances."""

from __future__ import annotations

import numpy as np

from armwright.compiler.arrays import traced
from armwright.mechanics import friction
from armwright.mechanics.arm import Arm, model_of
from armwright.mechanics.multibody import per_coordinate
from armwright.type_aliases import Array

_FAST = 1e9  # At this velocity, Coulomb friction is at its full level.


def friction_slope(arm: Arm, qd: Array) -> Array:
    """Return the derivative of each joint's `friction_torque` with respect to velocity.

    Not compiled.
    """
    return arm.damping + traced(friction.coulomb_slope(model_of(arm).tree, qd))


def coulomb_levels(arm: Arm) -> tuple[Array, Array]:
    """Return each joint's friction magnitude in the positive and in the negative direction."""
    tree = model_of(arm).tree
    fast = np.full(len(arm.joint_names), _FAST)
    positive = np.array(friction.coulomb(tree, fast))
    negative = np.array(friction.coulomb(tree, -fast))
    return abs(positive), abs(negative)


def spring_stiffness(arm: Arm) -> Array:
    """Return the stiffness of the springs that act on each joint."""
    tree = model_of(arm).tree
    return per_coordinate(tree, [body.joint.stiffness for body in tree.bodies])


def passive_torque(arm: Arm, q: Array) -> Array:
    """Return the part of the holding torque that is due to springs and counterbalances."""
    model = model_of(arm)

    def torque(_: object, q: Array) -> Array:
        return traced(model.tree.to_coordinates(model.multibody.passive_torques(q)))

    return model.evaluate("passive", torque, (), q)
