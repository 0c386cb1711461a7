"""The metric `settling_time`."""

from __future__ import annotations

import numpy as np

from armwright.simulation.metrics.metric import (
    Metric,
)
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array


class SettlingTime(Metric[Array]):
    """From the start until the joint stays within the band.

    It has no value for a joint that ends outside the band.
    """

    unit = "s"
    each_step = True

    def substep(self, state: Array, interval: Interval) -> Array:
        # If this interval ends outside the band, the next may be the first to end inside it.
        soonest = interval.start.job_step.elapsed + 2 * interval.duration
        return np.where(_is_outside_the_band(interval.end), soonest, state)

    def finish(self, state: Array, sample: Sample) -> Array:
        return np.where(_is_outside_the_band(sample), np.nan, state)


def _is_outside_the_band(sample: Sample) -> Array:
    return abs(sample.q - sample.job_step.target) > sample.job_step.band
