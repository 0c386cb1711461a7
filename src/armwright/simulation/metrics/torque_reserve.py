"""The metric `torque_reserve`."""

from __future__ import annotations

import numpy as np

from armwright.motion import Reference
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
        context = self.context
        limit = np.where(np.isfinite(context.arm.max_torque), context.arm.max_torque, np.nan)
        if not context.has_drives:
            return 1 - context.peak_on_reference(context.required_torque) / limit
        return np.where(np.isnan(limit), np.nan, 1 - context.peak_on_reference(self._share))

    def _share(self, reference: Reference) -> Array:
        """Return the share that the reference needs of what the motors have at its speed."""
        required = self.context.required_torque(reference)
        return self.context.share_of_available(required, reference.qd)
