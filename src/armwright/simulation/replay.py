"""Feeding the rows of a trace to a meter, as the loop feeds it its ticks.

With a program, the rows are read by a native loop.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from armwright.compiler.program import Program, lookup, repeat, until
from armwright.motion import Move
from armwright.simulation.job_meter import JobMeter, JobMeterState
from armwright.simulation.job_steps import StepTable, rows_of_steps
from armwright.simulation.meter import AnyMeter, Meter, MeterState
from armwright.simulation.sample import Interval, Sample
from armwright.simulation.setup import Setup
from armwright.simulation.timeline import MoveTimeline, Timeline
from armwright.simulation.trace import Trace, series_of
from armwright.type_aliases import Array, Nest, Scalar

_BETWEEN_TICKS = ("t", "q", "qd", "motor_qd", "contact_force", "surface_forces", "reference")
_HELD_FOR_A_STEP = ("demand", "torque")

TakeStep = Callable[[Scalar, dict[str, Scalar]], None]
"""Takes a step's place among the simulated steps, and each metric's value in it."""


class Replayed(NamedTuple):
    """A meter's state after a trace's last tick, and the value of each metric of the whole run."""

    state: Nest
    results: dict[str, Scalar]


def replay_move(
    meter: Meter, setup: Setup, trace: Trace, program: Program | None = None
) -> Replayed:
    """Replay the trace of a move. A job's is taken as if it were all in its first step."""
    has_legs = isinstance(setup.move, Move) and setup.move.legs > 1
    if isinstance(setup.move, Move):
        timeline: Timeline = MoveTimeline(setup.move)
    else:
        timeline = StepTable(setup).step(0.0)
    rows = _Rows(setup, trace, timeline, is_traced=program is not None)

    def take_row(now: tuple[Scalar, MeterState]) -> tuple[Scalar, MeterState]:
        row, state = now
        if has_legs:
            before = rows.sample(row, in_step_of=np.maximum(row - 1, 0))
            state = meter.change_job_step(state, before, rows.sample(row, in_step_of=row))
        return row + 1, cast(MeterState, rows.feed(meter, state, row))

    ticks = len(trace.t) - 1
    first: tuple[Scalar, MeterState] = (0.0, meter.initial_state(rows.initial_sample()))
    _, state = repeat(program, ticks, take_row, first)
    return Replayed(state, meter.results(state, rows.sample(ticks, in_step_of=ticks - 1)))


def replay_job(
    meter: JobMeter, setup: Setup, trace: Trace, take: TakeStep, program: Program | None = None
) -> Replayed:
    """Replay the trace of a job, and hand over the results of each step that has rows in it."""
    table = StepTable(setup)
    spans = np.column_stack([np.arange(len(table)), rows_of_steps(setup, trace.t)])
    spans = spans[spans[:, 2] > spans[:, 1]].astype(np.float64)
    first_step = table.step(0.0)
    rows = _Rows(setup, trace, first_step, is_traced=program is not None)

    def take_step(now: tuple[Scalar, JobMeterState]) -> tuple[tuple[Scalar, JobMeterState], Scalar]:
        count, state = now
        place, first_row, end_row = lookup(spans, count)
        step = table.step(place)
        rows.timeline = step

        def take_row(now: tuple[Scalar, Nest]) -> tuple[tuple[Scalar, Nest], Scalar]:
            row, state = now
            return (row + 1, rows.feed(meter, state, row)), row + 1 >= end_row

        with meter.during(step):
            state = meter.restart(state, rows.first_sample(first_row))
            begun: tuple[Scalar, Nest] = (first_row, state)
            _, last = until(program, take_row, begun)
            state = cast(JobMeterState, last)
            take(place, meter.step_results(state, rows.sample(end_row, in_step_of=end_row - 1)))
        return (count + 1, state), count + 1 >= len(spans)

    with meter.during(first_step):
        start: tuple[Scalar, JobMeterState] = (0.0, meter.initial_state(rows.initial_sample()))
    _, state = until(program, take_step, start)
    last_place, _, end_row = spans[-1]
    rows.timeline = table.step(last_place)
    return Replayed(state, meter.results(state, rows.sample(end_row, in_step_of=end_row - 1)))


class _Rows:
    """A trace's rows as samples. A row's number may be traced."""

    def __init__(self, setup: Setup, trace: Trace, timeline: Timeline, *, is_traced: bool) -> None:
        self.timeline = timeline
        self._series = series_of(trace)
        if not setup.controller.identifies:
            self._series.setdefault("payload_estimate", np.full(len(trace.t), np.nan))
        self._initial_torque = trace.initial_torque
        self._is_traced = is_traced
        self._period = setup.period

    def feed(self, meter: AnyMeter, state: Nest, row: Scalar) -> Nest:
        """Return a meter's state after one row, and the interval from it to the next."""
        interval = Interval(
            start=self.motion(row, in_step_of=row, also=_HELD_FOR_A_STEP),
            end=self.motion(row + 1, in_step_of=row),
            duration=self._period,
        )
        return meter.substep(meter.step(state, self.sample(row, in_step_of=row)), interval)

    def sample(self, row: Scalar, in_step_of: Scalar) -> Sample:
        signals = {name: self._read(name, row) for name in self._series}
        return Sample(self.timeline, self._read("t", in_step_of), signals)

    def motion(self, row: Scalar, in_step_of: Scalar, also: tuple[str, ...] = ()) -> Sample:
        """Return a row with only the signals that the compiled loop has between its ticks."""
        names = (*_BETWEEN_TICKS, *also)
        signals = {name: self._read(name, row) for name in names if name in self._series}
        return Sample(self.timeline, self._read("t", in_step_of), signals)

    def initial_sample(self) -> Sample:
        signals = {name: self._read(name, 0) for name in self._series}
        if self._initial_torque is not None:
            signals["demand"] = self._initial_torque
            signals["torque"] = self._initial_torque
        return Sample(self.timeline, signals["t"], signals)

    def first_sample(self, row: Scalar) -> Sample:
        """Return the sample with which a step begins. Its efforts are those of the tick before."""
        signals = {name: self._read(name, row) for name in self._series}
        before = self.initial_sample()
        for name in (*_HELD_FOR_A_STEP, "command"):
            if name in signals:
                earlier = self._read(name, np.maximum(row - 1, 0))
                signals[name] = np.where(row > 0, earlier, getattr(before, name))
        return Sample(self.timeline, signals["t"], signals)

    def _read(self, name: str, row: Scalar) -> Array:
        series = self._series[name]
        return lookup(series, row)[()] if self._is_traced else series[int(row)]
