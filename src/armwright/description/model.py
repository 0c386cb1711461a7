"""One frozen description of an arm, whatever kind of file it came from. All in SI."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from armwright.description import transforms
from armwright.description.caveats import Flaw, Omission, OtherLimit
from armwright.description.drivetrain import Drive, Gear, Motor, Servo, Stribeck
from armwright.description.obstacles import Obstacle
from armwright.description.shapes import Shape
from armwright.description.tool_target_keys import ToolPose
from armwright.description.torque_limits import has_torque_limit
from armwright.errors import Place
from armwright.files.reading import MEGABYTE
from armwright.type_aliases import Array, Scalar

MAX_JOINTS = 64
MAX_SIZE = 16 * MEGABYTE
"""The most bytes in a file that describes an arm."""
RANGE_SLACK = 1e-6
"""How far past the end of its range a joint still counts as inside, in rad or m."""
STANDARD_GRAVITY = (0.0, 0.0, -9.81)


@dataclass(frozen=True, eq=False)
class Inertia:
    """A mass, its centre, and its 3x3 inertia about that centre, in a link's frame."""

    mass: float = 0.0
    com: Array = field(default_factory=lambda: np.zeros(3))
    tensor: Array = field(default_factory=lambda: np.zeros((3, 3)))

    @classmethod
    def from_moments(cls, J: Array) -> Inertia:
        """Return the inertia whose `moments` are the 4x4 matrix J."""
        mass = J[3, 3]
        com = J[:3, 3] / (mass or 1.0)
        spread = J[:3, :3] - mass * np.outer(com, com)
        return cls(float(mass), com, np.trace(spread) * np.eye(3) - spread)

    def moments(self) -> Array:
        """Return the integral of p p' dm, with p = [x, y, z, 1].

        Bodies add in this form, and a transform X takes it to X J X'.
        """
        centre = np.append(self.com, 1.0)
        result = self.mass * np.outer(centre, centre)
        result[:3, :3] += np.trace(self.tensor) / 2 * np.eye(3) - self.tensor
        return result


TENSOR_ENTRIES = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
"""The places in an inertia tensor of the moments that an arm file lists."""


def tensor_of(moments: list[float]) -> Array:
    """Return the inertia tensor with entries xx yy zz and, if they are given, xy xz yz."""
    xx, yy, zz, xy, xz, yz = [*moments, 0.0, 0.0, 0.0][:6]
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


@dataclass(frozen=True)
class Follows:
    """A joint's value is ratio * (its leader's value) + offset."""

    joint: str
    ratio: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Joint:
    """A revolute or prismatic joint. In a draft it may be of any type.

    A limit that is not given is infinite.
    """

    name: str
    type: str
    axis: tuple[float, ...]
    place: Place
    range: tuple[float, float] = (-math.inf, math.inf)
    max_torque: float = math.inf
    max_velocity: float = math.inf
    max_acceleration: float = math.inf
    armature: float = 0.0
    damping: float = 0.0
    friction: tuple[float, float] = (0.0, 0.0)
    """Coulomb magnitudes, moving in the positive and in the negative direction."""
    stiffness: float = 0.0
    spring_rest: float = 0.0
    follows: Follows | None = None
    drawn_at: float = 0.0
    """The joint's value in the file's reference pose."""
    expected_limits: tuple[str, ...] = ()
    """The limits that its file should give, and whose absence deserves a warning."""
    is_counterbalanced: bool = True
    """False if its own drive has to supply the `gravity_compensation` of the links beyond it."""
    gear_ratio: Scalar = 1.0
    """How far the motor turns for one unit of the joint's motion. It is positive."""
    rotor_inertia: Scalar | None = None
    """If it is given, `armature` is this times the square of `gear_ratio`."""
    motor: Motor | None = None
    gear: Gear | None = None
    drive: Drive | None = None
    position_actuator: Servo | None = None
    """An MJCF file's own servo. It drives a joint that has no drive, under position commands."""
    stribeck: Stribeck | None = None
    load_friction: Scalar = 0.0
    """Coulomb friction as a share of the torque that the gear transmits."""

    def motion(self, value: float) -> Array:
        """Return the transform that the joint makes at this value."""
        if self.type == "prismatic":
            return transforms.translation(np.multiply(self.axis, value))
        return transforms.rotation(self.axis, value)

    def is_in_range(self, value: float) -> bool:
        """Return whether a value is in the joint's range, or within `RANGE_SLACK` of it."""
        lower, upper = self.range
        return lower - RANGE_SLACK <= value <= upper + RANGE_SLACK

    def check_in_range(self, value: float, place: Place) -> None:
        """Raise an `InputError` at the place if the value is outside the joint's range."""
        if self.is_in_range(value):
            return
        lower, upper = self.range
        is_revolute = self.type == "revolute"
        unit = "rad" if is_revolute else "m"
        fix = f"Give a value from {lower:g} to {upper:g} {unit}"
        if is_revolute:
            fix += f" ({math.degrees(lower):.4g} to {math.degrees(upper):.4g} deg)"
        if is_revolute and abs(value) > math.tau and lower <= math.radians(value) <= upper:
            fix += f", or write '{value:g} deg' if you mean degrees"
        raise place.error(f"{value:g} {unit} is outside the range of '{self.name}'", fix + ".")


@dataclass(frozen=True, eq=False)
class Link:
    """A frame L on a parent P: X_PL = before @ joint.motion(q) @ after.

    Without a joint it is fixed to its parent, and without a parent that is the world.
    """

    name: str
    parent: str | None
    place: Place
    before: Array = field(default_factory=transforms.identity)
    joint: Joint | None = None
    after: Array = field(default_factory=transforms.identity)
    inertia: Inertia | None = None
    gravity_compensation: float = 0.0
    """The fraction of this link's weight that a counterbalance carries."""
    collision: tuple[Shape, ...] | None = None
    """None if nothing is known; empty if the link is known to have no collision shape."""
    visual: tuple[Shape, ...] = ()

    @property
    def shapes(self) -> tuple[Shape, ...]:
        """Its visual shapes, and then its collision shapes."""
        return (*self.visual, *(self.collision or ()))


@dataclass(frozen=True)
class Coupling:
    """Something between joints that a tree can't model, and that locking them removes."""

    what: str
    joints: tuple[str, ...]
    place: Place


@dataclass(frozen=True, eq=False)
class Description:
    """A fixed-base tree of links. It is a draft until `assemble` orders and checks them."""

    name: str
    file: str
    links: tuple[Link, ...]
    tool: str = ""
    """The name of the tool's link. A draft may leave it empty."""
    gravity: tuple[float, ...] = STANDARD_GRAVITY
    poses: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    ignore_collisions: tuple[tuple[str, str], ...] = ()
    payload: float = 0.0
    """A point mass at the tool. `assemble` makes it a link."""
    couplings: tuple[Coupling, ...] = ()
    warnings: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """All that the file holds and the model does not."""
    files: tuple[Path, ...] = ()
    """The file that was named, and then each that it amends."""
    omissions: tuple[Omission, ...] = ()
    other_limits: tuple[OtherLimit, ...] = ()
    flaws: tuple[Flaw, ...] = ()
    revisable_warnings: tuple[str, ...] = field(default=(), kw_only=True)
    """Those of `warnings` that a study's changes to the joints, or its law, may outdate."""
    tool_poses: Mapping[str, ToolPose] = field(default_factory=dict, kw_only=True)
    """The poses that are given for the tool. An `Arm` adds their joint values to `poses`."""
    obstacles: tuple[Obstacle, ...] = field(default=(), kw_only=True)
    """What stands around the arm wherever it works, such as the ground."""
    tool_radius: float = field(default=0.0, kw_only=True)
    """That of the ball at the tool's origin which presses on surfaces, in m."""

    @functools.cached_property
    def _by_name(self) -> dict[str, Link]:
        return {link.name: link for link in self.links}

    def link(self, name: str) -> Link:
        """Return the link with this name."""
        return self._by_name[name]

    @property
    def link_names(self) -> dict[str, str]:
        """The name of each link, by its own name and by its joint's."""
        by_joint = {link.joint.name: link.name for link in self.links if link.joint}
        return by_joint | {link.name: link.name for link in self.links}

    def with_links(self, *changed: Link) -> Description:
        """Return a copy in which these links replace those of the same names."""
        by_name = {link.name: link for link in changed}
        return replace(self, links=tuple(by_name.get(link.name, link) for link in self.links))

    def body_of(self, name: str) -> str | None:
        """Return the nearest link with a joint on the way to the base, or None if there is none."""
        link = self.link(name)
        for _ in self.links:  # A draft may still hold a loop.
            if link.joint or link.parent is None:
                break
            link = self.link(link.parent)
        return link.name if link.joint else None

    def spoils_dynamics(self, flaw: Flaw) -> bool:
        """Return whether a flaw matters, which it does unless it is in a link of the base."""
        return flaw.link not in self._by_name or self.body_of(str(flaw.link)) is not None

    @functools.cached_property
    def joints(self) -> dict[str, Joint]:
        """Every joint by its name, followers included."""
        return {link.joint.name: link.joint for link in self.links if link.joint}

    @functools.cached_property
    def free_joints(self) -> tuple[Joint, ...]:
        """The joints that follow no other. Their values are the arm's coordinates.

        Each is narrowed to what its followers allow.
        """
        free = {name: joint for name, joint in self.joints.items() if joint.follows is None}
        for joint in self.joints.values():
            tie = self.leader(joint)
            if joint.follows is not None and tie.ratio != 0:
                free[tie.joint] = _narrowed(free[tie.joint], follower=joint, tie=tie)
        return tuple(free.values())

    def sample_poses(self, count: int) -> Array:
        """Return the pose nearest to zero, then seeded random poses across the joints' ranges."""
        ranges = np.array([joint.range for joint in self.free_joints])
        lower, upper = np.where(np.isfinite(ranges), ranges, [-math.pi, math.pi]).T
        others = np.random.default_rng(0).uniform(lower, upper, (count - 1, len(ranges)))
        return np.vstack([np.clip(0, lower, upper), others])

    def leader(self, joint: Joint) -> Follows:
        """Return a joint's value in terms of a free joint, through any chain of followers."""
        tie = Follows(joint.name)
        while (step := self.joints[tie.joint].follows) is not None:
            tie = Follows(
                joint=step.joint,
                ratio=tie.ratio * step.ratio,
                offset=tie.ratio * step.offset + tie.offset,
            )
        return tie


def _narrowed(leader: Joint, *, follower: Joint, tie: Follows) -> Joint:
    """Return a leader with its range, speed and acceleration narrowed to what a follower allows.

    The leader takes the follower's torque limit if it has none of its own. A follower's range that
    would leave the leader's range empty is a mistake in the file, and is ignored.
    """
    allowed_lower, allowed_upper = sorted((end - tie.offset) / tie.ratio for end in follower.range)
    lower = max(leader.range[0], allowed_lower)
    upper = min(leader.range[1], allowed_upper)
    ratio = abs(tie.ratio)
    return replace(
        leader,
        range=(lower, upper) if lower < upper else leader.range,
        max_torque=leader.max_torque if has_torque_limit(leader) else follower.max_torque * ratio,
        max_velocity=min(leader.max_velocity, follower.max_velocity / ratio),
        max_acceleration=min(leader.max_acceleration, follower.max_acceleration / ratio),
    )
