"""The metric `tracking_error`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import (
    Metric,
    larger,
    why_not_for_step_profile,
)
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array


class TrackingError(Metric[Array]):
    """Largest distance from the reference during the move."""

    unit = "position"

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        return why_not_for_step_profile("tracking_error", context)

    def substep(self, state: Array, interval: Interval) -> Array:
        return self._with_sample(state, interval.start)

    def finish(self, state: Array, sample: Sample) -> Array:
        return self._with_sample(state, sample)

    def _with_sample(self, worst: Array, sample: Sample) -> Array:
        error = abs(sample.reference - sample.q)
        return np.where(sample.is_moving, larger(worst, error), worst)
