"""The solids that are the tool's tip, and the shapes that go into a surface along with it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.program import Program
from armwright.description.obstacles import Obstacle
from armwright.description.shapes import Shape
from armwright.mechanics import kinematics
from armwright.mechanics.arm import Arm, model_of
from armwright.mechanics.obstacles.convex import SolidTable
from armwright.mechanics.obstacles.pair_distances import PRECISION, PairDistances, Placed
from armwright.mechanics.obstacles.penetration import widest_gap
from armwright.mechanics.obstacles.pieces import PieceTable
from armwright.mechanics.obstacles.solids import Solid
from armwright.mechanics.tree import Frame
from armwright.type_aliases import Array, Scalar

NEAR_THE_TIP = 0.015
"""A shape of the tool that comes this near the tip, in metres, is at the tip."""

_SLACK = 3e-3  # In metres. It lets a blunt tool tilt a little.
_OTHER_POSE = 0.7  # How far each joint is moved, to see what stays with the tip.


class Tip:
    """A point or a ball at the tool's origin. Fingers that can move are taken nearest to zero.

    Attributes:
        radius: That of the ball, in metres.
        is_tip: For each solid, whether it is the tip itself, or a point that never leaves it.
        is_at_tip: For each other solid, whether it is the tool's and is `NEAR_THE_TIP`.
        allowed_lead: By how much those may reach farther towards a surface than the tip, in metres.
            It is 3 mm more than they do on the side where they stick out least.
    """

    def __init__(self, arm: Arm, solids: Sequence[Solid], table: SolidTable) -> None:
        self._tree = model_of(arm).tree
        self._table = table
        self.radius = self._tree.description.tool_radius
        q = np.clip(0.0, *arm.range.T)
        poses = np.array([q, q + _OTHER_POSE])
        X_WT = arm.pose(poses)
        tips = X_WT[:, :3, 3]
        ball = Obstacle("tip", Shape("sphere", (self.radius,), X_WT[0]))
        pairs = PairDistances(arm, table, PieceTable([ball]))
        self._hulls = pairs.hulls
        numbers = np.arange(len(solids))
        X_WS = pairs.poses(poses, np.array([[0], [1]]), numbers)

        off_centre = np.linalg.norm(X_WS[..., 3] - tips[:, None], axis=-1).max(axis=0)
        radii = np.array([_radius_as_a_tip(solid) for solid in solids])
        self.is_tip = off_centre + radii <= self.radius + PRECISION
        distances = pairs.bounds(Placed(numbers, np.zeros_like(numbers), X_WS[0]), np.inf).lower
        is_tool = np.array([solid.is_tool for solid in solids])
        self.is_at_tip = is_tool & ~self.is_tip & (distances <= NEAR_THE_TIP + PRECISION)
        self.allowed_lead = max(self._depth_in_shapes(X_WS[0], tips[0]) - self.radius, 0.0) + _SLACK

    def lead(self, program: Program, q: Array, direction_W: Array) -> Scalar:
        """Trace how much farther than the tip the shapes at it reach along a unit vector."""
        table = self._table
        origin = kinematics.pose(self._tree, q, self._tree.frame(None))[:3, 3]
        reaches = []
        for solid in np.flatnonzero(self.is_at_tip).tolist():
            convex = table.convex(solid)
            frame = Frame(int(table.bodies[solid]), table.X_BS[solid])
            X_WS = kinematics.pose(self._tree, q, frame)
            direction_S = traced(direction_W @ X_WS[:3, :3])
            if convex.hull:
                point_S = self._hulls.farthest(program, convex.hull, direction_S)
            else:
                point_S = convex.farthest(direction_S)
            of_origin = (X_WS[:3, 3] - origin) @ direction_W
            reaches.append(of_origin + point_S @ direction_S + convex.margin)
        return np.max(traced(reaches)) - self.radius

    def _depth_in_shapes(self, X_WS: Array, origin: Array) -> float:
        """Return how deep the tool's origin is in the convex hull of the shapes at the tip."""
        solids = np.flatnonzero(self.is_at_tip).tolist()
        if not solids:
            return 0.0

        def nearest_of(solid: int, directions: Array) -> Array:
            R_WS = X_WS[solid, :, :3]
            on_core = self._table.farthest(solid, -directions @ R_WS) @ R_WS.T
            margin = self._table.convex(solid).margin
            return np.asarray(X_WS[solid, :, 3] + on_core - margin * directions - origin)

        def nearest(directions: Array) -> Array:
            points = np.array([nearest_of(solid, directions) for solid in solids])
            best = np.sum(points * directions, axis=-1).argmin(axis=0)
            return points[best, np.arange(len(directions))]

        gap, _ = widest_gap(nearest, hint=X_WS[solids[0], :, 2])
        return -gap


def _radius_as_a_tip(solid: Solid) -> float:
    """Return the radius of a ball of the tool, 0 for a point of the arm, and otherwise inf."""
    if solid.shape.type != "sphere" or solid.part is not None:
        return np.inf
    (radius,) = solid.shape.size
    return radius if solid.is_tool or radius == 0 else np.inf
