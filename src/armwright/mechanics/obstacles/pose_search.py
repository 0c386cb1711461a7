"""The nearest pair of a solid and an obstacle, at each of some poses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.mechanics.obstacles.convex import Convex
from armwright.mechanics.obstacles.gjk import TOUCHING
from armwright.mechanics.obstacles.pair_distances import PRECISION, PairDistances, Placed
from armwright.type_aliases import Array

MOST_PAIRS_AT_ONCE = 16_384
"""Pairs are measured in blocks of this many, which bounds the memory that a search takes."""
MOST_DEPTHS = 300
"""A search finds this many depths of overlaps exactly. For any more it takes the lower bound."""


class Nearest(NamedTuple):
    """For each pose, the least signed distance, and the numbers of its solid and its piece."""

    distances: Array
    solids: Array
    pieces: Array

    @classmethod
    def unknown(cls, poses: int) -> Nearest:
        """Return infinite distances, with -1 for each solid and piece."""
        return cls(np.full(poses, np.inf), np.full(poses, -1), np.full(poses, -1))

    def record(self, rows: Array, distances: Array, solids: Array, pieces: Array) -> None:
        """Keep those of these distances that are the least so far at their poses."""
        np.minimum.at(self.distances, rows, distances)
        is_least = distances == self.distances[rows]
        self.solids[rows[is_least]] = solids[is_least]
        self.pieces[rows[is_least]] = pieces[is_least]


def nearest_at(pairs: PairDistances, q: Array, watched: Array) -> Nearest:
    """Search the watched pairs at each row of q. With none, a distance is infinite."""
    nearest = Nearest.unknown(len(q))
    solids, obstacles = np.nonzero(watched)
    rows = np.repeat(np.arange(len(q)), len(solids))
    roots = pairs.pieces.roots[obstacles]
    _search(pairs, q, np.stack([rows, np.tile(solids, len(q)), np.tile(roots, len(q))]), nearest)
    _record_enclosed(pairs, q, watched, nearest)
    return nearest


def normal_at(pairs: PairDistances, q: Array, watched: Array) -> Array:
    """Return the unit vector from the nearest obstacle to its solid, at a pose with no overlap."""
    _, solids, pieces = nearest_at(pairs, q[None], watched)
    X_WS = pairs.poses(q[None], np.zeros(1, dtype=int), solids)
    (normal_P,) = pairs.bounds(Placed(solids, pieces, X_WS), np.inf).direction
    R_WP = pairs.pieces.columns.X_WP[:, :3, pieces[0]]
    return R_WP @ normal_P


def _record_enclosed(pairs: PairDistances, q: Array, watched: Array, nearest: Nearest) -> None:
    """Record each solid whose origin is inside a closed mesh.

    Its depth is taken as that of the largest ball about its origin.
    """
    roots = pairs.pieces.roots
    thicknesses = np.array(Convex.from_row(pairs.solids.rows.T).thickness)
    for solid, obstacle in np.argwhere(watched & pairs.pieces.is_closed):
        solids = np.full(len(q), solid)
        X_WS = pairs.poses(q, np.arange(len(q)), solids)
        pieces = np.full(len(q), roots[obstacle])
        rows = np.flatnonzero(pairs.are_inside(Placed(solids, pieces, X_WS)))
        origins = solids[rows] + pairs.solids.count
        to_surface = Nearest.unknown(len(q))
        _search(pairs, q, np.stack([rows, origins, pieces[rows]]), to_surface)
        # A point's distance from a triangle has had the skin taken from it.
        depths = to_surface.distances[rows] - 2 * TOUCHING + thicknesses[solid]
        nearest.record(rows, -depths, solids[rows], to_surface.pieces[rows])


def _search(pairs: PairDistances, q: Array, tasks: Array, nearest: Nearest) -> None:
    """Search by branch and bound. Each column of `tasks` is a row of q, a solid and a piece."""
    columns = pairs.pieces.columns
    depths_left = MOST_DEPTHS
    pending = [tasks]
    while pending:
        tasks = pending.pop()
        if tasks.shape[1] > MOST_PAIRS_AT_ONCE:
            pending += np.array_split(tasks, 2, axis=1)
            continue
        if not tasks.size:
            continue
        rows, solids, pieces = tasks
        used, places = np.unique(rows, return_inverse=True)
        X_WS = pairs.poses(q[used], places, solids)
        samples = Placed(solids, columns.sample[pieces].astype(int), X_WS)
        found = pairs.bounds(samples, nearest.distances[rows])
        nearest.record(rows, found.upper, solids, samples.pieces)
        while depths_left:
            is_open = found.lower < nearest.distances[rows] - 2 * PRECISION
            if not is_open.any():
                break
            pairs.settle(samples, found, int(np.where(is_open, found.lower, np.inf).argmin()))
            nearest.record(rows, found.upper, solids, samples.pieces)
            depths_left -= 1
        nearest.record(rows, found.lower, solids, samples.pieces)

        branches = np.flatnonzero(columns.is_branch[pieces])
        if len(branches):
            least = nearest.distances[rows[branches]] - 2 * PRECISION
            boxes = pairs.bounds(Placed(solids, pieces, X_WS).take(branches), least)
            children = np.repeat(tasks[:, branches[boxes.lower < least]], 2, axis=1)
            children[2, 0::2] += 1
            children[2, 1::2] = columns.second_child[children[2, 1::2]]
            pending.append(children)
