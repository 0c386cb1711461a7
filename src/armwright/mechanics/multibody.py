"""The equations of motion of one description, with any payloads."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.description.model import Description
from armwright.errors import InputError, Place
from armwright.mechanics import dynamics
from armwright.mechanics.kinematics import Placement
from armwright.mechanics.spatial_inertia import SpatialInertia, body_inertias
from armwright.mechanics.tree import WORLD, Body, Frame, Tree
from armwright.type_aliases import Array, Scalar

MAX_DYNAMIC_JOINTS = 32
_SINGULAR = 1e-14  # The ratio of a singular mass matrix's least eigenvalue to its greatest.


@dataclass(frozen=True)
class Load:
    """A payload's mass distribution: the 4x4 moments of one kilogram of it, flattened.

    The dynamics are linear in the mass, so the mass itself can stay a kernel's parameter.
    """

    frame: Frame | None
    moments: tuple[float, ...] = ()


LINKS = Load(None)
"""The arm's own links once more, as a load: with a mass of 0.1 they are a tenth heavier."""

Payloads = Sequence[tuple[Load, Scalar]]
"""Each load with its mass."""


class NoDynamicsReason(NamedTuple):
    """Why an arm has kinematics only."""

    place: Place
    problem: str
    fix: str

    def error(self) -> InputError:
        return self.place.error(self.problem, self.fix)


class Multibody:
    """The links, springs and counterbalances of an arm. Its methods take plain or traced q."""

    def __init__(self, description: Description) -> None:
        tree = Tree(description)
        self.tree = tree
        self.armature = per_coordinate(tree, [body.joint.armature for body in tree.bodies])
        self.damping = per_coordinate(tree, [body.joint.damping for body in tree.bodies])
        masses = []
        counterbalanced = []
        for link in description.links:
            if not link.inertia:
                continue
            frame = tree.frames[link.name]
            moments = link.inertia.moments()
            masses.append((frame, moments))
            if link.gravity_compensation:
                counterbalanced.append((frame, link.gravity_compensation * moments))
        self._links = body_inertias(tree, masses)
        self._counterbalanced = body_inertias(tree, counterbalanced) if counterbalanced else None

    def rigid_torque(self, payloads: Payloads, q: Array, qd: Array, qdd: Array) -> Array:
        """Return the inverse dynamics, without armature or friction."""
        tree = self.tree
        placements = self._placements(q)
        motions = dynamics.body_motions(tree, placements, qd, qdd)
        total = traced(dynamics.body_torques(tree, placements, motions, self._links))
        # Each payload is a separate term, so arms that differ only in payload share the other
        # terms.
        for load, mass in payloads:
            inertias = self._per_kilogram(load)
            total += mass * traced(dynamics.body_torques(tree, placements, motions, inertias))
        return traced(tree.to_coordinates(total + self.passive_torques(q)))

    def passive_torques(self, q: Array) -> Array:
        """Return what springs and counterbalances add to each body's torque."""
        tree = self.tree
        total = traced([_spring_torque(body, q) for body in tree.bodies])
        if self._counterbalanced:
            placements = self._placements(q)
            still = np.zeros(tree.size, dtype=object)
            motions = dynamics.body_motions(tree, placements, still, still)
            weights = dynamics.body_torques(tree, placements, motions, self._counterbalanced)
            for index, body in enumerate(tree.bodies):
                if body.joint.is_counterbalanced:
                    total[index] -= weights[index]
        return total

    def mass_matrix(self, payloads: Payloads, armature: Array, q: Array) -> Array:
        """Return the n x n mass matrix, with `armature` on its diagonal."""
        inertias = self._links
        for load, mass in payloads:
            pairs = zip(inertias, self._per_kilogram(load), strict=True)
            inertias = [inertia.plus(added, mass) for inertia, added in pairs]
        return dynamics.mass_matrix(self.tree, self._placements(q), inertias, armature)

    def regressor(self, loads: Sequence[Load], q: Array, qd: Array, qdd: Array) -> Array:
        """Return a column of n torques for one unit of each load."""
        tree = self.tree
        placements = self._placements(q)
        motions = dynamics.body_motions(tree, placements, qd, qdd)
        columns = []
        for load in loads:
            torques = dynamics.body_torques(tree, placements, motions, self._per_kilogram(load))
            columns.append(tree.to_coordinates(torques))
        return traced(columns).T

    @functools.cached_property
    def defect(self) -> NoDynamicsReason | None:
        """Why this arm has no dynamics, or None if it has them."""
        description = self.tree.description
        for flaw in description.flaws:
            if description.spoils_dynamics(flaw):
                return NoDynamicsReason(flaw.place, flaw.problem, flaw.fix)
        joints = len(self.tree.bodies)
        if joints > MAX_DYNAMIC_JOINTS:
            return NoDynamicsReason(
                Place(description.file),
                f"has {joints} joints; dynamics take at most {MAX_DYNAMIC_JOINTS}",
                "Fix the joints that don't matter to the move.",
            )
        if body := self._body_without_mass():
            return NoDynamicsReason(
                body.link.place,
                f"link '{body.link.name}', which joint '{body.joint.name}' moves, has no mass "
                "given, and dynamics need one",
                "Give it a mass and an inertia; write a mass of 0 if it has none.",
            )
        if body := self._body_without_inertia():
            return NoDynamicsReason(
                body.link.place,
                f"the mass matrix is singular: link '{body.link.name}' has no inertia against "
                f"joint '{body.joint.name}'",
                "Give the link a mass and an inertia, or the joint an armature.",
            )
        return None

    def _placements(self, q: Array) -> list[Placement]:
        return [Placement(body, q) for body in self.tree.bodies]

    def _per_kilogram(self, load: Load) -> list[SpatialInertia]:
        if load.frame is None:
            return self._links
        return body_inertias(self.tree, [(load.frame, np.reshape(load.moments, (4, 4)))])

    def _body_without_mass(self) -> Body | None:
        """Return the first body for which the description gives no mass, not even 0."""
        tree = self.tree
        with_mass = {WORLD}
        with_mass |= {tree.frames[x.name].body for x in tree.description.links if x.inertia}
        return next((body for i, body in enumerate(tree.bodies) if i not in with_mass), None)

    def _body_without_inertia(self) -> Body | None:
        """Return the outermost body that makes the mass matrix singular, if it is singular."""
        # A matrix that is singular at a generic pose is singular everywhere.
        q = 0.4 + 0.37 * np.sqrt(np.arange(2, self.tree.size + 2))
        values, vectors = np.linalg.eigh(self.mass_matrix((), self.armature, q).astype(float))
        if values[0] > _SINGULAR * values[-1]:
            return None
        free_motion = vectors[:, 0]
        outermost = np.flatnonzero(abs(free_motion) > 0.1).max()
        return next(
            body
            for body in self.tree.bodies
            if body.coordinate == outermost and not body.joint.follows
        )


def per_coordinate(tree: Tree, coefficients: Sequence[float]) -> Array:
    """Reflect each body's armature, damping or stiffness to its coordinate by ratio², and sum."""
    pairs = zip(tree.bodies, coefficients, strict=True)
    return np.array(tree.to_coordinates(body.ratio * coefficient for body, coefficient in pairs))


def _spring_torque(body: Body, q: Array) -> Scalar:
    return body.joint.stiffness * (body.position(q) - body.joint.spring_rest)
