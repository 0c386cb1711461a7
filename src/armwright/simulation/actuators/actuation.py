"""What moves an arm: from a command to the motors' torque during one step of the integrator."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from armwright.type_aliases import Array, Nest, Scalar


class MotorState(NamedTuple):
    """The motors' true positions and velocities, in the units of their joints."""

    q: Array
    qd: Array
    encoders: Array | None = None
    """The true positions where the encoders are. With None they are on the motors."""


class StepTorque(ABC):
    """The motors' torque during one step. It may follow their motion, as a servo's does."""

    @abstractmethod
    def at(self, motors: MotorState) -> Array:
        """Return the torque at each joint."""

    @abstractmethod
    def next_state(self, mean: MotorState) -> list[Nest]:
        """Return the actuation's state after a step in which the motors had this mean motion."""

    def later(self, time: Scalar) -> StepTorque:
        """Return the torque so long after the middle of the step, for which this one stands."""
        return self

    def demand(self, motors: MotorState) -> Array:
        """Return the torque that drives ask for, before the motors' limits."""
        return self.at(motors)

    def slope(self, motors: MotorState, k: Scalar) -> Array | None:
        """Return how far each torque falls for a unit of velocity that lasts k seconds.

        It is None if the torque is held.
        """
        return None

    def unclipped_velocity(self, motors: MotorState, k: Scalar) -> Array | None:
        """Return a velocity at which each demand is within its limits, as `slope` reckons it.

        For a joint that is within them it is the present one. It is None if no demand is damped.
        """
        return None

    def slip(self, motors: MotorState) -> Array | None:
        """Return a measure that passes 1 when a joint loses steps, or None if none can."""
        return None


class HeldTorque(StepTorque):
    """A torque that stays the same for the whole step."""

    def __init__(self, torque: Array, next_state: Sequence[Nest] = ()) -> None:
        self._torque = torque
        self._next_state = list(next_state)

    def at(self, motors: MotorState) -> Array:
        return self._torque

    def next_state(self, mean: MotorState) -> list[Nest]:
        return self._next_state


class Actuation(ABC):
    """All that lies between a command and the motors' torque, on plain or traced numbers."""

    @abstractmethod
    def initial_state(self, motors: MotorState, torque: Array) -> list[Nest]:
        """Return the state that it has while it holds the motors still with this torque."""

    @abstractmethod
    def start_step(
        self, states: Sequence[Nest], command: Nest, motors: MotorState, h: Scalar
    ) -> StepTorque:
        """Return the torque for a step of h seconds that begins with this motion."""
