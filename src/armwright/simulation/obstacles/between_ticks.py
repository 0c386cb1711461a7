"""The poses that a slow loop records between its ticks, so that its true path can be searched."""

from __future__ import annotations

import math

import numpy as np

from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

_LONGEST_CHORD = 1e-3
"""In seconds. At 100 m/s², a path is 0.013 mm from such a chord."""

_MOST_CHORDS = 100  # In one tick.


def chords_in(seconds: float) -> int:
    """Return how many straight lines must stand for a motion that takes this long."""
    return math.ceil(seconds / _LONGEST_CHORD - 1e-6)


def poses_between_ticks(setup: Setup) -> int:
    """Return how many poses are recorded inside each tick. Without obstacles, none is."""
    if not setup.obstacles:
        return 0
    return min(chords_in(setup.period), _MOST_CHORDS) - 1


def recorded_substeps(poses: int, substeps: int) -> Array:
    """Return after how many of a tick's steps each pose is taken. A number may be repeated."""
    return np.ceil(np.arange(1, poses + 1) * substeps / (poses + 1) - 1e-9)


def whole_path(t: Array, q: Array, between: Array, substeps: int) -> tuple[Array, Array]:
    """Return the times and the poses of the ticks, with those between them.

    A row of `between` has the poses inside the tick that ends at that row.
    """
    poses = between[1:].reshape(len(t) - 1, -1, q.shape[1])
    counts, columns = np.unique(recorded_substeps(poses.shape[1], substeps), return_index=True)
    is_inside = counts < substeps
    shares = np.append(0.0, counts[is_inside] / substeps)
    times = t[:-1, None] + np.outer(np.diff(t), shares)
    path = np.concatenate([q[:-1, None], poses[:, columns[is_inside]]], axis=1)
    return np.append(times, t[-1]), np.vstack([path.reshape(-1, q.shape[1]), q[-1]])
