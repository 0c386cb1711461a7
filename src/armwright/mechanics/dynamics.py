"""Rigid-body dynamics on plain or traced numbers: Newton-Euler, and composite bodies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from armwright.mechanics.kinematics import Placement, cross, vector
from armwright.mechanics.spatial_inertia import SpatialInertia
from armwright.mechanics.tree import WORLD, Tree, as_constants
from armwright.type_aliases import Array, Scalar

_CYCLIC_AXES = ((0, 1, 2), (1, 2, 0), (2, 0, 1))
_Z = 2  # Every joint acts along its body's z.


@dataclass(frozen=True, eq=False)
class BodyMotion:
    """How a body moves, in its own axes, with gravity counted as an upward acceleration.

    Its point p accelerates at `acceleration + acceleration_gradient @ p`.
    """

    angular_velocity: Array
    angular_acceleration: Array
    acceleration: Array
    acceleration_gradient: Array


def body_motions(
    tree: Tree, placements: list[Placement], qd: Array, qdd: Array
) -> list[BodyMotion]:
    """Do the outward pass of Newton-Euler. The world accelerates upward in place of gravity."""
    world = BodyMotion(
        angular_velocity=vector(),
        angular_acceleration=vector(),
        acceleration=-vector(*tree.description.gravity),
        acceleration_gradient=as_constants(np.zeros((3, 3))),
    )
    motions: list[BodyMotion] = []
    for body, placement in zip(tree.bodies, placements, strict=True):
        parent = world if body.parent == WORLD else motions[body.parent]
        omega = placement.to_body(parent.angular_velocity)
        alpha = placement.to_body(parent.angular_acceleration)
        acceleration = placement.to_body(
            parent.acceleration + parent.acceleration_gradient @ placement.origin
        )
        joint_velocity = vector(z=body.rate(qd))
        joint_acceleration = vector(z=body.rate(qdd))
        if body.is_prismatic:
            acceleration = acceleration + joint_acceleration + cross(omega, 2 * joint_velocity)
        else:
            alpha = alpha + joint_acceleration + cross(omega, joint_velocity)
            omega = omega + joint_velocity
        motions.append(BodyMotion(omega, alpha, acceleration, _acceleration_gradient(omega, alpha)))
    return motions


def body_torques(
    tree: Tree,
    placements: list[Placement],
    motions: list[BodyMotion],
    inertias: list[SpatialInertia],
) -> list[Scalar]:
    """Do the inward pass: return the joint torques that give these bodies these motions."""
    forces = []
    moments = []
    for motion, inertia in zip(motions, inertias, strict=True):
        forces.append(
            np.array(inertia.mass, dtype=object) * motion.acceleration
            + motion.acceleration_gradient @ inertia.first_moment
        )
        moments.append(
            _euler_moment(motion, inertia.tensor) + cross(inertia.first_moment, motion.acceleration)
        )
    for index, body in reversed(list(enumerate(tree.bodies))):
        if body.parent != WORLD:
            force, moment = _wrench_in_parent(placements[index], forces[index], moments[index])
            forces[body.parent] = forces[body.parent] + force
            moments[body.parent] = moments[body.parent] + moment
    return [
        force[_Z] if body.is_prismatic else moment[_Z]
        for body, force, moment in zip(tree.bodies, forces, moments, strict=True)
    ]


def mass_matrix(
    tree: Tree, placements: list[Placement], inertias: list[SpatialInertia], armature: Array
) -> Array:
    """Return the n x n mass matrix by composite bodies, with `armature` added to its diagonal."""
    composites = list(inertias)
    result = as_constants(np.zeros((tree.size, tree.size))) + np.diag(armature)
    axis = vector(z=1.0)
    for index, body in reversed(list(enumerate(tree.bodies))):
        composite = composites[index]
        if body.parent != WORLD:
            in_parent = composite.in_parent(placements[index])
            composites[body.parent] = composites[body.parent].plus(in_parent)
        # This is the wrench that gives the body's joint an acceleration of 1.
        if body.is_prismatic:
            force = vector(z=composite.mass)
            moment = cross(composite.first_moment, axis)
        else:
            force = cross(axis, composite.first_moment)
            moment = composite.tensor[:, _Z]
        for carrier in reversed(tree.chain(index)):
            other = tree.bodies[carrier]
            along_axis = force[_Z] if other.is_prismatic else moment[_Z]
            entry = body.ratio * other.ratio * along_axis
            result[body.coordinate, other.coordinate] += entry
            if carrier != index:
                result[other.coordinate, body.coordinate] += entry
            force, moment = _wrench_in_parent(placements[carrier], force, moment)
    return result


def _acceleration_gradient(omega: Array, alpha: Array) -> Array:
    """Return the matrix that turns p into α × p + ω × (ω × p)."""
    gradient = np.outer(omega, omega)
    for i, j, k in _CYCLIC_AXES:
        gradient[i, i] = -(omega[j] * omega[j] + omega[k] * omega[k])
        product = gradient[j, k]
        gradient[j, k] = product - alpha[i]
        gradient[k, j] = product + alpha[i]
    return gradient


def _euler_moment(motion: BodyMotion, tensor: Array) -> Array:
    """Return I α + ω × I ω, in terms of products that the acceleration gradient already needs."""
    omega = motion.angular_velocity
    gradient = motion.acceleration_gradient
    components = [
        tensor[i, i] * motion.angular_acceleration[i]
        + (tensor[k, k] - tensor[j, j]) * (omega[j] * omega[k])
        - tensor[i, j] * gradient[k, i]
        + tensor[i, k] * gradient[j, i]
        + tensor[j, k] * (omega[j] * omega[j] - omega[k] * omega[k])
        for i, j, k in _CYCLIC_AXES
    ]
    return vector(*components)


def _wrench_in_parent(placement: Placement, force: Array, moment: Array) -> tuple[Array, Array]:
    """Return a force and a moment in the parent's axes, with the moment about its origin."""
    force = placement.to_parent(force)
    return force, placement.to_parent(moment) + cross(placement.origin, force)
