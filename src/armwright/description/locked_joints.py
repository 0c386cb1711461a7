"""Fixing joints in place, and refusing what an arm can't have unless its joints are fixed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from armwright.description.model import Coupling, Description, Link

MOVING_TYPES = ("revolute", "prismatic")


def with_locked_joints(arm: Description, values: Mapping[str, float]) -> Description:
    """Return the arm with these joints fixed at these values, and their followers with them."""
    values = dict(values)
    for _ in arm.joints:  # Each pass reaches one step further along a chain of followers.
        for joint in arm.joints.values():
            if joint.follows and joint.follows.joint in values:
                tie = joint.follows
                values.setdefault(joint.name, tie.ratio * values[tie.joint] + tie.offset)

    def fixed(link: Link) -> Link:
        if link.joint is None or link.joint.name not in values:
            return link
        motion = link.joint.motion(values[link.joint.name])
        return replace(link, joint=None, before=link.before @ motion)

    notes = [f"joint '{name}', locked at {value:g}" for name, value in values.items()]
    return replace(arm, links=tuple(map(fixed, arm.links)), left_out=(*arm.left_out, *notes))


def refuse_unsupported(arm: Description) -> None:
    """Refuse joints of other types, and couplings of joints that still move.

    The error names every obstacle at once, with one list of joints to lock that clears them all.
    """
    obstacles = [
        Coupling(f"the {joint.type} joint '{joint.name}'", (joint.name,), joint.place)
        for joint in arm.joints.values()
        if joint.type not in MOVING_TYPES
    ]
    for coupling in arm.couplings:
        if any(name in arm.joints for name in coupling.joints):
            obstacles.append(coupling)
    if not obstacles:
        return
    involved = {name for obstacle in obstacles for name in obstacle.joints}
    to_lock = ", ".join(name for name in arm.joints if name in involved)
    found = " and ".join(obstacle.what for obstacle in obstacles)
    raise obstacles[0].place.error(
        f"an arm is a tree of revolute and prismatic joints, and this one has {found}",
        f"Write an arm file with `version: 1`, `from:` this file, and `lock: [{to_lock}]`.",
    )
