"""A move's `via`, and its `to` or `by`: joint values, or targets for the tool."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np

from armwright.description.shape_keys import read_placement
from armwright.description.tool_target_keys import is_tool_target, tool_fields
from armwright.errors import InputError, quoted
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, model_of
from armwright.mechanics.tool_target import (
    EXACT,
    ROUNDING,
    Miss,
    ToolTarget,
    miss_of,
    mobility_of,
)
from armwright.motion.move import SAME_POSE
from armwright.motion.planner import MAX_VIA
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import (
    check_pose_in_range,
    joint_quantities,
    named_tool_target,
    pose_name,
    read_pose,
    read_tool_target,
    solved,
)
from armwright.type_aliases import Array

_WORTH_A_NOTICE = Miss(distance=1e-5, angle=math.radians(0.1))
_ROUNDING_OF_A_TRAVEL = 0.01  # As a share of the travel, so that a short one is never dropped.


def read_waypoints(
    keys: Mapping[str, Entry], arm: Arm, start: Array, *, is_line: bool, job_start: Array | None
) -> tuple[list[Array], Array]:
    """Return the joint values of a move's via points and of its target.

    Args:
        keys: The move's keys.
        arm: The arm.
        start: The joint values at which the move starts.
        is_line: Whether the tool goes along straight lines, which then choose the branch.
        job_start: Where a job that repeats starts, if this is its last move. A target that has
            these joint values among its solutions takes them.
    """
    if keys["to"] and keys["by"]:
        raise keys["by"].error("`by` is given together with `to`", "Keep one of the two.")
    via = []
    current = start
    for item in _via_items(keys["via"], arm):
        if point := _tool_target(item, arm, current):
            current = _arrival(point, arm, current, item, is_line=is_line)
        else:
            current = read_pose(item, arm, None)
        via.append(current)

    entry = keys["by"] or keys["to"].required("[1, 1]")
    if keys["by"] and not is_tool_target(entry, arm.joint_names):
        end = start + joint_quantities(entry, arm, "position", 0.0)
        check_pose_in_range(end, entry, arm)
        return via, end
    target = _read_travel(entry, arm, start) if keys["by"] else _tool_target(entry, arm, current)
    if target is None:
        return via, read_pose(entry, arm, start)
    if job_start is not None and target.near is None:
        closing = solved(target._replace(near=job_start), arm, current, entry)
        if abs(closing - job_start).max() <= SAME_POSE:
            return via, job_start
    return via, _arrival(target, arm, current, entry, is_line=is_line)


def pose_entries(section: Entry) -> list[Entry]:
    """Return the poses and the travel that a move or a step gives."""
    ends = [section.child(key) for key in ("from", "to", "by")]
    return [entry for entry in (*ends, *section.child("via").items()) if entry]


def has_tool_targets(section: Entry, arm: Arm) -> bool:
    """Return whether inverse kinematics finds any of the joint values of a move or a step."""
    named = description_of(arm).tool_poses
    return any(
        is_tool_target(entry, arm.joint_names) or pose_name(entry, arm) in named
        for entry in pose_entries(section)
    )


def near_misses(entry: Entry, arm: Arm) -> Iterator[str]:
    """Yield a notice if an arm with too few joints only comes close to an entry's target."""
    model = model_of(arm)
    target = _tool_target(entry, arm, None)
    if target is None or mobility_of(model).freedoms == 6:
        return
    miss = miss_of(model, target.pose, solved(target, arm, None, entry))
    if not miss.is_within(_WORTH_A_NOTICE):
        yield (
            f"{entry.place}: the arm can't quite take this pose, so the target is the nearest "
            f"that it can, {miss} away; errors are measured from there"
        )


def _via_items(entry: Entry, arm: Arm) -> list[Entry]:
    if isinstance(entry.value, dict):
        raise entry.error("is a list of poses, not one", f"Write [{entry}] for one pose.")
    items = entry.items()
    if len(arm.joint_names) > 1 and any(item.unit is not None for item in items):
        raise entry.error("is a list of poses, not of numbers", f"Write [{entry}] for one pose.")
    if len(items) > MAX_VIA:
        raise entry.error(f"holds {len(items)} poses", f"Give up to {MAX_VIA}.")
    return items


def _tool_target(entry: Entry, arm: Arm, current: Array | None) -> ToolTarget | None:
    """Return the target for the tool that a pose gives, or None if it gives joint values."""
    if is_tool_target(entry, arm.joint_names):
        return read_tool_target(entry, arm, current)
    name = pose_name(entry, arm)
    return None if name is None else named_tool_target(name, arm)


def _arrival(target: ToolTarget, arm: Arm, current: Array, entry: Entry, *, is_line: bool) -> Array:
    """Return the joint values at a target, which a line reaches on its own branch."""
    nearest = solved(target, arm, current, entry)
    if not is_line or target.near is not None or np.array_equal(nearest, current):
        return nearest
    from armwright.motion.tool_line import end_of_line

    try:
        return end_of_line(arm, current, nearest, is_position=target.pose.ndim == 1)
    except InputError as error:
        raise entry.error(error.problem, error.fix) from None


def _read_travel(entry: Entry, arm: Arm, start: Array) -> ToolTarget:
    """Read `by: {xyz, rpy, frame}`. In both frames, the tool turns about its own origin."""
    xyz, rpy, frame = tool_fields(entry, ("xyz", "rpy", "frame"), arm.joint_names)
    travel = read_placement(xyz, rpy)
    for angle in rpy.items():
        if abs(angle.quantity(units.ANGLE)) > math.pi - 1e-6:
            raise angle.error(
                f"{quoted(angle.text())} is half a turn or more, so its direction would be lost",
                "Split it between steps, or give a joint's travel. A bare angle is in radians.",
            )
    X_WA = arm.pose(start)
    if frame.choice(("world", "tool"), "world", "frame") == "tool":
        X_WB = X_WA @ travel
    else:
        X_WB = travel @ X_WA
        X_WB[:3, 3] = X_WA[:3, 3] + travel[:3, 3]

    length = float(np.linalg.norm(travel[:3, 3]))
    distance = np.clip(_ROUNDING_OF_A_TRAVEL * length, EXACT.distance, ROUNDING.distance)
    turn = float(np.linalg.norm([angle.quantity(units.ANGLE) for angle in rpy.items()]))
    angle_slack = np.clip(_ROUNDING_OF_A_TRAVEL * turn, EXACT.angle, ROUNDING.angle)
    slack = Miss(float(distance), float(angle_slack))
    target = ToolTarget(X_WB, slack=slack)
    model = model_of(arm)
    if rpy or mobility_of(model).can_orient or _is_reached_from(start, X_WB, arm):
        return target
    return target._replace(pose=X_WB[:3, 3])


def _is_reached_from(start: Array, X_WT: Array, arm: Arm) -> bool:
    """Return whether the arm can take a pose on the branch that it is on."""
    return bool(model_of(arm).solver_for(None, True).refine(X_WT, start, EXACT).solved)
