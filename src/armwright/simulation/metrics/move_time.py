"""The metric `move_time`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.metric import (
    Metric,
)
from armwright.simulation.sample import Sample
from armwright.type_aliases import Array


class MoveTime(Metric[None]):
    """Duration of the reference."""

    unit = "s"
    needs_run = False

    def initial_state(self, sample: Sample) -> None:
        return None

    def result(self, state: None) -> Array:
        return self.context.move.duration + np.zeros(len(self.context.arm.joint_names))
