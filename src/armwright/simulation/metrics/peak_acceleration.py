"""The metric `peak_acceleration`."""

from __future__ import annotations

from armwright.simulation.metrics.metric import (
    Metric,
    larger,
)
from armwright.simulation.sample import Interval
from armwright.type_aliases import Array


class PeakAcceleration(Metric[Array]):
    """Largest simulated acceleration."""

    unit = "acceleration"

    def substep(self, state: Array, interval: Interval) -> Array:
        change = abs(interval.end.qd - interval.start.qd)
        return larger(state, change * (1 / interval.duration))
