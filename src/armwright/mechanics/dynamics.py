"""Rigid-body dynamics on plain or traced numbers: Newton-Euler, and composite bodies."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from armwright.mechanics.kinematics import Placement, cross, vector
from armwright.mechanics.masses import Mass
from armwright.mechanics.tree import WORLD, Tree, exact
from armwright.type_aliases import Array


@dataclass(frozen=True, eq=False)
class Motion:
    """How a body moves, in its own axes. Its point p accelerates at a + U p, gravity included."""

    w: Array
    wd: Array
    a: Array
    U: Array


def motions(tree: Tree, steps: list[Placement], qd: Array, qdd: Array) -> list[Motion]:
    """The outward pass of Newton-Euler. The world accelerates upward in place of gravity."""
    upward = -vector(*tree.description.gravity)
    world = Motion(vector(), vector(), upward, exact(np.zeros((3, 3))))
    result: list[Motion] = []
    for body, step in zip(tree.bodies, steps, strict=True):
        parent = world if body.parent == WORLD else result[body.parent]
        w, wd = step.to_body(parent.w), step.to_body(parent.wd)
        a = step.to_body(parent.a + parent.U @ step.origin)
        rate, rate_change = vector(z=body.rate(qd)), vector(z=body.rate(qdd))
        if body.slides:
            a = a + rate_change + cross(w, 2 * rate)
        else:
            w, wd = w + rate, wd + rate_change + cross(w, rate)
        U = np.outer(w, w)
        for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            U[i, i] = -(w[j] * w[j] + w[k] * w[k])
            U[j, k], U[k, j] = U[j, k] - wd[i], U[j, k] + wd[i]
        result.append(Motion(w, wd, a, U))
    return result


def torques(
    tree: Tree, steps: list[Placement], moving: list[Motion], masses: list[Mass]
) -> list[Any]:
    """The inward pass: each joint's torque that makes these masses move so."""
    forces, moments = [], []
    for motion, mass in zip(moving, masses, strict=True):
        w, U, tensor = motion.w, motion.U, mass.tensor
        forces.append(np.array(mass.mass, dtype=object) * motion.a + U @ mass.first)
        # I wd + w × I w, in terms of products that U has already needed.
        euler = (
            tensor[i, i] * motion.wd[i]
            + (tensor[k, k] - tensor[j, j]) * (w[j] * w[k])
            - tensor[i, j] * U[k, i]
            + tensor[i, k] * U[j, i]
            + tensor[j, k] * (w[j] * w[j] - w[k] * w[k])
            for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1))
        )
        moments.append(vector(*euler) + cross(mass.first, motion.a))
    for index, body in reversed(list(enumerate(tree.bodies))):
        if body.parent != WORLD:
            force, moment = _in_parent(steps[index], forces[index], moments[index])
            forces[body.parent] = forces[body.parent] + force
            moments[body.parent] = moments[body.parent] + moment
    return [(forces if body.slides else moments)[i][2] for i, body in enumerate(tree.bodies)]


def mass_matrix(tree: Tree, steps: list[Placement], masses: list[Mass], armature: Array) -> Array:
    """The mass matrix of the free coordinates, with `armature` added to its diagonal."""
    composite = list(masses)
    result = exact(np.zeros((tree.size, tree.size))) + np.diag(armature)
    for index, body in reversed(list(enumerate(tree.bodies))):
        whole, axis = composite[index], vector(z=1.0)
        if body.parent != WORLD:
            composite[body.parent] = composite[body.parent].plus(whole.in_parent(steps[index]))
        if body.slides:
            force, moment = vector(z=whole.mass), cross(whole.first, axis)
        else:
            force, moment = cross(axis, whole.first), whole.tensor[:, 2]
        for carrier in reversed(tree.chain(index)):
            other = tree.bodies[carrier]
            entry = body.ratio * other.ratio * (force if other.slides else moment)[2]
            result[body.coordinate, other.coordinate] += entry
            if carrier != index:
                result[other.coordinate, body.coordinate] += entry
            force, moment = _in_parent(steps[carrier], force, moment)
    return result


def _in_parent(step: Placement, force: Array, moment: Array) -> tuple[Array, Array]:
    force = step.to_parent(force)
    return force, step.to_parent(moment) + cross(step.origin, force)
