"""What a failing case shows of its motors, gears and drives, before any trial."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from armwright.description.drivetrain import Drive, Gear, Servo, Stepper
from armwright.description.model import Joint
from armwright.motion.job import job_plan
from armwright.simulation.drives.servo import PositionServo
from armwright.simulation.drives.stepper import StepperDrive
from armwright.simulation.job_steps import setups_by_step
from armwright.simulation.parts import required_torque
from armwright.type_aliases import Array, Scalar
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import RPM, format_quantity
from armwright.verification.remedies.steps import CaseStep, once_per_case, steps_of
from armwright.verification.requirements import Check

_SAMPLES = 2001
_EXPLAINED_SHARE = 0.5  # Statics are named as a cause only if they give this much of the error.
_NOTABLE_SHARE = 0.02


def failed_joints(
    case: CaseResult, *requirements: str, checks: Sequence[Check] | None = None
) -> dict[int, float]:
    """Return the index and the limit of each joint that has a value and fails one of these.

    The checks are the case's own, unless others are given.
    """
    metrics = case_of(case).metrics
    names = case_of(case).setup.arm.joint_names
    return {
        names.index(check.joint): check.limit
        for check in (case.checks if checks is None else checks)
        if check.requirement in requirements and not metrics[check.requirement].is_custom
        if check.joint and not check.passed and not math.isnan(check.value)
    }


def shortage_at_speed(case: CaseResult, step: CaseStep) -> str | None:
    """Say which motor is too fast for the torque that the move needs of it, if one is."""
    setup = step.setup
    joints = setup.true_joints()
    if "torque_reserve" not in step.metrics or not any(joint.motor for joint in joints):
        return None
    kept = np.zeros(len(joints))
    failed = failed_joints(case, "torque_reserve", "speed_torque_reserve", checks=step.checks)
    for j, limit in failed.items():
        kept[j] = limit
    lacking = np.nan_to_num(kept - step.metrics["torque_reserve"])
    j = int(np.argmax(lacking))
    if lacking[j] <= 0 or joints[j].motor is None:
        return None
    q, qd, qdd = step.move.at(np.linspace(0, step.move.duration * (1 - 1e-8), _SAMPLES))
    if step.move.cycles:
        q = np.vstack([q, q])
        qd = np.vstack([qd, -qd])
        qdd = np.vstack([qdd, qdd])
    torques = required_torque(setup, q, qd, qdd, step.press)[:, j]
    available = drivetrains.available_torque(joints[j], torques, qd[:, j])
    worst = np.argmax(abs(torques) - (1 - kept[j]) * available)
    needed = format_quantity(abs(torques[worst]), "torque", setup.arm, j)
    speed = format_quantity(abs(qd[worst, j]) * joints[j].gear_ratio, RPM, setup.arm, j)
    has = format_quantity(available[worst], "torque", setup.arm, j)
    if available[worst] <= 0:
        has = "none"
    elif kept[j]:
        has += f", less a reserve of {format_quantity(kept[j], 'share', setup.arm, j)}"
    return (
        f"to follow the move{step.where}, '{joints[j].name}' needs {needed} with its motor at "
        f"{speed}, where it has {has}"
    )


@once_per_case
def overheating_at_rest(case: CaseResult) -> str | None:
    """Say which joint would fail `rms_torque` from the arm's weight alone, if one would."""
    of_the_run = [check for check in case.checks if check.step is None]
    failed = failed_joints(case, "rms_torque", checks=of_the_run)
    if not failed:
        return None
    setup = case_of(case).setup
    weight = np.sqrt(np.mean(_holding_torques(case) ** 2, axis=0))
    joints = setup.true_joints()
    for j, limit in failed.items():
        least = weight[j] * drivetrains.back_efficiency(joints[j])
        if least > limit:
            needed = format_quantity(least, "torque", setup.arm, j)
            allowed = format_quantity(limit, "torque", setup.arm, j)
            return (
                f"the weight of the arm alone takes an RMS torque of at least {needed} from "
                f"'{joints[j].name}', which is allowed {allowed}"
            )
    return None


def _holding_torques(case: CaseResult) -> Array:
    """Return what holds the true arm and its load still, at evenly spaced rows of the run."""
    setup = case_of(case).setup
    stride = len(case.run.q) // _SAMPLES + 1
    poses = case.run.q[::stride]
    if setup.job is None:
        return setup.true_arm().gravity_torque(poses)
    plan = job_plan(setup.job)
    numbers = plan.numbers[plan.reference.index_at(case.run.t[::stride]).astype(int)]
    setups = list(setups_by_step(setup))
    return np.vstack(
        [setups[i].true_arm().gravity_torque(poses[numbers == i]) for i in np.unique(numbers)]
    )


@once_per_case
def error_floor(case: CaseResult) -> str | None:
    """Say what keeps a joint from its target once it rests, if that fails `final_error`."""
    return next(filter(None, (_error_floor_in(case, step) for step in steps_of(case))), None)


def _error_floor_in(case: CaseResult, step: CaseStep) -> str | None:
    failed = failed_joints(case, "final_error", checks=step.checks)
    setup = step.setup
    if not failed or not drivetrains.has_drivetrain(setup):
        return None
    at_rest = case.run.q[-1] if step.name is None else step.move.target
    loads = abs(setup.true_arm().gravity_torque(at_rest))
    joints = setup.true_joints()
    drives = drivetrains.drives_of(setup)
    for j, limit in failed.items():
        of_the_gear = _gear_errors(joints[j], drives[j], loads[j])
        errors = _drive_errors(joints[j], drives[j], loads[j]) | of_the_gear
        parts = {name: float(error) for name, error in errors.items()}
        total = sum(parts.values())
        if total <= max(limit, _EXPLAINED_SHARE * step.metrics["final_error"][j]):
            continue
        listed = [
            f"{format_quantity(error, 'position', setup.arm, j)} of {name}"
            for name, error in sorted(parts.items(), key=lambda item: -item[1])
            if error > _NOTABLE_SHARE * total
        ]
        load = format_quantity(loads[j].round(9), "torque", setup.arm, j)
        text = (
            f"at rest under {load}{step.where}, '{joints[j].name}' is off by up to "
            f"{' and '.join(listed)}"
        )
        if sum(of_the_gear.values()) > limit:
            text += ", and no feedback from the motor can see the gear's part"
        return text
    return None


def _drive_errors(joint: Joint, drive: Drive, load: float) -> dict[str, Scalar]:
    """Return how far a drive leaves its motor from the target under a load, by what causes it."""
    if isinstance(drive, Servo):
        stiffness = PositionServo(drive, joint).stiffness
        return {
            "servo sag": load / stiffness,
            "dead band": drive.dead_band,
            "encoder rounding": drive.encoder / 2,
        }
    if isinstance(drive, Stepper):
        holding = joint.gear_ratio * drive.holding_torque
        teeth = StepperDrive(drive, joint.gear_ratio).stiffness / holding
        steps = joint.gear_ratio * drive.steps * (drive.microsteps or math.inf)
        return {
            "stepper lag": math.asin(min(load / holding, 1.0)) / teeth,
            "microstep rounding": math.pi / steps,
        }
    return {}


def _gear_errors(joint: Joint, drive: Drive, load: float) -> dict[str, Scalar]:
    """Return how far a link hangs from its motor, unless an encoder on the link corrects that."""
    gear = joint.gear or Gear()
    if gear.encoder_side == "link" and not isinstance(drive, Stepper):
        return {}
    twist = 0.0 if gear.stiffness is None else load / gear.stiffness
    return {"gear twist": twist, "backlash": gear.backlash / 2}
