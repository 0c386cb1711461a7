"""A velocity that is estimated from the measured positions."""

from __future__ import annotations

from armwright.simulation.sensors.sensor import Sensor, SensorReading
from armwright.type_aliases import Scalar


class VelocityFilter(Sensor[SensorReading]):
    """v += weight ((q - q_before) rate - v). Its state is the reading that it last passed on."""

    def __init__(self, weight: Scalar, rate: float) -> None:
        self._weight = weight
        self._rate = rate

    def initial_state(self, reading: SensorReading) -> SensorReading:
        return reading

    def step(
        self, state: SensorReading, reading: SensorReading
    ) -> tuple[SensorReading, SensorReading]:
        difference = (reading.q - state.q) * self._rate
        filtered = SensorReading(reading.q, state.qd + self._weight * (difference - state.qd))
        return filtered, filtered
