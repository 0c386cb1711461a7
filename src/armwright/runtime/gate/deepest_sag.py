"""Where, beside an obstacle, the drives would let the arm sink the furthest toward it."""

from __future__ import annotations

import numpy as np

from armwright.runtime.gate.trial import GateRig
from armwright.type_aliases import Array

_COUNT = 2  # Poses to try, since the estimate that ranks them is rough.
_NO_LOAD = 1e-9  # Keeps a divisor from being zero.


def poses_of_deepest_sag(rig: GateRig) -> list[tuple[str, Array]]:
    """Return poses at the clearance from an obstacle, each after that obstacle's name."""
    assert rig.surroundings
    sweep = rig.surroundings.sweep
    limit = rig.config.limits.obstacle_clearance
    poses = rig.surroundings.poses_at_the_clearance
    if not len(poses):
        return []
    sagged = poses + _compliance(rig) * rig.config.arm.gravity_torque(poses)
    distances = [sweep.distances(q, exact_within=2 * limit) for q in sagged]
    deepest = np.argsort([each.min() for each in distances], kind="stable")[:_COUNT]
    return [(sweep.least_of(distances[index])[1], poses[index]) for index in deepest]


def _compliance(rig: GateRig) -> Array:
    """Fit each joint's error per unit of its gravity torque, to where the trials so far began."""
    starts = np.array([trial.path()[0] for trial in rig.trials])
    settled = np.array([trial.log().q[0] for trial in rig.trials])
    torques = rig.config.arm.gravity_torque(starts)
    errors = np.nan_to_num(settled - starts, posinf=0, neginf=0)
    return np.asarray((errors * torques).sum(axis=0) / ((torques**2).sum(axis=0) + _NO_LOAD))
