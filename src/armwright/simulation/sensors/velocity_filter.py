"""A velocity that is estimated from the measured positions."""

from __future__ import annotations

from armwright.simulation.sensors.sensor import Reading, Sensor
from armwright.type_aliases import Scalar


class VelocityFilter(Sensor[Reading]):
    """v += weight ((q - q_before) rate - v). Its state is the reading that it last passed on."""

    def __init__(self, weight: Scalar, rate: float) -> None:
        self._weight = weight
        self._rate = rate

    def initial_state(self, reading: Reading) -> Reading:
        return reading

    def step(self, state: Reading, reading: Reading) -> tuple[Reading, Reading]:
        difference = (reading.q - state.q) * self._rate
        filtered = Reading(reading.q, state.qd + self._weight * (difference - state.qd))
        return filtered, filtered
