"""A stepper motor with an open-loop driver."""

from __future__ import annotations

import math

import numpy as np

from armwright.description.drivetrain import Stepper
from armwright.simulation.drives.drive import Drive, JointCommand, JointFeedback
from armwright.type_aliases import Scalar

_STEPS_PER_TOOTH = 4


class StepperDrive(Drive[None, Scalar]):
    """demand = holding sin(steps / 4 × the shaft's lag), seen through the gear.

    The driver spreads its pulses evenly over a tick, and so reaches each command as the next one
    arrives. Microsteps are counted from the joint's zero.
    """

    def __init__(self, stepper: Stepper, gear_ratio: Scalar) -> None:
        self._holding = gear_ratio * stepper.holding_torque
        self._teeth = gear_ratio * stepper.steps / _STEPS_PER_TOOTH  # For one turn of the joint.
        self.stiffness = self._holding * self._teeth
        self._microstep = None
        if stepper.microsteps is not None:
            self._microstep = math.tau / (gear_ratio * stepper.steps * stepper.microsteps)

    def initial_state(self, feedback: JointFeedback, torque: Scalar) -> None:
        return None

    def start_step(
        self, state: None, command: JointCommand, feedback: JointFeedback, h: Scalar
    ) -> tuple[Scalar, None]:
        """It holds the mean of the field's position during the step."""
        halfway = command.value - command.rate * (command.period - command.elapsed - 0.5 * h)
        if self._microstep is None:
            return halfway, None
        per_microstep = 1 / self._microstep
        travel = np.abs(command.rate) * h
        mean = _mean_of_rounded(halfway * per_microstep, travel * per_microstep)
        return self._microstep * mean, None

    def demand(self, held: Scalar, feedback: JointFeedback) -> Scalar:
        return self._holding * np.sin(self._teeth * (held - feedback.q))

    def distance_from_rest(self, target: Scalar, feedback: JointFeedback, torque: Scalar) -> Scalar:
        """The rotor already lags, since a load that came on at once could throw it out of step."""
        if self._microstep is not None:
            target = self._microstep * np.floor(target / self._microstep + 0.5)
        lag = np.arcsin(np.clip(torque / self._holding, -1.0, 1.0)) / self._teeth
        return target - lag - feedback.q

    def slip(self, held: Scalar, feedback: JointFeedback) -> Scalar:
        """Past half a tooth, the field pulls the rotor on to the next one."""
        return np.abs(held - feedback.q) * (self._teeth / math.pi)


def _mean_of_rounded(middle: Scalar, width: Scalar) -> Scalar:
    """Return the mean of the nearest whole number, over an interval.

    With it, a pulse counts from its own moment, and not from the start of the integrator's step.
    """
    low = middle - 0.5 * width
    first = np.floor(low + 0.5)
    beyond = low + width - (first - 0.5)  # How far the interval ends past the start of `first`.
    pulses = np.floor(beyond)
    area = pulses * (beyond - 0.5 * (pulses + 1))
    return first + area / np.maximum(width, 1e-12)
