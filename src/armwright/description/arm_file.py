"""The arm file: a Denavit-Hartenberg table, or changes to the description that it is `from`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from armwright.description import transforms
from armwright.description.assembly import assemble, refuse_repeats, refuse_too_many
from armwright.description.joint_keys import (
    JOINT_KEYS,
    MASS_KEYS,
    angle,
    with_joint_keys,
    with_mass_keys,
)
from armwright.description.locked_joints import MOVING_TYPES, locked
from armwright.description.model import Description, Joint, Link
from armwright.description.shape_keys import placement, read_shapes
from armwright.description.transforms import X, Z
from armwright.errors import quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry, versioned_fields

VERSION = 1
_SHARED = (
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
)
_AMENDABLE = ("name", *MASS_KEYS, *JOINT_KEYS, "collision")
_GEOMETRY = ("type", "theta", "d", "a", "alpha", "reversed")

Loader = Callable[[Entry, dict[str, Entry]], Description]
"""Gives the draft that a `from` names, with its xacro arguments."""


def read_arm_file(document: Entry, load: Loader) -> Description:
    """A draft: it is checked as a whole only once every file of a chain has had its say."""
    if document.child("from"):
        keys = versioned_fields(document, (*_SHARED, "from", "arguments"), VERSION)
        arm = _amended(load(keys["from"], keys["arguments"].mapping()), keys["joints"])
    else:
        keys = versioned_fields(document, (*_SHARED, "convention", "from"), VERSION)
        arm = _table(keys["convention"], keys["joints"])
    refuse_repeats(arm)
    gravity = keys["gravity"].vector(units.ACCELERATION, 3) if keys["gravity"] else arm.gravity
    arm = replace(arm, name=keys["name"].text(arm.name), gravity=tuple(gravity))
    arm = _with_base(arm, keys["base"])
    ignored = [_pair(arm, entry) for entry in keys["ignore_collisions"].items()]
    arm = replace(arm, ignore_collisions=(*arm.ignore_collisions, *ignored))
    if keys["payload"]:
        arm = replace(arm, payload=keys["payload"].size(units.MASS))
    return _with_poses(
        _with_tool(locked(arm, _locks(arm, keys["lock"])), keys["tool"]), keys["poses"]
    )


def _table(convention: Entry, joints: Entry) -> Description:
    if not convention:
        raise convention.error(
            "is missing, and the same table is another arm in the other convention",
            "Add `convention: standard`, or `convention: modified` for Craig's.",
        )
    modified = convention.choice(("standard", "modified")) == "modified"
    rows = joints.required("[{name: shoulder, a: 0.4}]").items()
    refuse_too_many(len(rows), joints.place)
    links = [Link("base", None, joints.place)]
    for number, row in enumerate(rows, 1):
        links.append(_link(row, number, links[-1].name, modified))
    links.append(Link("tool", links[-1].name, joints.place))
    file = str(joints.place.file)
    return Description(Path(file).stem, file, tuple(links), "tool")


def _link(row: Entry, number: int, parent: str, modified: bool) -> Link:
    keys = row.fields((*_AMENDABLE, *_GEOMETRY))
    joint = Joint(
        keys["name"].text(f"joint{number}"),
        keys["type"].choice(MOVING_TYPES, "revolute", "joint type"),
        (0.0, 0.0, -1.0) if keys["reversed"].flag(False) else Z,
        row.place,
    )
    d, a = keys["d"].quantity(units.LENGTH), keys["a"].quantity(units.LENGTH)
    along_z = transforms.rotation(Z, angle(keys["theta"])) @ transforms.translation((0, 0, d))
    along_x = transforms.rotation(X, angle(keys["alpha"])) @ transforms.translation((a, 0, 0))
    return Link(
        f"link{number}",
        parent,
        row.place,
        before=along_x @ along_z if modified else along_z,
        joint=with_joint_keys(joint, keys),
        after=transforms.identity() if modified else along_x,
        inertia=with_mass_keys(None, keys),
        collision=read_shapes(keys["collision"]),
    )


def _amended(arm: Description, joints: Entry) -> Description:
    moving = {x.joint.name: x.name for x in arm.links if x.joint and x.joint.type in MOVING_TYPES}
    seen = set()
    for row in joints.items():
        keys = row.fields((*_AMENDABLE, "whole_body"))
        name = keys["name"].required(next(iter(moving), "joint1")).choice(moving, what="joint")
        if name in seen:
            raise row.error(f"joint '{name}' is listed twice", "Merge the two entries.")
        seen.add(name)
        arm = _with_shapes(arm, moving[name], keys["collision"])
        link = arm.link(moving[name])
        if keys["whole_body"].flag(False):
            keys["mass"].required("2 kg")
            fixed = (x for x in arm.links if x.inertia and arm.body_of(x.name) == link.name)
            arm, link = (
                arm.with_links(*(replace(x, inertia=None) for x in fixed)),
                replace(link, inertia=None),
            )
        joint = with_joint_keys(arm.joints[name], keys)
        joint = replace(joint, place=row.place) if keys["follows"] else joint
        arm = arm.with_links(replace(link, joint=joint, inertia=with_mass_keys(link.inertia, keys)))
        if keys["mass"] and keys["inertia"]:  # These replace an <inertial> that can't be read.
            arm = replace(arm, flaws=tuple(flaw for flaw in arm.flaws if flaw.link != link.name))
    return arm


def _with_shapes(arm: Description, name: str, entry: Entry) -> Description:
    """New shapes replace the link's own, and the missing meshes of the links fixed to it."""
    if not entry:
        return arm
    carried = [
        replace(link, collision=tuple(shape for shape in link.collision if not shape.is_missing))
        for link in arm.links
        if link.collision and arm.body_of(link.name) == arm.body_of(name)
    ]
    return arm.with_links(*carried, replace(arm.link(name), collision=read_shapes(entry)))


def _with_base(arm: Description, entry: Entry) -> Description:
    xyz, rpy, collision = entry.fields(("xyz", "rpy", "collision")).values()
    root = next((link for link in arm.links if link.parent is None), None)
    if root is None or not entry:
        return arm
    arm = arm.with_links(replace(root, before=placement(xyz, rpy) @ root.before))
    return _with_shapes(arm, root.name, collision)


def _with_tool(arm: Description, entry: Entry) -> Description:
    """A frame's name, or an offset from a frame, which makes a frame named `tool`."""
    if not isinstance(entry.value, dict):
        return replace(arm, tool=_frame(arm, entry)) if entry else arm
    frame, xyz, rpy = entry.fields(("frame", "xyz", "rpy")).values()
    parent = _frame(arm, frame) if frame else arm.tool or assemble(arm).tool
    X_PT = placement(xyz, rpy)
    old = next((link for link in arm.links if link.name == "tool"), None)
    if old and (
        old.joint or old.inertia or old.collision or any(x.parent == "tool" for x in arm.links)
    ):
        name = "tool_point"  # The old one is a real link, and stays.
    else:
        name = "tool"
        if old and parent == "tool":
            parent, X_PT = str(old.parent), old.before @ X_PT
    links = (
        *(link for link in arm.links if link.name != name),
        Link(name, parent, entry.place, X_PT),
    )
    return replace(arm, links=links, tool=name)


def _frame(arm: Description, entry: Entry) -> str:
    """A link, by its own name or its joint's."""
    names = {link.joint.name: link.name for link in arm.links if link.joint}
    names |= {link.name: link.name for link in arm.links}
    return names[entry.choice(names, what="frame")]


def _pair(arm: Description, entry: Entry) -> tuple[str, str]:
    if not isinstance(entry.value, list) or len(entry.value) != 2:
        raise entry.error(f"{quoted(str(entry))} is not a pair", "Write [[link_a, link_b], ...].")
    return _frame(arm, entry.value[0]), _frame(arm, entry.value[1])


def _locks(arm: Description, entry: Entry) -> dict[str, float]:
    """A list locks joints where the file draws them, or as near as their range allows."""
    if not isinstance(entry.value, dict):
        items = [entry] if isinstance(entry.value, str) else entry.items()
        joints = [arm.joints[item.choice(arm.joints, what="joint")] for item in items]
        return {joint.name: float(np.clip(joint.drawn_at, *joint.range)) for joint in joints}
    values = entry.fields(arm.joints, "joint")
    return {name: _position(arm.joints[name], value) for name, value in values.items() if value}


def _position(joint: Joint, entry: Entry) -> float:
    if joint.type not in MOVING_TYPES:
        if entry.quantity(units.NUMBER):
            raise entry.error(f"a {joint.type} joint has no single value", "Lock it at 0.")
        return 0.0
    value = angle(entry, turns=2) if joint.type == "revolute" else entry.quantity(units.LENGTH)
    joint.check_in_range(value, entry.place)
    return value


def _with_poses(arm: Description, entry: Entry) -> Description:
    free = [joint for joint in arm.joints.values() if joint.follows is None]
    names = [joint.name for joint in free]
    types = [joint.type for joint in free]
    poses = dict(arm.poses)
    for name, pose in entry.mapping().items():
        values = pose.required("[0, 0]").per_joint(names, types)
        poses[name] = {
            j.name: _position(j, v.required("0")) for j, v in zip(free, values, strict=True)
        }
    return replace(arm, poses=poses)
