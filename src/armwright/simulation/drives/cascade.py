"""The cascade of an industrial drive."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.selection import either
from armwright.description.drivetrain import Cascade, Notch
from armwright.simulation.drives.drive import JointCommand, JointFeedback, SampledDrive
from armwright.simulation.drives.motor import MotorLimits
from armwright.type_aliases import Scalar


class NotchFilter:
    """A notch, by Tustin's method with its frequency prewarped.

    It is 1 less a band-pass filter, so its gain at rest is exactly 1.
    """

    def __init__(self, notch: Notch, period: float) -> None:
        width = notch.relative_width if notch.width is None else notch.width / notch.frequency
        angle = notch.frequency * period
        half_width = 0.5 * width * np.sin(angle)
        self._gain = (1 - notch.depth) * half_width / (1 + half_width)
        self._first_feedback = -2 * np.cos(angle) / (1 + half_width)
        self._second_feedback = (1 - half_width) / (1 + half_width)

    def initial_state(self, value: Scalar) -> tuple[Scalar, Scalar]:
        """Return the state under a steady input."""
        return -self._gain * value, -self._gain * value

    def step(
        self, state: tuple[Scalar, Scalar], value: Scalar
    ) -> tuple[Scalar, tuple[Scalar, Scalar]]:
        """Return the filtered value, and the next state."""
        first, second = state
        in_the_band = self._gain * value + first
        next_first = second - self._first_feedback * in_the_band
        next_second = -self._gain * value - self._second_feedback * in_the_band
        return value - in_the_band, (next_first, next_second)


class CascadeMemory(NamedTuple):
    """The integral, as a torque, and the notch's state. A drive without one of them has None."""

    integral: Scalar | None
    notch: tuple[Scalar, Scalar] | None


class CascadeDrive(SampledDrive[CascadeMemory]):
    """demand = notch(Kv (e + ∫e / Ti)), where e = Kp (target - q) + feedforward target' - q'

    The target goes on at the rate of the last two commands until the next arrives. Under velocity
    commands, e is the command less q'. The integral is trapezoidal, and it stands still while the
    motor is at its limit and the error asks for more.
    """

    def __init__(
        self, cascade: Cascade, limits: MotorLimits, period: float, *, takes_velocity: bool
    ) -> None:
        self.period = period
        self._cascade = cascade
        self._limits = limits
        self._takes_velocity = takes_velocity
        self._notch = None if cascade.notch is None else NotchFilter(cascade.notch, period)

    def initial_memory(self, feedback: JointFeedback, torque: Scalar) -> CascadeMemory:
        integral = None if self._cascade.integral_time is None else torque
        if self._notch is None:
            return CascadeMemory(integral, None)
        return CascadeMemory(
            integral, self._notch.initial_state(0.0 if integral is None else torque)
        )

    def update(
        self, memory: CascadeMemory, command: JointCommand, feedback: JointFeedback
    ) -> tuple[Scalar, CascadeMemory]:
        cascade = self._cascade
        error = self._wanted_velocity(command, feedback) - feedback.qd
        demand = cascade.velocity_gain * error
        integral = memory.integral
        if integral is not None and cascade.integral_time is not None:
            increment = (cascade.velocity_gain * self.period / cascade.integral_time) * error
            demand = demand + integral + 0.5 * increment
            integral = integral + self._without_windup(increment, demand, feedback.qd)
        notch = memory.notch
        if notch is not None and self._notch is not None:
            demand, notch = self._notch.step(notch, demand)
        return demand, CascadeMemory(integral, notch)

    def _wanted_velocity(self, command: JointCommand, feedback: JointFeedback) -> Scalar:
        if self._takes_velocity:
            return command.value
        cascade = self._cascade
        assert cascade.position_gain is not None
        error = command.value + command.rate * command.elapsed - feedback.encoder
        return cascade.position_gain * error + cascade.feedforward * command.rate

    def _without_windup(self, increment: Scalar, demand: Scalar, speed: Scalar) -> Scalar:
        if not self._limits.is_limited:
            return increment
        excess = demand - np.clip(demand, *self._limits.bounds(speed))
        return either(excess * increment > 0, 0.0, increment)
