"""Fixing joints in place, and refusing what an arm can't have unless its joints are fixed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from armwright.description.model import Description, Link

MOVING_TYPES = ("revolute", "prismatic")


def locked(arm: Description, values: Mapping[str, float]) -> Description:
    """The arm with these joints fixed at these values, and their followers with them."""
    values = dict(values)
    for _ in arm.joints:
        for joint in arm.joints.values():
            if joint.follows and joint.follows.joint in values:
                tie = joint.follows
                values.setdefault(joint.name, tie.ratio * values[tie.joint] + tie.offset)

    def fixed(link: Link) -> Link:
        if link.joint is None or link.joint.name not in values:
            return link
        return replace(
            link, joint=None, before=link.before @ link.joint.motion(values[link.joint.name])
        )

    held = [f"joint '{name}', locked at {value:g}" for name, value in values.items()]
    return replace(arm, links=tuple(map(fixed, arm.links)), left_out=(*arm.left_out, *held))


def refuse_unsupported(arm: Description) -> None:
    """Name every obstacle at once, with one list of joints that clears them all."""
    found = [
        (joint.place, f"the {joint.type} joint '{joint.name}'", [joint.name])
        for joint in arm.joints.values()
        if joint.type not in MOVING_TYPES
    ]
    for coupling in arm.couplings:
        if moving := [name for name in coupling.joints if name in arm.joints]:
            found.append((coupling.place, coupling.what, moving))
    if found:
        names = [name for name in arm.joints if any(name in joints for _, _, joints in found)]
        raise found[0][0].error(
            f"an arm is a tree of revolute and prismatic joints, and this one has "
            f"{' and '.join(what for _, what, _ in found)}",
            "Write an arm file with `version: 1`, `from:` this file, and `lock: "
            f"[{', '.join(names)}]`.",
        )
