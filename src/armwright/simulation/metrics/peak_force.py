"""The metric `peak_force`."""

from __future__ import annotations

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import (
    Metric,
    larger,
    size_of_contact_force,
    why_not_without_a_surface,
)
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Scalar


class PeakForce(Metric[Scalar]):
    """Largest contact force on the tool's tip, friction included."""

    unit = "N"
    per_joint = False

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        return why_not_without_a_surface("peak_force", context)

    def initial_state(self, sample: Sample) -> Scalar:
        return size_of_contact_force(sample)

    def substep(self, state: Scalar, interval: Interval) -> Scalar:
        return larger(state, size_of_contact_force(interval.end))
