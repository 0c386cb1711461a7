"""Which of an arm's drives, motors and gears the simulated drivers use, and the step they need."""

from __future__ import annotations

import math

import numpy as np

from armwright.controllers import Controller, Setpoint
from armwright.description.drivetrain import Cascade, Gear, OwnDrive, TorqueDrive
from armwright.description.model import Joint
from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.motion import Move
from armwright.runtime.drivers.simulated_arm import STEP
from armwright.simulation.drive_checks import check_parts
from armwright.simulation.drives.assembly import sample_rate, slower_loop_rate
from armwright.simulation.drives.own_interface import check_interface, commands_taken
from armwright.simulation.drivetrain_step import (
    POSES_IN_THE_WORKSPACE,
    StepLimit,
    samples_per_tick,
    step_limits,
)
from armwright.simulation.gear_losses import GearLosses
from armwright.simulation.gears import is_flexible
from armwright.simulation.loop import Loop
from armwright.simulation.parts import dynamics_of
from armwright.simulation.plant import Plant
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

SHORTEST_STEP = 1e-5
"""An arm that needs a shorter step than this, in seconds, could never be simulated in real time."""


def free_joints(arm: Arm) -> list[Joint]:
    """Return the joints that have drives of some kind, in the arm's order."""
    return list(description_of(arm).free_joints)


def takes_positions(joint: Joint) -> bool:
    """Return whether a joint's `drive` can follow a setpoint. An MJCF actuator does not count."""
    drive = joint.drive
    if isinstance(drive, OwnDrive):
        return "position" in commands_taken(drive)
    if isinstance(drive, Cascade):
        return drive.position_gain is not None
    return drive is not None and "position" in drive.takes


def has_drivetrain(arm: Arm) -> bool:
    """Return whether any joint is more than an ideal source of torque behind a perfect gear."""
    joints = free_joints(arm)
    has_parts = any(joint.motor or is_flexible(joint) or takes_positions(joint) for joint in joints)
    return has_parts or GearLosses.are_in(joints)


def is_self_locking(arm: Arm) -> Array:
    """Return whether each joint's gear would lose all of a load that drove it."""
    return np.array(GearLosses(free_joints(arm), 1.0, sticks=False).locks, dtype=bool)


def can_be_back_driven(arm: Arm) -> Array:
    """Return whether each joint's file gives its gear an efficiency at which it does not lock."""
    gears = [joint.gear or Gear() for joint in free_joints(arm)]
    is_given = np.array([gear.efficiency < 1 or gear.back_efficiency is not None for gear in gears])
    if not is_given.any():
        return is_given
    return is_given & ~is_self_locking(arm)


def setup_of(arm: Arm, rate: float, payload: float) -> Setup:
    """Return the loop in which a study would send this arm's drives positions, at a rate in Hz.

    A joint whose drive takes no positions has one that takes the ideal servo's torque, and an
    encoder on its motor. The move is only a placeholder.
    """
    changes: dict[str, object] = {}
    for joint in free_joints(arm):
        if isinstance(joint.drive, OwnDrive):
            check_interface(joint.drive)
        if takes_positions(joint):
            _check_rate(joint, rate)
            continue
        changes[f"{joint.name}.drive"] = TorqueDrive
        if joint.gear is not None:
            changes[f"{joint.name}.gear.encoder_side"] = "motor"
    (pose,) = description_of(arm).sample_poses(1)
    setup = Setup(
        arm=arm,
        move=Move(pose, pose, duration=1.0),
        controller=Controller(Setpoint),
        loop=Loop(rate=rate),
        plant=Plant(payload=payload),
        joints=changes,
    )
    check_parts(setup)
    return setup


def steps_per_tick(setup: Setup, velocity_gain: float, engine: str) -> int:
    """Return the fewest steps into which a study would let a tick be divided.

    `velocity_gain` is the ideal servo's, in 1/s.
    """
    limits = [*step_limits(setup, engine), *_of_the_ideal_servo(setup, velocity_gain)]
    for limit in limits:
        if limit.longest < SHORTEST_STEP:
            raise InputError(
                f"can't be simulated in real time: {limit.effect} needs steps of "
                f"{1e6 * limit.longest:.2g} µs, and the shortest is {1e6 * SHORTEST_STEP:g} µs",
                "Check each rotor_inertia, and leave out the stiffness and backlash of any gear "
                "that is as good as rigid.",
                key="arm",
            )
    longest = min([STEP, *(limit.longest for limit in limits)])
    parts = samples_per_tick(setup)
    if parts == 1:  # A delay of whole milliseconds then ends with a step.
        parts = math.ceil(setup.period / STEP - 1e-9)
    return parts * math.ceil(setup.period / parts / longest - 1e-9)


def _of_the_ideal_servo(setup: Setup, velocity_gain: float) -> list[StepLimit]:
    """Its gain suits the whole rigid arm, and so is high for a motor that a spring sets apart."""
    ideal = np.flatnonzero([isinstance(joint.drive, TorqueDrive) for joint in setup.true_joints()])
    if not len(ideal):
        return []
    dynamics = dynamics_of(setup.with_values({"plant.payload": 0.0}))
    poses = description_of(setup.arm).sample_poses(POSES_IN_THE_WORKSPACE)
    motors = dynamics.motors(np.arange(dynamics.size))[ideal]
    mobility = np.linalg.inv(dynamics.mass_matrix(poses))[:, motors][:, :, motors]
    expected_mass = setup.arm.mass_matrix(poses)[:, ideal][:, :, ideal]
    rate = velocity_gain * np.abs(np.linalg.eigvals(mobility @ expected_mass)).max()
    return [StepLimit(0.5 / rate, 1 / rate, "the ideal servo, at `driver.bandwidth`,")]


def _check_rate(joint: Joint, rate: float) -> None:
    if not isinstance(joint.drive, Cascade | OwnDrive):
        return
    suitable = slower_loop_rate(joint.drive, rate)
    if suitable is None:
        return
    own_rate = sample_rate(joint.drive, rate)
    raise InputError(
        f"is {rate:g} Hz, and the drive of '{joint.name}' runs at {own_rate:g} Hz, which is not a "
        "whole multiple of that",
        f"Give {suitable:.8g} Hz, or change the drive's rate.",
        key="safety.rate",
    )
