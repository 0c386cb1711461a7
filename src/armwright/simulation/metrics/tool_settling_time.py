"""The metric `tool_settling_time`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.metric import Metric, tool_distance
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Scalar


class ToolSettlingTime(Metric[Scalar]):
    """From a step's start until the tool stays within `tool_band`.

    It has no value if the tool ends the step outside that band.
    """

    unit = "s"
    per_joint = False
    each_step = True

    def initial_state(self, sample: Sample) -> Scalar:
        return 0.0

    def substep(self, state: Scalar, interval: Interval) -> Scalar:
        soonest = interval.start.job_step.elapsed + interval.duration
        return np.where(self._is_outside_the_band(interval.start), soonest, state)

    def finish(self, state: Scalar, sample: Sample) -> Scalar:
        return np.where(self._is_outside_the_band(sample), np.nan, state)

    def _is_outside_the_band(self, sample: Sample) -> Scalar:
        step = sample.job_step
        return tool_distance(self.context.arm, step.target, sample.q) > step.tool_band
