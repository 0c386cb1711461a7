"""Parts of an arm's model that the other packages need, and users do not."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from armwright.compiler.arrays import traced
from armwright.description.model import Description, Inertia
from armwright.mechanics import friction
from armwright.mechanics.arm import Arm, require_dynamics
from armwright.mechanics.evaluation import Evaluator
from armwright.mechanics.model import LINKS, Load, Model
from armwright.type_aliases import Array


def description_of(arm: Arm) -> Description:
    return arm._description


def friction_slope(arm: Arm, qd: Array) -> Array:
    """The derivative of each joint's `friction_torque` by its own velocity. Not compiled."""
    return arm.damping + traced(friction.coulomb_slope(arm._model.tree, qd))


def coulomb_levels(arm: Arm) -> tuple[Array, Array]:
    """The magnitudes that oppose each joint's positive motion, and its negative motion."""
    fast = np.full(len(arm.joint_names), 1e9)
    positive, negative = (friction.coulomb(arm._model.tree, sign * fast) for sign in (1, -1))
    return np.abs(positive), np.abs(negative)


def spring_stiffness(arm: Arm) -> Array:
    tree = arm._model.tree
    return np.array(tree.gather([body.ratio * body.joint.stiffness for body in tree.bodies]))


def with_heavier_links(arm: Arm, scale: Any) -> Arm:
    """The arm with its links' masses and inertias scaled, but not its armature or payloads."""
    if isinstance(scale, float) and scale == 1:
        return arm
    scaled = copy.copy(arm)
    scaled._loads, scaled._masses = (LINKS, *arm._loads), (scale - 1, *arm._masses)
    return scaled


def set_last_payload(arm: Arm, mass: Any) -> None:
    """Change an arm in place, for the one that a law holds while its payload is estimated."""
    arm._masses = (*arm._masses[:-1], mass)


def payload_torque(arm: Arm, q: Array, qd: Array, qdd: Array) -> Array:
    """What one kilogram at the tool adds to the inverse dynamics. Not compiled."""
    point = Load(arm._model.tree.frame(None), (0.0,) * 15 + (1.0,))
    return arm._model.regressor([point], traced(q), traced(qd), traced(qdd))[:, 0]


def inertia_regressor(arm: Arm, parts: Sequence[tuple[str, Array]], *states: Array) -> Array:
    """For a batch of q, qd and qdd, a column of torques for each 4x4 of moments in its frame."""
    loads = tuple(Load(arm._model.tree.frame(name), tuple(J.flat)) for name, J in parts)
    return arm._evaluate(loads, lambda _, *x: arm._model.regressor(loads, *x), (), *states)


def joint_regressor(qd: Array, qdd: Array) -> Array:
    """Each joint's torque for a unit of its own armature, damping and Coulomb friction."""
    return np.stack([qdd, qd, np.tanh(qd / friction.SMOOTHING)], axis=-1)


def carried_moments(arm: Arm) -> Iterator[tuple[str, Inertia]]:
    """Each payload, with the name of its frame."""
    names = {frame: name for name, frame in arm._model.tree.frames.items()}
    for load, mass in zip(arm._loads, arm._masses, strict=True):
        if load.frame is not None and mass:
            yield names[load.frame], Inertia.of_moments(mass * np.reshape(load.moments, (4, 4)))


def body_moments(arm: Arm) -> tuple[list[Array | None], Array]:
    """In each moving link's frame: the moments of all that is fixed to it (None if no mass is
    given, and without the file's payload), and those of one kilogram at the tool."""
    tree = arm._model.tree
    found: dict[int, Array] = {}
    carried = np.zeros((len(tree.bodies) + 1, 4, 4))

    def placed(name: str, J: Array) -> Array:
        frame = tree.frames[name]
        X_LF = np.linalg.inv(tree.frames[tree.bodies[frame.body].link.name].X_BF) @ frame.X_BF
        return X_LF @ J @ X_LF.T

    for link in tree.description.links:
        if link.inertia and link.name != f"{arm.tool}/payload":
            body = tree.frames[link.name].body
            found[body] = found.get(body, 0.0) + placed(link.name, link.inertia.moments())
    carried[tree.frame(None).body] = placed(arm.tool, Inertia(1.0).moments())
    return [found.get(body) for body in range(len(tree.bodies))], carried[:-1]


def passive_torque(arm: Arm, q: Array) -> Array:
    """The part of the holding torque that is due to springs and counterbalances."""
    model = arm._model
    return arm._evaluate(
        "passive", lambda _, q: traced(model.tree.gather(list(model.passive(q)))), (), q
    )


def idealised(arm: Arm, *, keep_limits: bool = False) -> Arm:
    """The arm with no Coulomb friction and no torque limits, as linear analysis takes it."""
    return _idealised(arm, arm._masses, keep_limits)


@functools.lru_cache(maxsize=32)
def _idealised(arm: Arm, masses: tuple[Any, ...], keep_limits: bool) -> Arm:
    smooth = copy.copy(arm)
    smooth._model, smooth._evaluate = _smooth_model(arm._model)
    if not keep_limits:
        smooth.max_torque = np.full(len(arm.joint_names), np.inf)
    return smooth


@functools.lru_cache(maxsize=32)
def _smooth_model(model: Model) -> tuple[Model, Evaluator]:
    smooth, tree = copy.copy(model), copy.copy(model.tree)
    tree.bodies = [
        replace(body, joint=replace(body.joint, friction=(0.0, 0.0))) for body in tree.bodies
    ]
    smooth.tree = tree
    return smooth, Evaluator()


def compiled_dynamics(
    arm: Arm, key: str, function: Callable[..., tuple[Array, ...]], *batches: Array
) -> Any:
    """`function(arm, *rows)` over batches, compiled once for any masses of the arm's payloads."""

    def with_masses(masses: Sequence[Any], *rows: Array) -> tuple[Array, ...]:
        loaded = copy.copy(arm)
        loaded._masses = tuple(masses)
        return function(loaded, *rows)

    require_dynamics(arm)
    return arm._evaluate(
        (key, arm._loads, arm.armature.tobytes()), with_masses, arm._masses, *batches
    )


def checked_links(arm: Arm) -> list[tuple[str, str]]:
    """The pairs of links that `clearance` covers."""
    return [] if arm._collider.obstacle else arm._collider.checked_links()
