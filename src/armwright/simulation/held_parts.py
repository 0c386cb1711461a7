"""Whether a part that the tool holds hits the arm's own links."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.cache import Cache
from armwright.description.model import Follows, Joint, Link
from armwright.description.shapes import Shape
from armwright.description.transforms import Z
from armwright.errors import Place
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, model_of
from armwright.mechanics.obstacles.solids import tool_links
from armwright.mechanics.overlaps import Overlap, can_overlap, first_overlaps
from armwright.motion import Part
from armwright.motion.job import job_plan
from armwright.signature import signature
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

_LINK = "\0part"  # No file can give a link either of these names.
_MOUNT = "\0mount"

_arms: Cache[Arm] = Cache(capacity=256)


class HeldPart(NamedTuple):
    """A part with shapes that could meet a link.

    Attributes:
        name: The part's name.
        arm: The arm with those shapes on its tool. Its only pairs are the part's with the links.
        is_held: Whether it is held, in each step of a cycle.
    """

    name: str
    arm: Arm
    is_held: Array


def held_parts(setup: Setup) -> list[HeldPart]:
    """Return the parts of a job that are checked against the arm's own links."""
    if setup.job is None:
        return []
    plan = job_plan(setup.job)
    found = []
    for name, part in setup.job.parts.items():
        is_held = np.array([name in held for held in plan.held])
        if part.collision and is_held.any():
            arm = _holding(setup.arm, part.collision)
            if can_overlap(arm):
                found.append(HeldPart(name, arm, is_held))
    return found


def part_overlaps(setup: Setup, q: Array) -> list[Overlap]:
    """Return where each part first overlaps a link in each spell for which it is held."""
    found = []
    for part in held_parts(setup):
        schedule = schedule_of(setup)
        changes = np.diff(part.is_held[schedule.numbers].astype(int), prepend=0, append=0)
        ticks = np.append(schedule.first_ticks, schedule.end_ticks[-1]).astype(int)
        for first, last in zip(ticks[changes > 0], ticks[changes < 0], strict=True):
            for overlap in first_overlaps(part.arm, q[first : last + 1]):
                (link,) = set(overlap.links) - {_LINK}
                row = first + overlap.row
                found.append(replace(overlap, links=(part.name, link), row=row, is_of_a_part=True))
    return found


def links_inside(setup: Setup, part: Part) -> list[str]:
    """Return the links that a part overlaps in every pose, and so is not checked against."""
    if not part.collision:
        return []
    pairs = model_of(_holding(setup.arm, part.collision)).collider.always_overlapping
    return [name for pair in pairs for name in pair if name != _LINK]


def _holding(arm: Arm, shapes: tuple[Shape, ...]) -> Arm:
    return _arms.get((model_of(arm).collider, signature(shapes)), lambda: _with_part(arm, shapes))


def _with_part(arm: Arm, shapes: tuple[Shape, ...]) -> Arm:
    """A part may touch the tool's own body, the gripper, and what the tool is told to ignore.

    Neighbouring bodies are never checked. So the part is a body of its own, on a joint that stays
    at zero, and a point on the tool makes the tool's body its only neighbour.
    """
    description = description_of(arm)
    place = Place(description.file)
    excused = tool_links(model_of(arm).tree)
    for pair in description.ignore_collisions:
        if description.tool in pair:
            excused = excused | set(pair)
    mount = Link(_MOUNT, description.tool, place, collision=(Shape("sphere", (1e-6,)),))
    held_still = Joint(_LINK, "revolute", Z, place, follows=Follows(arm.joint_names[0], ratio=0.0))
    part = Link(_LINK, _MOUNT, place, joint=held_still, collision=shapes)
    solid = [link.name for link in (*description.links, mount) if link.collision]
    ignored = [(first, second) for first in solid for second in solid]
    ignored += [(_LINK, name) for name in excused]
    links = (*description.links, mount, part)
    return Arm(replace(description, links=links, ignore_collisions=tuple(ignored)))
