"""The kinematic tree of a description: moving bodies, each of which turns or slides along its z."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from armwright.description import transforms
from armwright.description.model import Description, Joint, Link
from armwright.errors import InputError, quoted, suggest
from armwright.type_aliases import Array, Scalar

WORLD = -1
"""The index that stands for the world, where a body's is expected."""
ROUNDING = 2e-15
"""A relative difference that is smaller than this counts as rounding error."""


def as_constants(matrix: Array) -> Array:
    """Return a matrix as Python floats, which can be mixed with traced values.

    An entry within rounding error of a whole number, such as cos(π/2), becomes that number.
    Tracing can then drop the products with it.
    """
    whole = np.round(matrix)
    return np.where(abs(matrix - whole) < ROUNDING, whole, matrix).astype(object)


@dataclass(frozen=True, eq=False)
class Body:
    """The rigid body of one joint. The joint's position is ratio * q[coordinate] + offset."""

    link: Link
    joint: Joint
    parent: int
    X_PB: Array
    """The body's frame in its parent's, with the joint at zero."""
    coordinate: int
    ratio: float
    offset: float

    @property
    def is_prismatic(self) -> bool:
        return self.joint.type == "prismatic"

    def position(self, q: Array) -> Scalar:
        """Return the position of the body's joint."""
        return self.ratio * q[self.coordinate] + self.offset

    def rate(self, qd: Array) -> Scalar:
        """Return the joint's velocity or, if given qdd, its acceleration."""
        return self.ratio * qd[self.coordinate]


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame F that is fixed to the body B with this index, or to the `WORLD`."""

    body: int
    X_BF: Array


class Tree:
    """An arm's bodies, each after its parent. A link behind a fixed joint remains as a frame."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.size = len(description.free_joints)
        """The number of coordinates, n. A joint that follows another has none of its own."""
        self.bodies: list[Body] = []
        self.frames: dict[str, Frame] = {}
        coordinates = [joint.name for joint in description.free_joints]
        for link in description.links:
            parent = Frame(WORLD, np.eye(4)) if link.parent is None else self.frames[link.parent]
            X_PJ = parent.X_BF @ link.before
            if link.joint is None:
                self.frames[link.name] = Frame(parent.body, X_PJ @ link.after)
                continue
            X_JB = transforms.z_onto(link.joint.axis)
            leader = description.leader(link.joint)
            self.frames[link.name] = Frame(len(self.bodies), X_JB.T @ link.after)
            body = Body(
                link=link,
                joint=link.joint,
                parent=parent.body,
                X_PB=as_constants(X_PJ @ X_JB),
                coordinate=coordinates.index(leader.joint),
                ratio=leader.ratio,
                offset=leader.offset,
            )
            self.bodies.append(body)
        self._by_joint = {body.joint.name: self.frames[body.link.name] for body in self.bodies}

    def amended(self, description: Description) -> Tree:
        """Return the tree of a description with the same geometry. It shares these frames."""
        tree = copy.copy(self)
        tree.description = description
        tree.bodies = [
            replace(
                body,
                link=description.link(body.link.name),
                joint=description.joints[body.joint.name],
            )
            for body in self.bodies
        ]
        return tree

    def coordinate_of(self, link: str) -> int | None:
        """Return the coordinate of the nearest joint that moves a link, or None in the base."""
        body = self.frames[link].body
        return None if body == WORLD else self.bodies[body].coordinate

    def frame(self, name: str | None) -> Frame:
        """Find a frame by its name, or by that of the joint which moves it. None is the tool."""
        name = self.description.tool if name is None else name
        frame = self.frames.get(name) or self._by_joint.get(name)
        if frame is None:
            raise InputError(
                f"the arm has no frame {quoted(str(name))}", suggest(str(name), self.frames)
            )
        return frame

    def chain(self, body: int) -> list[int]:
        """Return the bodies from the base out to this one."""
        return [] if body == WORLD else [*self.chain(self.bodies[body].parent), body]

    def to_coordinates(self, torques: Iterable[Scalar]) -> list[Scalar]:
        """Map a torque for each body to the n generalised torques, by virtual work."""
        result: list[Scalar] = [0.0] * self.size
        for body, torque in zip(self.bodies, torques, strict=True):
            result[body.coordinate] += body.ratio * torque
        return result
