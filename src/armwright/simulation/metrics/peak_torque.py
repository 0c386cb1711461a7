"""The metric `peak_torque`."""

from __future__ import annotations

from armwright.simulation.metrics.metric import (
    Metric,
    larger,
)
from armwright.simulation.sample import Sample
from armwright.type_aliases import Array


class PeakTorque(Metric[Array]):
    """Largest demand of the law, before clipping."""

    unit = "torque"

    def step(self, state: Array, sample: Sample) -> Array:
        return larger(state, abs(sample.demand))
