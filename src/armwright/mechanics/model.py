"""The equations of motion of one description, with any payloads."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwright.compiler.arrays import traced
from armwright.description.model import Description
from armwright.errors import Place
from armwright.mechanics import dynamics
from armwright.mechanics.kinematics import Placement
from armwright.mechanics.masses import Mass, distribute
from armwright.mechanics.tree import WORLD, Frame, Tree
from armwright.type_aliases import Array

MAX_DYNAMIC_JOINTS = 32


@dataclass(frozen=True)
class Load:
    """Where and how a payload's mass lies: the 4x4 moments of one kilogram of it, flat.

    The dynamics are linear in the mass, so the mass itself can stay a parameter.
    """

    frame: Frame | None
    moments: tuple[float, ...] = ()


LINKS = Load(None)
"""The arm's own links once more, as a load: with a mass of 0.1 they are a tenth heavier."""


Payloads = Sequence[tuple[Load, Any]]


class Model:
    def __init__(self, description: Description) -> None:
        self.tree = tree = Tree(description)
        self.armature, self.damping = (
            np.array(tree.gather([b.ratio * getattr(b.joint, key) for b in tree.bodies]))
            for key in ("armature", "damping")
        )
        links = [(link, link.inertia.moments()) for link in description.links if link.inertia]
        self._links = distribute(tree, ((tree.frames[link.name], J) for link, J in links))
        lifted = [
            (tree.frames[link.name], link.gravity_compensation * J)
            for link, J in links
            if link.gravity_compensation
        ]
        self._lifted = distribute(tree, lifted) if lifted else None

    def rigid_torque(self, payloads: Payloads, q: Array, qd: Array, qdd: Array) -> Array:
        """Inverse dynamics of the links, springs and counterbalances: no armature or friction."""
        tree, steps = self.tree, [Placement(body, q) for body in self.tree.bodies]
        moving = dynamics.motions(tree, steps, qd, qdd)
        total = traced(dynamics.torques(tree, steps, moving, self._links))
        # Each payload is a term of its own, so two arms that differ in it share all the rest.
        for load, mass in payloads:
            total += mass * traced(dynamics.torques(tree, steps, moving, self._per_kilogram(load)))
        return traced(tree.gather(list(total + self.passive(q))))

    def passive(self, q: Array) -> Array:
        """What springs and counterbalances add to each body's torque."""
        tree, rest = self.tree, np.zeros(self.tree.size, dtype=object)
        total = traced(
            [b.joint.stiffness * (b.value(q) - b.joint.spring_rest) for b in tree.bodies]
        )
        if self._lifted:
            steps = [Placement(body, q) for body in tree.bodies]
            at_rest = dynamics.motions(tree, steps, rest, rest)
            lifts = dynamics.torques(tree, steps, at_rest, self._lifted)
            for index, body in enumerate(tree.bodies):
                if body.joint.is_counterbalanced:
                    total[index] -= lifts[index]
        return total

    def mass_matrix(self, payloads: Payloads, armature: Array, q: Array) -> Array:
        masses = self._links
        for load, mass in payloads:
            masses = [
                a.plus(b, mass) for a, b in zip(masses, self._per_kilogram(load), strict=True)
            ]
        steps = [Placement(body, q) for body in self.tree.bodies]
        return dynamics.mass_matrix(self.tree, steps, masses, armature)

    def regressor(self, loads: Sequence[Load], q: Array, qd: Array, qdd: Array) -> Array:
        """A column of torques for one unit of each load."""
        tree, steps = self.tree, [Placement(body, q) for body in self.tree.bodies]
        moving = dynamics.motions(tree, steps, qd, qdd)
        each = (dynamics.torques(tree, steps, moving, self._per_kilogram(load)) for load in loads)
        return traced([tree.gather(torques) for torques in each]).T

    def _per_kilogram(self, load: Load) -> list[Mass]:
        if load.frame is None:
            return self._links
        return distribute(self.tree, [(load.frame, np.reshape(load.moments, (4, 4)))])

    @functools.cached_property
    def obstacle(self) -> tuple[Place, str, str] | None:
        """Why this arm has no dynamics, if it has none: the place, the problem and the fix."""
        tree, description = self.tree, self.tree.description
        for flaw in description.flaws:
            if description.spoils_dynamics(flaw):
                return flaw.place, flaw.problem, flaw.fix
        if len(tree.bodies) > MAX_DYNAMIC_JOINTS:
            return (
                Place(description.file),
                f"has {len(tree.bodies)} joints; dynamics take at most {MAX_DYNAMIC_JOINTS}",
                "Fix the joints that don't matter to the move.",
            )
        weighed = {WORLD, *(tree.frames[x.name].body for x in description.links if x.inertia)}
        for index, body in enumerate(tree.bodies):
            if index not in weighed:
                return (
                    body.link.place,
                    f"link '{body.link.name}', which joint '{body.joint.name}' moves, has no mass "
                    "given, and dynamics need one",
                    "Give it a mass and an inertia; write a mass of 0 if it has none.",
                )
        # A matrix that is singular at a pose with no special angles is singular everywhere.
        q = 0.4 + 0.37 * np.sqrt(np.arange(2, tree.size + 2))
        values, vectors = np.linalg.eigh(self.mass_matrix((), self.armature, q).astype(float))
        if values[0] > 1e-14 * values[-1]:
            return None
        coordinate = np.flatnonzero(abs(vectors[:, 0]) > 0.1)[-1]
        body = next(b for b in tree.bodies if b.coordinate == coordinate and not b.joint.follows)
        return (
            body.link.place,
            f"the mass matrix is singular: link '{body.link.name}' has no inertia against "
            f"joint '{body.joint.name}'",
            "Give the link a mass and an inertia, or the joint an armature.",
        )
