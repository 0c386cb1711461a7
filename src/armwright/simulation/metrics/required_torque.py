"""The metric `required_torque`."""

from __future__ import annotations

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import (
    Metric,
    why_not_for_step_profile,
)
from armwright.simulation.sample import Sample
from armwright.type_aliases import Array


class RequiredTorque(Metric[None]):
    """Largest inverse dynamics of the true arm on the reference."""

    unit = "torque"
    needs_run = False

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        return why_not_for_step_profile("required_torque", context)

    def initial_state(self, sample: Sample) -> None:
        return None

    def result(self, state: None) -> Array:
        return self.context.peak_on_reference(self.context.required_torque)
