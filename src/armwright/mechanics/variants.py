"""Changed copies of an arm that simulation and analysis need: heavier, or idealised."""

from __future__ import annotations

import copy
import functools
from collections.abc import Hashable
from dataclasses import replace
from typing import cast

import numpy as np

from armwright.mechanics.arm import Arm, model_of, with_model
from armwright.mechanics.evaluation import Evaluator
from armwright.mechanics.multibody import LINKS, Multibody
from armwright.type_aliases import Scalar


def link_mass_scale(arm: Arm) -> float:
    """Return how much heavier than described `with_heavier_links` has made an arm's links."""
    model = model_of(arm)
    loads = zip(model.loads, model.masses, strict=True)
    return 1 + sum(float(mass) for load, mass in loads if load == LINKS)


def with_heavier_links(arm: Arm, scale: Scalar) -> Arm:
    """Return the arm with its links' masses and inertias scaled, but not armature or payloads."""
    if isinstance(scale, float) and scale == 1:
        return arm
    model = model_of(arm)
    heavier = model._replace(loads=(LINKS, *model.loads), masses=(scale - 1, *model.masses))
    return with_model(arm, heavier)


def idealised(arm: Arm, *, keep_limits: bool = False) -> Arm:
    """Return the arm with no Coulomb friction and no torque limits, as linear analysis takes it."""
    return _idealised(arm, cast("Hashable", model_of(arm).masses), keep_limits)


@functools.lru_cache(maxsize=32)
def _idealised(arm: Arm, masses: Hashable, keep_limits: bool) -> Arm:
    """The masses are part of the cache's key, since `set_last_payload` changes an arm in place."""
    model = model_of(arm)
    multibody, evaluate = _without_coulomb_friction(model.multibody)
    ideal = with_model(arm, model._replace(multibody=multibody, evaluate=evaluate))
    if not keep_limits:
        ideal.max_torque = np.full(len(arm.joint_names), np.inf)
    return ideal


@functools.lru_cache(maxsize=32)
def _without_coulomb_friction(multibody: Multibody) -> tuple[Multibody, Evaluator]:
    """Return the equations without that friction, and an evaluator to keep their own kernels."""
    tree = copy.copy(multibody.tree)
    tree.bodies = [
        replace(body, joint=replace(body.joint, friction=(0.0, 0.0))) for body in tree.bodies
    ]
    smooth = copy.copy(multibody)
    smooth.tree = tree
    return smooth, Evaluator()
