"""The arm file: a Denavit-Hartenberg table in YAML."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from armwright.compiler import Array
from armwright.description import transforms
from armwright.description.assembly import assemble, refuse_too_many
from armwright.description.joint_keys import (
    JOINT_KEYS,
    MASS_KEYS,
    angle,
    with_joint_keys,
    with_mass_keys,
)
from armwright.description.model import STANDARD_GRAVITY, Description, Joint, Link
from armwright.description.transforms import X, Z
from armwright.parsing import Entry, units, versioned_fields

VERSION = 1
_KEYS = ("version", "name", "convention", "gravity", "base", "tool", "joints", "poses")
_ROW_KEYS = ("name", "type", "theta", "d", "a", "alpha", "reversed", *MASS_KEYS, *JOINT_KEYS)


def read_arm_file(document: Entry) -> Description:
    file = str(document.place.file)
    keys = versioned_fields(document, _KEYS, VERSION)
    if not keys["convention"]:
        raise keys["convention"].error(
            "is missing, and the same table is another arm in the other convention",
            "Add `convention: standard`, or `convention: modified` for Craig's.",
        )
    modified = keys["convention"].choice(("standard", "modified")) == "modified"
    rows = keys["joints"].required("[{name: shoulder, a: 0.4}]").items()
    refuse_too_many(len(rows), keys["joints"].place)
    links = [Link("base", None, keys["base"].place, placement(keys["base"]))]
    for number, row in enumerate(rows, 1):
        links.append(_link(row, number, links[-1].name, modified))
    links.append(Link("tool", links[-1].name, keys["tool"].place, placement(keys["tool"])))
    gravity = keys["gravity"].vector(units.ACCELERATION, 3) if keys["gravity"] else STANDARD_GRAVITY
    name = keys["name"].text(Path(file).stem)
    arm = assemble(Description(name, file, tuple(links), "tool", tuple(gravity)))
    return with_poses(arm, keys["poses"])


def placement(entry: Entry) -> Array:
    xyz, rpy = entry.fields(("xyz", "rpy")).values()
    if rpy:
        rpy.vector(units.ANGLE, 3)
    return transforms.from_xyz_rpy(
        xyz.vector(units.LENGTH, 3) if xyz else np.zeros(3),
        [angle(item) for item in rpy.items()] or np.zeros(3),
    )


def with_poses(arm: Description, entry: Entry) -> Description:
    poses = dict(arm.poses)
    for name, pose in entry.mapping().items():
        values = pose.required("[0, 0]").per_joint([joint.name for joint in arm.free_joints])
        poses[name] = found = {}
        for joint, value in zip(arm.free_joints, values, strict=True):
            q = value.required("0").quantity(units.JOINT_KINDS[joint.type]["position"])
            joint.check_in_range(q, value.place)
            found[joint.name] = q
    return replace(arm, poses=poses)


def _link(row: Entry, number: int, parent: str, modified: bool) -> Link:
    keys = row.fields(_ROW_KEYS)
    joint = Joint(
        keys["name"].text(f"joint{number}"),
        keys["type"].choice(units.JOINT_KINDS, "revolute", "joint type"),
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
    )
