"""Feeding the samples of a run to its metrics, in the compiled loop or from a trace."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol  # noqa: TID251 (each meter names its own state)

import numpy as np

from armwright.compiler.arrays import is_traced
from armwright.compiler.selection import select
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.metric import Metric
from armwright.simulation.metrics.user_metric import UserMetric
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array, Nest, Scalar


class MeterState(NamedTuple):
    """Both are by the metric's name."""

    running: dict[str, Nest]
    worst_step: dict[str, Scalar]
    """The worst result of the job's earlier steps, for metrics that start afresh at each."""


class AnyMeter(Protocol):
    """What the loop needs of the meter of a move, or of a job. Each has a state of its own kind."""

    def initial_state(self, sample: Sample) -> Nest: ...

    def step(self, state: Any, sample: Sample) -> Nest: ...

    def substep(self, state: Any, interval: Interval) -> Nest: ...

    def results(self, state: Any, last: Sample) -> dict[str, Scalar]: ...


class Meter:
    """Some metrics of one run, on plain or traced numbers.

    Args:
        definitions: The metrics by name. None of them may need a whole trace.
        context: What they know before the run.
        step_count: How many legs the move has.
        metrics: Their objects by name, if they have been made already.
    """

    def __init__(
        self,
        definitions: Mapping[str, MetricDefinition],
        context: MetricContext,
        step_count: int,
        metrics: Mapping[str, Metric[Nest]] | None = None,
    ) -> None:
        if metrics is None:
            metrics = {name: start_metric(each, context) for name, each in definitions.items()}
        self.metrics = metrics
        self._definitions = definitions
        self._joint_count = len(context.arm.joint_names)
        self._restarted = [
            name
            for name, definition in definitions.items()
            if step_count > 1 and getattr(definition.implementation, "each_step", False)
        ]

    def initial_state(self, sample: Sample) -> MeterState:
        running = {name: metric.initial_state(sample) for name, metric in self.metrics.items()}
        return MeterState(running, {name: self._best_possible(name) for name in self._restarted})

    def step(self, state: MeterState, sample: Sample) -> MeterState:
        """Return the state after a tick's sample."""
        running = {
            name: metric.step(state.running[name], sample) for name, metric in self.metrics.items()
        }
        return MeterState(running, state.worst_step)

    def substep(self, state: MeterState, interval: Interval) -> MeterState:
        """Return the state after one step of the integrator."""
        running = {
            name: metric.substep(state.running[name], interval)
            for name, metric in self.metrics.items()
        }
        return MeterState(running, state.worst_step)

    def restart(self, state: MeterState, first: Sample) -> MeterState:
        """Return the state in which the next step of a job begins, with this sample."""
        running = {
            name: metric.restart(state.running[name], first)
            for name, metric in self.metrics.items()
        }
        return MeterState(running, state.worst_step)

    def change_job_step(self, state: MeterState, last: Sample, first: Sample) -> MeterState:
        """Return the state in which a tick begins, which may be the first of a new leg of a move.

        `last` and `first` are that tick's sample, as a part of the step before it and of its own.
        """
        if not self._restarted:
            return state
        is_new = first.job_step.index > last.job_step.index
        if not is_traced(is_new) and not is_new:
            return state
        running = dict(state.running)
        worst_step = dict(state.worst_step)
        for name in self._restarted:
            worst_step[name] = np.where(is_new, self._result(name, state, last), worst_step[name])
            afresh = self.metrics[name].restart(running[name], first)
            running[name] = select(is_new, afresh, running[name]) if is_traced(is_new) else afresh
        return MeterState(running, worst_step)

    def results(self, state: MeterState, last: Sample) -> dict[str, Scalar]:
        """Return each metric's value, for a run that ends with this sample."""
        return {name: self._result(name, state, last) for name in self.metrics}

    def _result(self, name: str, state: MeterState, last: Sample) -> Scalar:
        metric = self.metrics[name]
        result = metric.result(metric.finish(state.running[name], last))
        result = nan_if_infinite(self._definitions[name], result)
        if name not in state.worst_step:
            return result
        worse_of = np.minimum if self._definitions[name].is_lower_bound else np.maximum
        return worse_of(state.worst_step[name], result)

    def _best_possible(self, name: str) -> Array:
        definition = self._definitions[name]
        shape = (self._joint_count,) if definition.per_joint else ()
        return np.full(shape, np.inf if definition.is_lower_bound else -np.inf)


def nan_if_infinite(definition: MetricDefinition, value: Scalar) -> Scalar:
    """Return NaN in the place of a user's infinite result, so that it can't pass a requirement.

    A running maximum or minimum is infinite if it has never taken a sample.
    """
    return np.where(np.isfinite(value), value, np.nan) if definition.is_custom else value


def start_metric(definition: MetricDefinition, context: MetricContext) -> Metric[Nest]:
    """Return a metric's object for one run."""
    assert definition.implementation is not None
    if definition.is_custom:
        return UserMetric(definition.implementation, context, definition.per_joint)
    return definition.implementation(context)
