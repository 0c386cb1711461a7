"""A stepper motor with an open-loop driver."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.selection import either
from armwright.description.drivetrain import STEPS_PER_TOOTH, Stepper
from armwright.simulation.drives.drive import Drive, JointCommand, JointFeedback
from armwright.type_aliases import Scalar

_LEAST_REACH = 1e-4

PULSE_TIME = 0.25e-3
"""How long the current takes to go from one microstep to the next, in seconds."""


class Field(NamedTuple):
    """Where the stator's field would hold the joint, and how fast that place moves."""

    position: Scalar
    velocity: Scalar


class StepperDrive(Drive[None, Field]):
    """demand = holding sin(steps / 4 × the shaft's lag), seen through the gear.

    The driver spreads its pulses evenly over a tick, and so reaches each command as the next one
    arrives. Microsteps are counted from the joint's zero.
    """

    def __init__(self, stepper: Stepper, gear_ratio: Scalar) -> None:
        self._holding = gear_ratio * stepper.holding_torque
        self._teeth = gear_ratio * stepper.steps / STEPS_PER_TOOTH  # For one turn of the joint.
        self.stiffness = self._holding * self._teeth
        self._microstep = None
        if stepper.microsteps is not None:
            self._microstep = math.tau / (gear_ratio * stepper.steps * stepper.microsteps)

    def initial_state(self, feedback: JointFeedback, torque: Scalar) -> None:
        return None

    def start_step(
        self, state: None, command: JointCommand, feedback: JointFeedback, h: Scalar
    ) -> tuple[Field, None]:
        start = self._field_position(command, command.elapsed)
        end = self._field_position(command, command.elapsed + h)
        velocity = command.rate if self._microstep is None else (end - start) * (1 / h)
        return Field(0.5 * (start + end), velocity), None

    def later(self, held: Field, time: Scalar) -> Field:
        return Field(held.position + time * held.velocity, held.velocity)

    def demand(self, held: Field, feedback: JointFeedback) -> Scalar:
        return self._holding * np.sin(self._teeth * (held.position - feedback.q))

    def distance_from_rest(self, target: Scalar, feedback: JointFeedback, torque: Scalar) -> Scalar:
        """The rotor already lags, since a load that came on at once could throw it out of step."""
        target = self._field_position(JointCommand(target, rate=0.0, elapsed=0.0, period=0.0), 0.0)
        lag = np.arcsin(np.clip(torque / self._holding, -1.0, 1.0)) / self._teeth
        return target - lag - feedback.q

    def slip(self, held: Field, feedback: JointFeedback) -> Scalar:
        """Past half a tooth, the field pulls the rotor on to the next one."""
        return np.abs(held.position - feedback.q) * (self._teeth / math.pi)

    def _field_position(self, command: JointCommand, elapsed: Scalar) -> Scalar:
        position = command.value - command.rate * (command.period - elapsed)
        if self._microstep is None:
            return position
        per_microstep = 1 / self._microstep
        reach = np.abs(command.rate) * (0.5 * PULSE_TIME) * per_microstep
        return self._microstep * _smoothly_rounded(position * per_microstep, reach)


def _smoothly_rounded(value: Scalar, reach: Scalar) -> Scalar:
    """Return the nearest whole number, averaged with triangular weights within `reach` of a value.

    That turns each jump of the staircase into an S. Such an average of the rounding error is the
    second difference of its double integral.
    """
    reach = np.maximum(reach, _LEAST_REACH)

    def double_integral(at: Scalar) -> Scalar:
        error = at - np.floor(at + 0.5)
        return error * (error * error - 0.25) * (1 / 6)

    nearest = np.floor(value + 0.5)
    error = value - nearest
    around = double_integral(error - reach) + double_integral(error + reach)
    smoothed = value - (around - 2 * double_integral(error)) * (1 / (reach * reach))
    return either(np.abs(error) + reach < 0.5, nearest, smoothed)
