"""Making the runs of one checked loop. `Simulator` is its public face."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.cache import Cache
from armwright.compiler.kernel import Kernel, run_all
from armwright.signature import signature
from armwright.simulation.batch import Batch
from armwright.simulation.batch_stepping import batch_steppings
from armwright.simulation.callbacks import callbacks_for
from armwright.simulation.joint_columns import switched_on
from armwright.simulation.kernel_output import RecordedRun
from armwright.simulation.loop_compiler import KernelPlan, LoopCompiler
from armwright.simulation.method import RunMethod
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics_from_trace import Measurement
from armwright.simulation.results import Run
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping, StepRequest, choose_stepping
from armwright.simulation.validation import checked
from armwright.type_aliases import Array
from armwright.user_code.hidden_state import StateSnapshot

_LONG_RUN = 50_000  # Steps from which a single run moves to a thread, so that Ctrl-C is heard.
_KEPT_RUNNERS = 8


class SingleRun(NamedTuple):
    """The run as it was set up, ready to be made any number of times."""

    kernel: Kernel
    inputs: Array
    method: RunMethod
    is_long: bool


class Runner:
    """One checked loop, with the metrics that are wanted of it."""

    def __init__(
        self,
        setup: Setup,
        metrics: Mapping[str, MetricDefinition],
        request: StepRequest,
        *,
        compile_law: bool = True,
    ) -> None:
        self.setup = setup
        self.metrics = metrics
        self._request = request
        self._compile_law = compile_law
        self._with_parts_on: Cache[Runner] = Cache(_KEPT_RUNNERS)
        self._stepping = choose_stepping(setup, *request)
        self._compiler = LoopCompiler(setup, metrics, self._stepping, compile_law=compile_law)

    @functools.cached_property
    def single(self) -> SingleRun:
        plan = self._compiler.plan(frozenset())
        ticks = int(self.setup.ticks)
        kernel = self._compiler.kernel(plan, self._stepping, 1, series=True)
        return SingleRun(
            kernel=kernel,
            inputs=kernel.pack(list(plan.parameters.values()), record_rows=ticks + 1),
            method=self._compiler.method(plan, self._stepping),
            is_long=ticks * self._stepping.substeps > _LONG_RUN,
        )

    def run(self) -> Run:
        """Return the run as it was set up, with its series."""
        kernel, inputs, method, is_long = self.single
        if not method.is_native:
            with callbacks_for(self.setup, method) as callbacks:
                return Run(method, *kernel.run_packed(inputs, callbacks), self.setup)
        if is_long:
            (run,) = run_each([self], jobs=1)
            return run
        return Run(method, *kernel.run_packed(inputs), self.setup)

    def run_batch(self, columns: Mapping[str, Array], jobs: int, lanes: int) -> Batch:
        """Return a run for each row of the columns. Each has the stepping that it would alone."""
        if (runner := self._for_columns(columns)) is not self:
            return runner.run_batch(columns, jobs, lanes)
        plan = self._compiler.plan(frozenset(columns))
        groups = batch_steppings(self.setup, columns, *self._request)
        steppings = [stepping for stepping, _ in groups]
        places = [rows for _, rows in groups]
        in_python = [
            name
            for name, metric in self.metrics.items()
            if metric.is_custom and name not in plan.metrics
        ]
        outputs = []
        from_traces = []
        for stepping, rows in groups:
            chosen = {key: column[rows] for key, column in columns.items()}
            if in_python:
                part, measured = self._measured_runs(plan, stepping, chosen, in_python)
                from_traces.append(measured)
            else:
                part = self._outputs(plan, stepping, chosen, jobs, lanes)
            outputs.append(part)
        integrators = ", ".join(stepping.integrator for stepping in steppings)

        def again(runs: Array) -> Iterator[RecordedRun]:
            for run in runs:
                row = {key: column[run : run + 1] for key, column in columns.items()}
                stepping = next(each for each, rows in groups if _is_among(run, rows))
                yield from self._recorded_runs(plan, stepping, row)

        return Batch(
            self._compiler.method(plan, replace(steppings[0], integrator=integrators)),
            _in_order(outputs, places),
            self.setup,
            columns,
            _metrics_from_traces={
                name: _joined([part[name] for part in from_traces], places) for name in in_python
            },
            _again=again,
        )

    def runs(self, columns: Mapping[str, Array]) -> Iterator[Run]:
        """Yield the runs of a batch one by one, with their series. One stepping must suit all."""
        if (runner := self._for_columns(columns)) is not self:
            yield from runner.runs(columns)
            return
        stepping = self._stepping
        plan = self._compiler.plan(frozenset(columns))
        method = self._compiler.method(plan, stepping)
        kernel = self._compiler.kernel(plan, stepping, 1, series=True)
        for row in _rows_of(columns):
            setup = self.setup.with_values(row)
            ticks = int(setup.ticks)
            if method.is_native:
                inputs = kernel.pack(list((plan.parameters | row).values()), ticks + 1)
                if ticks * stepping.substeps <= _LONG_RUN:
                    outputs, record = kernel.run_packed(inputs)
                else:  # On another thread, so that Ctrl-C can end it.
                    ((outputs, record),) = run_all([(kernel, inputs)], jobs=1)
                yield Run(method, outputs, record, setup)
            else:  # With these numbers fixed, the law may compile after all.
                request = StepRequest(stepping.integrator, stepping.step, stepping.engine)
                yield Runner(checked(setup), self.metrics, request).run()

    def _for_columns(self, columns: Mapping[str, Array]) -> Runner:
        """Return a runner whose own run has every part that a batch varies, such as a backlash."""
        values = switched_on(self.setup, columns)
        if not values:
            return self

        def make() -> Runner:
            setup = self.setup.with_values(values)
            return Runner(setup, self.metrics, self._request, compile_law=self._compile_law)

        return self._with_parts_on.get(signature(values), make)

    def _outputs(
        self,
        plan: KernelPlan,
        stepping: Stepping,
        columns: dict[str, Array],
        jobs: int,
        lanes: int,
    ) -> Array:
        """Return the kernel's output for runs that share a stepping."""
        method = self._compiler.method(plan, stepping)
        if method.is_native:
            kernel = self._compiler.kernel(plan, stepping, lanes, series=False)
            count = len(next(iter(columns.values())))
            outputs = kernel.run_batch(list((plan.parameters | columns).values()), count, jobs)
            if len(outputs) == 1:
                return outputs[0]
            return np.hstack([output.reshape(count, -1) for output in outputs])
        kernel = self._compiler.kernel(plan, stepping, 1, series=False)
        rows = []
        for row in self._independent_rows(columns):
            with callbacks_for(self.setup.with_values(row), method) as callbacks:
                outputs = kernel.run(list((plan.parameters | row).values()), callbacks)
            rows.append(np.concatenate(outputs, axis=None))
        return np.array(rows)

    def _measured_runs(
        self, plan: KernelPlan, stepping: Stepping, columns: dict[str, Array], names: list[str]
    ) -> tuple[Array, dict[str, list[Measurement]]]:
        """Make runs one by one. Return the kernel's output, and these metrics of their traces."""
        outputs = []
        values: dict[str, list[Measurement]] = {name: [] for name in names}
        for run in self._recorded_runs(plan, stepping, columns):
            outputs.append(run.rows.copy())  # As a view, it would keep the record in memory.
            trace = run.trace()
            for name in names:
                values[name].append(run.measure(name, trace))
        return np.array(outputs), values

    def _recorded_runs(
        self, plan: KernelPlan, stepping: Stepping, columns: Mapping[str, Array]
    ) -> Iterator[RecordedRun]:
        """Yield runs of a batch one by one, as the batch would make them, with their records."""
        method = self._compiler.method(plan, stepping)
        kernel = self._compiler.kernel(plan, stepping, 1, series=True)
        for row in self._independent_rows(columns):
            setup = self.setup.with_values(row)
            inputs = kernel.pack(list((plan.parameters | row).values()), int(setup.ticks) + 1)
            with callbacks_for(setup, method) as callbacks:
                output, record = kernel.run_packed(inputs, callbacks)
            yield RecordedRun(method, output, record, setup)

    def _independent_rows(self, columns: Mapping[str, Array]) -> Iterator[dict[str, Array]]:
        """Yield each run's values. What a law leaves in a global does not reach the next run."""
        shared = StateSnapshot(self.setup.controller.law)
        for row in _rows_of(columns):
            shared.restore()
            yield row


def run_each(runners: Sequence[Runner], jobs: int) -> list[Run]:
    """Return the run of each loop. Those that call no Python share `jobs` threads."""
    native = [runner for runner in dict.fromkeys(runners) if runner.single.method.is_native]
    results = run_all([(runner.single.kernel, runner.single.inputs) for runner in native], jobs)
    runs = {
        runner: Run(runner.single.method, outputs, record, runner.setup)
        for runner, (outputs, record) in zip(native, results, strict=True)
    }
    return [runs[runner] if runner in runs else runner.run() for runner in runners]


def _rows_of(columns: Mapping[str, Array]) -> Iterator[dict[str, Array]]:
    for values in zip(*columns.values(), strict=True):
        yield dict(zip(columns, values, strict=True))


def _is_among(run: int, rows: Array | slice) -> bool:
    """Return whether a run is in a group, whose rows are a mask or a slice of them all."""
    return isinstance(rows, slice) or bool(rows[run])


def _joined(parts: Sequence[list[Measurement]], places: Sequence[Array | slice]) -> Measurement:
    """Return the measurements of some groups of runs as one, with an axis for the runs."""
    whole = _in_order([np.array([run.whole for run in part]) for part in parts], places)
    if any(run.by_step is None for part in parts for run in part):
        return Measurement(whole, None)
    by_run = _in_order([np.array([run.by_step for run in part]) for part in parts], places)
    return Measurement(whole, by_run.swapaxes(0, 1))


def _in_order(parts: Sequence[Array], places: Sequence[Array | slice]) -> Array:
    """Return the rows of some groups of runs as one array, in the batch's own order."""
    if len(parts) == 1:
        return parts[0]
    joined = np.empty((sum(map(len, parts)), *parts[0].shape[1:]))
    for part, rows in zip(parts, places, strict=True):
        joined[rows] = part
    return joined
