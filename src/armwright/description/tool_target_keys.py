"""The keys that say where the tool goes, in place of joint values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from armwright.description.shape_keys import read_placement
from armwright.errors import Place, match
from armwright.parsing.entry import Entry
from armwright.type_aliases import Array


class ToolPose(NamedTuple):
    """One of an arm file's `poses` that is given as a target for the tool."""

    pose: Array
    """A 4x4 pose in the world, or a position."""
    near: Mapping[str, float]
    """The joint values that choose its branch, by name. There may be none."""
    place: Place


def is_tool_target(entry: Entry, joint_names: Sequence[str]) -> bool:
    """Return whether a pose or a travel is the tool's. A joint named `xyz` takes one number."""
    children = entry.value if isinstance(entry.value, dict) else {}
    return any(
        isinstance(child.value, list) or not match(key, joint_names)
        for key, child in children.items()
        if match(key, ("xyz", "rpy"))
    )


def read_tool_pose(entry: Entry, joint_names: Sequence[str]) -> tuple[Array, Entry]:
    """Read `{xyz, rpy, near}`. Return the 4x4 pose, or the position alone, and `near`."""
    xyz, rpy, near = tool_fields(entry, ("xyz", "rpy", "near"), joint_names)
    X_WT = read_placement(xyz.required("[0.4, 0, 0.3]"), rpy)
    if is_tool_target(near, joint_names):
        raise near.error(
            "is a target for the tool, and so chooses no branch",
            "Give joint values, or the name of a pose.",
        )
    return X_WT if rpy else X_WT[:3, 3], near


def tool_fields(entry: Entry, keys: Sequence[str], joint_names: Sequence[str]) -> list[Entry]:
    """Return the entry of each key of a tool's target, and refuse a joint among them."""
    for key, child in entry.mapping().items():
        if match(key, joint_names) and not match(key, keys):
            raise child.error(
                f"the joint '{key}' is given beside a target for the tool",
                "Give either joint values or `xyz` and `rpy`. Move a gripper in a step of its own.",
            )
    return list(entry.fields(keys).values())
