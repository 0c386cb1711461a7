"""Changed copies of an arm that simulation and analysis need: amended, heavier, or idealised."""

from __future__ import annotations

import copy
import functools
from collections.abc import Hashable
from dataclasses import replace
from typing import cast

import numpy as np

from armwright.cache import Cache
from armwright.compiler.arrays import is_traced
from armwright.description.model import Description, Inertia, Link
from armwright.mechanics.arm import (
    Arm,
    description_of,
    model_of,
    set_joint_values,
    with_armature,
    with_model,
)
from armwright.mechanics.evaluation import Evaluator
from armwright.mechanics.joint_numbers import Changes, with_changes
from armwright.mechanics.multibody import LINKS, Multibody
from armwright.signature import signature
from armwright.type_aliases import Array, Scalar

_amended_arms: Cache[Arm] = Cache(capacity=256)


def with_joint_changes(arm: Arm, changes: Changes, *, keep_counterbalance: bool = False) -> Arm:
    """Return the arm with other values in its joints. Equal changes give the same object.

    An arm with a traced value serves only the program that is being traced.
    """
    if not changes:
        return arm

    def amend() -> Arm:
        description = with_changes(description_of(arm), changes)
        changed = _with_description(arm, description, keep_counterbalance=keep_counterbalance)
        return with_changed_armatures(changed, arm.armature, changes)

    if model_of(arm).is_traced or is_traced(arm.armature, *changes.values()):
        changed = amend()
        return with_model(changed, model_of(changed)._replace(has_traced_joints=True))
    return _amended_arms.get((arm, signature(list(changes.items())), keep_counterbalance), amend)


def redescribed(arm: Arm, description: Description) -> Arm:
    """Return an arm that is as it was loaded, with a description of the same geometry."""
    changed = _with_description(arm, description, keep_counterbalance=False)
    changed.warnings = description.warnings
    return with_armature(changed, model_of(changed).multibody.armature)


def _with_description(arm: Arm, description: Description, *, keep_counterbalance: bool) -> Arm:
    """Return the arm with a description that has the same geometry, shapes and followers.

    It keeps its payloads and its `armature`.
    """
    model = model_of(arm)
    if keep_counterbalance:
        description = _with_same_lift(description, description_of(arm))
    multibody = model.multibody.amended(description, keep_counterbalance=keep_counterbalance)
    # A traced model compiles only its kinematics, which are the same.
    can_share = multibody.is_traced or multibody.has_equations_of(model.multibody)
    evaluate = model.evaluate if can_share else Evaluator()
    changed = with_model(arm, model._replace(multibody=multibody, evaluate=evaluate))
    set_joint_values(changed)
    return changed


def with_changed_armatures(arm: Arm, armature: Array, changes: Changes) -> Arm:
    """Return an amended arm with this armature, but for the joints whose own the changes give."""
    multibody = model_of(arm).multibody
    values = list(armature)
    for body in multibody.tree.bodies:
        paths = ["armature", "rotor_inertia"]
        if body.joint.rotor_inertia is not None:
            paths.append("gear_ratio")
        if any(changes.get(f"{body.joint.name}.{path}") is not None for path in paths):
            values[body.coordinate] = multibody.armature[body.coordinate]
    return with_armature(arm, np.array(values))


def link_mass_scale(arm: Arm) -> float:
    """Return by how much `with_heavier_links` has made all links heavier than their description."""
    model = model_of(arm)
    loads = zip(model.loads, model.masses, strict=True)
    return 1 + sum(float(mass) for load, mass in loads if load == LINKS)


def with_heavier_links(arm: Arm, scale: Scalar) -> Arm:
    """Return the arm with its links' masses and inertias scaled, but not armature or payloads.

    The scale is one number, or one for each joint. A counterbalance stays as it is.
    """
    if isinstance(scale, float) and scale == 1:
        return arm
    model = model_of(arm)
    if np.ndim(scale) == 0:
        heavier = model._replace(loads=(LINKS, *model.loads), masses=(scale - 1, *model.masses))
        return with_model(arm, heavier)
    scales = cast(Array, scale)
    if model.is_traced or is_traced(scales, arm.armature):
        return with_model(arm, model._replace(multibody=model.multibody.scaled(scales)))
    return _with_scaled_links(arm, tuple(scales.tolist()))


def idealised(arm: Arm, *, keep_limits: bool = False) -> Arm:
    """Return the arm with no dry friction and no torque limits, as linear analysis takes it."""
    model = model_of(arm)
    if model.is_traced or is_traced(arm.armature, *model.masses):
        smooth = model._replace(multibody=_without_dry_friction(model.multibody))
        if not model.multibody.is_traced:
            smooth = smooth._replace(evaluate=Evaluator())
        return _with_limits(with_model(arm, smooth), keep_limits)
    return _idealised(arm, cast("Hashable", model.masses), keep_limits)


@functools.lru_cache(maxsize=32)
def _idealised(arm: Arm, masses: Hashable, keep_limits: bool) -> Arm:
    """The masses are part of the cache's key, since `set_last_payload` changes an arm in place."""
    model = model_of(arm)
    multibody, evaluate = _smooth_equations(model.multibody)
    ideal = with_model(arm, model._replace(multibody=multibody, evaluate=evaluate))
    return _with_limits(ideal, keep_limits)


def _with_limits(new_arm: Arm, keep_limits: bool) -> Arm:
    if not keep_limits:
        new_arm.max_torque = np.full(len(new_arm.joint_names), np.inf)
    return new_arm


@functools.lru_cache(maxsize=32)
def _smooth_equations(multibody: Multibody) -> tuple[Multibody, Evaluator]:
    """Return the equations without dry friction, and an evaluator to keep their own kernels."""
    return _without_dry_friction(multibody), Evaluator()


def _without_dry_friction(multibody: Multibody) -> Multibody:
    tree = copy.copy(multibody.tree)
    tree.bodies = [
        replace(body, joint=replace(body.joint, friction=(0.0, 0.0), stribeck=None))
        for body in tree.bodies
    ]
    smooth = copy.copy(multibody)
    smooth.tree = tree
    return smooth


@functools.lru_cache(maxsize=32)
def _with_scaled_links(arm: Arm, scales: tuple[float, ...]) -> Arm:
    tree = model_of(arm).tree
    links = []
    for link in tree.description.links:
        coordinate = tree.coordinate_of(link.name)
        if link.inertia is not None and coordinate is not None:
            scale = scales[coordinate]
            mass = scale * link.inertia.mass
            inertia = Inertia(mass, link.inertia.com, scale * link.inertia.tensor)
            links.append(replace(link, inertia=inertia))
    return _with_description(arm, tree.description.with_links(*links), keep_counterbalance=True)


def _with_same_lift(changed: Description, original: Description) -> Description:
    """Return a description whose counterbalances carry the original's weights, for MuJoCo."""
    links: list[Link] = []
    for link, old in zip(changed.links, original.links, strict=True):
        if not (link.gravity_compensation and link.inertia and old.inertia):
            continue
        if is_traced(link.inertia.mass, old.inertia.mass) or not link.inertia.mass:
            continue
        share = link.gravity_compensation * (old.inertia.mass / link.inertia.mass)
        links.append(replace(link, gravity_compensation=share))
    return changed.with_links(*links)
