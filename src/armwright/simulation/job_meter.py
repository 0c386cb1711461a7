"""The metrics of a job: each one in every step, and some over the whole run as well."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.compiler.program import Program
from armwright.simulation.job_steps import CurrentStep
from armwright.simulation.meter import Meter, MeterState
from armwright.simulation.metrics.context import MetricContext, carrying
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.sample import Interval, Sample
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar


class JobMeterState(NamedTuple):
    whole: MeterState
    of_the_step: MeterState


class JobMeter:
    """Takes a job's samples as a `Meter` takes a move's, on plain or traced numbers.

    Every metric is made anew for each step. One that spans the job has a second object, which lasts
    for the whole run.
    """

    def __init__(
        self, definitions: Mapping[str, MetricDefinition], setup: Setup, program: Program | None
    ) -> None:
        self._definitions = definitions
        self._setup = setup
        self._program = program
        self._context = MetricContext(setup, program)
        spanning = {name: each for name, each in definitions.items() if each.spans_the_job}
        self.whole = Meter(spanning, self._context, step_count=1)

    @contextlib.contextmanager
    def during(self, step: CurrentStep) -> Iterator[None]:
        """Take the samples of one step within this."""
        setup = replace(self._setup, carried=step.carried)
        context = MetricContext(setup, self._program, step)
        self.of_the_step = Meter(self._definitions, context, step_count=1)
        with carrying(self._context, step.carried):
            yield

    def initial_state(self, sample: Sample) -> JobMeterState:
        return JobMeterState(
            self.whole.initial_state(sample), self.of_the_step.initial_state(sample)
        )

    def restart(self, state: JobMeterState, first: Sample) -> JobMeterState:
        """Return the state in which a step begins, with this sample."""
        return JobMeterState(state.whole, self.of_the_step.restart(state.of_the_step, first))

    def step(self, state: JobMeterState, sample: Sample) -> JobMeterState:
        return JobMeterState(
            self.whole.step(state.whole, sample), self.of_the_step.step(state.of_the_step, sample)
        )

    def substep(self, state: JobMeterState, interval: Interval) -> JobMeterState:
        return JobMeterState(
            self.whole.substep(state.whole, interval),
            self.of_the_step.substep(state.of_the_step, interval),
        )

    def step_results(self, state: JobMeterState, last: Sample) -> dict[str, Scalar]:
        """Return each metric's value in a step that ends with this sample."""
        return self.of_the_step.results(state.of_the_step, last)

    def results(self, state: JobMeterState, last: Sample) -> dict[str, Scalar]:
        """Return the value of each metric that spans the job."""
        return self.whole.results(state.whole, last)


def worst_step(definition: MetricDefinition, by_step: Array) -> Array:
    """Return the worst of a metric's values, which have a first axis for the steps.

    It is NaN if any step has no value.
    """
    return np.asarray(by_step.min(axis=0) if definition.is_lower_bound else by_step.max(axis=0))
