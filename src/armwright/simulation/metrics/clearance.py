"""The metric `clearance`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.metric import (
    TraceMetric,
)
from armwright.simulation.trace import Trace
from armwright.type_aliases import Scalar


class LeastClearance(TraceMetric):
    """Least distance between the arm's links."""

    unit = "m"
    per_joint = False
    at_least = True

    def from_trace(self, trace: Trace) -> Scalar:
        return np.min(self.context.arm.clearance(trace.q).distance)
