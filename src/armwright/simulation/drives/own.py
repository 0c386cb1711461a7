"""A drive that is a user's class."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.controllers import Measured
from armwright.description.drivetrain import OwnDrive
from armwright.simulation.drives.context import DriveContext
from armwright.simulation.drives.drive import JointCommand, JointFeedback, SampledDrive
from armwright.simulation.drives.running_drive import RunningDrive
from armwright.type_aliases import Nest, Scalar


class UsersMemory(NamedTuple):
    """The class's own state, its last demand, and the time since the start."""

    state: Nest
    demand: Scalar
    time: Scalar


class UsersDrive(SampledDrive[UsersMemory]):
    """Gives a user's class the measurements of one joint, in the form in which a law gets them."""

    def __init__(self, described: OwnDrive, context: DriveContext) -> None:
        self.period = context.period
        self._running = RunningDrive(described.code.load(), context, described.settings)

    def initial_memory(self, feedback: JointFeedback, torque: Scalar) -> UsersMemory:
        state = self._running.initial_state(_measured(0.0, feedback, torque))
        return UsersMemory(state, torque, 0.0)

    def update(
        self, memory: UsersMemory, command: JointCommand, feedback: JointFeedback
    ) -> tuple[Scalar, UsersMemory]:
        t = self.period * np.rint(memory.time / self.period)
        measured = _measured(t, feedback, memory.demand)
        demand, state = self._running.step(memory.state, measured, command.value)
        return demand, UsersMemory(state, demand, 0.0)

    def start_step(
        self,
        state: tuple[UsersMemory, Scalar],
        command: JointCommand,
        feedback: JointFeedback,
        h: Scalar,
    ) -> tuple[Scalar, tuple[UsersMemory, Scalar]]:
        """The time advances here. In `update`, linear analysis would take it for a mode."""
        before, _ = state
        demand, (memory, _) = super().start_step(state, command, feedback, h)
        return demand, (memory._replace(time=before.time + h), demand)


def _measured(t: Scalar, feedback: JointFeedback, torque: Scalar) -> Measured:
    """Return a `Measured` that holds single numbers, where a law's holds arrays."""
    return Measured._make((t, feedback.encoder, feedback.qd, torque))
