"""Whether a run keeps to what the arm is rated for, whatever the study requires."""

from __future__ import annotations

import math

import numpy as np

from armwright.mechanics import Arm
from armwright.type_aliases import Array
from armwright.verification.matrix import shown
from armwright.verification.requirements import METRICS
from armwright.verification.results import CaseResult

_TOLERANCE = 1.05  # A joint that follows a move at its limit passes that limit a little.


def rating(arm: Arm, metric: str) -> Array:
    """For each joint, the most that the hardware allows of a metric; infinite if it sets none."""
    by_quantity = {
        "torque": arm.max_torque,
        "velocity": arm.max_velocity,
        "acceleration": arm.max_acceleration,
    }
    return by_quantity.get(METRICS[metric].quantity, np.full(len(arm.joint_names), np.inf))


def excess(trial: CaseResult, original: CaseResult) -> str | None:
    """The first hardware limit that a trial exceeds, in words, or None if it keeps to all."""
    arm = trial._case.setup.arm
    metrics = trial.run.metrics
    for name, allowed in _allowed(original).items():
        if name not in metrics:
            continue
        for j in np.flatnonzero(metrics[name] > allowed * (1 + 1e-9)):
            return beyond_the_rating(arm, name, int(j), float(metrics[name][j]))
    return None


def beyond_the_rating(arm: Arm, metric: str, j: int, value: float) -> str:
    quantity = METRICS[metric].quantity
    return (
        f"{metric} is {shown(value, quantity, arm, j)} on '{arm.joint_names[j]}', whose limit is "
        f"{shown(rating(arm, metric)[j], quantity, arm, j)}"
    )


def _allowed(original: CaseResult) -> dict[str, Array]:
    """The ratings, but for those that the study itself accepts to exceed."""
    case = original._case
    arm = case.setup.arm
    clipping = case.limits.get("saturation_time", {})
    may_clip = np.array([clipping.get(joint, 0.0) > 0 for joint in arm.joint_names])
    allowed = {
        "required_torque": np.where(may_clip, math.inf, arm.max_torque),
        "peak_torque": np.where(may_clip, math.inf, arm.max_torque),
    }
    if "reference" in case.waived:
        return allowed
    if "speed" not in case.waived:
        allowed["peak_velocity"] = _TOLERANCE * arm.max_velocity
    # Friction and encoder counts put spikes into the true acceleration of a sound design, so
    # past the rating it is enough that a remedy makes them no worse.
    before = original.run.metrics.get("peak_acceleration", math.nan)
    allowed["peak_acceleration"] = _TOLERANCE * np.fmax(arm.max_acceleration, before)
    return allowed
