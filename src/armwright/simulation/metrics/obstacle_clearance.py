"""The metric `obstacle_clearance`."""

from __future__ import annotations

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import TraceMetric
from armwright.simulation.trace import Trace
from armwright.type_aliases import Scalar

OBSTACLE_CLEARANCE = "obstacle_clearance"


class ObstacleClearance(TraceMetric):
    """Least distance from the links, the tool and the parts to any obstacle.

    This is the exact figure of a trace. A batch has bounds on it from the compiled loop.
    """

    unit = "m"
    per_joint = False
    at_least = True

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        if context.obstacle_names:
            return None
        return "obstacle_clearance needs `obstacles`, in the study or in the arm's file"

    def from_trace(self, trace: Trace) -> Scalar:
        return self.context.obstacle_clearance(trace)
