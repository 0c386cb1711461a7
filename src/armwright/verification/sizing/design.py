"""A design: a catalogue's row on each joint, and the links that carry those motors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwright.description.drivetrain import Gear
from armwright.description.model import Description, Inertia, Joint
from armwright.mechanics.tree import WORLD, Tree
from armwright.type_aliases import Array
from armwright.verification.sizing.catalog import Row

RATINGS = ("peak_torque", "rated_torque", "max_speed")
"""What a row must keep within. An array of ratings or of needs has them in this order."""


@dataclass(frozen=True, eq=False)
class Choice:
    """A row on one joint, with the joint's own ratio and efficiency if the row gives none."""

    row: Row
    gear_ratio: float
    efficiency: float

    @classmethod
    def of(cls, row: Row, joint: Joint) -> Choice:
        """Put a row on a joint."""
        gear = joint.gear or Gear()
        return cls(
            row=row,
            gear_ratio=row.gear_ratio or float(joint.gear_ratio) or 1.0,
            efficiency=row.efficiency or float(gear.efficiency),
        )

    @property
    def armature(self) -> float:
        """The rotor's inertia at the joint."""
        return self.row.rotor_inertia * self.gear_ratio**2

    @property
    def top_speed(self) -> float:
        """The row's top speed at the joint."""
        return self.row.max_speed / self.gear_ratio

    @property
    def ratings(self) -> tuple[float, float, float]:
        """The `RATINGS` at the joint. The torques are before the gear's losses."""
        row = self.row
        ratio = self.gear_ratio
        return row.peak_torque * ratio, row.rated_torque * ratio, self.top_speed


Design = tuple[Choice, ...]
"""A choice for each free joint, in the arm's order."""


def ratings_of(design: Design) -> Array:
    """Return the ratings, with a row for each joint."""
    return np.array([choice.ratings for choice in design])


def replaced_values(joint: Joint, choice: Choice) -> dict[str, float]:
    """Return what the arm's file gives for a joint and a row replaces, by key.

    A `max_velocity` is often a limit for safety, so only a lower one replaces it.
    """
    values = {"max_torque": joint.max_torque}
    if choice.top_speed < joint.max_velocity:
        values["max_velocity"] = joint.max_velocity
    values["armature"] = joint.armature
    return {key: float(value) for key, value in values.items() if 0 < value < math.inf}


def with_choice(design: Design, j: int, choice: Choice) -> Design:
    """Return the design with another choice on joint `j`."""
    return (*design[:j], choice, *design[j + 1 :])


class Mount(NamedTuple):
    """Where a joint's motor sits: the link that carries it, and the point in that link's frame."""

    link: str
    point: Array


def mounts_of(description: Description) -> list[Mount | None]:
    """Return the mount of each free joint, or None for a motor that the base carries."""
    tree = Tree(description)
    bodies = {body.joint.name: body for body in tree.bodies}
    mounts: list[Mount | None] = []
    for joint in description.free_joints:
        body = bodies[joint.name]
        if body.parent == WORLD:
            mounts.append(None)
            continue
        carrier = tree.bodies[body.parent].link.name
        X_PC = tree.frames[carrier].X_BF
        X_CB = np.linalg.solve(X_PC, body.X_PB.astype(float))
        mounts.append(Mount(carrier, X_CB[:3, 3].round(12)))
    return mounts


def loaded_inertias(
    description: Description, mounts: Sequence[Mount | None], masses: Sequence[float]
) -> dict[str, Inertia]:
    """Return the inertia of each link that carries a mass, with those masses in it."""
    moments: dict[str, Array] = {}
    for mount, mass in zip(mounts, masses, strict=True):
        if mount is None or not mass:
            continue
        own = description.link(mount.link).inertia or Inertia()
        so_far = moments.get(mount.link, own.moments())
        moments[mount.link] = so_far + Inertia(mass, mount.point).moments()
    return {link: Inertia.from_moments(total) for link, total in moments.items()}
