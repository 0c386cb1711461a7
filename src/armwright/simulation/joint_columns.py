"""The columns of a batch that belong to one joint: its own numbers, and its share of a scale."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from armwright.description.drivetrain import Motor
from armwright.description.drivetrain_checks import WrittenKeys, check_drivetrain, has_gearing
from armwright.description.joint_keys import JOINT_KEYS
from armwright.description.model import Joint
from armwright.errors import InputError, Place
from armwright.mechanics.arm import description_of
from armwright.mechanics.joint_numbers import split_key
from armwright.parsing.entry import Entry
from armwright.simulation.drive_checks import check_drives
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import JOINTS, PARAMETERS, PLANT_JOINTS, is_joint_key
from armwright.type_aliases import Array

Value = TypeVar("Value")

SCALES = tuple(key for key, parameter in PARAMETERS.items() if parameter.may_be_per_joint)
"""The keys that hold one number, or one for each joint."""
LEAST_BACKLASH = 1e-12
"""What a batch has in place of no backlash, in a gear with no stiffness.

Such a gear is rigid at exactly zero, and all runs of a batch must have the same springs.
"""
_ALWAYS_POSSIBLE = (".mass", ".damping", ".friction", ".positive", ".negative")
"""How the keys end whose values can't contradict a joint's others."""
_ALTERNATIVES = (
    (".armature", ".rotor_inertia"),
    (".drive.stiffness", ".drive.gain"),
    (".notch.width", ".notch.relative_width"),
)
"""How the keys end of which a joint has only one, since both give the same number."""
_PAYLOAD_MASSES = {f"{name}.payload.mass": f"{name}.payload" for name in ("plant", "controller")}


def with_setup_keys(values: Mapping[str, Value]) -> dict[str, Value]:
    """Return the values with "plant.payload.mass" under the key that a setup has for it."""
    for alias, key in _PAYLOAD_MASSES.items():
        if alias in values and key in values:
            raise InputError(f"is the same number as {key}", "Remove one of the two.", key=alias)
    return {_PAYLOAD_MASSES.get(key, key): value for key, value in values.items()}


def scale_items(setup: Setup) -> dict[str, tuple[str, int]]:
    """Return each key such as "plant.mass_scale.elbow", with its scale and its joint's index."""
    names = setup.arm.joint_names
    return {f"{scale}.{name}": (scale, j) for scale in SCALES for j, name in enumerate(names)}


def with_whole_scales(setup: Setup, columns: Mapping[str, Array]) -> dict[str, Array]:
    """Return the columns, with those of single joints' scales joined into their scale's."""
    items = scale_items(setup)
    joined = {key: column for key, column in columns.items() if key not in items}
    for key, column in columns.items():
        if key not in items:
            continue
        scale, j = items[key]
        others = joined[scale].reshape(len(column), -1) if scale in joined else setup[scale]
        joined[scale] = np.full((len(column), len(setup.arm.joint_names)), others)
        joined[scale][:, j] = column
    return joined


def is_only_play(setup: Setup, key: str) -> bool:
    """Return whether a key is the backlash of a gear that has no stiffness of its own."""
    if not (is_joint_key(key) and key.endswith(".gear.backlash")):
        return False
    true_gear = "plant." + key.removeprefix("plant.").removesuffix(".backlash")
    return setup.value(f"{true_gear}.stiffness") is None


def switched_on(setup: Setup, columns: Mapping[str, Array]) -> dict[str, Array]:
    """Return a value for each column's key that the setup lacks, has at zero, or has too few of.

    With these, the setup has the parts and the shapes that the runs of the batch have.
    """
    values = {}
    for key, column in columns.items():
        if key in SCALES and column.ndim - 1 > np.ndim(setup[key]):
            values[key] = np.full(column.shape[1:], setup[key])
        elif is_joint_key(key) and not setup.value(key):
            greatest = column.max()
            if greatest != setup.value(key):
                values[key] = greatest
    return values


def check_joint_columns(setup: Setup, columns: Mapping[str, Array]) -> None:
    """Refuse the runs at the ends of the joints' columns, if an arm file could not have them."""
    _refuse_alternatives(columns)
    keys = [key for key in columns if is_joint_key(key) and not key.endswith(_ALWAYS_POSSIBLE)]
    rows = {int(end(columns[key])) for key in keys for end in (np.argmin, np.argmax)}
    for row in sorted(rows):
        run = setup.with_values({key: columns[key][row] for key in keys})
        true_joints = run.true_description().joints
        for key in keys:
            name_and_path = key.removeprefix(JOINTS if key.startswith(JOINTS) else PLANT_JOINTS)
            found = split_key(name_and_path, description_of(setup.arm).joints)
            assert found is not None
            name, path = found
            _check_joint(true_joints[name], path, key)
        check_drives(run)


def _refuse_alternatives(columns: Mapping[str, Array]) -> None:
    for key in filter(is_joint_key, columns):
        for ending, other_ending in _ALTERNATIVES:
            other = key.removesuffix(ending) + other_ending
            if key.endswith(ending) and other in columns:
                raise InputError(f"is given together with {other}", "Keep one of the two.", key=key)


def _check_joint(joint: Joint, path: str, key: str) -> None:
    if path == "gear_ratio" and joint.rotor_inertia is None and not has_gearing(joint):
        raise InputError(
            "has nothing to act on", "Give the joint a rotor_inertia or a motor.", key=key
        )
    if joint.load_friction >= 1:
        raise InputError("would leave no torque for the link", "Give less than 1.", key=key)
    stribeck = joint.stribeck
    if stribeck is not None and None in (stribeck.extra, stribeck.speed):
        raise InputError("needs both `extra` and `speed`", "Give the other too.", key=key)
    notch = getattr(joint.drive, "notch", None)
    if notch is not None and notch.frequency is None:
        raise InputError("needs the notch's `frequency`", "Give that too.", key=key)
    motor = joint.motor or Motor()
    if motor.speed_torque is not None and motor.is_dc:
        raise InputError("is of a DC motor, and this one has a curve", "Leave it out.", key=key)
    row = Entry({}, Place()).changed({path: Entry("varied", Place())})
    try:
        check_drivetrain(joint, WrittenKeys({name: row.child(name) for name in JOINT_KEYS}))
    except InputError as error:
        raise InputError(error.problem, error.fix, key=key) from None
