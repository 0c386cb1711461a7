"""The interface of a drive, which serves one joint. It works on plain or traced numbers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from armwright.compiler.selection import either, select
from armwright.type_aliases import Nest, Scalar

State = TypeVar("State", bound=Nest)
Held = TypeVar("Held", bound=Nest)


class JointCommand(NamedTuple):
    """The latest command that has reached a drive.

    Attributes:
        value: A torque, a position or a velocity.
        rate: Its change from the command before it, divided by the tick's length.
        elapsed: The time since it arrived, in seconds.
        period: The time from one command to the next.
    """

    value: Scalar
    rate: Scalar
    elapsed: Scalar
    period: Scalar


class JointFeedback(NamedTuple):
    """The true position at a joint's encoder, and its motor's motion, in the joint's units."""

    encoder: Scalar
    q: Scalar
    qd: Scalar


class Drive(ABC, Generic[State, Held]):
    """Turns a command into a demand of torque, which the motor then limits.

    At the start of each step of the integrator it works out what it holds during that step. Its
    demand may also follow the motion within the step, as a spring's does.
    """

    period: float | None = None
    """The time between its samples, or None if it acts continuously."""
    stiffness: Scalar = 0.0
    """The greatest fall in its demand for a unit of motion within a step."""
    damping: Scalar = 0.0
    """The fall in its demand for a unit of the motor's velocity within a step."""

    @abstractmethod
    def initial_state(self, feedback: JointFeedback, torque: Scalar) -> State:
        """Return the state that it has while it holds the joint still with this torque."""

    @abstractmethod
    def start_step(
        self, state: State, command: JointCommand, feedback: JointFeedback, h: Scalar
    ) -> tuple[Held, State]:
        """Return what it holds for a step of h seconds, and its state after that step."""

    @abstractmethod
    def demand(self, held: Held, feedback: JointFeedback) -> Scalar:
        """Return the torque that it asks for at the joint."""

    def later(self, held: Held, time: Scalar) -> Held:
        """Return what it holds so long after the middle of the step, if that is not constant."""
        return held

    def distance_from_rest(self, target: Scalar, feedback: JointFeedback, torque: Scalar) -> Scalar:
        """Return how far the joint must move to be where a run starts, under this load."""
        return target - feedback.encoder

    def slip(self, held: Held, feedback: JointFeedback) -> Scalar | None:
        """Return a measure that passes 1 when it loses steps, or None if it can't lose any."""
        return None


class SampledDrive(Drive[tuple[State, Scalar], Scalar]):
    """A digital drive, which computes a demand once a period and holds it until the next.

    Its samples coincide with the arrival of each command, and a step must not span two of them.
    """

    period: float

    @abstractmethod
    def initial_memory(self, feedback: JointFeedback, torque: Scalar) -> State:
        """Return what it remembers while it holds the joint still with this torque."""

    @abstractmethod
    def update(
        self, memory: State, command: JointCommand, feedback: JointFeedback
    ) -> tuple[Scalar, State]:
        """Return one sample's demand, and what it remembers for the next."""

    def initial_state(self, feedback: JointFeedback, torque: Scalar) -> tuple[State, Scalar]:
        return self.initial_memory(feedback, torque), torque

    def start_step(
        self,
        state: tuple[State, Scalar],
        command: JointCommand,
        feedback: JointFeedback,
        h: Scalar,
    ) -> tuple[Scalar, tuple[State, Scalar]]:
        memory, last_demand = state
        demand, next_memory = self.update(memory, command, feedback)
        samples = command.elapsed * (1 / self.period)
        is_due = np.abs(samples - np.floor(samples + 0.5)) < 0.5 * h / self.period
        demand = either(is_due, demand, last_demand)
        return demand, (select(is_due, next_memory, memory), demand)

    def demand(self, held: Scalar, feedback: JointFeedback) -> Scalar:
        return held
