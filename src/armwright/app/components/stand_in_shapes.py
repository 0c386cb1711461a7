"""The shapes with which the 3D view draws a plane, and a part that has none."""

from __future__ import annotations

import numpy as np

from armwright.description import transforms
from armwright.description.shapes import Shape
from armwright.motion import Part
from armwright.type_aliases import Array

# These are fractions of the arm's reach.
_PLANE_HALF_WIDTH = 1.2
_PLANE_HALF_THICKNESS = 0.004
_MARKER_RADIUS = 0.022


def obstacle_shape(shape: Shape, base: Array, reach: float) -> Shape:
    """Return an obstacle's shape. A plane is a thin slab on its solid side, where the base is."""
    if shape.type != "plane":
        return shape
    x, y, _, _ = np.linalg.inv(shape.X_LS) @ [*base, 1.0]
    half_width = _PLANE_HALF_WIDTH * reach
    half_thickness = _PLANE_HALF_THICKNESS * reach
    X_PS = transforms.translation(np.array([x, y, -half_thickness]))
    return Shape("box", (half_width, half_width, half_thickness), shape.X_LS @ X_PS)


def part_shapes(part: Part, reach: float) -> tuple[Shape, ...]:
    """Return a part's shapes in the tool's frame, or else a ball that marks its centre of mass."""
    centre = transforms.translation(np.asarray(part.com, dtype=np.float64))
    return part.collision or (Shape("sphere", (_MARKER_RADIUS * reach,), centre),)
