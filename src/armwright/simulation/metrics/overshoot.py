"""The metric `overshoot`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.metrics.metric import (
    Metric,
    larger,
    smaller,
)
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array

_STILL = 1e-6  # A smaller travel is the rounding of inverse kinematics, in rad or m.


class _Extremes(NamedTuple):
    lowest: Array
    highest: Array
    overshoot: Array | None = None
    """It is worked out at the finish, so that the loop carries only the extremes."""


class Overshoot(Metric[_Extremes]):
    """Farthest past the target, in the direction of travel.

    A joint that is to stay where it is overshoots in either direction.
    """

    unit = "position"
    each_step = True

    def initial_state(self, sample: Sample) -> _Extremes:
        return _Extremes(sample.q, sample.q)

    def substep(self, state: _Extremes, interval: Interval) -> _Extremes:
        q = interval.end.q
        return _Extremes(smaller(state.lowest, q), larger(state.highest, q))

    def finish(self, state: _Extremes, sample: Sample) -> _Extremes:
        start = sample.job_step.start
        target = sample.job_step.target
        above = state.highest - target
        below = target - state.lowest
        past = np.where(target < start - _STILL, below, np.maximum(above, below))
        past = np.where(target > start + _STILL, above, past)
        return state._replace(overshoot=np.maximum(0.0, past))

    def result(self, state: _Extremes) -> Array:
        assert state.overshoot is not None
        return state.overshoot
