"""A drivetrain over one whole tick of the law, however often its drives sample within it.

This is called lifting. It is exact, since the arm is linear between the samples.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.simulation.linearization.systems import (
    COMMAND_INPUTS,
    FEEDBACK_INPUTS,
    Drivetrain,
    StateSpace,
)
from armwright.type_aliases import Array

_GREATEST_GROWTH = 1e30  # A loop that grows more in a tick is scaled back, lest it overflow.


class LiftedPlant(NamedTuple):
    """A stack of drivetrains over one tick.

    Attributes:
        system: From the command to the sensed position and velocity, the motors' mean torque over
            the tick before, and any wrench. Its state is the arm's, with that mean in place of the
            torque's integral, then the drives' memories, and then the last command.
        disturbance: How a steady torque from outside changes that state in a tick.
    """

    system: StateSpace
    disturbance: Array


def lift(drivetrain: Drivetrain, period: float) -> LiftedPlant:
    """Return a stack of drivetrains over one tick of this length."""
    from scipy.linalg import expm

    arm = drivetrain.arm
    drives = drivetrain.drives
    n = len(drives)
    count, arm_size, _ = arm.A.shape
    sizes = [arm_size, *(drive.gains.A.shape[-1] for drive in drives), n, n, n]
    states = sum(sizes) - 2 * n

    # Each signal below is the matrix that gives it from the state and the inputs as a tick begins.
    identity = np.tile(np.eye(sum(sizes)), (count, 1, 1))
    motion, *memories, last_command, command, outside = np.split(identity, np.cumsum(sizes[:-1]), 1)
    motion[:, -n:] = 0.0  # The torque's integral starts anew.
    commands = np.stack([command, (command - last_command) / period], axis=2)
    demand = np.zeros_like(command)
    demand_rate = np.zeros_like(command)
    for j, drive in enumerate(drives):
        if drive.samples is None:
            at_both_ends = drive.gains.D[:, :, 0, COMMAND_INPUTS] @ commands[:, j]
            demand[:, j] = at_both_ends[:, 0]
            demand_rate[:, j] = (at_both_ends[:, 1] - at_both_ends[:, 0]) / period

    steps = math.lcm(*(drive.samples or 1 for drive in drives))
    with np.errstate(all="ignore"):
        transition = expm(_between_samples(drivetrain) * (period / steps))[:, :arm_size]
    transition = np.nan_to_num(transition, nan=math.inf).clip(-_GREATEST_GROWTH, _GREATEST_GROWTH)
    for step in range(steps):
        for j, drive in enumerate(drives):
            if drive.samples is None or step * drive.samples % steps:
                continue
            gains = drive.at_moment(step * drive.samples // steps)
            feedback = arm.C[:, drivetrain.feedback_rows(j)] @ motion
            inputs = np.concatenate([feedback, commands[:, j]], axis=1)
            demand[:, [j]] = gains.C @ memories[j] + gains.D @ inputs
            memories[j] = gains.A @ memories[j] + gains.B @ inputs
        motion = transition @ np.concatenate([motion, demand, outside, demand_rate], axis=1)
        demand += demand_rate * (period / steps)
        excess = np.maximum(abs(motion).max(axis=(1, 2), keepdims=True) / _GREATEST_GROWTH, 1.0)
        for signal in (motion, demand, *memories):
            signal /= excess
    motion[:, -n:] /= period

    following = np.concatenate([motion, *memories, command], axis=1)
    A, B, disturbance = np.split(following, [states, states + n], axis=2)
    measured = drivetrain.rows_for_the_law
    C = np.zeros((count, len(measured), states))
    C[..., :arm_size] = arm.C[:, measured]
    return LiftedPlant(StateSpace(A, B, C, np.zeros((count, len(measured), n))), disturbance)


def with_continuous_drives(drivetrain: Drivetrain) -> Array:
    """Return the arm's state matrix with the loops of its servos and steppers closed."""
    arm = drivetrain.arm
    A = arm.A
    for j, drive in enumerate(drivetrain.drives):
        if drive.samples is None:
            feedback = arm.C[..., drivetrain.feedback_rows(j), :]
            A = A + arm.B[..., [j]] @ drive.at_moment(0).D[..., FEEDBACK_INPUTS] @ feedback
    return A


def _between_samples(drivetrain: Drivetrain) -> Array:
    """Return the state matrix for the arm's state, its two inputs, and the demand's steady rate."""
    n = len(drivetrain.drives)
    count, size, _ = drivetrain.arm.A.shape
    matrix = np.zeros((count, size + 3 * n, size + 3 * n))
    matrix[:, :size, :size] = with_continuous_drives(drivetrain)
    matrix[:, :size, size:-n] = drivetrain.arm.B
    matrix[:, size : size + n, -n:] = np.eye(n)
    return matrix
