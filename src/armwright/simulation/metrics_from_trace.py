"""Computing metrics from a trace, by the same classes that the compiled loop uses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import NamedTuple, cast

import numpy as np

from armwright.compiler.program import Program, lookup
from armwright.errors import InputError
from armwright.simulation.meter import Meter, MeterState, nan_if_infinite, start_metric
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.metric import TraceMetric
from armwright.simulation.sample import Interval, MissingSignalError, Sample
from armwright.simulation.setup import Setup
from armwright.simulation.trace import Trace, first_rows, series_of
from armwright.type_aliases import Array, Scalar
from armwright.user_code.hidden_state import StateSnapshot

_LEAST_TICKS = 20  # In a log, during the job.
_MOST_JOB_LENGTHS = 100  # A log that lasts longer than this probably has its times in milliseconds.
_BETWEEN_TICKS = ("t", "q", "qd", "motor_qd", "reference")
_HELD_FOR_A_STEP = ("demand", "torque")


def measure(name: str, definition: MetricDefinition, setup: Setup, trace: Trace) -> Array:
    """Return one metric of a trace whose rows are the ticks of this setup."""
    context = MetricContext(setup)
    # What a user's metric leaves in a global must not reach the next run.
    shared = StateSnapshot(definition.implementation if definition.is_custom else None)
    try:
        with np.errstate(all="ignore"):  # A result that is not finite fails its requirement.
            if definition.needs_trace:
                metric = cast(TraceMetric, start_metric(definition, context))
                value = nan_if_infinite(definition, metric.from_trace(trace))
            else:
                meter = Meter({name: definition}, context, setup.job.step_count)
                value = replay(meter, setup, trace).results[name]
    except (MissingSignalError, InputError) as error:
        missing = error.__cause__ or error  # A user's metric has its exceptions wrapped.
        absent = [field.name for field in fields(trace) if getattr(trace, field.name) is None]
        if not isinstance(missing, MissingSignalError) or missing.name not in absent:
            raise
        raise InputError(
            f"{name} needs the series `{missing.name}`, which the trace does not have",
            "Add that series, or leave the metric out.",
            key="trace",
        ) from None
    finally:
        shared.restore()
    return np.asarray(value, dtype=np.float64)


class Replayed(NamedTuple):
    """A meter's state after a trace's last tick, and each metric's value."""

    state: MeterState
    results: dict[str, Scalar]


def replay(meter: Meter, setup: Setup, trace: Trace, program: Program | None = None) -> Replayed:
    """Feed a trace to a meter. With a program, the rows are read by a native loop."""
    rows = _Rows(setup, trace, is_traced=program is not None)

    def take_row(now: tuple[Scalar, MeterState]) -> tuple[Scalar, MeterState]:
        row, state = now
        sample = rows.sample(row, in_step_of=row)
        if setup.job.step_count > 1:
            before = rows.sample(row, in_step_of=np.maximum(row - 1, 0))
            state = meter.change_job_step(state, before, sample)
        state = meter.step(state, sample)
        interval = Interval(
            start=rows.motion(row, in_step_of=row, also=_HELD_FOR_A_STEP),
            end=rows.motion(row + 1, in_step_of=row),
            duration=setup.period,
        )
        return row + 1, meter.substep(state, interval)

    ticks = len(trace.t) - 1
    progress: tuple[Scalar, MeterState] = (0.0, meter.initial_state(rows.initial_sample()))
    if program is not None:
        progress = program.repeat(ticks, take_row, progress)
    else:
        for _ in range(ticks):
            progress = take_row(progress)
    _, state = progress
    return Replayed(state, meter.results(state, rows.sample(ticks, in_step_of=ticks - 1)))


class _Rows:
    """A trace's rows as samples. A row's number may be traced."""

    def __init__(self, setup: Setup, trace: Trace, *, is_traced: bool) -> None:
        self._job = setup.job
        self._series = series_of(trace)
        if not setup.controller.identifies:
            self._series.setdefault("payload_estimate", np.full(len(trace.t), np.nan))
        self._initial_torque = trace.initial_torque
        self._is_traced = is_traced

    def sample(self, row: Scalar, in_step_of: Scalar) -> Sample:
        signals = {name: self._read(name, row) for name in self._series}
        return Sample(self._job, self._read("t", in_step_of), signals)

    def motion(self, row: Scalar, in_step_of: Scalar, also: tuple[str, ...] = ()) -> Sample:
        """Return a row with only the signals that the compiled loop has between its ticks."""
        names = (*_BETWEEN_TICKS, *also)
        signals = {name: self._read(name, row) for name in names if name in self._series}
        return Sample(self._job, self._read("t", in_step_of), signals)

    def initial_sample(self) -> Sample:
        signals = {name: self._read(name, 0) for name in self._series}
        if self._initial_torque is not None:
            signals["demand"] = self._initial_torque
            signals["torque"] = self._initial_torque
        return Sample(self._job, signals["t"], signals)

    def _read(self, name: str, row: Scalar) -> Array:
        series = self._series[name]
        return lookup(series, row)[()] if self._is_traced else series[int(row)]


def measure_all(
    definitions: Mapping[str, MetricDefinition], setup: Setup, trace: Trace
) -> dict[str, Array]:
    """Return these metrics of a trace, which may have another rate than the setup's loop."""
    joints = len(setup.arm.joint_names)
    if trace.q.shape[1] != joints:
        raise InputError(
            f"has {trace.q.shape[1]} joints, and the arm has {joints}",
            f"Give a column for each of {', '.join(setup.arm.joint_names)}.",
            key="trace",
        )
    trace = _during_the_job(setup, trace)
    _refuse_gaps(trace)
    if trace.reference is None:
        trace = replace(trace, reference=setup.job.positions(trace.t))
    if not np.isclose(trace.period, setup.period, rtol=1e-9, atol=0):
        setup = setup.with_values({"loop.rate": 1 / trace.period})
    return {name: measure(name, each, setup, trace) for name, each in definitions.items()}


def _during_the_job(setup: Setup, trace: Trace) -> Trace:
    """Return the rows up to the job's end, and refuse a trace that does not show the whole job."""
    length = float(setup.job.length)
    if abs(trace.t[0]) > trace.period or trace.t[-1] < length - trace.period:
        raise InputError(
            f"runs from {trace.t[0]:g} s to {trace.t[-1]:g} s, and the move with its settling "
            f"from 0 s to {length:g} s",
            "Give a trace of the whole move, with times that count from its start.",
            key="trace",
        )
    row_count = 1 + int(np.count_nonzero(trace.t < length - trace.period / 1000))
    if trace.t[-1] > _MOST_JOB_LENGTHS * length:
        raise InputError(
            f"lasts {trace.t[-1]:g} s, and the move with its settling only {length:g} s",
            "Give its times in seconds, and cut it to the move.",
            key="trace",
        )
    if row_count <= min(_LEAST_TICKS, setup.ticks - 1):
        raise InputError(
            f"has a row every {trace.period:g} s, which is too few for a run of {length:g} s",
            f"Give over {_LEAST_TICKS} rows for the move.",
            key="trace",
        )
    return first_rows(trace, row_count)


def _refuse_gaps(trace: Trace) -> None:
    """Refuse missing values, since a peak among them could have failed a requirement."""
    for name, series in series_of(trace).items():
        is_missing = ~np.isfinite(series).reshape(len(series), -1).all(axis=1)
        if is_missing.any():
            raise InputError(
                f"`{name}` is not a finite number at {trace.t[np.argmax(is_missing)]:g} s",
                "Fill the gap, or leave that series out.",
                key="trace",
            )
