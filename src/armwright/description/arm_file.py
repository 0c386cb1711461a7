"""The arm file: a Denavit-Hartenberg table, or changes to the description that it is `from`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from armwright.description import transforms
from armwright.description.angles import read_angle
from armwright.description.assembly import assemble, refuse_repeated_names, refuse_too_many_joints
from armwright.description.joint_keys import (
    JOINT_KEYS,
    MASS_KEYS,
    NULLABLE_KEYS,
    with_joint_keys,
    with_mass_keys,
)
from armwright.description.locked_joints import MOVING_TYPES, with_locked_joints
from armwright.description.model import Description, Joint, Link
from armwright.description.obstacles import merged_obstacles, read_obstacles
from armwright.description.shape_keys import read_placement, read_shapes
from armwright.description.shapes import Shape
from armwright.description.tool import without_tip_ball
from armwright.description.tool_target_keys import ToolPose, is_tool_target, read_tool_pose
from armwright.description.transforms import X, Z
from armwright.errors import Place, quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry, versioned_fields

VERSION = 1
_COMMON_KEYS = (
    "version",
    "name",
    "gravity",
    "base",
    "tool",
    "joints",
    "lock",
    "poses",
    "ignore_collisions",
    "payload",
    "obstacles",
)
_AMENDABLE_KEYS = ("name", *MASS_KEYS, *JOINT_KEYS, "collision")
_GEOMETRY_KEYS = ("type", "theta", "d", "a", "alpha", "reversed")

Loader = Callable[[Entry, dict[str, Entry]], Description]
"""Gives the draft that a `from` names, with its xacro arguments."""


def read_arm_file(document: Entry, load: Loader) -> Description:
    """Return a draft. It is checked as a whole only after every file of a chain has amended it."""
    if document.child("from"):
        keys = versioned_fields(document, (*_COMMON_KEYS, "from", "arguments"), VERSION)
        original = load(keys["from"], keys["arguments"].mapping())
        arm = _with_amended_joints(original, keys["joints"])
    else:
        keys = versioned_fields(document, (*_COMMON_KEYS, "convention", "from"), VERSION)
        arm = _read_dh_table(keys["convention"], keys["joints"])
    refuse_repeated_names(arm)
    gravity = keys["gravity"].vector(units.ACCELERATION, 3) if keys["gravity"] else arm.gravity
    arm = replace(arm, name=keys["name"].text(arm.name), gravity=tuple(gravity))
    arm = _with_base(arm, keys["base"])
    ignored = [_read_link_pair(arm, entry) for entry in keys["ignore_collisions"].items()]
    arm = replace(arm, ignore_collisions=(*arm.ignore_collisions, *ignored))
    if keys["payload"]:
        arm = replace(arm, payload=keys["payload"].non_negative(units.MASS))
    arm = with_locked_joints(arm, _read_locks(arm, keys["lock"]))
    arm = _with_tool(arm, keys["tool"])
    arm = _with_obstacles(arm, keys["obstacles"])
    return _with_poses(arm, keys["poses"])


def _read_dh_table(convention: Entry, joints: Entry) -> Description:
    """Return the chain of a base, a link for each row, and a tool."""
    if not convention:
        raise convention.error(
            "is missing, and the same table is another arm in the other convention",
            "Add `convention: standard`, or `convention: modified` for Craig's.",
        )
    is_modified = convention.choice(("standard", "modified")) == "modified"
    rows = joints.required("[{name: shoulder, a: 0.4}]").items()
    refuse_too_many_joints(len(rows), joints.place)
    links = [Link("base", parent=None, place=joints.place)]
    for number, row in enumerate(rows, 1):
        links.append(_read_dh_row(row, number, parent=links[-1].name, is_modified=is_modified))
    links.append(Link("tool", parent=links[-1].name, place=joints.place))
    file = str(joints.place.file)
    return Description(name=Path(file).stem, file=file, links=tuple(links), tool="tool")


def _read_dh_row(row: Entry, number: int, *, parent: str, is_modified: bool) -> Link:
    keys = row.fields((*_AMENDABLE_KEYS, *_GEOMETRY_KEYS), nullable=NULLABLE_KEYS)
    joint = Joint(
        name=keys["name"].text(f"joint{number}"),
        type=keys["type"].choice(MOVING_TYPES, "revolute", "joint type"),
        axis=(0.0, 0.0, -1.0) if keys["reversed"].flag(False) else Z,
        place=row.place,
    )
    d = keys["d"].quantity(units.LENGTH)
    a = keys["a"].quantity(units.LENGTH)
    theta = read_angle(keys["theta"])
    alpha = read_angle(keys["alpha"])
    along_z = transforms.rotation(Z, theta) @ transforms.translation((0, 0, d))
    along_x = transforms.rotation(X, alpha) @ transforms.translation((a, 0, 0))
    return Link(
        f"link{number}",
        parent,
        row.place,
        before=along_x @ along_z if is_modified else along_z,
        joint=with_joint_keys(joint, keys, folder=_folder_of(row)),
        after=transforms.identity() if is_modified else along_x,
        inertia=with_mass_keys(None, keys),
        collision=read_shapes(keys["collision"]),
    )


def _with_amended_joints(arm: Description, joints: Entry) -> Description:
    """Apply each entry of `joints` to the joint that it names, and to that joint's link."""
    link_names = {
        link.joint.name: link.name
        for link in arm.links
        if link.joint and link.joint.type in MOVING_TYPES
    }
    example = next(iter(link_names), "joint1")
    seen = set()
    for row in joints.items():
        keys = row.fields((*_AMENDABLE_KEYS, "whole_body"), nullable=NULLABLE_KEYS)
        name = keys["name"].required(example).choice(link_names, what="joint")
        if name in seen:
            raise row.error(f"joint '{name}' is listed twice", "Merge the two entries.")
        seen.add(name)
        arm = with_amended_joint(arm, name, keys, folder=_folder_of(row), place=row.place)
        if keys["gear"] or keys["drive"] or keys["actuator"]:
            arm = _with_joint_placed_at(arm, name, row.place)
    return arm


def _with_joint_placed_at(arm: Description, name: str, place: Place) -> Description:
    """Make errors about a joint point to the row that gave it its gear or its drive."""
    link = next(link for link in arm.links if link.joint and link.joint.name == name)
    return arm.with_links(replace(link, joint=replace(arm.joints[name], place=place)))


def with_amended_joint(
    arm: Description, name: str, keys: dict[str, Entry], *, folder: Path, place: Place
) -> Description:
    """Apply the keys of one row, which is at this place, to a joint and to its link."""
    link_name = next(link.name for link in arm.links if link.joint and link.joint.name == name)
    arm = _with_shapes(arm, link_name, keys["collision"])
    link = arm.link(link_name)
    if keys["whole_body"].flag(False):
        keys["mass"].required("2 kg")
        arm = _without_body_inertia(arm, link.name)
        link = replace(link, inertia=None)
    joint = with_joint_keys(arm.joints[name], keys, folder=folder)
    if keys["follows"]:  # An error about its leader must point to this file.
        joint = replace(joint, place=place)
    inertia = with_mass_keys(link.inertia, keys)
    arm = arm.with_links(replace(link, joint=joint, inertia=inertia))
    if keys["mass"] and keys["inertia"]:  # These replace an <inertial> that can't be read.
        arm = replace(arm, flaws=tuple(flaw for flaw in arm.flaws if flaw.link != link.name))
    return arm


def _folder_of(entry: Entry) -> Path:
    """Return the folder of the file that an entry is in, where the paths in it start."""
    return Path(str(entry.place.file)).parent


def _without_body_inertia(arm: Description, body: str) -> Description:
    """Remove the inertia from a link, and from every link that is fixed to it."""
    parts = [link for link in arm.links if link.inertia and arm.body_of(link.name) == body]
    return arm.with_links(*(replace(link, inertia=None) for link in parts))


def _with_shapes(arm: Description, name: str, entry: Entry) -> Description:
    """Replace a link's collision shapes, and drop the missing meshes of the links fixed to it."""
    if not entry:
        return arm
    same_body = [
        replace(link, collision=tuple(shape for shape in link.collision if not shape.is_missing))
        for link in arm.links
        if link.collision and arm.body_of(link.name) == arm.body_of(name)
    ]
    return arm.with_links(*same_body, replace(arm.link(name), collision=read_shapes(entry)))


def _with_base(arm: Description, entry: Entry) -> Description:
    """Place the root link in the world, and give it collision shapes."""
    xyz, rpy, collision = entry.fields(("xyz", "rpy", "collision")).values()
    root = next((link for link in arm.links if link.parent is None), None)
    if root is None or not entry:
        return arm
    arm = arm.with_links(replace(root, before=read_placement(xyz, rpy) @ root.before))
    return _with_shapes(arm, root.name, collision)


def _with_tool(arm: Description, entry: Entry) -> Description:
    """Set the tool: a frame's name, or an offset from a frame, which makes a frame named `tool`.

    A tool that is set from the one before it takes over that one's ball. Any other tool has a point
    for its tip, and the old ball stays where it was as a shape.
    """
    if not entry:
        return arm
    if not isinstance(entry.value, dict):
        name = _read_frame(arm, entry)
        return arm if name == arm.tool else replace(arm, tool=name, tool_radius=0.0)
    keys = entry.fields(("frame", "xyz", "rpy", "collision", "radius"))
    frame, xyz, rpy, collision, radius = keys.values()
    parent = _read_frame(arm, frame) if frame else _current_tool(arm)
    tip_radius = radius.non_negative(units.LENGTH)
    if parent == arm.tool:
        tip_radius = tip_radius if radius else arm.tool_radius
        arm = without_tip_ball(arm)
    X_PT = read_placement(xyz, rpy)

    name = "tool"
    taken = {link.name: link for link in arm.links}
    while name in taken and not _is_bare_frame(arm, taken[name]):
        name += "_point"  # The existing one is a real link, so it keeps its name.
    if parent == name:
        parent = str(taken[name].parent)
        X_PT = taken[name].before @ X_PT
    others = [link for link in arm.links if link.name != name]
    shapes = read_shapes(collision)
    if tip_radius:
        shapes = (*(shapes or ()), Shape("sphere", (tip_radius,), np.eye(4)))
    tool = Link(name, parent, entry.place, before=X_PT, collision=shapes)
    return replace(arm, links=(*others, tool), tool=name, tool_radius=tip_radius)


def _current_tool(arm: Description) -> str:
    """Return the tool that a draft names, or else the one that it would get by default."""
    return arm.tool or assemble(arm).tool


def _is_bare_frame(arm: Description, link: Link) -> bool:
    """Return whether a link only marks a place, so that nothing is lost if it is replaced."""
    has_children = any(other.parent == link.name for other in arm.links)
    return not (link.joint or link.inertia or link.collision or has_children)


def _read_frame(arm: Description, entry: Entry) -> str:
    """Return the name of a link that is given by its own name, or by its joint's."""
    return arm.link_names[entry.choice(arm.link_names, what="frame")]


def _with_obstacles(arm: Description, entry: Entry) -> Description:
    """Add obstacles. Each takes the place of one with its name in the file that is amended."""
    added = read_obstacles(entry, arm.link_names, _folder_of(entry))
    return replace(arm, obstacles=merged_obstacles(arm.obstacles, added))


def _read_link_pair(arm: Description, entry: Entry) -> tuple[str, str]:
    if not isinstance(entry.value, list) or len(entry.value) != 2:
        raise entry.error(f"{quoted(str(entry))} is not a pair", "Write [[link_a, link_b], ...].")
    first, second = entry.value
    return _read_frame(arm, first), _read_frame(arm, second)


def _read_locks(arm: Description, entry: Entry) -> dict[str, float]:
    """Return the value of each joint to lock.

    A mapping gives the values. A list locks joints at the file's reference pose, or as near as
    their range allows.
    """
    if not isinstance(entry.value, dict):
        items = entry.one_or_more()
        joints = [arm.joints[item.choice(arm.joints, what="joint")] for item in items]
        return {joint.name: float(np.clip(joint.drawn_at, *joint.range)) for joint in joints}
    values = entry.fields(arm.joints, "joint")
    return {
        name: _read_position(arm.joints[name], value) for name, value in values.items() if value
    }


def _read_position(joint: Joint, entry: Entry) -> float:
    """Read a joint's value, which must be within its range."""
    if joint.type not in MOVING_TYPES:
        if entry.quantity(units.NUMBER):
            raise entry.error(f"a {joint.type} joint has no single value", "Lock it at 0.")
        return 0.0
    value = read_angle(entry, turns=2) if joint.type == "revolute" else entry.quantity(units.LENGTH)
    joint.check_in_range(value, entry.place)
    return value


def _with_poses(arm: Description, entry: Entry) -> Description:
    """Add named poses: a value for every free joint, or a target for the tool."""
    free = [joint for joint in arm.joints.values() if joint.follows is None]
    names = [joint.name for joint in free]
    types = [joint.type for joint in free]

    def joint_values(pose: Entry, *, needs_all: bool) -> dict[str, float]:
        return {
            joint.name: _read_position(joint, value.required("0"))
            for joint, value in zip(free, pose.per_joint(names, types), strict=True)
            if value or needs_all
        }

    given = entry.mapping()
    for_the_tool = [name for name, pose in given.items() if is_tool_target(pose, names)]
    poses = {name: pose for name, pose in arm.poses.items() if name not in for_the_tool}
    tool_poses = {name: pose for name, pose in arm.tool_poses.items() if name not in given}
    for name, pose in given.items():
        if name not in for_the_tool:
            poses[name] = joint_values(pose.required("[0, 0]"), needs_all=True)
    for name in for_the_tool:
        target, near = read_tool_pose(given[name], names)
        if isinstance(near.value, str) and near.unit is None:
            values = poses[near.choice(poses, what="pose of joint values")]
        else:
            values = joint_values(near, needs_all=False)
        tool_poses[name] = ToolPose(target, values, given[name].place)
    return replace(arm, poses=poses, tool_poses=tool_poses)
