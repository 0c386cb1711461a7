"""What a search needs to know of a mesh's triangles, which come as an array of shape (n, 3, 3)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.type_aliases import Array

_SAME_VERTEX = 1e-7  # Vertices are welded on a grid of this size, in metres.
_NO_LENGTH = 1e-12  # In metres.


class BoxTree(NamedTuple):
    """Boxes along the mesh's axes. Each is followed by its first child, if it has children."""

    low: Array
    high: Array
    after: Array
    """The first box that is not inside this one."""
    second_child: Array
    """A leaf has its own number here."""
    triangle: Array
    """The triangle in a leaf, and otherwise -1."""


def box_tree(triangles: Array) -> BoxTree:
    """Halve the triangles along their longest extent, again and again, a level at a time."""
    size = 2 * len(triangles) - 1
    tree = BoxTree(
        low=np.empty((size, 3)),
        high=np.empty((size, 3)),
        after=np.empty(size, dtype=int),
        second_child=np.arange(size),
        triangle=np.full(size, -1),
    )
    lows = triangles.min(axis=1)
    highs = triangles.max(axis=1)
    members = np.arange(len(triangles))  # The triangles of this level's boxes, box after box.
    boxes = np.array([0])
    counts = np.array([len(triangles)])
    while len(boxes):
        starts = np.cumsum(counts) - counts
        tree.low[boxes] = np.minimum.reduceat(lows[members], starts)
        tree.high[boxes] = np.maximum.reduceat(highs[members], starts)
        tree.after[boxes] = boxes + 2 * counts - 1
        is_leaf = counts == 1
        tree.triangle[boxes[is_leaf]] = members[starts[is_leaf]]

        centres = (lows[members] + highs[members]) / 2
        extents = np.maximum.reduceat(centres, starts) - np.minimum.reduceat(centres, starts)
        owners = np.repeat(np.arange(len(boxes)), counts)
        along = centres[np.arange(len(members)), extents.argmax(axis=1)[owners]]
        members = members[np.lexsort((along, owners))][~is_leaf[owners]]
        boxes = boxes[~is_leaf]
        counts = counts[~is_leaf]
        halves = counts // 2
        tree.second_child[boxes] = boxes + 2 * halves
        boxes = np.column_stack([boxes + 1, boxes + 2 * halves]).ravel()
        counts = np.column_stack([halves, counts - halves]).ravel()
    return tree


def flat_frames(triangles: Array) -> tuple[Array, Array]:
    """Return a pose for each triangle, and the x and y of its corners in that frame.

    The frame's z is the triangle's normal, its x is along the longest edge, and its origin is the
    centre of the rectangle around the triangle. One with no area gets any frame that holds it.
    """
    edges = np.roll(triangles, -1, axis=1) - triangles
    longest = np.linalg.norm(edges, axis=-1).argmax(axis=1)
    each = np.arange(len(triangles))
    x = _unit(edges[each, longest], fallback=np.array([1.0, 0.0, 0.0]))
    any_across = np.cross(x, np.eye(3)[abs(x).argmin(axis=1)])
    any_across /= np.linalg.norm(any_across, axis=1, keepdims=True)
    y = _unit(np.cross(np.cross(x, edges[each, (longest + 1) % 3]), x), fallback=any_across)
    R = np.stack([x, y, np.cross(x, y)], axis=-1)
    corners = (triangles - triangles[:, :1]) @ R
    centres = (corners.min(axis=1) + corners.max(axis=1)) / 2
    X = np.tile(np.eye(4), (len(triangles), 1, 1))
    X[:, :3, :3] = R
    X[:, :3, 3] = triangles[:, 0] + (R @ centres[..., None])[..., 0]
    return X, (corners - centres[:, None])[..., :2]


def closed_shells(triangles: Array) -> tuple[Array, Array]:
    """Return which triangles are of closed shells that are oriented, and which of others.

    A shell is a set of triangles that are joined by their edges. It is closed if each edge has an
    even number of them, and oriented if as many run along the edge one way as the other.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    on_grid = np.round(triangles.reshape(-1, 3) / _SAME_VERTEX).astype(np.int64)
    _, starts = np.unique(on_grid, axis=0, return_inverse=True)
    starts = starts.ravel()
    ends = np.roll(starts.reshape(-1, 3), -1, axis=1).ravel()
    keys = np.minimum(starts, ends) * len(starts) + np.maximum(starts, ends)
    _, edges = np.unique(keys, return_inverse=True)
    owners = np.repeat(np.arange(len(triangles)), 3)
    size = len(triangles) + edges.max() + 1
    joins = coo_array((np.ones(len(edges)), (owners, len(triangles) + edges)), shape=(size, size))
    shells = connected_components(joins, directed=False)[1][: len(triangles)]

    senses = np.sign(ends - starts)
    balance = np.bincount(edges, weights=senses)[edges]
    is_closed = ~np.isin(shells, shells[owners[balance % 2 != 0]])
    is_oriented = ~np.isin(shells, shells[owners[balance != 0]])
    return is_oriented, is_closed & ~is_oriented


def _unit(vectors: Array, fallback: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > _NO_LENGTH, vectors / np.maximum(lengths, _NO_LENGTH), fallback)
