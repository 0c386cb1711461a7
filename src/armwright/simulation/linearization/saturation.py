"""Tracking errors that keep each joint below its torque limit.

A probe has an error on all joints at once, and says little if one of them saturates. A stiff
shoulder would so hide what a soft elbow does at that error. Such a probe is therefore made a
second time, with a lower error on the joints that saturate.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from armwright.simulation.linearization.operating_point import (
    LARGEST_ERROR,
    PROBE_ERRORS,
    SMALLEST_ERROR,
)
from armwright.type_aliases import Array


def probe_errors(
    is_saturated: Callable[[Array, Array], Array], *, poses: int, joints: int, reduction: float
) -> Array:
    """Return each joint's error in each probe at each pose, or NaN if a probe is not needed.

    The probes are those at PROBE_ERRORS, followed by their second ones.

    Args:
        is_saturated: Takes the indices of some poses and a row of errors for each, and says which
            joints saturate there.
        poses: The number of poses.
        joints: The number of joints.
        reduction: The factor by which a joint's error falls, until it no longer saturates.
    """
    largest = np.full((poses, joints), LARGEST_ERROR)
    rows = np.arange(poses)
    while len(rows):
        must_fall = is_saturated(rows, largest[rows]) & (reduction * largest[rows] > SMALLEST_ERROR)
        largest[rows] *= np.where(must_fall, reduction, 1.0)
        rows = rows[must_fall.any(axis=1)]
    first = np.broadcast_to(PROBE_ERRORS[:, None], (poses, len(PROBE_ERRORS), joints))
    second = np.minimum(first, largest[:, None])
    # A second probe is needed if it differs from its first, and from the second probe before it.
    is_needed = (second < first).any(axis=2)
    is_needed[:, 1:] &= (second[:, 1:] > second[:, :-1]).any(axis=2)
    return np.hstack([first, np.where(is_needed[..., None], second, np.nan)])
