"""The metric `final_error`."""

from __future__ import annotations

from armwright.simulation.metrics.metric import (
    Metric,
)
from armwright.simulation.sample import Sample
from armwright.type_aliases import Array


class FinalError(Metric[Array | None]):
    """Distance from the target at the end of the run."""

    unit = "position"
    each_step = True

    def initial_state(self, sample: Sample) -> None:
        return None

    def finish(self, state: Array | None, sample: Sample) -> Array:
        return abs(sample.job_step.target - sample.q)
