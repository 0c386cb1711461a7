"""What every reader's links go through: ordering, the checks of a tree, the default tool."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from armwright.description.caveat_warnings import caveat_warnings
from armwright.description.caveats import Flaw
from armwright.description.locked_joints import refuse_unsupported
from armwright.description.model import MAX_JOINTS, RANGE_SLACK, Description, Inertia, Link
from armwright.description.tool import default_tool
from armwright.errors import Place, suggest


def assemble(draft: Description) -> Description:
    """The draft with its links in depth-first order, or an error that says why it is no arm."""
    joints = [link.joint for link in draft.links if link.joint]
    refuse_too_many(len(joints), Place(draft.file))
    refuse_repeats(draft)
    if not joints:
        raise Place(draft.file).error(
            "has no joint that moves", "An arm needs a revolute or a prismatic joint."
        )
    arm = replace(draft, links=_depth_first(draft.links))
    refuse_unsupported(arm)
    _check_followers(arm)
    arm = replace(arm, flaws=(*arm.flaws, *_negative_masses(arm.links)))
    warnings = (
        *arm.warnings,
        *_missing_limits(arm),
        *_contradictions(arm),
        *_missing_meshes(arm),
        *_check_inertias(arm.links),
        *caveat_warnings(arm),
    )
    arm = replace(arm, tool=arm.tool or default_tool(arm), warnings=tuple(dict.fromkeys(warnings)))
    if not arm.payload:
        return arm
    carried = Link(f"{arm.tool}/payload", arm.tool, Place(arm.file), inertia=Inertia(arm.payload))
    return replace(arm, links=_depth_first((*arm.links, carried)))


def refuse_too_many(joints: int, place: Place) -> None:
    if joints > MAX_JOINTS:
        raise place.error(
            f"has {joints} joints, over the limit of {MAX_JOINTS}", "Describe the arm alone."
        )


def refuse_repeats(draft: Description) -> None:
    _refuse_repeats(((link.name, link.place) for link in draft.links), "link")
    _refuse_repeats(((x.joint.name, x.joint.place) for x in draft.links if x.joint), "joint")


def _refuse_repeats(names: Iterable[tuple[str, Place]], what: str) -> None:
    seen = set()
    for name, place in names:
        if name in seen:
            raise place.error(f"there is already a {what} named '{name}'", "Rename one of them.")
        seen.add(name)


def _depth_first(links: tuple[Link, ...]) -> tuple[Link, ...]:
    children = defaultdict(list)
    for link in links:
        children[link.parent].append(link)
    ordered, pending = [], children[None][::-1]
    while pending:
        ordered.append(pending.pop())
        pending += children[ordered[-1].name][::-1]
    if len(ordered) < len(links):
        reached = set(ordered)
        stray = next(link for link in links if link not in reached)
        raise stray.place.error(
            f"link '{stray.name}' hangs on a loop of joints, not on the base",
            "Remove a joint of the loop; an arm is a tree.",
        )
    return tuple(ordered)


def _check_followers(arm: Description) -> None:
    for joint in arm.joints.values():
        chain = [joint.name]
        while (follows := arm.joints[chain[-1]].follows) is not None:
            if follows.joint not in arm.joints:
                raise arm.joints[chain[-1]].place.error(
                    f"follows '{follows.joint}', which is not a moving joint",
                    suggest(follows.joint, arm.joints),
                )
            if follows.joint in chain:
                raise joint.place.error(
                    f"joints follow each other in a circle: {', '.join(chain)}",
                    "Let one of them move freely.",
                )
            chain.append(follows.joint)


def _missing_limits(arm: Description) -> Iterator[str]:
    lacking = defaultdict(list)
    for joint in arm.free_joints:
        if keys := tuple(key for key in joint.expected if np.isinf(getattr(joint, key)).all()):
            lacking[keys].append(joint)
    for keys, joints in lacking.items():
        yield (
            f"{replace(joints[0].place, key=None)}: no {' or '.join(keys)} is given for "
            f"{', '.join(repr(joint.name) for joint in joints)} (0 and -1 count as none); an arm "
            "file can add limits"
        )


def _contradictions(arm: Description) -> Iterator[str]:
    free = {joint.name: joint for joint in arm.free_joints}
    for name, pose in arm.poses.items():
        for joint in free.values():
            if not joint.range[0] - RANGE_SLACK <= pose[joint.name] <= joint.range[1] + RANGE_SLACK:
                yield f"{arm.file}: the pose '{name}' is outside the range of '{joint.name}'"
    for joint in arm.joints.values():
        tie = arm.leader(joint)
        if joint.follows and tie.ratio:
            low, high = sorted(tie.ratio * end + tie.offset for end in free[tie.joint].range)
            if high <= joint.range[0] or low >= joint.range[1]:
                yield f"{joint.place}: '{tie.joint}' never takes it into its range"


def _missing_meshes(arm: Description) -> Iterator[str]:
    shapes = [shape for link in arm.links for shape in (*(link.collision or ()), *link.visual)]
    names = list(dict.fromkeys(s.mesh.reference for s in shapes if s.mesh and s.is_missing))
    for mesh in dict.fromkeys(
        shape.mesh for shape in shapes if shape.mesh and shape.mesh.stands_in
    ):
        yield f"{arm.file}: '{mesh.path}' stands in for '{mesh.reference}'"
    if names:
        others = f" and {len(names) - 1} more were" if names[1:] else " was"
        yield (
            f"{arm.file}: the mesh '{names[0]}'{others} not found; kinematics and dynamics do "
            "not need them"
        )


def _negative_masses(links: tuple[Link, ...]) -> Iterator[Flaw]:
    for link in links:
        if link.inertia and link.inertia.mass < 0:
            problem = f"its mass is {link.inertia.mass:g}"
            yield Flaw(link.place, problem, "Give zero or more.", link.name)


def _check_inertias(links: tuple[Link, ...]) -> Iterator[str]:
    """Impossible moments only warn: published arms have them."""
    for link in links:
        if link.inertia is None:
            continue
        least, middle, most = np.linalg.eigvalsh(link.inertia.tensor)
        if least + middle < most - 1e-6 * abs(most):
            yield (
                f"{link.place}: no real body has the principal moments {least:.4g}, "
                f"{middle:.4g} and {most:.4g} of link '{link.name}' (they break the triangle "
                "inequality); they are used as given"
            )
