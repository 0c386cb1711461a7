"""The metric `peak_tool_speed`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.metric import Metric, larger
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Scalar


class PeakToolSpeed(Metric[Scalar]):
    """Largest simulated speed of the tool."""

    unit = "m/s"
    per_joint = False

    def initial_state(self, sample: Sample) -> Scalar:
        """The state is the square of the speed."""
        return 0.0

    def substep(self, state: Scalar, interval: Interval) -> Scalar:
        return self.finish(state, interval.start)

    def finish(self, state: Scalar, sample: Sample) -> Scalar:
        velocity = self.context.arm.jacobian(sample.q)[:3] @ sample.qd
        return larger(state, velocity @ velocity)

    def result(self, state: Scalar) -> Scalar:
        return np.sqrt(state)
