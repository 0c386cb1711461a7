"""The drives while they hold the arm at a pose, some time into a run. The numbers are traced."""

from __future__ import annotations

from typing import cast

import numpy as np

from armwright.compiler.derivatives import jacobian
from armwright.compiler.selection import either
from armwright.simulation.drives.drive import Drive, JointCommand, JointFeedback, SampledDrive
from armwright.simulation.drives.driven_joints import DrivenJoints, feedback_of
from armwright.simulation.drives.own import UsersDrive, UsersMemory
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.linearization.operating_point import LARGEST_ERROR, SMALLEST_ERROR
from armwright.simulation.parts import driven_joints_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Nest, Scalar

_NEWTON_STEPS = 4
_LONGEST_NEWTON_STEP = 100.0  # A drive that would need a longer one can't give the torque.
_LEAD_SAMPLES = 2
_DEAD_BAND_WIDTHS = np.geomspace(SMALLEST_ERROR, LARGEST_ERROR, 11)


class RestingDrive:
    """A drive that holds a joint still with a torque.

    Attributes:
        command: The steady command under which it does so. For a servo or a stepper that is
            beyond the pose, by as much as the load pulls the joint back.
        is_users: Whether it is a user's class, which may be nonlinear in any way.
    """

    def __init__(
        self, drive: Drive[Nest, Nest], setup: Setup, feedback: JointFeedback, torque: Scalar
    ) -> None:
        self._drive = drive
        self._feedback = feedback
        self._period = setup.period
        self.is_users = isinstance(drive, _StartedDrive)
        if isinstance(drive, SampledDrive):
            self._memory = drive.initial_memory(feedback, torque)
        else:
            self._memory = drive.initial_state(feedback, torque)
        self.command = _plain_command(setup, feedback, torque)
        if setup.output == "position":
            self.command = self.command - drive.distance_from_rest(self.command, feedback, torque)
        for _ in range(_NEWTON_STEPS):
            self.command = self.command + self._newton_step(torque)

    def demand(self, offset: Scalar) -> Scalar:
        """Return the torque that it asks for when its command has jumped by this much."""
        command = JointCommand(self.command + offset, 0.0, 0.0, self._period)
        _, demand = self._respond(self._memory, command, self._feedback)
        return demand

    def is_relay(self) -> Scalar:
        """Return 1 if it meets a tiny error with as much torque as a larger one, and else 0."""
        if not self.is_users:
            return 0.0
        tiny, larger = (
            np.abs(self.demand(error) - self.demand(-error))
            for error in (SMALLEST_ERROR, 10 * SMALLEST_ERROR)
        )
        return either(tiny > larger / 2, 1.0, 0.0)

    def slopes(self, elapsed: Scalar) -> Array:
        """Return the derivative of its next memory and its demand, so long after a command.

        The columns are its memory, the fields of its feedback, and the command's value and rate.
        """

        def respond(at: tuple[Nest, JointFeedback, Scalar, Scalar]) -> tuple[Nest, Scalar]:
            memory, feedback, value, rate = at
            return self._respond(memory, JointCommand(value, rate, elapsed, self._period), feedback)

        point = (self._memory, self._feedback, self.command + self._dead_band(), 0.0)
        return jacobian(respond, point, angles=slice(-5, -3))

    def _respond(
        self, memory: Nest, command: JointCommand, feedback: JointFeedback
    ) -> tuple[Nest, Scalar]:
        if isinstance(self._drive, SampledDrive):
            demand, memory = self._drive.update(memory, command, feedback)
            return memory, demand
        held, memory = self._drive.start_step(memory, command, feedback, 0.0)
        return memory, self._drive.demand(held, feedback)

    def _slope(self, offset: Scalar) -> Scalar:
        return cast(Scalar, jacobian(self.demand, offset, angles=slice(0, 1))[0, 0])

    def _newton_step(self, torque: Scalar) -> Scalar:
        shortfall = torque - self.demand(0.0)
        slope = self._slope(0.0)
        can_give_it = np.abs(shortfall) < _LONGEST_NEWTON_STEP * np.abs(slope)
        return either(can_give_it, shortfall, 0.0) / either(can_give_it, slope, 1.0)

    def _dead_band(self) -> Scalar:
        """Return the least change of command that takes a user's drive out of a dead band."""
        found: Scalar = 0.0
        if self.is_users:
            for width in [*reversed(_DEAD_BAND_WIDTHS.tolist()), 0.0]:
                found = either(self._slope(width) != 0, width, found)
        return found


class _StartedDrive(SampledDrive[UsersMemory]):
    """A user's drive that has been running until some time, and so is past its first samples."""

    def __init__(self, drive: UsersDrive, setup: Setup, t: Scalar) -> None:
        self.period = drive.period
        self._drive = drive
        self._setup = setup
        self._t = t

    def initial_memory(self, feedback: JointFeedback, torque: Scalar) -> UsersMemory:
        memory = self._drive.initial_memory(feedback, torque)
        value = _plain_command(self._setup, feedback, torque)
        command = JointCommand(value, 0.0, 0.0, self._setup.period)
        for sample in range(_LEAD_SAMPLES):
            _, memory = self.update(memory._replace(time=sample * self.period), command, feedback)
        return memory._replace(time=self._t + _LEAD_SAMPLES * self.period)

    def update(
        self, memory: UsersMemory, command: JointCommand, feedback: JointFeedback
    ) -> tuple[Scalar, UsersMemory]:
        return self._drive.update(memory, command, feedback)

    def start_step(
        self,
        state: tuple[UsersMemory, Scalar],
        command: JointCommand,
        feedback: JointFeedback,
        h: Scalar,
    ) -> tuple[Scalar, tuple[UsersMemory, Scalar]]:
        return self._drive.start_step(state, command, feedback, h)


def joints_at(setup: Setup, t: Scalar) -> DrivenJoints:
    """Return each joint's drive and motor, with the clocks of users' drives at this time."""
    joints = list(driven_joints_of(setup).joints)
    for j, joint in enumerate(joints):
        drive: object = joint.drive
        if isinstance(drive, UsersDrive):
            started = cast(Drive[Nest, Nest], _StartedDrive(drive, setup, t))
            joints[j] = joint._replace(drive=started)
    return DrivenJoints(joints)


def resting_drives(
    setup: Setup, joints: DrivenJoints, dynamics: Dynamics, x: Array, torque: Array
) -> list[RestingDrive]:
    """Return each joint's drive, where the arm stands at x and needs this torque."""
    motors = dynamics.motor_state(x, 0 * x)
    return [
        RestingDrive(joint.drive, setup, feedback_of(motors, j), torque[j])
        for j, joint in enumerate(joints.joints)
    ]


def _plain_command(setup: Setup, feedback: JointFeedback, torque: Scalar) -> Scalar:
    """Return the command that would hold a joint if its drive were perfect."""
    return {"torque": torque, "position": feedback.encoder, "velocity": 0.0}[setup.output]
