"""The obstacles as convex pieces, which compiled code reads from a table.

A primitive is one piece. A mesh is a tree of boxes with a triangle at each leaf. The table lists a
box before all that is in it, so a search goes to the next row to look inside, or else to `after`.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.description import transforms
from armwright.description.obstacles import Obstacle
from armwright.description.shapes import Shape
from armwright.mechanics.obstacles.convex import TINY
from armwright.mechanics.obstacles.triangles import box_tree, closed_shells, flat_frames
from armwright.type_aliases import Array, Scalar

PIECE_WIDTH = 34
_HALF_WORLD = 1e4  # A half-space is a cube with this half size, in metres.


class Piece(NamedTuple):
    """All the points within `margin` of a box, a cylinder or a triangle, in its own frame P.

    Lengths are in metres. A field that says whether something holds is 1 or 0.
    """

    X_WP: Array
    """The top three rows of its pose in the world."""
    half_sizes: Array
    """Those of the box, or of the box around the cylinder or the triangle."""
    corners: Array
    """The x and y of a triangle's corners, anticlockwise."""
    margin: Array
    after: Array
    """The first row that is not this piece, or inside it."""
    obstacle: Array
    is_branch: Array
    """Whether it only stands for the pieces inside it."""
    is_cylinder: Array
    is_triangle: Array
    thickness: Array
    """The radius of the largest ball within it. A branch has that of its triangles."""
    interior: Array
    """A bound on how far a point inside a closed mesh is from its surface, and otherwise 0."""
    is_oriented: Array
    """Whether a triangle is of a closed shell whose faces agree on which side is out."""
    is_unoriented: Array
    """Whether a triangle is of any other closed shell."""
    sample: Array
    """The row of a triangle inside a branch. Any other piece has its own row here."""
    second_child: Array
    radius: Array
    """That of the ball around it."""

    @classmethod
    def from_row(cls, row: Array) -> Piece:
        """Read a row, plain or traced. Given a transposed table, each field is a view of it."""
        rest = row.shape[1:]
        return cls(
            row[:12].reshape(3, 4, *rest), row[12:15], row[15:21].reshape(3, 2, *rest), *row[21:]
        )

    def to_own_frame(self, point_W: Array) -> Array:
        """Express a point of the world in P."""
        return (point_W - self.X_WP[:, 3]) @ self.X_WP[:, :3]

    def farthest(self, direction: Array) -> Array:
        """Return the point of the core that is farthest along a direction, or along each row."""
        flat = direction[..., :2]
        of_box = np.sign(direction) * self.half_sizes
        length = np.sqrt(np.sum(flat * flat, axis=-1, keepdims=True) + TINY)
        of_disc = flat * (self.half_sizes[0] / length)
        of_triangle = self.corners[0]
        for corner in self.corners[1:]:
            gain = np.sum(flat * (corner - of_triangle), axis=-1, keepdims=True)
            of_triangle = np.where(gain > 0, corner, of_triangle)
        across = np.where(self.is_cylinder, of_disc, of_box[..., :2])
        across = np.where(self.is_triangle, of_triangle, across)
        return np.concatenate([across, of_box[..., 2:]], axis=-1)

    def distance_at_most(self, point: Array) -> Scalar:
        """Trace a point's signed distance from a box's or cylinder's core. A triangle gives inf."""
        beyond = abs(point) - self.half_sizes
        radial = np.linalg.norm(point[:2]) - self.half_sizes[0]
        beyond[0] = np.where(self.is_cylinder, radial, beyond[0])
        beyond[1] = np.where(self.is_cylinder, -_HALF_WORLD, beyond[1])
        distance = np.linalg.norm(np.maximum(beyond, 0.0)) + np.minimum(np.max(beyond), 0.0)
        return np.where(self.is_triangle, np.inf, distance)


class PieceTable:
    """The pieces of some obstacles.

    Attributes:
        rows: A `Piece` for each.
        columns: A `Piece` whose fields have a last axis with all of them.
        roots: The first row of each obstacle.
        is_closed: Whether each obstacle is a mesh with a closed shell.
        has_closed_mesh: Whether any is.
    """

    def __init__(self, obstacles: Sequence[Obstacle]) -> None:
        blocks = [np.empty((0, PIECE_WIDTH))]
        roots = []
        first = 0
        for number, obstacle in enumerate(obstacles):
            shape = obstacle.shape
            block = _primitive_rows(shape) if shape.mesh is None else _mesh_rows(shape)
            pieces = Piece.from_row(block.T)
            pieces.radius[:] = np.linalg.norm(pieces.half_sizes, axis=0) + pieces.margin
            pieces.obstacle[:] = number
            for row_numbers in (pieces.after, pieces.sample, pieces.second_child):
                row_numbers += first
            blocks.append(block)
            roots.append(first)
            first += len(block)
        self.rows = np.concatenate(blocks)
        self.columns = Piece.from_row(self.rows.T)
        self.roots = np.array(roots, dtype=int)
        self.is_closed = self.columns.interior[self.roots] > 0
        self.has_closed_mesh = bool(self.is_closed.any())

    def moved(self, offset: Array) -> PieceTable:
        """Return the same obstacles, all moved by an offset in the world."""
        moved = copy.copy(self)
        moved.rows = self.rows.copy()
        moved.columns = Piece.from_row(moved.rows.T)
        moved.columns.X_WP[:, 3] += offset[:, None]
        return moved

    def open_meshes(self) -> list[int]:
        """Return the obstacles that have triangles which enclose nothing."""
        columns = self.columns
        is_loose = columns.is_triangle > columns.is_oriented + columns.is_unoriented
        return np.unique(columns.obstacle[is_loose]).astype(int).tolist()


def _primitive_rows(shape: Shape) -> Array:
    rows = np.zeros((1, PIECE_WIDTH))
    piece = Piece.from_row(rows.T)
    X_WP = shape.X_LS
    margin = shape.size[0] if shape.type in ("sphere", "capsule") else 0.0
    if shape.type == "plane":
        half_sizes = np.full(3, _HALF_WORLD)
        X_WP = X_WP @ transforms.translation(np.array([0.0, 0.0, -_HALF_WORLD]))
    elif shape.type == "box":
        half_sizes = np.array(shape.size)
    elif shape.type == "cylinder":
        half_sizes = np.array(shape.size)[[0, 0, 1]]
    elif shape.type == "capsule":
        half_sizes = np.array([0.0, 0.0, shape.size[1]])
    elif shape.type == "sphere":
        half_sizes = np.zeros(3)
    else:
        raise ValueError(f"an obstacle can't be of the type {shape.type!r}")
    piece.X_WP[..., 0] = X_WP[:3]
    piece.half_sizes[:, 0] = half_sizes
    piece.margin[:] = margin
    piece.after[:] = 1
    piece.is_cylinder[:] = shape.type == "cylinder"
    piece.thickness[:] = half_sizes.min() + margin
    return rows


def _mesh_rows(shape: Shape) -> Array:
    assert shape.mesh is not None
    vertices, faces = shape.mesh.triangles
    triangles = np.asarray(vertices, dtype=float)[faces]
    tree = box_tree(triangles)
    is_leaf = tree.triangle >= 0
    of_leaves = tree.triangle[is_leaf]
    X_MT, corners = flat_frames(triangles[of_leaves])
    is_oriented, is_unoriented = closed_shells(triangles)

    X_MP = np.tile(np.eye(4), (len(is_leaf), 1, 1))
    X_MP[:, :3, 3] = (tree.low + tree.high) / 2
    X_MP[is_leaf] = X_MT
    half_sizes = (tree.high - tree.low) / 2
    interior = half_sizes[0].min() if (is_oriented | is_unoriented).any() else 0.0
    half_sizes[is_leaf, :2] = abs(corners).max(axis=1)
    half_sizes[is_leaf, 2] = 0.0

    rows = np.zeros((len(is_leaf), PIECE_WIDTH))
    pieces = Piece.from_row(rows.T)
    pieces.X_WP[:] = np.moveaxis((shape.X_LS @ X_MP)[:, :3], 0, -1)
    pieces.half_sizes[:] = half_sizes.T
    pieces.corners[..., is_leaf] = np.moveaxis(corners, 0, -1)
    pieces.after[:] = tree.after
    pieces.is_branch[:] = ~is_leaf
    pieces.is_triangle[:] = is_leaf
    pieces.interior[:] = interior
    pieces.is_oriented[is_leaf] = is_oriented[of_leaves]
    pieces.is_unoriented[is_leaf] = is_unoriented[of_leaves]
    pieces.second_child[:] = tree.second_child
    leaf_rows = np.flatnonzero(is_leaf)
    pieces.sample[:] = leaf_rows[leaf_rows.searchsorted(tree.second_child)]
    return rows
