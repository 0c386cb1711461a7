"""Whether a run keeps to what the arm is rated for, whatever the study requires."""

from __future__ import annotations

import math

import numpy as np

from armwright.type_aliases import Array
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import format_quantity

_TOLERANCE = 1.05  # A joint that tracks a move at its limit overshoots that limit slightly.
_ROUNDING = 1e-9


def rating(case: Case, metric: str) -> Array:
    """Return each joint's hardware limit on a metric, or infinity if it has none."""
    arm = case.setup.arm
    by_quantity = {
        "torque": arm.max_torque,
        "velocity": arm.max_velocity,
        "acceleration": arm.max_acceleration,
    }
    return by_quantity.get(case.metrics[metric].quantity, np.full(len(arm.joint_names), np.inf))


def exceeded_rating(trial: CaseResult, original: CaseResult) -> str | None:
    """Describe the first hardware limit that a trial exceeds, or return None if it keeps to all."""
    values = trial.run.metrics
    for name, allowed in _allowed(original).items():
        if name not in values:
            continue
        beyond = np.flatnonzero(values[name] > allowed * (1 + _ROUNDING))
        if len(beyond):
            j = int(beyond[0])
            return describe_excess(case_of(trial), name, j, float(values[name][j]))
    return None


def describe_excess(case: Case, metric: str, j: int, value: float) -> str:
    """Say that a metric of joint `j` is beyond its rating."""
    arm = case.setup.arm
    quantity = case.metrics[metric].quantity
    found = format_quantity(value, quantity, arm, j)
    limit = format_quantity(rating(case, metric)[j], quantity, arm, j)
    return f"{metric} is {found} on '{arm.joint_names[j]}', whose limit is {limit}"


def _allowed(original: CaseResult) -> dict[str, Array]:
    """Return the ratings by metric, except those that the study allows to be exceeded."""
    case = case_of(original)
    arm = case.setup.arm
    clipping = case.limits.get("saturation_time", {})
    may_clip = np.array([clipping.get(joint, 0.0) > 0 for joint in arm.joint_names])
    torque = np.where(may_clip, math.inf, arm.max_torque)
    allowed = {"required_torque": torque, "peak_torque": torque}
    if "reference" in case.waived:
        return allowed
    if "speed" not in case.waived:
        allowed["peak_velocity"] = _TOLERANCE * arm.max_velocity
    # Friction and encoder quantisation put spikes into the acceleration of even a good design, so a
    # remedy may exceed the rating as long as it makes the spikes no worse.
    before = original.run.metrics.get("peak_acceleration", math.nan)
    allowed["peak_acceleration"] = _TOLERANCE * np.fmax(arm.max_acceleration, before)
    return allowed
