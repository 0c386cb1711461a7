"""The drive that takes torque."""

from __future__ import annotations

from armwright.simulation.drives.drive import Drive, JointCommand, JointFeedback
from armwright.type_aliases import Scalar


class DirectTorque(Drive[None, Scalar]):
    """Asks its motor for the torque that the law demands."""

    def initial_state(self, feedback: JointFeedback, torque: Scalar) -> None:
        return None

    def start_step(
        self, state: None, command: JointCommand, feedback: JointFeedback, h: Scalar
    ) -> tuple[Scalar, None]:
        return command.value, None

    def demand(self, held: Scalar, feedback: JointFeedback) -> Scalar:
        return held
