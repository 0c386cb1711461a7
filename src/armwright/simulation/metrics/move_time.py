"""The metric `move_time`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.metric import (
    Metric,
)
from armwright.simulation.sample import Sample
from armwright.type_aliases import Array


class MoveTime(Metric[Array | None]):
    """Duration of the reference."""

    unit = "s"
    needs_run = False

    def initial_state(self, sample: Sample) -> None:
        return None

    def finish(self, state: Array | None, sample: Sample) -> Array:
        return sample.job_step.duration + np.zeros(len(sample.q))
