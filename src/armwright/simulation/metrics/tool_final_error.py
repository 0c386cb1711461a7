"""The metric `tool_final_error`."""

from __future__ import annotations

from armwright.simulation.metrics.metric import Metric, tool_distance
from armwright.simulation.sample import Sample
from armwright.type_aliases import Scalar


class ToolFinalError(Metric[Scalar | None]):
    """Distance of the tool from its target at the end of a step."""

    unit = "m"
    per_joint = False
    each_step = True

    def initial_state(self, sample: Sample) -> None:
        return None

    def finish(self, state: Scalar | None, sample: Sample) -> Scalar:
        return tool_distance(self.context.arm, sample.job_step.target, sample.q)
