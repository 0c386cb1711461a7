"""Computing metrics from a trace, by the same classes that the compiled loop uses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import NamedTuple, cast

import numpy as np

from armwright.errors import InputError
from armwright.motion import Move
from armwright.simulation.job_meter import JobMeter, worst_step
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.meter import Meter, nan_if_infinite, start_metric
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.metric import TraceMetric
from armwright.simulation.replay import replay_job, replay_move
from armwright.simulation.sample import MissingSignalError
from armwright.simulation.setup import Setup
from armwright.simulation.trace import Trace, first_rows, series_of
from armwright.type_aliases import Array, Scalar
from armwright.user_code.hidden_state import StateSnapshot

_LEAST_TICKS = 20  # In a log, during the job.
_MOST_JOB_LENGTHS = 100  # A log that lasts longer than this probably has its times in milliseconds.


class Measurement(NamedTuple):
    """A metric's value in a whole run, and in each simulated step if it has one there."""

    whole: Array
    by_step: Array | None


def measure(name: str, definition: MetricDefinition, setup: Setup, trace: Trace) -> Measurement:
    """Return one metric of a trace whose rows are the ticks of this setup."""
    # What a user's metric leaves in a global must not reach the next run.
    shared = StateSnapshot(definition.implementation if definition.is_custom else None)
    try:
        with np.errstate(all="ignore"):  # A result that is not finite fails its requirement.
            if not definition.needs_trace:
                return _measure_running(name, definition, setup, trace)
            metric = cast(TraceMetric, start_metric(definition, MetricContext(setup)))
            found = nan_if_infinite(definition, metric.from_trace(trace))
            value = np.asarray(found, dtype=np.float64)
            return Measurement(value, value[None] if setup.job is None else None)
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


def _measure_running(
    name: str, definition: MetricDefinition, setup: Setup, trace: Trace
) -> Measurement:
    if isinstance(setup.move, Move):
        meter = Meter({name: definition}, MetricContext(setup), setup.move.legs)
        value = np.asarray(replay_move(meter, setup, trace).results[name], dtype=np.float64)
        return Measurement(value, value[None])
    shape = (len(setup.arm.joint_names),) if definition.per_joint else ()
    by_step = np.full((len(schedule_of(setup)), *shape), np.nan)

    def take(place: Scalar, results: dict[str, Scalar]) -> None:
        by_step[int(place)] = results[name]

    _, results = replay_job(JobMeter({name: definition}, setup, None), setup, trace, take)
    whole = results[name] if definition.spans_the_job else worst_step(definition, by_step)
    return Measurement(np.asarray(whole, dtype=np.float64), by_step)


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
        trace = replace(trace, reference=setup.move.at(trace.t).q)
    if not np.isclose(trace.period, setup.period, rtol=1e-9, atol=0):
        setup = setup.with_values({"loop.rate": 1 / trace.period})
    return {name: measure(name, each, setup, trace).whole for name, each in definitions.items()}


def _during_the_job(setup: Setup, trace: Trace) -> Trace:
    """Return the rows up to the job's end, and refuse a trace that does not show the whole job."""
    length = float(setup.move.length)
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
