"""The torques that an arm's joints exert by themselves: friction, springs and counterbalances."""

from __future__ import annotations

import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.mechanics import friction
from armwright.mechanics.arm import Arm, model_of
from armwright.mechanics.multibody import per_coordinate
from armwright.type_aliases import Array, Scalar


def friction_slope(arm: Arm, qd: Array) -> Array:
    """Return the derivative of each joint's `friction_torque` with respect to velocity.

    The fall of Stribeck friction with speed is left out. Not compiled.
    """
    return arm.damping + traced(friction.coulomb_slope(model_of(arm).tree, qd))


def coulomb_levels(arm: Arm) -> tuple[Array, Array]:
    """Return each joint's Coulomb friction in the positive and in the negative direction."""
    positive, negative = friction.levels(model_of(arm).tree, None)
    return _as_array(positive), _as_array(negative)


def breakaway_levels(arm: Arm, qd: Array) -> tuple[Array, Array]:
    """Return the `coulomb_levels` with the Stribeck friction at one velocity. Not compiled."""
    positive, negative = friction.levels(model_of(arm).tree, qd)
    return _as_array(positive), _as_array(negative)


def has_dry_friction(arm: Arm) -> bool:
    """Return whether any joint has Coulomb or Stribeck friction, as one that is traced may."""
    joints = [body.joint for body in model_of(arm).tree.bodies]
    levels = [level for joint in joints for level in joint.friction]
    extras = [joint.stribeck.extra for joint in joints if joint.stribeck is not None]
    return is_traced(levels, extras) or any(levels) or any(extras)


def spring_stiffness(arm: Arm) -> Array:
    """Return the stiffness of the springs that act on each joint."""
    tree = model_of(arm).tree
    return per_coordinate(tree, [body.joint.stiffness for body in tree.bodies])


def passive_torque(arm: Arm, q: Array) -> Array:
    """Return the part of the holding torque that is due to springs and counterbalances."""
    model = model_of(arm)

    def torque(_: object, q: Array) -> Array:
        return traced(model.tree.to_coordinates(model.multibody.passive_torques(q)))

    return model.evaluate("passive", torque, (), traced(q) if model.multibody.is_traced else q)


def _as_array(values: list[Scalar]) -> Array:
    return traced(values) if is_traced(values) else np.array(values, dtype=np.float64)
