"""What a failing case shows by itself, before any trial."""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from armwright.motion import Job, Move
from armwright.motion.move import SAME_POSE
from armwright.motion.peaks import covering_times
from armwright.type_aliases import Array
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import (
    format_quantity,
)
from armwright.verification.remedies.close_calls import only_touches
from armwright.verification.remedies.drive_symptoms import overheating_at_rest, shortage_at_speed
from armwright.verification.remedies.obstacle_causes import (
    reference_too_close,
    too_close_despite_touch,
)
from armwright.verification.remedies.steps import CaseStep, once_per_case, steps_of, suspect_steps
from armwright.verification.requirements import MARGIN_METRICS, joint_index

_EVEN_POSES = 2001
_FAR_POSES = 20
_STRIDE_IN_A_JOB = 10
_MOVE_FAILURES = {"reference", "move_time", "required_torque", "torque_reserve", "cycle_time"}
_EFFORT_FAILURES = {
    *("peak_torque", "saturation_time", "peak_acceleration", "peak_velocity", "speed"),
    *("rms_torque", "speed_torque_reserve", "peak_power", "peak_tool_speed"),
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
    if _MOVE_FAILURES & set(case.failures) or path_obstacle(case) or hurried_tool(case):
        return True
    if reference_too_close(case) or planned_swing(case):
        return True
    is_too_heavy = overload(case) is not None or overheating_at_rest(case) is not None
    return is_too_heavy and not linear_loop_fails(case)


def may_need_to_settle(case: CaseResult) -> bool:
    """Return whether more time at rest could help a job, or a move whose tool ends badly."""
    if no_controller_can_cure(case) or loop_failures(case):
        return False
    of_the_tool = not {"tool_final_error", "tool_settling_time"}.isdisjoint(case.failures)
    return of_the_tool or case_of(case).setup.job is not None


def stands_still(move: Move | Job) -> bool:
    """Return whether the reference holds one pose throughout."""
    if abs(move.start - move.target).max() >= 1e-12:
        return False
    return bool(np.ptp(poses_along(move), axis=0).max() < 1e-12)


def poses_along(move: Move | Job) -> Array:
    """Return poses of the reference, its extremes included. A step has only its two ends."""
    if isinstance(move, Job):
        return np.vstack([poses_along(each) for each in move.moves])
    if not move.duration:
        return np.array([move.start, move.target])
    even = np.linspace(0, move.duration, _EVEN_POSES)
    return move.at(np.union1d(even, covering_times(move, _FAR_POSES))).q


@once_per_case
def path_obstacle(case: CaseResult) -> str | None:
    """Say how the reference itself collides or comes too close, other than where it grasps."""
    if obstacle := too_close_despite_touch(case):
        return obstacle
    if {"collision", "clearance"}.isdisjoint(case.failures):
        return None
    least = case_of(case).limits.get("clearance", {}).get(None, 0.0)
    return next(filter(None, (_too_close_to_itself(x, least) for x in suspect_steps(case))), None)


def _too_close_to_itself(step: CaseStep, least: float) -> str | None:
    arm = step.setup.arm
    poses = poses_along(step.move)
    if step.name is not None:  # A job may have hundreds of steps.
        poses = np.vstack([poses[::_STRIDE_IN_A_JOB], poses[-1]])
    clearance = arm.clearance(poses)
    if clearance.not_checked or np.isnan(clearance.distance).any():
        return None
    closest = int(np.argmin(clearance.distance))
    distance = float(np.min(clearance.distance))
    if distance >= least:
        return None
    first, second = cast("list[tuple[str, str]]", clearance.links)[closest]  # A pair for each pose.
    if only_touches(distance):
        return f"the reference itself takes '{first}' to where it touches '{second}'{step.where}"
    size = format_quantity(abs(distance), "length", arm, 0)
    if distance < 0:
        return f"the reference itself takes '{first}' {size} into '{second}'{step.where}"
    return f"the reference itself takes '{first}' within {size} of '{second}'{step.where}"


@once_per_case
def planned_swing(case: CaseResult) -> str | None:
    """Say where the reference itself goes further past its target than `overshoot` allows."""
    if "overshoot" not in case.failures or loop_failures(case):
        return None
    if case_of(case).metrics["overshoot"].is_custom:
        return None
    return next(filter(None, map(_swing_in, steps_of(case))), None)


def _swing_in(step: CaseStep) -> str | None:
    if "overshoot" not in step.failures:
        return None
    arm = step.setup.arm
    move = step.move
    poses = poses_along(move)
    past = _past_the_target(poses, move.start, move.target)
    if move.legs > 1:
        past = np.maximum(past, _past_the_target(poses, move.target, move.start))
    for check in step.checks:
        j = joint_index(arm, check.joint)
        is_planned = past[j] > max(check.limit, SAME_POSE)
        if check.requirement == "overshoot" and not check.passed and is_planned:
            size = format_quantity(past[j], "position", arm, j)
            return f"the reference itself takes '{check.joint}' {size} past its target{step.where}"
    return None


def _past_the_target(poses: Array, start: Array, target: Array) -> Array:
    """Return how far each joint goes past its target. One with no travel does so either way."""
    above = np.where(target < start - SAME_POSE, 0.0, poses.max(axis=0) - target)
    below = np.where(target > start + SAME_POSE, 0.0, target - poses.min(axis=0))
    return np.maximum(above, below)


@once_per_case
def hurried_tool(case: CaseResult) -> str | None:
    """Say where the reference itself moves the tool faster than `peak_tool_speed` allows."""
    for step in steps_of(case):
        if "peak_tool_speed" not in step.failures or not step.move.duration:
            continue
        limit = min(x.limit for x in step.checks if x.requirement == "peak_tool_speed")
        t, interval = np.linspace(0, step.move.duration, _EVEN_POSES, retstep=True)
        positions = step.setup.arm.pose(step.move.at(t).q)[:, :3, 3]
        speed = float(np.linalg.norm(np.diff(positions, axis=0), axis=1).max() / interval)
        if speed > limit:
            asked = format_quantity(speed, "tool_speed", step.setup.arm, 0)
            allowed = format_quantity(limit, "tool_speed", step.setup.arm, 0)
            return f"the reference moves the tool at {asked}{step.where}, and {allowed} is allowed"
    return None


@once_per_case
def overload(case: CaseResult) -> str | None:
    """Say which joint can't hold the true arm still along the move and was clipped, if any."""
    return next(filter(None, map(_overload_in, steps_of(case))), None)


def _overload_in(step: CaseStep) -> str | None:
    setup = step.setup
    arm = setup.arm
    limits = drivetrains.torque_limits(setup)
    # A fast move can pass through a pose that the arm could not hold, with little torque.
    was_enough = step.metrics["peak_torque"] <= limits
    if was_enough.all():
        return None
    poses = poses_along(step.move)
    torques = setup.true_arm().gravity_torque(poses)
    if step.press.any():
        torques = torques + step.press @ arm.jacobian(poses)[:, :3]
    holding = abs(torques).max(axis=0)
    # A gear's losses help to hold the arm, and a self-locking gear holds it alone.
    holding *= [drivetrains.back_efficiency(joint) for joint in setup.true_joints()]
    lacking = np.where(was_enough, 0.0, holding - limits)
    j = int(np.argmax(lacking))
    if lacking[j] <= 0:
        return None
    needed = format_quantity(holding[j], "torque", arm, j)
    limit = format_quantity(limits[j], "torque", arm, j)
    task = "hold the arm still and press" if step.press.any() else "hold the arm still"
    return (
        f"'{arm.joint_names[j]}' needs {needed} just to {task}{step.where}, "
        f"and its limit is {limit}"
    )


@once_per_case
def torque_shortage(case: CaseResult) -> str | None:
    """Say which joint needs more torque to follow the move than it is allowed, if one does."""
    return next(filter(None, (_shortage_in(case, step) for step in steps_of(case))), None)


def _shortage_in(case: CaseResult, step: CaseStep) -> str | None:
    required = step.metrics.get("required_torque")
    if required is None:
        return None
    if at_speed := shortage_at_speed(case, step):
        return at_speed
    arm = step.setup.arm
    limits = drivetrains.torque_limits(step.setup)
    allowed = np.array(limits)
    for check in step.checks:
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
    return (
        f"to follow the move{step.where}, '{arm.joint_names[j]}' needs {needed}, "
        f"and it is allowed {limit}"
    )
