"""An arm's torque as a linear function of its parameters, which identification fits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armwright.description.model import Inertia
from armwright.mechanics import friction
from armwright.mechanics.arm import Arm, model_of
from armwright.mechanics.multibody import Load
from armwright.mechanics.tree import Tree
from armwright.type_aliases import Array


def inertia_regressor(
    arm: Arm, masses: Sequence[tuple[str, Array]], q: Array, qd: Array, qdd: Array
) -> Array:
    """Return a column of torques for each mass, in the shape (samples, n, masses).

    Each mass is the name of a frame, with 4x4 moments in that frame.
    """
    model = model_of(arm)
    loads = tuple(Load(model.tree.frame(name), tuple(moments.flat)) for name, moments in masses)

    def columns(_: object, q: Array, qd: Array, qdd: Array) -> Array:
        return model.multibody.regressor(loads, q, qd, qdd)

    states = (q, qd, qdd)
    return model.evaluate(loads, columns, (), *states)


def joint_regressor(qd: Array, qdd: Array) -> Array:
    """Return each joint's torque for a unit of its own armature, damping and Coulomb friction."""
    return np.stack([qdd, qd, np.tanh(qd / friction.SMOOTHING)], axis=-1)


def body_moments(arm: Arm) -> list[Array | None]:
    """Return the 4x4 moments of all that is fixed to each moving link, in that link's frame.

    They are None where no mass is given. The payload that the arm's file states is left out.
    """
    tree = model_of(arm).tree
    by_body: dict[int, Array] = {}
    for link in tree.description.links:
        if link.inertia and link.name != f"{arm.tool}/payload":
            body = tree.frames[link.name].body
            moments = _in_moving_link(tree, link.name, link.inertia.moments())
            by_body[body] = by_body.get(body, 0.0) + moments
    return [by_body.get(body) for body in range(len(tree.bodies))]


def payload_moments(arm: Arm) -> Array:
    """Return what one kilogram at the tool adds to each of the `body_moments`."""
    tree = model_of(arm).tree
    by_body = np.zeros((len(tree.bodies) + 1, 4, 4))  # The last is the world's, and is dropped.
    by_body[tree.frame(None).body] = _in_moving_link(tree, arm.tool, Inertia(1.0).moments())
    return by_body[:-1]


def _in_moving_link(tree: Tree, frame_name: str, moments: Array) -> Array:
    """Transform moments from a frame F to the frame of the moving link L that carries F."""
    frame = tree.frames[frame_name]
    X_BL = tree.frames[tree.bodies[frame.body].link.name].X_BF
    X_LF = np.linalg.inv(X_BL) @ frame.X_BF
    return X_LF @ moments @ X_LF.T
