"""The metric `saturation_time`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.metric import (
    Metric,
)
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array


class SaturationTime(Metric[Array]):
    """Time for which the demand exceeds the limit."""

    unit = "s"
    spans_the_job = True

    def step(self, state: Array, sample: Sample) -> Array:
        """The state counts ticks, which is exact."""
        if self.context.has_drives:
            return state
        return np.where(abs(sample.demand) > self.context.arm.max_torque, state + 1, state)

    def substep(self, state: Array, interval: Interval) -> Array:
        """A drive's demand and its motor's limit both change within a tick."""
        if not self.context.has_drives:
            return state
        speed = 0.5 * (interval.start.motor_qd + interval.end.motor_qd)
        share = self.context.share_of_available(interval.start.demand, speed)
        return np.where(share > 1, state + interval.duration / self.context.period, state)

    def result(self, state: Array) -> Array:
        return state / self.context.loop.rate
