"""The moving solids as rows of numbers, which compiled code reads from a table.

A solid is all the points within `margin` of its core. The core is the sum of a box, an ellipsoid
and a hull, of which most have no size: a capsule's core is a box that is only a line, and a
cylinder's is that line plus an ellipsoid that is only a disc.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.compiler.nests import flatten
from armwright.description import transforms
from armwright.description.shapes import Shape
from armwright.mechanics.collision_scene import hull_corners
from armwright.mechanics.obstacles.solids import Solid
from armwright.type_aliases import Array, Scalar

TINY = 1e-100
"""Prevents a division by zero, and changes no other quotient."""


class Convex(NamedTuple):
    """A solid in its own frame S, whose origin is inside it. Lengths are in metres."""

    half_sizes: Array
    semi_axes: Array
    half_axis: Array
    """From the origin to one end of the axis of a capsule that covers the solid."""
    cover_radius: Scalar
    margin: Scalar
    thickness: Scalar
    """The radius of the largest ball about the origin that is within the solid."""
    hull: Scalar
    """Its number in the `HullTable`, or 0."""

    @classmethod
    def from_row(cls, row: Array) -> Convex:
        """Read a row of `SolidTable.rows`, plain or traced."""
        return cls(row[0:3], row[3:6], row[6:9], *row[9:])

    def farthest(self, direction: Array) -> Array:
        """Return the point of the core that is farthest along a direction, without its hull."""
        stretched = self.semi_axes * direction
        length = np.sqrt(np.sum(stretched * stretched, axis=-1, keepdims=True) + TINY)
        return np.sign(direction) * self.half_sizes + self.semi_axes * stretched * (1 / length)


class SolidTable:
    """The numbers of some solids. After them comes each one's origin, as a solid that is a point.

    Attributes:
        count: The number of solids, without those points.
        rows: A `Convex` for each.
        bodies: The body that each is fixed to.
        X_BS: The pose of each in its body.
        hulls: The corners of each hull, in its solid's frame.
    """

    def __init__(self, solids: Sequence[Solid]) -> None:
        self.count = len(solids)
        self.hulls: list[Array] = []
        rows = []
        poses = []
        for solid in solids:
            X_BS = solid.frame.X_BF @ solid.shape.X_LS
            if solid.shape.mesh is None:
                convex = _primitive(solid.shape)
            else:
                corners = hull_corners(solid.shape)
                centre = corners.mean(axis=0)
                X_BS = X_BS @ transforms.translation(centre)
                self.hulls.append(corners - centre)
                convex = _hull(self.hulls[-1], len(self.hulls))
            rows.append(flatten(convex))
            poses.append(X_BS)
        numbers = np.array(rows, dtype=float)
        self.rows = np.vstack([numbers, np.zeros_like(numbers)])
        self.bodies = np.array([solid.frame.body for solid in solids] * 2)
        self.X_BS = np.array(poses * 2, dtype=float)

    def convex(self, solid: int) -> Convex:
        """Return one solid."""
        return Convex.from_row(self.rows[solid])

    def farthest(self, solid: int, directions: Array) -> Array:
        """Return the point of a solid's core that is farthest along each row of directions."""
        convex = self.convex(solid)
        if not convex.hull:
            return convex.farthest(directions)
        corners = self.hulls[int(convex.hull) - 1]
        return corners[(directions @ corners.T).argmax(axis=1)]


def _primitive(shape: Shape) -> Convex:
    nothing = np.zeros(3)
    if shape.type in ("box", "ellipsoid"):
        sizes = np.array(shape.size, dtype=float)
        longest = sizes.argmax()
        is_box = shape.type == "box"
        others = np.delete(sizes, longest)
        return Convex(
            half_sizes=sizes if is_box else nothing,
            semi_axes=nothing if is_box else sizes,
            half_axis=sizes * np.eye(3)[longest],
            cover_radius=np.hypot(*others) if is_box else others.max(),
            margin=0.0,
            thickness=sizes.min(),
            hull=0,
        )
    radius = shape.size[0]
    half_length = 0.0 if shape.type == "sphere" else shape.size[1]
    half_axis = np.array([0.0, 0.0, half_length])
    is_cylinder = shape.type == "cylinder"
    return Convex(
        half_sizes=half_axis,
        semi_axes=np.array([radius, radius, 0.0]) if is_cylinder else nothing,
        half_axis=half_axis,
        cover_radius=radius,
        margin=0.0 if is_cylinder else radius,
        thickness=min(radius, half_length) if is_cylinder else radius,
        hull=0,
    )


def _hull(corners: Array, number: int) -> Convex:
    from scipy.spatial import ConvexHull

    _, principal_axes = np.linalg.eigh(corners.T @ corners)
    axis = principal_axes[:, -1]
    along = corners @ axis
    across = np.linalg.norm(corners - np.outer(along, axis), axis=1)
    radius = across.max()
    half_length = max((abs(along) - np.sqrt(radius**2 - across**2)).max(), 0.0)
    return Convex(
        half_sizes=np.zeros(3),
        semi_axes=np.zeros(3),
        half_axis=half_length * axis,
        cover_radius=radius,
        margin=0.0,
        thickness=-ConvexHull(corners).equations[:, 3].max(),
        hull=number,
    )
