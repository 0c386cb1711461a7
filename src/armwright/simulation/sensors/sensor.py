"""The interface of a sensor, and a chain of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar, cast

from armwright.type_aliases import Array, Nest

State = TypeVar("State", bound=Nest)


class SensorReading(NamedTuple):
    """The joints' positions and velocities, as far as the sensors have passed them on."""

    q: Array
    qd: Array


class Sensor(ABC, Generic[State]):
    """One effect on what the law sees. It works on plain or traced numbers, once a tick."""

    @abstractmethod
    def initial_state(self, reading: SensorReading) -> State:
        """Return the state that it has after the arm has stood still at this reading."""

    @abstractmethod
    def step(self, state: State, reading: SensorReading) -> tuple[SensorReading, State]:
        """Return the reading that it passes on, and its state for the next tick."""

    def steady_reading(self, reading: SensorReading) -> SensorReading:
        """Return what it passes on, apart from chance, while the arm stands still."""
        return reading


class SensorChain:
    """Sensors in a row, each of which takes what the one before it passes on."""

    def __init__(self) -> None:
        self.sensors: list[Sensor[Nest]] = []

    def add(self, sensor: Sensor[State]) -> None:
        """Put a sensor at the end. The chain hands each sensor only its own kind of state."""
        self.sensors.append(cast(Sensor[Nest], sensor))

    def initial_state(self, q: Array) -> list[Nest]:
        """Return the state after the arm has stood still at q."""
        reading = SensorReading(q, 0 * q)
        states = []
        for sensor in self.sensors:
            states.append(sensor.initial_state(reading))
            reading = sensor.steady_reading(reading)
        return states

    def step(
        self, states: Sequence[Nest], reading: SensorReading
    ) -> tuple[SensorReading, list[Nest]]:
        """Return what the law sees of a true reading, and the state for the next tick."""
        next_states = []
        for sensor, state in zip(self.sensors, states, strict=True):
            reading, next_state = sensor.step(state, reading)
            next_states.append(next_state)
        return reading, next_states
