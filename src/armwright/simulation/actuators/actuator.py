"""The interface of an actuator, and a chain of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar, cast

from armwright.simulation.actuators.actuation import Actuation, HeldTorque, MotorState
from armwright.type_aliases import Array, Nest, Scalar

Command = TypeVar("Command", bound=Nest)
State = TypeVar("State", bound=Nest)


class Actuator(ABC, Generic[Command, State]):
    """One stage on the way from a command to torque. It works on plain or traced numbers.

    It is sampled at the start of each step of the integrator, and its torque is held for that
    step. An effect that must follow the motion within a step, as friction must, is a `Force`
    or a `Drive`.
    """

    @abstractmethod
    def initial_state(self, motors: MotorState, torque: Array) -> State:
        """Return the state that it has while it holds the motors still with this torque."""

    @abstractmethod
    def step(
        self, state: State, command: Command, motors: MotorState, h: Scalar
    ) -> tuple[Array, State]:
        """Return the torque that it passes on for a step of h seconds, and its state after it."""


class ActuatorChain(Actuation):
    """Actuators in a row. The first takes the command, and each other the torque before it."""

    def __init__(self) -> None:
        self.actuators: list[Actuator[Nest, Nest]] = []

    def add(self, actuator: Actuator[Command, State]) -> None:
        """Put an actuator at the end. The chain hands each actuator only its own kind of state."""
        self.actuators.append(cast(Actuator[Nest, Nest], actuator))

    def initial_state(self, motors: MotorState, torque: Array) -> list[Nest]:
        return [actuator.initial_state(motors, torque) for actuator in self.actuators]

    def start_step(
        self, states: Sequence[Nest], command: Nest, motors: MotorState, h: Scalar
    ) -> HeldTorque:
        return HeldTorque(*self.step(states, command, motors, h))

    def step(
        self, states: Sequence[Nest], command: Nest, motors: MotorState, h: Scalar
    ) -> tuple[Array, list[Nest]]:
        """Return the motors' torque for a step of h seconds, and the state after it."""
        next_states = []
        for actuator, state in zip(self.actuators, states, strict=True):
            command, next_state = actuator.step(state, command, motors, h)
            next_states.append(next_state)
        return cast(Array, command), next_states
