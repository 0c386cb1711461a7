"""Errors that keep each joint below its torque limit.

A reading has an error on all joints at once, and says little if one of them saturates. A stiff
shoulder would so hide what a soft elbow does at that error. Such a reading is therefore taken a
second time, with a lower error on the joints that saturate.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from armwright.simulation.linearization.modes import ERRORS
from armwright.type_aliases import Array


def reading_errors(
    is_saturated: Callable[[Array, Array], Array], poses: int, joints: int, factor: float
) -> Array:
    """For each pose, each joint's error in each reading; NaN in a reading that is not needed.

    The readings are those at ERRORS, followed by their second ones. `is_saturated(rows, errors)`
    says which joints saturate at some of the poses. Their errors fall by `factor` until none does.
    """
    largest = np.full((poses, joints), ERRORS[-1])
    rows = np.arange(poses)
    while len(rows):
        falls = is_saturated(rows, largest[rows]) & (factor * largest[rows] > ERRORS[1])
        largest[rows] *= np.where(falls, factor, 1.0)
        rows = rows[falls.any(axis=1)]
    first = np.broadcast_to(ERRORS[:, None], (poses, len(ERRORS), joints))
    second = np.minimum(first, largest[:, None])
    is_needed = (second < first).any(axis=2)
    is_needed[:, 1:] &= (second[:, 1:] > second[:, :-1]).any(axis=2)
    return np.hstack([first, np.where(is_needed[..., None], second, np.nan)])
