"""The metric `torque_reserve`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import (
    Metric,
    why_not_for_step_profile,
)
from armwright.simulation.sample import Sample
from armwright.type_aliases import Array


class TorqueReserve(Metric[None]):
    """1 − required torque / limit.

    It has no value for a joint with no torque limit.
    """

    unit = "fraction"
    at_least = True
    needs_run = False

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        return why_not_for_step_profile("torque_reserve", context)

    def initial_state(self, sample: Sample) -> None:
        return None

    def result(self, state: None) -> Array:
        required = self.context.peak_on_reference(self.context.required_torque)
        limit = self.context.arm.max_torque
        return 1 - required / np.where(np.isfinite(limit), limit, np.nan)
