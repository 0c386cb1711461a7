"""The metric `peak_torque`."""

from __future__ import annotations

from armwright.simulation.metrics.metric import (
    Metric,
    larger,
)
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array


class PeakTorque(Metric[Array]):
    """Largest demand of the law, before clipping.

    Under position or velocity commands it is the demand of the drive.
    """

    unit = "torque"

    def step(self, state: Array, sample: Sample) -> Array:
        return larger(state, abs(sample.demand))

    def substep(self, state: Array, interval: Interval) -> Array:
        if not self.context.has_drives:  # The demand then changes only at a tick.
            return state
        return larger(state, abs(interval.start.demand))
