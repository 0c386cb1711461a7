"""One joint's drive while it holds its load at a pose. The numbers are traced."""

from __future__ import annotations

from armwright.compiler.derivatives import jacobian
from armwright.compiler.nests import flatten, refill
from armwright.simulation.drives.drive import Drive, JointCommand, JointFeedback, SampledDrive
from armwright.simulation.drives.driven_joints import DrivenJoints, feedback_of
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.selection import either
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Nest, Scalar

_NEWTON_STEPS = 4
_LONGEST_NEWTON_STEP = 100.0  # A drive that would need a longer one can't give the torque.


class RestingDrive:
    """A drive that holds a joint still with a torque.

    Attributes:
        command: The steady command under which it does so. For a servo or a stepper that is
            beyond the pose, by as much as the load pulls the joint back.
    """

    def __init__(
        self, drive: Drive[Nest, Nest], setup: Setup, feedback: JointFeedback, torque: Scalar
    ) -> None:
        self._drive = drive
        self._feedback = feedback
        self._period = setup.period
        if isinstance(drive, SampledDrive):
            self._memory = drive.initial_memory(feedback, torque)
        else:
            self._memory = drive.initial_state(feedback, torque)
        self.command: Scalar = torque if setup.output == "torque" else 0.0
        if setup.output == "position":
            pose = feedback.encoder
            self.command = pose - drive.distance_from_rest(pose, feedback, torque)
        for _ in range(_NEWTON_STEPS):
            self.command = self.command + self._newton_step(torque)

    def demand(self, value: Scalar) -> Scalar:
        """Return the torque that it asks for when its command has jumped to this value."""
        command = JointCommand(value, 0.0, 0.0, self._period)
        _, demand = self._respond(self._memory, command, self._feedback)
        return demand

    def slopes(self, elapsed: Scalar) -> Array:
        """Return the derivative of its next memory and its demand, so long after a command.

        The columns are its memory, the fields of its feedback, and the command's value and rate.
        """

        def respond(at: tuple[Nest, JointFeedback, Scalar, Scalar]) -> tuple[Nest, Scalar]:
            memory, feedback, value, rate = at
            return self._respond(memory, JointCommand(value, rate, elapsed, self._period), feedback)

        point = (self._memory, self._feedback, self.command, 0.0)
        size = len(flatten(self._memory))
        return jacobian(respond, point, angles=slice(size, size + 2))

    def _respond(
        self, memory: Nest, command: JointCommand, feedback: JointFeedback
    ) -> tuple[Nest, Scalar]:
        memory = refill(memory, flatten(memory))  # A user's drive may change its copy in place.
        if isinstance(self._drive, SampledDrive):
            demand, memory = self._drive.update(memory, command, feedback)
            return memory, demand
        held, memory = self._drive.start_step(memory, command, feedback, 0.0)
        return memory, self._drive.demand(held, feedback)

    def _newton_step(self, torque: Scalar) -> Scalar:
        shortfall = torque - self.demand(self.command)
        slope = jacobian(self.demand, self.command, angles=slice(0, 0))[0, 0]
        can_give_it = abs(shortfall) < _LONGEST_NEWTON_STEP * abs(slope)
        return either(can_give_it, shortfall, 0.0) / either(can_give_it, slope, 1.0)


def resting_drives(
    setup: Setup, joints: DrivenJoints, dynamics: Dynamics, x: Array, torque: Array
) -> list[RestingDrive]:
    """Return each joint's drive, where the arm stands at x and needs this torque."""
    motors = dynamics.motor_state(x, 0 * x)
    return [
        RestingDrive(joint.drive, setup, feedback_of(motors, j), torque[j])
        for j, joint in enumerate(joints.joints)
    ]
