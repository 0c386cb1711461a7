"""The metric `torque_residual`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import (
    Metric,
    larger,
)
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array

_BANDWIDTH = 100.0  # In rad/s, unless the controller has an observer, which then sets it.


class Residual(NamedTuple):
    q: Array
    qd: Array
    torque: Array
    """The measured motion at the last tick, and the torque that was applied from it on."""
    filtered: Array
    peak: Array


class TorqueResidual(Metric[Residual]):
    """Largest filtered gap between torque and the law's model.

    It is what a momentum observer would report, from the measured motion alone.
    """

    unit = "torque"

    def __init__(self, context: MetricContext) -> None:
        super().__init__(context)
        observer = context.controller.observer
        bandwidth = np.asanyarray(_BANDWIDTH if observer is None else observer)
        self._gain = 1 - np.exp(-bandwidth * context.period)

    def initial_state(self, sample: Sample) -> Residual:
        zeros = np.zeros(len(sample.q))
        return Residual(sample.measured, sample.measured_qd, sample.torque, zeros, zeros)

    def restart(self, state: Residual, sample: Sample) -> Residual:
        return state._replace(peak=0 * state.peak)

    def step(self, state: Residual, sample: Sample) -> Residual:
        model = self.context.model
        if self.context.controller.identifies:
            model = model.with_payload(sample.payload_estimate)
        expected = model.inverse_dynamics(
            (state.q + sample.measured) * 0.5,
            (state.qd + sample.measured_qd) * 0.5,
            (sample.measured_qd - state.qd) * (1 / self.context.period),
        )
        gain = np.where(sample.t > 0, self._gain, 0.0)  # The first tick has none before it.
        filtered = state.filtered + gain * (state.torque - expected - state.filtered)
        peak = larger(state.peak, abs(filtered))
        torque = 0 * sample.torque if self.context.has_drives else sample.torque
        return Residual(sample.measured, sample.measured_qd, torque, filtered, peak)

    def substep(self, state: Residual, interval: Interval) -> Residual:
        """The torque of a drive changes within a tick, so its mean is built up step by step."""
        if not self.context.has_drives:
            return state
        share = interval.duration / self.context.period
        return state._replace(torque=state.torque + share * interval.start.torque)

    def result(self, state: Residual) -> Array:
        return state.peak
