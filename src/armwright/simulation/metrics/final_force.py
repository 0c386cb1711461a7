"""The metric `final_force`."""

from __future__ import annotations

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import (
    Metric,
    size_of_contact_force,
    why_not_without_a_surface,
)
from armwright.simulation.sample import Sample
from armwright.type_aliases import Scalar


class FinalForce(Metric[Scalar | None]):
    """Contact force on the tool's tip at the end of a step, friction included."""

    unit = "N"
    per_joint = False
    each_step = True

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        return why_not_without_a_surface("final_force", context)

    def initial_state(self, sample: Sample) -> None:
        return None

    def finish(self, state: Scalar | None, sample: Sample) -> Scalar:
        return size_of_contact_force(sample)
