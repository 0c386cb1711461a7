"""The metric `peak_velocity`."""

from __future__ import annotations

from armwright.simulation.metrics.metric import (
    Metric,
    larger,
)
from armwright.simulation.sample import Interval
from armwright.type_aliases import Array


class PeakVelocity(Metric[Array]):
    """Largest simulated speed."""

    unit = "velocity"

    def substep(self, state: Array, interval: Interval) -> Array:
        return larger(state, abs(interval.end.qd))
