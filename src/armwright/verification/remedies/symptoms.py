"""What a failing case shows by itself, before any trial."""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from armwright.motion import Job, Move
from armwright.motion.peaks import covering_times
from armwright.type_aliases import Array
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import (
    format_quantity,
)
from armwright.verification.remedies.drive_symptoms import overheating_at_rest, shortage_at_speed
from armwright.verification.requirements import MARGIN_METRICS

_EVEN_POSES = 2001
_FAR_POSES = 20
_MOVE_FAILURES = {"reference", "move_time", "required_torque", "torque_reserve"}
_EFFORT_FAILURES = {
    *("peak_torque", "saturation_time", "peak_acceleration", "peak_velocity", "speed"),
    *("rms_torque", "speed_torque_reserve", "peak_power"),
}


def crossover(case: CaseResult) -> float:
    """Return the highest crossover of any joint along the move in rad/s, or NaN if unknown."""
    return float(case.margins.metrics["crossover"].max()) if case.margins else math.nan


def loop_failures(case: CaseResult) -> set[str]:
    """Return the failures of stability and of margins."""
    if _stepper_is_overloaded(case):
        return set()
    if case.run.has_stopped and case.margins and case.margins.is_stable:
        # If a stable loop ran away, the load overpowered it, which is not a stability failure.
        return set(MARGIN_METRICS) & set(case.failures)
    return {"stability", *MARGIN_METRICS} & set(case.failures)


def linear_loop_fails(case: CaseResult) -> bool:
    """Return whether the loop fails when frozen at a pose, where the move's speed plays no part."""
    if _stepper_is_overloaded(case):
        return False
    is_unstable = case.margins is not None and not case.margins.is_stable
    if is_unstable and "stability" in case.failures:
        return True
    return not MARGIN_METRICS.keys().isdisjoint(case.failures)


def _stepper_is_overloaded(case: CaseResult) -> bool:
    """A stepper that can't hold its load has no stiffness left, and so no sound linear loop."""
    return "lost_steps" in case.failures and overload(case) is not None


def fails_only_on_effort(case: CaseResult) -> bool:
    """Return whether the arm only works too hard, for which lower gains are the likelier cure."""
    return set(case.failures) <= _EFFORT_FAILURES


def no_controller_can_cure(case: CaseResult) -> bool:
    """Return whether the move or the load fails the case, whatever the gains."""
    if _MOVE_FAILURES & set(case.failures) or path_obstacle(case):
        return True
    is_too_heavy = overload(case) is not None or overheating_at_rest(case) is not None
    return is_too_heavy and not linear_loop_fails(case)


def stands_still(move: Move | Job) -> bool:
    """Return whether the reference holds one pose throughout."""
    return bool(np.ptp(poses_along(move), axis=0).max() < 1e-12)


def poses_along(move: Move | Job) -> Array:
    """Return poses of the reference, its extremes included. A step has only its two ends."""
    if isinstance(move, Job):
        return np.vstack([poses_along(each) for each in move.moves])
    if not move.duration:
        return np.array([move.start, move.target])
    even = np.linspace(0, move.duration, _EVEN_POSES)
    return move.at(np.union1d(even, covering_times(move, _FAR_POSES))).q


def path_obstacle(case: CaseResult) -> str | None:
    """Say how the reference itself collides or comes too close, if that fails the case."""
    if {"collision", "clearance"}.isdisjoint(case.failures):
        return None
    arm = case_of(case).setup.arm
    clearance = arm.clearance(poses_along(case_of(case).setup.move))
    if clearance.not_checked or np.isnan(clearance.distance).any():
        return None
    closest = int(np.argmin(clearance.distance))
    distance = float(np.min(clearance.distance))
    if distance >= case_of(case).limits.get("clearance", {}).get(None, 0.0):
        return None
    first, second = cast("list[tuple[str, str]]", clearance.links)[closest]  # A pair for each pose.
    size = format_quantity(abs(distance), "length", arm, 0)
    if distance < 0:
        return f"the reference itself takes '{first}' {size} into '{second}'"
    return f"the reference itself takes '{first}' within {size} of '{second}'"


def overload(case: CaseResult) -> str | None:
    """Say which joint can't hold the true arm still along the move and was clipped, if any."""
    setup = case_of(case).setup
    arm = setup.arm
    holding = abs(setup.true_arm().gravity_torque(poses_along(setup.move))).max(axis=0)
    # A gear's losses help to hold the arm, and a self-locking gear holds it alone.
    holding *= [drivetrains.back_efficiency(joint) for joint in setup.true_joints()]
    limits = drivetrains.torque_limits(setup)
    # A fast move can pass through a pose that the arm could not hold, with little torque.
    was_enough = case.run.metrics["peak_torque"] <= limits
    lacking = np.where(was_enough, 0.0, holding - limits)
    j = int(np.argmax(lacking))
    if lacking[j] <= 0:
        return None
    needed = format_quantity(holding[j], "torque", arm, j)
    limit = format_quantity(limits[j], "torque", arm, j)
    return (
        f"'{arm.joint_names[j]}' needs {needed} just to hold the arm still, "
        f"and its limit is {limit}"
    )


def torque_shortage(case: CaseResult) -> str | None:
    """Say which joint needs more torque to follow the move than it is allowed, if one does."""
    required = case.run.metrics.get("required_torque")
    if required is None:
        return None
    if at_speed := shortage_at_speed(case):
        return at_speed
    arm = case_of(case).setup.arm
    limits = drivetrains.torque_limits(case_of(case).setup)
    allowed = np.array(limits)
    for check in case.checks:
        if check.passed or check.joint is None:
            continue
        j = arm.joint_names.index(check.joint)
        if check.requirement in ("required_torque", "peak_torque"):
            allowed[j] = min(allowed[j], check.limit)
        elif check.requirement == "torque_reserve":
            allowed[j] = min(allowed[j], (1 - check.limit) * limits[j])
    j = int(np.argmax(required - allowed))
    if not required[j] > allowed[j]:
        return None
    needed = format_quantity(required[j], "torque", arm, j)
    limit = format_quantity(allowed[j], "torque", arm, j)
    return f"to follow the move, '{arm.joint_names[j]}' needs {needed}, and it is allowed {limit}"
