"""The metric `rms_torque`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.metrics.metric import Metric
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array, Scalar

_FEW_STEPS = 3.5  # With fewer than these in a tick, their means hide a servo's ripple.


class _Integrals(NamedTuple):
    of_squares: Array
    time: Scalar
    at_the_tick: Array | None
    """With drives, the torque at the latest tick."""
    is_first_step: Scalar | None


class RmsTorque(Metric[_Integrals]):
    """Root mean square of the motor's torque at the joint, over the whole run."""

    unit = "torque"
    spans_the_job = True

    def initial_state(self, sample: Sample) -> _Integrals:
        zeros = np.zeros(len(sample.q))
        if self.context.has_drives:
            return _Integrals(zeros, 0.0, zeros, 0.0)
        return _Integrals(zeros, 0.0, None, None)

    def step(self, state: _Integrals, sample: Sample) -> _Integrals:
        if state.at_the_tick is None:
            return state
        return state._replace(at_the_tick=sample.torque, is_first_step=1.0)

    def substep(self, state: _Integrals, interval: Interval) -> _Integrals:
        """A long step takes a servo's jump at the tick to fall evenly, which is cautious."""
        torque = interval.start.torque
        of_squares = state.of_squares + (torque * interval.duration) * torque
        if state.at_the_tick is not None and state.is_first_step is not None:
            if interval.duration * _FEW_STEPS > self.context.period:
                jump = state.is_first_step * (state.at_the_tick - torque)
                of_squares = of_squares + jump * jump * (interval.duration / 3)
            state = state._replace(is_first_step=0.0)
        return state._replace(of_squares=of_squares, time=state.time + interval.duration)

    def result(self, state: _Integrals) -> Array:
        return np.sqrt(state.of_squares / state.time)
