"""The metric `tool_orientation_error`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import Metric, larger, why_not_for_step_profile
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Scalar


class ToolOrientationError(Metric[Scalar]):
    """Largest angle between the tool and its reference.

    The state is the sum of the squared differences between the two rotation matrices. That is
    8 sin²(angle / 2), which is exact for small angles too.
    """

    unit = "rad"
    per_joint = False

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        return why_not_for_step_profile("tool_orientation_error", context)

    def initial_state(self, sample: Sample) -> Scalar:
        return 0.0

    def substep(self, state: Scalar, interval: Interval) -> Scalar:
        return self.finish(state, interval.start)

    def finish(self, state: Scalar, sample: Sample) -> Scalar:
        wanted = self.context.arm.pose(sample.reference)[:3, :3]
        reached = self.context.arm.pose(sample.q)[:3, :3]
        difference = wanted - reached
        return larger(state, np.sum(difference * difference))

    def result(self, state: Scalar) -> Scalar:
        return 2 * np.arcsin(np.sqrt(np.minimum(state / 8, 1.0)))
