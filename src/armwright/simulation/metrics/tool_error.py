"""The metric `tool_error`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import (
    Metric,
    larger,
    tool_distance,
    why_not_for_step_profile,
)
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Scalar


class ToolError(Metric[Scalar]):
    """Largest distance of the tool from its reference."""

    unit = "m"
    per_joint = False

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        return why_not_for_step_profile("tool_error", context)

    def initial_state(self, sample: Sample) -> Scalar:
        return 0.0

    def substep(self, state: Scalar, interval: Interval) -> Scalar:
        return self._with_sample(state, interval.start)

    def finish(self, state: Scalar, sample: Sample) -> Scalar:
        return self._with_sample(state, sample)

    def _with_sample(self, worst: Scalar, sample: Sample) -> Scalar:
        distance = tool_distance(self.context.arm, sample.reference, sample.q)
        return np.where(sample.is_moving, larger(worst, distance), worst)
