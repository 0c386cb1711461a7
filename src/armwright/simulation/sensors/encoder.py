"""An encoder's whole counts."""

from __future__ import annotations

import numpy as np

from armwright.simulation.sensors.sensor import Sensor, SensorReading
from armwright.type_aliases import Array


class Encoder(Sensor[None]):
    """Rounds each position to the nearest count. A joint whose count has a size of 0 is exact."""

    def __init__(self, count_size: Array) -> None:
        self._count_size = count_size

    def initial_state(self, reading: SensorReading) -> None:
        return None

    def step(self, state: None, reading: SensorReading) -> tuple[SensorReading, None]:
        return self.steady_reading(reading), None

    def steady_reading(self, reading: SensorReading) -> SensorReading:
        has_counts = self._count_size > 0
        counts_per_unit = 1 / np.where(has_counts, self._count_size, 1.0)
        counted = self._count_size * np.rint(reading.q * counts_per_unit)
        return SensorReading(np.where(has_counts, counted, reading.q), reading.qd)
