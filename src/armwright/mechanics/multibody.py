"""The equations of motion of one description, with any payloads."""

from __future__ import annotations

import copy
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.description.model import Description, Inertia
from armwright.errors import InputError, Place
from armwright.mechanics import dynamics
from armwright.mechanics.friction import dry_friction_numbers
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
    is_parameter: bool = False
    """Whether it is no body by itself, but one of the ten numbers that together describe one."""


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
        self.tree = Tree(description)
        self.is_traced = False
        """Whether its masses or its friction are traced, so that it can't be compiled alone."""
        self._sum_joint_values()
        self._links = _link_inertias(self.tree)
        self._counterbalanced = _counterbalanced_inertias(self.tree)

    def amended(self, description: Description, *, keep_counterbalance: bool) -> Multibody:
        """Return the equations of a description with the same geometry. It may be traced."""
        tree = self.tree.amended(description)
        changed = copy.copy(self)
        changed.tree = tree
        changed.is_traced = self.is_traced or is_traced(_equation_numbers(tree))
        changed._sum_joint_values()  # noqa: SLF001
        pairs = zip(description.links, self.tree.description.links, strict=True)
        if any(link.inertia is not old.inertia for link, old in pairs):
            changed._links = _link_inertias(tree)  # noqa: SLF001
            if not keep_counterbalance:
                changed._counterbalanced = _counterbalanced_inertias(tree)  # noqa: SLF001
        if changed.is_traced or is_traced(changed.armature):
            changed.defect = self.defect
        elif "defect" in vars(changed):
            del changed.defect
        return changed

    def scaled(self, scales: Array) -> Multibody:
        """Return the equations with each joint's links heavier by a factor, for tracing alone."""
        tree = self.tree
        coordinates = {link.name: tree.coordinate_of(link.name) for link in tree.description.links}
        factors = {name: 1.0 if j is None else scales[j] for name, j in coordinates.items()}
        changed = copy.copy(self)
        changed.is_traced = True
        changed.defect = self.defect
        changed._links = _link_inertias(tree, factors)  # noqa: SLF001
        return changed

    def has_equations_of(self, other: Multibody) -> bool:
        """Return whether an amended copy has the same plain inertias and friction as another."""
        has_same_links = self._links is other._links
        return has_same_links and _equation_numbers(self.tree) == _equation_numbers(other.tree)

    def _sum_joint_values(self) -> None:
        tree = self.tree
        self.armature = per_coordinate(tree, [body.joint.armature for body in tree.bodies])
        self.damping = per_coordinate(tree, [body.joint.damping for body in tree.bodies])

    def rigid_torque(self, payloads: Payloads, q: Array, qd: Array, qdd: Array) -> Array:
        """Return the inverse dynamics, without armature or friction."""
        tree = self.tree
        placements = self._placements(q)
        motions = dynamics.body_motions(tree, placements, qd, qdd)
        links = self._links_with([each for each in payloads if each[0].is_parameter])
        total = traced(dynamics.body_torques(tree, placements, motions, links))
        # Each payload is a separate term, so arms that differ only in payload share the other
        # terms.
        for load, mass in payloads:
            if not load.is_parameter:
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
        inertias = self._links_with(payloads)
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

    def _links_with(self, payloads: Payloads) -> list[SpatialInertia]:
        inertias = self._links
        for load, mass in payloads:
            pairs = zip(inertias, self._per_kilogram(load), strict=True)
            inertias = [inertia.plus(added, mass) for inertia, added in pairs]
        return inertias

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
    sums = tree.to_coordinates(body.ratio * coefficient for body, coefficient in pairs)
    return traced(sums) if is_traced(sums) else np.array(sums)


def _link_inertias(tree: Tree, factors: Mapping[str, Scalar] | None = None) -> list[SpatialInertia]:
    """Return each body's inertia. With `factors`, only those links count, each times its factor.

    An inertia is linear in its mass and its factor. So what is traced multiplies plain inertias,
    whose zeros stay zeros.
    """
    plain = []
    multiplied = []
    for link in tree.description.links:
        inertia = link.inertia
        if inertia is None or (factors is not None and link.name not in factors):
            continue
        frame = tree.frames[link.name]
        factor = 1.0 if factors is None else factors[link.name]
        if is_traced(inertia.mass):
            multiplied.append((frame, Inertia(1.0, inertia.com).moments(), factor * inertia.mass))
            inertia = Inertia(0.0, inertia.com, inertia.tensor)
        if is_traced(factor):
            multiplied.append((frame, inertia.moments(), factor))
        else:
            plain.append((frame, factor * inertia.moments()))
    inertias = body_inertias(tree, plain)
    for frame, moments, factor in multiplied:
        pairs = zip(inertias, body_inertias(tree, [(frame, moments)]), strict=True)
        inertias = [total.plus(added, factor) for total, added in pairs]
    return inertias


def _counterbalanced_inertias(tree: Tree) -> list[SpatialInertia] | None:
    """Return the inertias whose weight a counterbalance carries, if there is one."""
    links = [link for link in tree.description.links if link.inertia]
    shares = {link.name: link.gravity_compensation for link in links if link.gravity_compensation}
    return _link_inertias(tree, shares) if shares else None


def _equation_numbers(tree: Tree) -> list[list[Scalar]]:
    """Return those numbers of the equations that may be traced, apart from the armature."""
    numbers = [[body.joint.damping, *dry_friction_numbers(body.joint)] for body in tree.bodies]
    return [*numbers, [link.inertia.mass for link in tree.description.links if link.inertia]]


def _spring_torque(body: Body, q: Array) -> Scalar:
    return body.joint.stiffness * (body.position(q) - body.joint.spring_rest)
