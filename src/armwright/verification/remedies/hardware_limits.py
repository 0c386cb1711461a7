"""Whether a run keeps to what the arm is rated for, whatever the study requires."""

from __future__ import annotations

import math

import numpy as np

from armwright.type_aliases import Array
from armwright.verification import drivetrains
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import format_quantity

_TOLERANCE = 1.05  # A joint that tracks a move at its limit overshoots that limit slightly.
_ROUNDING = 1e-9


def rating(case: Case, metric: str) -> Array:
    """Return each joint's hardware limit on a metric, or infinity if it has none."""
    arm = case.setup.arm
    limits = drivetrains.torque_limits(case.setup)
    if metric == "rms_torque" and not case.metrics[metric].is_custom:
        return np.minimum(limits, drivetrains.rated_torques(case.setup))
    by_quantity = {
        "torque": limits,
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
    reserves = drivetrains.built_in_values(case_of(trial), trial.run, "speed_torque_reserve")
    is_clipped = (reserves < -_ROUNDING) & ~_may_clip(case_of(original))
    if is_clipped.any():
        name = case_of(trial).setup.arm.joint_names[np.argmax(is_clipped)]
        return f"the demand on '{name}' leaves its motor's speed-torque curve"
    return None


def describe_excess(case: Case, metric: str, j: int, value: float) -> str:
    """Say that a metric of joint `j` is beyond its rating."""
    arm = case.setup.arm
    quantity = case.metrics[metric].quantity
    found = format_quantity(value, quantity, arm, j)
    limit = format_quantity(rating(case, metric)[j], quantity, arm, j)
    return f"{metric} is {found} on '{arm.joint_names[j]}', whose limit is {limit}"


def _may_clip(case: Case) -> Array:
    """Return whether the study allows each joint's demand to be clipped, in any of its steps."""
    clipping = case.requirements.whole.get("saturation_time", {})
    return np.array([clipping.get(joint, 0.0) > 0 for joint in case.setup.arm.joint_names])


def _allowed_rms(original: CaseResult) -> Array:
    """Return the rated torques. A joint that has its own limit, or ran hotter, keeps that."""
    case = case_of(original)
    limits = case.requirements.whole.get("rms_torque", {})
    own = np.array([limits.get(joint, math.nan) for joint in case.setup.arm.joint_names])
    before = drivetrains.built_in_values(case, original.run, "rms_torque")
    rated = drivetrains.rated_torques(case.setup)
    ran_hot = np.isnan(own) & (before > rated)
    return np.where(ran_hot, _TOLERANCE * before, np.fmax(rated, own))


def _allowed(original: CaseResult) -> dict[str, Array]:
    """Return the ratings by metric, except those that the study allows to be exceeded."""
    case = case_of(original)
    arm = case.setup.arm
    torque = np.where(_may_clip(case), math.inf, drivetrains.torque_limits(case.setup))
    allowed = {"required_torque": torque, "peak_torque": torque}
    if not case.metrics["rms_torque"].is_custom:
        allowed["rms_torque"] = _allowed_rms(original)
    if "reference" in case.waived:
        return allowed
    if "speed" not in case.waived:
        allowed["peak_velocity"] = _TOLERANCE * arm.max_velocity
    # Friction and encoder quantisation put spikes into the acceleration of even a good design, so a
    # remedy may exceed the rating as long as it makes the spikes no worse.
    before = original.run.metrics.get("peak_acceleration", math.nan)
    allowed["peak_acceleration"] = _TOLERANCE * np.fmax(arm.max_acceleration, before)
    return allowed
