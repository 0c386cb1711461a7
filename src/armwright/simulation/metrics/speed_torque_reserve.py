"""The metric `speed_torque_reserve`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import Metric, larger
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array


class SpeedTorqueReserve(Metric[Array]):
    """Least 1 − demand / the torque available at that speed."""

    unit = "fraction"
    at_least = True

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        if context.has_drives and np.isfinite(context.arm.max_torque).any():
            return None
        return "speed_torque_reserve needs a joint with a `motor`, or a drive with a torque limit"

    def step(self, state: Array, sample: Sample) -> Array:
        """The state is the greatest share of the available torque that was demanded."""
        return larger(state, self.context.share_of_available(sample.demand, sample.motor_qd))

    def substep(self, state: Array, interval: Interval) -> Array:
        speed = 0.5 * (interval.start.motor_qd + interval.end.motor_qd)
        return larger(state, self.context.share_of_available(interval.start.demand, speed))

    def result(self, state: Array) -> Array:
        return np.where(np.isfinite(self.context.arm.max_torque), 1 - state, np.nan)
