"""An encoder's whole counts."""

from __future__ import annotations

import numpy as np

from armwright.simulation.sensors.sensor import Sensor, SensorReading
from armwright.type_aliases import Array, Scalar


class Encoder(Sensor[None]):
    """Rounds each position to the nearest count. A joint whose count has a size of 0 is exact."""

    def __init__(self, count_size: Array) -> None:
        self._count_size = count_size

    def initial_state(self, reading: SensorReading) -> None:
        return None

    def step(self, state: None, reading: SensorReading) -> tuple[SensorReading, None]:
        return self.steady_reading(reading), None

    def steady_reading(self, reading: SensorReading) -> SensorReading:
        return SensorReading(np.asanyarray(counted(reading.q, self._count_size)), reading.qd)


def counted(position: Scalar, count_size: Scalar) -> Scalar:
    """Return a position rounded to the nearest count, or as it is if a count has a size of 0."""
    has_counts = count_size > 0
    counts_per_unit = 1 / np.where(has_counts, count_size, 1.0)
    rounded = count_size * np.rint(position * counts_per_unit)
    return np.where(has_counts, rounded, position)
