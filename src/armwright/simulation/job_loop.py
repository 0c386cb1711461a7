"""The closed loop through the steps of a job.

An outer loop reads each step from tables, and the ticks are a loop inside it. So the program has
one size for any number of steps, and what changes only with the step is computed once for it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import cast

import numpy as np

from armwright.simulation.closed_loop import ClosedLoop, LoopState
from armwright.simulation.job_meter import JobMeter, JobMeterState
from armwright.simulation.job_steps import CurrentStep, StepTable
from armwright.simulation.outputs import metric_outputs, step_columns
from armwright.type_aliases import Scalar


class JobLoop(ClosedLoop):
    """One run of a job, traced into a program. It takes the arguments of a `ClosedLoop`.

    With `gives_results`, the run adds an output that has a row of `step_columns` for each step.
    """

    def run(self, ticks: Scalar) -> LoopState:
        """Return the state after so many ticks, or where a fault ends the run.

        The steps after a fault have no ticks. They still give the metrics that need no run.
        """
        table = StepTable(self.setup)
        meter = JobMeter(self.metrics, self.setup, self.program)
        self.meter = meter

        def take_step(now: tuple[Scalar, LoopState]) -> tuple[Scalar, LoopState]:
            place, state = now
            step = table.step(place)
            before = state.monitor
            with meter.during(step):
                state = self._run_step(step, meter, state, np.minimum(ticks, step.end_tick))
                if self.gives_results:
                    self._give_results(place, len(table), meter, state)
            return place + 1, state._replace(
                monitor=self.monitor.end_job_step(before, state.monitor)
            )

        first = table.step(0.0)
        self.timeline = first
        with meter.during(first):
            start: tuple[Scalar, LoopState] = (0.0, self.initial_state())
        _, last = self.program.repeat(len(table), take_step, start)
        self.timeline = table.step(len(table) - 1.0)
        return last

    def _run_step(
        self, step: CurrentStep, meter: JobMeter, state: LoopState, end_tick: Scalar
    ) -> LoopState:
        self.timeline = step
        self.set_true_arm(replace(self.setup, carried=step.carried))
        self.control.begin_step(step)
        first = self.sample(state, in_step_of=state.tick)
        state = state._replace(
            meter=meter.restart(cast(JobMeterState, state.meter), first),
            monitor=self.monitor.begin_job_step(state.monitor),
            obstacles=self.obstacles.begin_step(step, first.q),
            contact_record=self.contact_monitor.initial_state(),
        )
        has_ticks = np.where(self._has_stopped(state), False, state.tick < end_tick)
        return self.program.when(has_ticks, lambda now: self.run_until(now, end_tick), state)

    def _has_stopped(self, state: LoopState) -> Scalar:
        return np.logical_and(state.tick > 0, self.is_over(state, np.inf))

    def _give_results(self, place: Scalar, count: int, meter: JobMeter, state: LoopState) -> None:
        last = self.sample(state, in_step_of=state.tick - 1)
        results = meter.step_results(cast(JobMeterState, state.meter), last)
        has_stopped = self._has_stopped(state)
        values = metric_outputs(self.metrics, results, has_stopped)
        values["payload_estimate"] = last.payload_estimate
        if state.monitor.peak_speed is not None:
            values["peak_speed"] = state.monitor.peak_speed
        values |= self.obstacles.results(state.obstacles, has_stopped)
        values |= self.contact_monitor.results(state.contact_record)
        columns = step_columns(self.setup, self.metrics)
        self.program.output_row(place, columns.arrange(values), rows=count)
