"""Checking a plant's own joints, its motors' inertia, and the payloads of a setup."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from armwright.errors import InputError
from armwright.mechanics.arm import description_of, model_of
from armwright.settings.payload import Payload, checked_payload
from armwright.settings.true_joints import true_joints_from_python
from armwright.simulation.setup import Setup

_ARMATURE_KEYS = ("armature", "rotor_inertia")


def with_read_joints(setup: Setup) -> Setup:
    """Return the setup with `plant.joints` checked, and as values by dotted key."""
    joints = true_joints_from_python(setup.plant.joints, setup.arm)
    return replace(setup, plant=replace(setup.plant, joints=joints))


def with_checked_payloads(setup: Setup) -> Setup:
    """Return the setup with each payload's centre and inertia as arrays, or refuse them."""
    for name, owner in (("plant", setup.plant), ("controller", setup.controller)):
        key = f"{name}.payload"
        if owner.payload_com is None and owner.payload_inertia is None:
            continue
        if isinstance(owner.payload, str):
            raise InputError(
                f"is {owner.payload!r}, and so has no centre or inertia of its own",
                "Give a mass, or leave those out.",
                key=key,
            )
        given = Payload(0.0, owner.payload_com, owner.payload_inertia)
        _, com, inertia = checked_payload(given, setup.arm, key)
        setup = setup.with_values({f"{key}_com": com, f"{key}_inertia": inertia})
    return setup


def check_motor_inertia(setup: Setup) -> None:
    """Refuse `plant.flexibility` if a motor has no inertia, in any run that the setup has."""
    least = np.array(setup.arm.armature)
    if setup.plant.armature is not None:
        least = np.atleast_2d(setup["plant.armature"]).min(axis=0)
    described = description_of(setup.arm).joints
    true = setup.true_description().joints
    for j, name in enumerate(setup.arm.joint_names):
        is_its_own = any(f"{name}.{key}" in setup.plant.joints for key in _ARMATURE_KEYS)
        is_changed = true[name].armature is not described[name].armature
        if is_its_own or (is_changed and setup.plant.armature is None):
            least[j] = np.min(true[name].armature)
    if not least.all():
        raise InputError(
            "needs the inertia of each motor, and "
            f"'{setup.arm.joint_names[np.argmin(least)]}' has no armature",
            "Give plant.armature, or the joint's armature in an arm file.",
            key="plant.flexibility",
        )


def check_true_masses(setup: Setup) -> None:
    """Refuse `plant.joints` if they leave a joint with nothing to move."""
    if setup.plant.joints and (defect := model_of(setup.true_arm()).multibody.defect):
        raise InputError(defect.problem, defect.fix, key="plant.joints")
