"""The depth of an overlap of two convex sets, by expanding a polytope in their difference."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from armwright.type_aliases import Array

_TOLERANCE = 1e-6  # In metres.
_MOST_ROUNDS = 60
_MOST_FACES_PER_ROUND = 48
_PADDING = 1e-8  # This gives a flat difference a volume, in metres.
_AROUND = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)])


def widest_gap(nearest: Callable[[Array], Array], hint: Array) -> tuple[float, Array]:
    """Return the greatest gap along any direction, which is minus the depth, and that direction.

    The gap is one that the sets really have, so it is a lower bound on their signed distance
    even if they are apart.

    Args:
        nearest: For each row of unit directions, gives the point of the first set minus the
            second that is least far along it.
        hint: A direction to try.
    """
    from scipy.spatial import ConvexHull

    directions = np.vstack([hint, _AROUND, hint + 0.01 * _AROUND])
    points = np.empty((0, 3))
    widest = -np.inf
    best = hint
    for _ in range(_MOST_ROUNDS):
        directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        found = nearest(directions)
        gaps = np.sum(found * directions, axis=1)
        if gaps.max() > widest:
            widest = float(gaps.max())
            best = directions[gaps.argmax()]
        points = np.vstack([points, found - _PADDING * directions])
        faces = ConvexHull(points, qhull_options="QJ").equations
        # The gap across a face of the polytope is at least that of the sets along its normal.
        faces = faces[faces[:, 3] > widest + _TOLERANCE]
        if not len(faces):
            break
        directions = -faces[np.argsort(-faces[:, 3])[:_MOST_FACES_PER_ROUND], :3]
    return widest, best
