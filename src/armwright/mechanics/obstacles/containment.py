"""Whether a point is inside a closed mesh, by counting the triangles that a ray from it crosses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.program import Program
from armwright.mechanics.obstacles.pieces import Piece, PieceTable
from armwright.type_aliases import Array, Scalar

# No drawing has this direction, so the ray does not run along a face or through an edge.
_RAY = np.array(
    [0.3713906763541037, 0.5570860145311556 + np.pi / 100, 0.7427813527082074 - np.e / 100]
)
_PADDING = 1e-9  # Boxes grow by this much, in metres, since a flat one could be missed.


class _Count(NamedTuple):
    row: Scalar
    winding: Scalar
    """How many more oriented shells the ray has left than it has entered."""
    is_odd: Scalar
    """Whether it has crossed other closed shells an odd number of times."""


def is_inside(
    program: Program, pieces: PieceTable, root: Scalar, end: Scalar, point: Array
) -> Scalar:
    """Trace whether a point of the world is inside the mesh with the rows from `root` to `end`."""

    def visit(count: _Count) -> tuple[_Count, Scalar]:
        piece = Piece.from_row(program.lookup(pieces.rows, count.row))
        start = piece.to_own_frame(point)
        ray = _RAY @ piece.X_WP[:, :3]
        crosses = np.where((count.row < end) & _meets_triangle(piece, start, ray), 1.0, 0.0)
        row = np.where(_meets_box(piece, start, ray), count.row + 1, piece.after)
        counted = _Count(
            row=row,
            winding=count.winding + crosses * piece.is_oriented * np.sign(ray[2]),
            is_odd=abs(count.is_odd - crosses * piece.is_unoriented),
        )
        return counted, ~(row < end)

    count = program.until(visit, _Count(root, 0.0, 0.0))
    return (count.winding != 0) | (count.is_odd != 0)


def _meets_box(piece: Piece, start: Array, ray: Array) -> Array:
    middle = -start / ray
    half_span = (piece.half_sizes + _PADDING) / abs(ray)
    return np.maximum(np.max(middle - half_span), 0.0) <= np.min(middle + half_span)


def _meets_triangle(piece: Piece, start: Array, ray: Array) -> Array:
    along = -start[2] / ray[2]
    x, y = (piece.corners - (start[:2] + along * ray[:2])).T
    areas = x * y[[1, 2, 0]] - y * x[[1, 2, 0]]
    return (along > 0) & (np.min(areas) > 0)
