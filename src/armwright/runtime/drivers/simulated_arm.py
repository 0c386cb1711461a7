"""What a simulated driver needs of the arm that it moves."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from armwright.motion import Reference
from armwright.runtime.signals import Setpoint
from armwright.simulation.actuators.model_servo import ServoGains
from armwright.type_aliases import Array, Scalar

STEP = 0.001
"""The longest step of the integrator, in seconds."""

BRAKE = 3.0
"""A brake's holding torque, as a multiple of the joint's torque limit."""

NO_LIMIT = 1e9
"""The torque of a joint with no limit, in N m or N. It is finite, to be multiplied by zero."""


class Peaks(NamedTuple):
    """The greatest magnitudes of each link's velocity, and of the torque its drive asks for."""

    speed: Array
    demand: Array


class SimulatedArm(ABC):
    """An arm whose drives follow setpoints.

    Attributes:
        q: The links' true positions.
        qd: Their true velocities.
        out_of_step: The indices of the steppers that have lost steps. No drive knows of that.
    """

    q: Array
    qd: Array
    out_of_step: tuple[int, ...] = ()

    def at(self, q: Array) -> Self:
        """Return a new arm with the same parameters, settled at q."""
        other = copy.copy(self)
        other.settle_at(q)
        return other

    def reading(self) -> tuple[Array, Array]:
        """Return the positions and the velocities that the drives report."""
        return self.q, self.qd

    def take_peaks(self) -> Peaks:
        """Return the peaks since the last call. An ideal servo is smooth, and has no drive."""
        return Peaks(abs(self.qd), np.zeros(len(self.qd)))

    @abstractmethod
    def settle_at(self, q: Array) -> None:
        """Put the arm at rest where its drives read q."""

    @abstractmethod
    def reset_servo(self) -> None:
        """Give the drives the state in which they hold the arm's current position."""

    @abstractmethod
    def follow(self, duration: float, setpoint: Setpoint, start: float) -> None:
        """Follow a setpoint for a duration, from its time `start`."""

    @abstractmethod
    def coast(self, duration: float, braked_at: Array, is_braked: Array) -> None:
        """Go without power for a duration. Some joints have brakes, which came on at a position."""


def servo_gains(bandwidth: float) -> ServoGains:
    """Return the ideal servo's gains: a double pole at the bandwidth, and one at a fifth of it."""
    return ServoGains(
        position=1.4 * bandwidth**2, velocity=2.2 * bandwidth, integral=0.2 * bandwidth**3
    )


def wanted_motion(
    motion: Array, period: Scalar, braking: Scalar, elapsed: Scalar, h: Scalar
) -> Reference:
    """Return what a setpoint asks of a step of h seconds. `motion` is its q, qd and qdd in a row.

    This is `Setpoint.at` for traced numbers, with the mean acceleration over the step.
    """
    q, qd, qdd = np.split(motion, 3)

    def planned(time: Scalar) -> tuple[Array, Array]:
        accelerated_for = np.clip(time, 0.0, period)
        braked_for = np.clip(time - period, 0.0, braking)
        top_speed = qd + accelerated_for * qdd
        fraction_left = 1 - braked_for / (braking + 1e-30)
        position = (
            q
            + 0.5 * accelerated_for * (qd + top_speed)
            + 0.5 * braked_for * (1 + fraction_left) * top_speed
        )
        return position, fraction_left * top_speed

    position, velocity = planned(elapsed)
    _, velocity_after = planned(elapsed + h)
    return Reference(position, velocity, (velocity_after - velocity) / h)
