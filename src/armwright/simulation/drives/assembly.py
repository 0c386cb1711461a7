"""Making each joint's drive and motor from its description."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import cast

from armwright.description import drivetrain
from armwright.description.drivetrain import Cascade, Command, OwnDrive, Servo, Stepper, TorqueDrive
from armwright.description.model import Joint
from armwright.description.torque_limits import torque_limit
from armwright.simulation.drives.cascade import CascadeDrive
from armwright.simulation.drives.context import DriveContext
from armwright.simulation.drives.drive import Drive
from armwright.simulation.drives.driven_joints import DrivenJoint
from armwright.simulation.drives.motor import MotorLimits
from armwright.simulation.drives.own import UsersDrive
from armwright.simulation.drives.servo import PositionServo
from armwright.simulation.drives.stepper import StepperDrive
from armwright.simulation.drives.torque import DirectTorque
from armwright.type_aliases import Nest

LEAST_DEFAULT_RATE = 1000.0
"""A digital drive with no `rate` runs at the first multiple of the loop's that is this or more."""


def drive_in_use(joint: Joint, command: Command) -> drivetrain.Drive:
    """Return the drive that a joint has under this kind of command."""
    if joint.drive is not None:
        return joint.drive
    if command == "position" and joint.position_actuator is not None:
        return joint.position_actuator
    return TorqueDrive()


def sample_rate(drive: Cascade | OwnDrive, loop_rate: float) -> float:
    """Return how often a digital drive samples, in Hz."""
    if drive.rate is not None:
        return drive.rate
    return loop_rate * math.ceil(LEAST_DEFAULT_RATE / loop_rate - 1e-9)


def slower_loop_rate(drive: Cascade | OwnDrive, loop_rate: float) -> float | None:
    """Return the next lower loop rate that divides a drive's own, or None if this one does."""
    rate = sample_rate(drive, loop_rate)
    samples = rate / loop_rate
    if samples >= 0.5 and math.isclose(samples, round(samples), rel_tol=1e-6):
        return None
    return rate / math.ceil(samples)


def drive_context(
    drive: OwnDrive, joint: Joint, command: Command, loop_rate: float
) -> DriveContext:
    """Return what a user's drive is told of its joint and of the loop."""
    return DriveContext(
        joint=joint.name,
        command=command,
        period=1 / sample_rate(drive, loop_rate),
        command_period=1 / loop_rate,
        gear_ratio=joint.gear_ratio,
        max_torque=torque_limit(joint),
        armature=joint.armature,
    )


def driven_joint(
    joint: Joint,
    command: Command,
    loop_rate: float,
    *,
    is_idealised: bool = False,
    nominal: Joint | None = None,
) -> DrivenJoint:
    """Return a joint's drive and motor. An idealised one has no limits, counts or dead band.

    A user's drive is told of the `nominal` joint, if the true one may differ from it.
    """
    limits = MotorLimits(joint, torque_limit(joint))
    if is_idealised:
        limits = MotorLimits(replace(joint, motor=None), math.inf)
    described = drive_in_use(joint, command)
    drive: object
    if isinstance(described, Servo):
        if is_idealised:
            described = replace(described, dead_band=0.0, encoder=0.0, range=None)
        drive = PositionServo(described, joint)
    elif isinstance(described, Cascade):
        period = 1 / sample_rate(described, loop_rate)
        drive = CascadeDrive(described, limits, period, takes_velocity=command == "velocity")
    elif isinstance(described, Stepper):
        if is_idealised:
            described = replace(described, microsteps=None)
        drive = StepperDrive(described, joint.gear_ratio)
    elif isinstance(described, OwnDrive):
        drive = UsersDrive(
            described, drive_context(described, nominal or joint, command, loop_rate)
        )
    else:
        drive = DirectTorque()
    bandwidth = None if joint.motor is None else joint.motor.current_bandwidth
    return DrivenJoint(cast(Drive[Nest, Nest], drive), limits, bandwidth)
