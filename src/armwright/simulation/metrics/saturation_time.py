"""The metric `saturation_time`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.metric import (
    Metric,
)
from armwright.simulation.sample import Sample
from armwright.type_aliases import Array


class SaturationTime(Metric[Array]):
    """Time for which the demand exceeds the limit."""

    unit = "s"

    def step(self, state: Array, sample: Sample) -> Array:
        """The state counts ticks, which is exact."""
        return np.where(abs(sample.demand) > self.context.arm.max_torque, state + 1, state)

    def result(self, state: Array) -> Array:
        return state / self.context.loop.rate
