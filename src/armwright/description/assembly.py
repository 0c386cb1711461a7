"""Finishing any reader's draft: ordering the links, checking the tree, and choosing the tool."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from armwright.description.caveat_warnings import caveat_warnings
from armwright.description.caveats import Flaw
from armwright.description.drivetrain import Command
from armwright.description.locked_joints import refuse_unsupported
from armwright.description.model import MAX_JOINTS, Description, Inertia, Joint, Link
from armwright.description.motor_keys import speeds_likely_in_rpm
from armwright.description.tool import default_tool
from armwright.description.torque_limits import has_torque_limit
from armwright.errors import Place, suggest

_MOMENT_TOLERANCE = 1e-6  # As a fraction of the largest principal moment.


def assemble(draft: Description) -> Description:
    """Return the draft with its links in depth-first order, a tool, and all its warnings.

    Raises:
        InputError: If the draft is not an arm that can be modelled.
    """
    joints = [link.joint for link in draft.links if link.joint]
    refuse_too_many_joints(len(joints), Place(draft.file))
    refuse_repeated_names(draft)
    if not joints:
        raise Place(draft.file).error(
            "has no joint that moves", "An arm needs a revolute or a prismatic joint."
        )
    arm = replace(draft, links=_depth_first(draft.links))
    refuse_unsupported(arm)
    _check_followers(arm)
    arm = replace(arm, flaws=(*arm.flaws, *_negative_masses(arm.links)))
    missing_limits = tuple(_missing_limits(arm))
    caveats = (*caveat_warnings(arm), *speeds_likely_in_rpm(joints))
    warnings = (
        *arm.warnings,
        *missing_limits,
        *_range_contradictions(arm),
        *_missing_meshes(arm),
        *_impossible_inertias(arm.links),
        *caveats,
    )
    arm = replace(
        arm,
        tool=arm.tool or default_tool(arm),
        warnings=tuple(dict.fromkeys(warnings)),
        revisable_warnings=(*missing_limits, *caveats),
    )
    if not arm.payload:
        return arm
    payload = Link(f"{arm.tool}/payload", arm.tool, Place(arm.file), inertia=Inertia(arm.payload))
    return replace(arm, links=_depth_first((*arm.links, payload)))


def warnings_under(arm: Description, command: Command) -> list[str]:
    """Return the warnings that hold for an arm's joints as they are now, under a law's commands.

    A study may have given a joint a limit or a drive, and positions put an MJCF's servos to use.
    """
    in_force = [*_missing_limits(arm), *caveat_warnings(arm, command)]
    in_force += speeds_likely_in_rpm(arm.joints.values())
    outdated = set(arm.revisable_warnings) - set(in_force)
    kept = [warning for warning in arm.warnings if warning not in outdated]
    return list(dict.fromkeys([*kept, *in_force]))


def refuse_too_many_joints(joints: int, place: Place) -> None:
    """Raise an `InputError` at the place if this number of joints is over the limit."""
    if joints > MAX_JOINTS:
        raise place.error(
            f"has {joints} joints, over the limit of {MAX_JOINTS}", "Describe the arm alone."
        )


def refuse_repeated_names(draft: Description) -> None:
    """Raise an `InputError` if two links, or two joints, have the same name."""
    _refuse_repeats(draft.links, "link")
    _refuse_repeats((link.joint for link in draft.links if link.joint), "joint")


def _refuse_repeats(parts: Iterable[Link | Joint], what: str) -> None:
    seen = set()
    for part in parts:
        if part.name in seen:
            raise part.place.error(
                f"there is already a {what} named '{part.name}'", "Rename one of them."
            )
        seen.add(part.name)


def _depth_first(links: tuple[Link, ...]) -> tuple[Link, ...]:
    """Order the links depth first, and refuse any that are not connected to the base."""
    children = defaultdict(list)
    for link in links:
        children[link.parent].append(link)
    ordered = []
    pending = list(reversed(children[None]))
    while pending:
        link = pending.pop()
        ordered.append(link)
        pending += reversed(children[link.name])
    if len(ordered) < len(links):
        reached = set(ordered)
        stray = next(link for link in links if link not in reached)
        raise stray.place.error(
            f"link '{stray.name}' hangs on a loop of joints, not on the base",
            "Remove a joint of the loop; an arm is a tree.",
        )
    return tuple(ordered)


def _check_followers(arm: Description) -> None:
    """Refuse a chain of followers that does not end at a free joint."""
    for joint in arm.joints.values():
        chain = [joint.name]
        follower = joint
        while follows := follower.follows:
            if follows.joint not in arm.joints:
                raise follower.place.error(
                    f"follows '{follows.joint}', which is not a moving joint",
                    suggest(follows.joint, arm.joints),
                )
            if follows.joint in chain:
                raise joint.place.error(
                    f"joints follow each other in a circle: {', '.join(chain)}",
                    "Let one of them move freely.",
                )
            chain.append(follows.joint)
            follower = arm.joints[follows.joint]


def _missing_limits(arm: Description) -> Iterator[str]:
    """Yield a warning for each group of joints that lack the same limits."""
    lacking = defaultdict(list)
    for joint in arm.free_joints:
        keys = tuple(key for key in joint.expected_limits if _lacks(joint, key))
        if keys:
            lacking[keys].append(joint)
    for keys, joints in lacking.items():
        place = replace(joints[0].place, key=None)
        names = ", ".join(repr(joint.name) for joint in joints)
        yield (
            f"{place}: no {' or '.join(keys)} is given for {names} (0 and -1 count as none); "
            "an arm file can add limits"
        )


def _lacks(joint: Joint, limit: str) -> bool:
    if limit == "max_torque":
        return not has_torque_limit(joint)
    return bool(np.isinf(getattr(joint, limit)).all())


def _range_contradictions(arm: Description) -> Iterator[str]:
    """Warn of each pose outside a range, and each follower that can't reach its range."""
    free = {joint.name: joint for joint in arm.free_joints}
    for name, pose in arm.poses.items():
        for joint in free.values():
            if not joint.is_in_range(pose[joint.name]):
                yield f"{arm.file}: the pose '{name}' is outside the range of '{joint.name}'"
    for joint in arm.joints.values():
        tie = arm.leader(joint)
        if joint.follows and tie.ratio:
            low, high = sorted(tie.ratio * end + tie.offset for end in free[tie.joint].range)
            if high <= joint.range[0] or low >= joint.range[1]:
                yield f"{joint.place}: '{tie.joint}' never takes it into its range"


def _missing_meshes(arm: Description) -> Iterator[str]:
    """Warn of each mesh that stands in for another, and once of all that are missing."""
    shapes = [shape for link in arm.links for shape in (*(link.collision or ()), *link.visual)]
    meshes = dict.fromkeys(shape.mesh for shape in shapes if shape.mesh)
    for mesh in meshes:
        if mesh.is_stand_in:
            yield f"{arm.file}: '{mesh.path}' stands in for '{mesh.reference}'"
    names = list(dict.fromkeys(mesh.reference for mesh in meshes if mesh.is_missing))
    if names:
        others = f" and {len(names) - 1} more were" if len(names) > 1 else " was"
        yield (
            f"{arm.file}: the mesh '{names[0]}'{others} not found; kinematics and dynamics do "
            "not need them"
        )


def _negative_masses(links: tuple[Link, ...]) -> Iterator[Flaw]:
    for link in links:
        if link.inertia and link.inertia.mass < 0:
            problem = f"its mass is {link.inertia.mass:g}"
            yield Flaw(link.place, problem, "Give zero or more.", link.name)


def _impossible_inertias(links: tuple[Link, ...]) -> Iterator[str]:
    """Warn of physically impossible inertias.

    They are not refused, since published arms have them.
    """
    for link in links:
        if link.inertia is None:
            continue
        least, middle, most = np.linalg.eigvalsh(link.inertia.tensor)
        if least + middle < most - _MOMENT_TOLERANCE * abs(most):
            yield (
                f"{link.place}: no real body has the principal moments {least:.4g}, "
                f"{middle:.4g} and {most:.4g} of link '{link.name}' (they break the triangle "
                "inequality); they are used as given"
            )
