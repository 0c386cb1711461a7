"""The metric `cycle_time`."""

from __future__ import annotations

from armwright.simulation.metrics.metric import Metric
from armwright.simulation.sample import Sample
from armwright.type_aliases import Scalar


class CycleTime(Metric[None]):
    """Time of all the steps of one cycle, with their settling."""

    unit = "s"
    per_joint = False
    needs_run = False
    spans_the_job = True

    def initial_state(self, sample: Sample) -> None:
        return None

    def result(self, state: None) -> Scalar:
        return self.context.cycle_time
