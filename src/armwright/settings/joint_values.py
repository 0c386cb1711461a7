"""Reading a value for each joint of an arm, in the units of the joint's type."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from armwright.description.tool_target_keys import is_tool_target, read_tool_pose
from armwright.errors import InputError, quoted
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, model_of
from armwright.mechanics.tool_target import ToolTarget, first_guess, solve_target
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
    """Read a pose within the joints' ranges: a name, joint values, or a target for the tool."""
    if is_tool_target(entry, arm.joint_names):
        return solved(read_tool_target(entry, arm, None), arm, None, entry)
    if name := pose_name(entry, arm):
        pose = arm.poses[name]
        if target := named_tool_target(name, arm):  # A study may have narrowed a range since.
            pose = solved(target, arm, pose, entry)
    else:
        pose = joint_quantities(entry, arm, "position", default)
    check_pose_in_range(pose, entry, arm)
    return pose


def pose_name(entry: Entry, arm: Arm) -> str | None:
    """Return the name of the arm's pose that an entry gives, or None if it is not a name."""
    if isinstance(entry.value, str) and (entry.unit is None or entry.value in arm.poses):
        return entry.choice(arm.poses, what="pose")
    return None


def named_tool_target(name: str, arm: Arm) -> ToolTarget | None:
    """Return the target of one of the arm's poses, if its file gives that for the tool."""
    given = description_of(arm).tool_poses.get(name)
    if given is None:
        return None
    return ToolTarget(given.pose, near=arm.poses[name] if given.near else None)


def read_tool_target(entry: Entry, arm: Arm, current: Array | None) -> ToolTarget:
    """Read `{xyz, rpy, near}`. The joints that `near` leaves out count where the arm is now."""
    target, near = read_tool_pose(entry, arm.joint_names)
    if not near:
        return ToolTarget(target)
    others = first_guess(description_of(arm)) if current is None else current
    return ToolTarget(target, near=read_pose(near, arm, others))


def solved(target: ToolTarget, arm: Arm, current: Array | None, entry: Entry) -> Array:
    """Return the joint values for the target that an entry gives, from where the arm is now."""
    try:
        return solve_target(model_of(arm), target, current)
    except InputError as error:
        raise entry.error(f"{quoted(str(entry))} {error.problem}", error.fix) from None


def check_pose_in_range(pose: Array, entry: Entry, arm: Arm) -> None:
    """Refuse a pose that is outside a joint's range, at that joint's place in the entry."""
    items = joint_entries(entry, arm)
    for joint, value, item in zip(description_of(arm).free_joints, pose, items, strict=True):
        joint.check_in_range(value, item.place)
