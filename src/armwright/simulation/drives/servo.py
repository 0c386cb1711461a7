"""A position servo."""

from __future__ import annotations

import numpy as np

from armwright.description.drivetrain import Servo
from armwright.description.model import Joint
from armwright.simulation.drives.drive import Drive, JointCommand, JointFeedback
from armwright.simulation.drives.motor import back_emf_damping
from armwright.simulation.sensors.encoder import counted
from armwright.simulation.switched_off import may_differ_from
from armwright.type_aliases import Scalar


class PositionServo(Drive[None, Scalar]):
    """demand = stiffness (target - q) - damping q', with the target held for a tick.

    With a `gain` the error sets a DC motor's duty. The stiffness is then kt V gain / R, and the
    motor's back EMF adds to the damping. Both are seen through the gear.
    """

    def __init__(self, servo: Servo, joint: Joint) -> None:
        self._servo = servo
        self.damping = servo.damping
        if servo.stiffness is not None:
            self.stiffness = servo.stiffness
            return
        motor = joint.motor
        assert servo.gain is not None and motor is not None and motor.torque_constant is not None
        assert motor.voltage is not None and motor.resistance is not None
        at_full_duty = joint.gear_ratio * motor.torque_constant * motor.voltage / motor.resistance
        self.stiffness = servo.gain * at_full_duty
        self.damping = servo.damping + back_emf_damping(joint)

    def initial_state(self, feedback: JointFeedback, torque: Scalar) -> None:
        return None

    def start_step(
        self, state: None, command: JointCommand, feedback: JointFeedback, h: Scalar
    ) -> tuple[Scalar, None]:
        """The encoder's rounding error, halfway through the step, is taken off the target."""
        servo = self._servo
        target = command.value
        if servo.range is not None:
            target = np.clip(target, *servo.range)
        if may_differ_from(servo.encoder, 0.0):
            halfway = feedback.encoder + 0.5 * h * feedback.qd
            target = target - (counted(halfway, servo.encoder) - halfway)
        return target, None

    def demand(self, held: Scalar, feedback: JointFeedback) -> Scalar:
        error = held - feedback.encoder
        dead_band = self._servo.dead_band
        if may_differ_from(dead_band, 0.0):
            error = error - np.clip(error, -dead_band, dead_band)
        return self.stiffness * error - self.damping * feedback.qd
