"""Reading a value for each joint of an arm, in the units of the joint's type."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.type_aliases import Array


def joint_entries(entry: Entry, arm: Arm) -> list[Entry]:
    """Return an entry for each joint, from one value, a list, or a mapping by name or by type."""
    return entry.per_joint(arm.joint_names, arm.joint_types)


def joint_quantity(entry: Entry, arm: Arm, j: int, quantity: str) -> float:
    """Read joint j's position, velocity, acceleration or torque, in the units of its type."""
    if len(set(arm.joint_types)) > 1:  # One value for all can suit some joints and not others.
        key = f"{entry.place.key}, for the {arm.joint_types[j]} joint '{arm.joint_names[j]}'"
        entry = replace(entry, place=replace(entry.place, key=key))
    return entry.quantity(units.JOINT_KINDS[arm.joint_types[j]][quantity])


def joint_quantities(entry: Entry, arm: Arm, quantity: str, default: Array | float | None) -> Array:
    """Read a value for each joint. Those that a mapping leaves out take the default, if any."""
    defaults = np.broadcast_to(np.nan if default is None else default, len(arm.joint_names))
    values = []
    for j, item in enumerate(joint_entries(entry, arm)):
        if item or default is None:
            values.append(joint_quantity(item.required("0"), arm, j, quantity))
        else:
            values.append(defaults[j])
    return np.array(values)


def frequencies(entry: Entry, arm: Arm) -> Array:
    """Read a frequency for each joint, in rad/s."""
    return np.array([item.required("40 Hz").frequency() for item in joint_entries(entry, arm)])


def read_pose(entry: Entry, arm: Arm, default: Array | None) -> Array:
    """Read a pose within the joints' ranges: one of the arm's by its name, or joint values."""
    if isinstance(entry.value, str) and (entry.unit is None or entry.value in arm.poses):
        pose = arm.poses[entry.choice(arm.poses, what="pose")]
    else:
        pose = joint_quantities(entry, arm, "position", default)
    check_pose_in_range(pose, entry, arm)
    return pose


def check_pose_in_range(pose: Array, entry: Entry, arm: Arm) -> None:
    """Refuse a pose that is outside a joint's range, at that joint's place in the entry."""
    items = joint_entries(entry, arm)
    for joint, value, item in zip(description_of(arm).free_joints, pose, items, strict=True):
        joint.check_in_range(value, item.place)
