"""The metric `detection_time`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import Metric, size_of_contact_force
from armwright.simulation.metrics.torque_residual import Residual, TorqueResidual
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array, Scalar

AFTERGLOW = 0.05
"""An alarm that goes off this long after a force has ended still detects it, in seconds."""

_NOT_YET = -1.0
_SAME_TIME = 1e-9  # In seconds.


class _Detection(NamedTuple):
    """Times are from the start of the run.

    Attributes:
        residual: The state of the `TorqueResidual`.
        onsets: When each force began.
        delays: How long after that the alarm went off.
        earlier: 1 for each force that began in an earlier step of the job, and otherwise 0.
        false_alarms: 1 if the alarm went off with no force to detect, and otherwise 0.
    """

    residual: Residual
    onsets: Array
    delays: Array
    earlier: Array
    false_alarms: Scalar


class DetectionTime(Metric[_Detection]):
    """From an external force's start until the torque residual passes its threshold.

    It is the longest time for any of `plant.forces` or, if there are none, the time for the tip's
    first touch of a surface. Each force must set the alarm off itself, so one that is on already
    detects nothing. The metric has no value if there is nothing to detect, if a force goes
    undetected, or if the alarm goes off while no force acts, which would stop the arm for nothing.
    """

    unit = "s"
    per_joint = False
    spans_the_job = True

    def __init__(self, context: MetricContext) -> None:
        super().__init__(context)
        self._residual = TorqueResidual(context)
        self._forces = context.plant.forces
        self._threshold = np.asanyarray(context.controller.collision_threshold)

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        if context.controller.collision_threshold is None:
            return "detection_time needs `controller.collision_threshold`"
        if not (context.plant.forces or context.surface_names):
            return "detection_time needs `plant.forces`, or an obstacle with `contact`"
        return None

    def initial_state(self, sample: Sample) -> _Detection:
        not_yet = np.full(len(self._forces) or 1, _NOT_YET)
        return _Detection(self._residual.initial_state(sample), not_yet, not_yet, 0 * not_yet, 0.0)

    def restart(self, state: _Detection, sample: Sample) -> _Detection:
        return state._replace(earlier=np.where(state.onsets < 0, 0.0, 1.0), false_alarms=0.0)

    def step(self, state: _Detection, sample: Sample) -> _Detection:
        residual = self._residual.step(state.residual, sample)
        was_quiet = np.logical_not(self._is_over(state.residual))
        goes_off = np.logical_and(was_quiet, self._is_over(residual))
        acts = (state.onsets >= 0) & self._may_be_detected(sample.t)
        is_detected = acts & (state.delays < 0) & goes_off
        is_false = np.logical_and(goes_off, np.logical_not(np.any(acts)))
        return state._replace(
            residual=residual,
            delays=np.where(is_detected, sample.t - state.onsets, state.delays),
            false_alarms=np.where(is_false, 1.0, state.false_alarms),
        )

    def substep(self, state: _Detection, interval: Interval) -> _Detection:
        onsets: Scalar
        has_begun: Scalar
        if self._forces:
            onsets = np.stack([force.start for force in self._forces])
            has_begun = interval.end.t > onsets + _SAME_TIME
        else:
            onsets = interval.start.t
            has_begun = size_of_contact_force(interval.end) > 0
        return state._replace(
            residual=self._residual.substep(state.residual, interval),
            onsets=np.where((state.onsets < 0) & has_begun, onsets, state.onsets),
        )

    def result(self, state: _Detection) -> Scalar:
        counts = (state.onsets >= 0) & (state.earlier == 0)
        delays = np.where(counts, np.where(state.delays < 0, np.nan, state.delays), 0.0)
        has_a_value = np.logical_and(np.any(counts), state.false_alarms == 0)
        return np.where(has_a_value, np.max(delays), np.nan)

    def _is_over(self, residual: Residual) -> Scalar:
        return np.any(abs(residual.filtered) > self._threshold, axis=0)

    def _may_be_detected(self, t: Scalar) -> Array:
        ends = [np.inf if force.end is None else force.end for force in self._forces]
        return t <= np.stack(ends or [np.inf]) + AFTERGLOW
