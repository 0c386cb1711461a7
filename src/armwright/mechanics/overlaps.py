"""Where an arm's own shapes first overlap along a motion, between its samples too."""

from __future__ import annotations

import threading
import weakref
from dataclasses import dataclass

import numpy as np

from armwright.mechanics.arm import Arm, model_of
from armwright.mechanics.collision import Collider, LinkPair
from armwright.mechanics.sweep import Sweep
from armwright.type_aliases import Array

_TOUCHING = -1e-5  # Shapes that penetrate by no more than this, in metres, only touch.
_LEAST_ADVANCE = 2e-4  # An overlap that is shallower than half of this can be missed.
_NEAR = 0.01  # Below this distance, the exact distance is computed in place of its bound.
_sweeps: weakref.WeakKeyDictionary[Collider, Sweep] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


@dataclass(frozen=True)
class Overlap:
    """Two links that overlap from this row of the motion on. The row may be fractional.

    If it `is_of_hulls`, one of the shapes is a mesh's convex hull, which may be mostly empty space.
    If it `is_of_a_part`, the first name is not a link's, but that of a part which the tool holds.
    """

    links: LinkPair
    row: float
    is_of_hulls: bool
    is_of_a_part: bool = False


def first_overlaps(arm: Arm, q: Array) -> list[Overlap]:
    """Find the first overlap of hulls, and the first of exact shapes, which ends the search.

    The arm moves along straight lines through the rows of q.
    """
    if not can_overlap(arm):
        return []
    sweep = sweep_of(arm)
    with _lock:
        return _search(sweep, model_of(arm).collider.is_of_hulls, q)


def sweep_of(arm: Arm) -> Sweep:
    """Return the `Sweep` that all searches on this arm share."""
    collider = model_of(arm).collider
    with _lock:
        if collider not in _sweeps:
            _sweeps[collider] = Sweep(arm)
        return _sweeps[collider]


def can_overlap(arm: Arm) -> bool:
    """Return whether the arm has a pair of shapes that could meet."""
    return model_of(arm).collider.can_check_some


def unchecked_overlaps(arm: Arm) -> tuple[str, ...]:
    """Return, in words, what `first_overlaps` can't cover on this arm."""
    return model_of(arm).collider.coverage_gaps


def checked_links(arm: Arm) -> list[LinkPair]:
    """Return the pairs of links that `Arm.clearance` covers."""
    collider = model_of(arm).collider
    return [] if collider.not_checked else collider.checked_links()


def _search(sweep: Sweep, is_of_hulls: Array, q: Array) -> list[Overlap]:
    """Search by conservative advancement.

    No pair can close its distance before the arm has travelled that far, so each step advances by
    the least distance.
    """
    steps = np.diff(q, axis=0, append=q[-1:])
    lengths = abs(steps) @ sweep.levers
    ends = np.cumsum(lengths)
    total = ends[-1]
    watched = np.ones(len(is_of_hulls), dtype=bool)
    found: list[Overlap] = []
    travel = 0.0
    while watched.any():
        row = min(int(ends.searchsorted(travel)), len(q) - 1)
        fraction = 1 - (ends[row] - travel) / lengths[row] if lengths[row] else 0.0
        distances = sweep.distances(q[row] + fraction * steps[row], watched, exact_within=_NEAR)
        pair = int(distances.argmin())
        if distances[pair] < _TOUCHING:
            found.append(Overlap(sweep.links(pair), row + fraction, bool(is_of_hulls[pair])))
            if not is_of_hulls[pair]:
                break
            watched = ~is_of_hulls
        elif travel >= total:
            break
        else:
            travel = min(travel + max(distances[pair], _LEAST_ADVANCE), total)
    return found
