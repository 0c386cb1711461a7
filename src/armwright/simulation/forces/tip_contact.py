"""The contact of the tool's tip with surfaces, on plain or traced numbers.

A surface pushes along its normal with a spring and a damper, and never pulls. Along the surface,
the same spring and damper hold the tip until their force reaches Coulomb's limit, and the tip then
slips. That is the model of Cundall and Strack (1979). It sticks without creeping, and needs no
shorter step than the normal spring does.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.description.obstacles import Obstacle
from armwright.simulation.forces.surface import nearest_on
from armwright.simulation.switched_off import may_differ_from
from armwright.type_aliases import Array, Scalar

_TINY = 1e-30  # Under a square root, it keeps a ratio finite.


class Touch(NamedTuple):
    """How the tip lies to one surface. Vectors are in the world's axes.

    Attributes:
        gap: The distance between the two, in m, which is negative if the tip has sunk in.
        normal: The direction in which the surface pushes.
        stretch: How far the tip has pulled the spring along the surface, in m.
        wrench: The surface's force on the tool, and its torque about the tool's origin.
    """

    gap: Scalar
    normal: Array
    stretch: Array
    wrench: Array


class ContactState(NamedTuple):
    """The tool's pose, and its touch with each surface there."""

    X_WT: Array
    touches: list[Touch]

    @property
    def wrench(self) -> Array:
        """That of all the surfaces together."""
        return sum((touch.wrench for touch in self.touches), start=np.zeros(6))


class TipContact:
    """Some surfaces, and a tip that is a ball of some radius about the tool's origin."""

    def __init__(self, surfaces: Sequence[Obstacle], radius: float) -> None:
        self.surfaces = tuple(surfaces)
        self.radius = radius

    def at_rest(self, X_WT: Array) -> ContactState:
        """Return the state of a tip that has been put at a pose, with no friction on it."""
        unstretched = Touch(0.0, np.zeros(3), np.zeros(3), np.zeros(6))
        return self.moved(ContactState(X_WT, [unstretched] * len(self.surfaces)), X_WT, np.zeros(6))

    def moved(self, before: ContactState, X_WT: Array, twist: Array) -> ContactState:
        """Return the state once the tool has gone a short way, to this pose and this twist."""
        touches = [
            self._touch(surface, touch.stretch, before.X_WT, X_WT, twist)
            for surface, touch in zip(self.surfaces, before.touches, strict=True)
        ]
        return ContactState(X_WT, touches)

    def _touch(
        self, surface: Obstacle, stretch: Array, X_before: Array, X_WT: Array, twist: Array
    ) -> Touch:
        contact = surface.contact
        assert contact is not None
        distance, normal = nearest_on(surface, X_WT[:3, 3])
        gap = distance - self.radius
        lever = -self.radius * normal
        velocity = twist[:3] + np.cross(twist[3:], lever)
        push = -contact.stiffness * gap - contact.damping * (normal @ velocity)
        push = np.where(gap < 0, np.maximum(push, 0.0), 0.0)
        if not may_differ_from(contact.friction, 0.0):
            return Touch(gap, normal, np.zeros(3), np.concatenate([push * normal, np.zeros(3)]))

        lever_before = X_before[:3, :3] @ (lever @ X_WT[:3, :3])
        travel = X_WT[:3, 3] - X_before[:3, 3] + lever - lever_before
        stretch = _along_the_surface(stretch + travel, normal)
        holding = contact.stiffness * stretch
        holding = holding + contact.damping * _along_the_surface(velocity, normal)
        limit = contact.friction * push
        friction = -_no_longer_than(limit, holding)
        return Touch(
            gap=gap,
            normal=normal,
            stretch=_no_longer_than(limit / contact.stiffness, stretch),
            wrench=np.concatenate([push * normal + friction, np.cross(lever, friction)]),
        )


def _along_the_surface(vector: Array, normal: Array) -> Array:
    return vector - (normal @ vector) * normal


def _no_longer_than(limit: Scalar, vector: Array) -> Array:
    return vector * np.minimum(1.0, limit / np.sqrt(np.sum(vector * vector) + _TINY))
