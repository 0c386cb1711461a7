"""True bounds on how far a solid's points move with the joints, on plain or traced numbers.

Joint values here have a last axis with an item for each body, since a joint may follow another.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.mechanics import kinematics
from armwright.mechanics.obstacles.convex import SolidTable
from armwright.mechanics.tree import WORLD, Frame, Tree
from armwright.type_aliases import Array, Scalar


class Excursion(NamedTuple):
    """Bounds for every point of a solid during a stretch of motion, in metres."""

    travel: Array
    """How far it gets from where it starts, or from where it ends."""
    stray: Array
    """How far it gets from the straight line between those two places."""


class Levers:
    """How fast each joint can move each solid.

    Attributes:
        lengths: For each solid and body, the most that a point of the solid moves per unit of the
            body's joint, with all sliding joints at zero.
        grows: For each solid and body, 1 if sliding joints can lengthen that lever, and else 0.
    """

    def __init__(self, tree: Tree, solids: SolidTable) -> None:
        bodies = tree.bodies
        self._coordinates = [body.coordinate for body in bodies]
        self._ratios = np.array([body.ratio for body in bodies])
        self._offsets = np.array([body.offset for body in bodies])
        self._sliding = np.flatnonzero([body.is_prismatic for body in bodies])
        # A point's second derivative by two joints is at most the outer joint's lever if the
        # inner joint turns, and is zero if it slides. Two different joints count twice.
        self._turns = np.zeros((len(bodies), len(bodies)))
        for outer in range(len(bodies)):
            for inner in tree.chain(outer):
                if not bodies[inner].is_prismatic:
                    self._turns[inner, outer] = 1 if inner == outer else 2
        self.lengths = np.zeros((solids.count, len(bodies)))
        self.grows = np.zeros_like(self.lengths)
        for solid in range(solids.count):
            self._measure(tree, solids, solid)

    def extension(self, q: Array, spread: Array) -> Scalar:
        """Return the most that the sliding joints are out in all, within `spread` of q."""
        positions = self._ratios * q[..., self._coordinates] + self._offsets
        farthest = abs(positions) + self._of_bodies(spread)
        return sum(farthest[..., body] for body in self._sliding)

    def excursion(self, levers: Array, change: Array, deviation: Array) -> Excursion:
        """Bound a solid's motion while q changes by so much.

        Args:
            levers: The solid's `lengths`, plus its `grows` times the `extension`.
            change: From the first q to the last.
            deviation: For each coordinate, the most that it differs from a uniform change.
        """
        turned = self._of_bodies(change)
        arcs = levers * turned
        off_line = np.sum(levers * self._of_bodies(deviation), axis=-1)
        bulge = np.sum(arcs * (turned @ self._turns), axis=-1) / 8
        return Excursion(travel=np.sum(arcs, axis=-1) + off_line, stray=bulge + off_line)

    def _of_bodies(self, change: Array) -> Array:
        return abs(self._ratios * change[..., self._coordinates])

    def _measure(self, tree: Tree, solids: SolidTable, solid: int) -> None:
        """Go inwards from a solid, keeping balls whose hull holds it however the joints turn."""
        convex = solids.convex(solid)
        X_BS = solids.X_BS[solid]
        centres = X_BS[:3, 3] + np.outer([-1, 1], X_BS[:3, :3] @ convex.half_axis)
        radii = np.full(2, convex.cover_radius)
        can_grow = False
        for index in reversed(tree.chain(int(solids.bodies[solid]))):
            body = tree.bodies[index]
            if body.is_prismatic:
                self.lengths[solid, index] = 1.0
                can_grow = True
            else:
                radii = radii + np.linalg.norm(centres[:, :2], axis=1)
                centres = centres * [0, 0, 1]
                self.lengths[solid, index] = radii.max()
                self.grows[solid, index] = can_grow
            X_PB = body.X_PB.astype(float)
            centres = centres @ X_PB[:3, :3].T + X_PB[:3, 3]


def body_poses(tree: Tree, q: Array) -> Array:
    """Return the top three rows of each body's pose in the world, and last the world's own."""
    bodies = [*range(len(tree.bodies)), WORLD]
    return np.array([kinematics.pose(tree, q, Frame(body, np.eye(4)))[:3] for body in bodies])
