"""From the supervisor's setpoint to each joint's drive, and from the drives to their readings."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.selection import either
from armwright.description.drivetrain import Servo, Stepper, TorqueDrive
from armwright.description.model import Joint
from armwright.motion import Reference
from armwright.runtime.drivers.simulated_arm import NO_LIMIT, wanted_motion
from armwright.simulation.actuators.actuation import MotorState
from armwright.simulation.actuators.model_servo import ModelServo, ServoGains
from armwright.simulation.drives.driven_joints import TickCommand
from armwright.simulation.gear_losses import GearLosses
from armwright.simulation.sensors.encoder import counted
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar


class CommandState(NamedTuple):
    """The latest targets, how fast they change, the steps since they came, and the integral."""

    target: Array
    rate: Array
    steps: Scalar
    integral: Array


class TimedSetpoint(NamedTuple):
    """A setpoint's q, qd and qdd in a row, its two durations, and the time since it began."""

    motion: Array
    period: Scalar
    braking: Scalar
    elapsed: Scalar


class DriveElectronics:
    """Makes the command of `DrivenJoints` for each step, on traced numbers.

    A drive that takes positions gets the setpoint's once a tick, as it does in a study. Every other
    drive gets the ideal servo's torque at each step.

    Args:
        setup: What `setup_of` gives.
        gains: The ideal servo's.
        steps_per_tick: How many steps of the integrator a tick has.
        losses: The gears' losses, which the ideal servo expects, or None.
    """

    def __init__(
        self, setup: Setup, gains: ServoGains, steps_per_tick: int, losses: GearLosses | None
    ) -> None:
        joints = setup.true_joints()
        self._model = setup.arm
        self._losses = losses
        self._period = setup.period
        self._steps_per_tick = steps_per_tick
        self._h = setup.period / steps_per_tick
        self._is_ideal = np.array([isinstance(joint.drive, TorqueDrive) for joint in joints])
        self._is_stepper = np.array([isinstance(joint.drive, Stepper) for joint in joints])
        self._count_sizes = np.array([_count_size(joint) for joint in joints])
        limit = np.minimum(setup.arm.max_torque, NO_LIMIT)
        self._servo = ModelServo(setup.arm, gains, limit, feeds_friction_forward=True)

    def initial_state(self, target: Array, motors: MotorState, torque: Array) -> CommandState:
        """Return the state in which the motors hold with this torque, and a command is due."""
        integral = 0 * target
        if self._is_ideal.any():
            integral = self._servo.initial_state(motors, torque)
        return CommandState(target, 0 * target, float(self._steps_per_tick), integral)

    def step(
        self, state: CommandState, setpoint: TimedSetpoint, motors: MotorState
    ) -> tuple[TickCommand, CommandState]:
        """Return the command for a step, and the state after it."""
        wanted = self._wanted(setpoint)
        is_due = state.steps > self._steps_per_tick - 0.5
        target = np.where(is_due, wanted.q, state.target)
        rate = np.where(is_due, (wanted.q - state.target) * (1 / self._period), state.rate)
        steps = either(is_due, 0.0, state.steps)
        value = target
        integral = state.integral
        if self._is_ideal.any():
            torque, integral = self._ideal_torque(integral, wanted, motors)
            value = np.where(self._is_ideal, torque, target)
        command = TickCommand(value, rate, steps * self._h, self._period)
        return command, CommandState(target, rate, steps + 1, integral)

    def reading(self, state: CommandState, q: Array, qd: Array) -> tuple[Array, Array]:
        """Return what the drives report, where their encoders truly have this motion.

        A stepper's driver has no encoder, and can only report the pulses that it has sent.
        """
        time_left = (self._steps_per_tick - state.steps) * self._h
        sent = state.target - state.rate * time_left
        position = np.where(self._is_stepper, sent, q)
        counts = traced([counted(*pair) for pair in zip(position, self._count_sizes, strict=True)])
        return counts, np.where(self._is_stepper, state.rate, qd)

    def without_power(self, state: CommandState) -> CommandState:
        """Return the state once no more pulses are sent."""
        time_left = (self._steps_per_tick - state.steps) * self._h
        return state._replace(target=state.target - state.rate * time_left, rate=0 * state.rate)

    def _wanted(self, setpoint: TimedSetpoint) -> Reference:
        """A setpoint may arrive within a step, and is then extended back to that step's start."""
        wanted = wanted_motion(*setpoint, self._h)
        early = np.clip(setpoint.elapsed, -self._h, 0.0)
        return Reference(wanted.q + early * wanted.qd, wanted.qd, wanted.qdd)

    def _ideal_torque(
        self, integral: Array, wanted: Reference, motors: MotorState
    ) -> tuple[Array, Array]:
        """The servo is shown no error in the joints that it does not move."""
        shown = Reference(
            np.where(self._is_ideal, wanted.q, motors.q),
            np.where(self._is_ideal, wanted.qd, motors.qd),
            wanted.qdd,
        )
        torque, integral = self._servo.step(integral, shown, motors, self._h)
        if self._losses is not None:
            lossless = self._model.inverse_dynamics(motors.q, wanted.qd, wanted.qdd, friction=False)
            transmitted = lossless - self._model.armature * wanted.qdd
            torque = torque + self._losses.smooth_torque(transmitted, wanted.qd)
        return torque, integral


def _count_size(joint: Joint) -> float:
    """Return the least change of position that a joint's drive can report, or 0."""
    drive = joint.drive
    if isinstance(drive, Servo):
        return float(drive.encoder)
    if isinstance(drive, Stepper) and drive.microsteps is not None:
        return float(math.tau / (joint.gear_ratio * drive.steps * drive.microsteps))
    return 0.0
