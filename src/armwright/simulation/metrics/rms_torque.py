"""The metric `rms_torque`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.metrics.metric import Metric
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array, Scalar


class _Integrals(NamedTuple):
    of_squares: Array
    time: Scalar


class RmsTorque(Metric[_Integrals]):
    """Root mean square of the motor's torque at the joint, over the whole run."""

    unit = "torque"

    def initial_state(self, sample: Sample) -> _Integrals:
        return _Integrals(np.zeros(len(sample.q)), 0.0)

    def substep(self, state: _Integrals, interval: Interval) -> _Integrals:
        torque = interval.start.torque
        of_squares = state.of_squares + (torque * interval.duration) * torque
        return _Integrals(of_squares, state.time + interval.duration)

    def result(self, state: _Integrals) -> Array:
        return np.sqrt(state.of_squares / state.time)
