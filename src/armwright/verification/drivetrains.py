"""What verdicts, reports and remedies ask about a case's true motors, gears and drives."""

from __future__ import annotations

import math

import numpy as np

from armwright.description.drivetrain import Drive, Gear, Stepper
from armwright.description.model import Joint
from armwright.description.torque_limits import rated_torque, torque_limit
from armwright.simulation import Run
from armwright.simulation.drives.assembly import drive_in_use
from armwright.simulation.drives.motor import MotorLimits
from armwright.simulation.gear_losses import GearLosses, back_efficiency_of
from armwright.simulation.parts import has_drives
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.case import Case


def has_motor(joint: Joint) -> bool:
    """Return whether a joint has a `motor`, or is a stepper."""
    return joint.motor is not None or isinstance(joint.drive, Stepper)


def has_backlash(joint: Joint) -> bool:
    return joint.gear is not None and bool(joint.gear.backlash > 0)


def has_losses(joint: Joint) -> bool:
    """Return whether a joint's gear loses a share of the torque that it transmits."""
    return GearLosses.are_in([joint])


def back_efficiency(joint: Joint) -> float:
    """Return the share of a load that the motor must hold back. At 0 the gear is self-locking."""
    of_the_gear = back_efficiency_of(joint.gear or Gear())
    return max(float(of_the_gear - joint.load_friction), 0.0)


def has_drivetrain(setup: Setup) -> bool:
    """Return whether any true joint has a motor, a gear, or a drive with a loop of its own."""
    return has_drives(setup) or any(joint.gear for joint in setup.true_joints())


def drives_of(setup: Setup) -> list[Drive]:
    """Return the drive that each true joint has under the law's commands."""
    return [drive_in_use(joint, setup.output) for joint in setup.true_joints()]


def torque_limits(setup: Setup) -> Array:
    """Return the most that each true joint gives at any speed, or infinity."""
    return setup.true_arm().max_torque


def rated_torques(setup: Setup) -> Array:
    """Return what each true joint can give continuously, or infinity if that is unknown."""
    ratings = map(rated_torque, setup.true_joints())
    return np.array([math.inf if rating is None else rating for rating in ratings])


def torque_bounds(joint: Joint, speeds: Array) -> tuple[Array, Array]:
    """Return the least and the most torque that the simulation gives a joint at each velocity."""
    lower, upper = MotorLimits(joint, torque_limit(joint)).bounds(speeds)
    return np.broadcast_to(lower, speeds.shape), np.broadcast_to(upper, speeds.shape)


def available_torque(joint: Joint, torques: Array, speeds: Array) -> Array:
    """Return the most that a joint has at each velocity, in the direction of each torque."""
    lower, upper = torque_bounds(joint, speeds)
    return np.where(torques < 0, -lower, upper)


def built_in_values(case: Case, run: Run, metric: str) -> Array:
    """Return a built-in metric by joint. It is NaN if it is absent, or a user's has its name."""
    if metric not in run.metrics or case.metrics[metric].is_custom:
        return np.full(len(case.setup.arm.joint_names), np.nan)
    return run.metrics[metric]


def is_required(case: Case, metric: str, joint: str) -> bool:
    """Return whether a case puts a limit on a built-in metric of one joint."""
    return joint in case.limits.get(metric, {}) and not case.metrics[metric].is_custom
