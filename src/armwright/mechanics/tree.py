"""A description as the algorithms want it: moving bodies, each turning or sliding along z."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from armwright.description import transforms
from armwright.description.model import Description, Joint, Link
from armwright.errors import InputError, quoted, suggest
from armwright.type_aliases import Array

WORLD = -1


def exact(matrix: Array) -> Array:
    """Python floats, with rounding dust such as cos(π/2) made 0, so that it folds away."""
    whole = np.round(matrix)
    return np.where(abs(matrix - whole) < 2e-15, whole, matrix).astype(object)


@dataclass(frozen=True, eq=False)
class Body:
    """What one joint moves. The joint's value is ratio * q[coordinate] + offset."""

    link: Link
    joint: Joint
    parent: int
    X_PB: Array
    """Its frame in its parent's, with the joint at zero."""
    coordinate: int
    ratio: float
    offset: float

    @property
    def slides(self) -> bool:
        return self.joint.type == "prismatic"

    def value(self, q: Array) -> Any:
        return self.ratio * q[self.coordinate] + self.offset

    def rate(self, qd: Array) -> Any:
        return self.ratio * qd[self.coordinate]


@dataclass(frozen=True, eq=False)
class Frame:
    body: int
    X_BF: Array


class Tree:
    """Bodies come after their parents. Links behind fixed joints remain as frames."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.size = len(description.free_joints)
        self.bodies: list[Body] = []
        self.frames: dict[str, Frame] = {}
        coordinates = [joint.name for joint in description.free_joints]
        for link in description.links:
            parent = Frame(WORLD, np.eye(4)) if link.parent is None else self.frames[link.parent]
            X_PJ = parent.X_BF @ link.before
            if link.joint is None:
                self.frames[link.name] = Frame(parent.body, X_PJ @ link.after)
                continue
            X_JB, tie = transforms.z_onto(link.joint.axis), description.leader(link.joint)
            self.frames[link.name] = Frame(len(self.bodies), X_JB.T @ link.after)
            self.bodies.append(
                Body(
                    link,
                    link.joint,
                    parent.body,
                    exact(X_PJ @ X_JB),
                    coordinates.index(tie.joint),
                    tie.ratio,
                    tie.offset,
                )
            )
        self._by_joint = {body.joint.name: self.frames[body.link.name] for body in self.bodies}

    def frame(self, name: str | None) -> Frame:
        """A frame by its name or by that of the joint which moves it. None is the tool."""
        name = self.description.tool if name is None else name
        frame = self.frames.get(name) or self._by_joint.get(name)
        if frame is None:
            raise InputError(
                f"the arm has no frame {quoted(str(name))}", suggest(str(name), self.frames)
            )
        return frame

    def chain(self, body: int) -> list[int]:
        """The bodies from the base out to this one."""
        return [] if body == WORLD else [*self.chain(self.bodies[body].parent), body]

    def gather(self, torques: list[Any]) -> list[Any]:
        """The torques on the coordinates that do the same work as these, one to a body."""
        result: list[Any] = [0.0] * self.size
        for body, torque in zip(self.bodies, torques, strict=True):
            result[body.coordinate] += body.ratio * torque
        return result
