"""The metric `peak_power`."""

from __future__ import annotations

from armwright.simulation.metrics.metric import Metric, larger
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array


class PeakPower(Metric[Array]):
    """Largest mechanical power that the motor gives or takes."""

    unit = "W"

    def step(self, state: Array, sample: Sample) -> Array:
        """A servo's torque jumps at a tick, and has already fallen in the first step's mean."""
        if not self.context.has_drives:
            return state
        return larger(state, abs(sample.torque * sample.motor_qd))

    def substep(self, state: Array, interval: Interval) -> Array:
        speed = 0.5 * (interval.start.motor_qd + interval.end.motor_qd)
        return larger(state, abs(interval.start.torque * speed))
