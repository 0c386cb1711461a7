"""Running the closed loop: once with its time series, or in batches for the metrics."""

from __future__ import annotations

import functools
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler import TRACING, WIDTHS, Array, Kernel, Program, cores, native_lanes, run_all
from armwright.controllers import Controller, Snapshot, is_built_in
from armwright.mechanics import Arm
from armwright.motion import Move
from armwright.parsing import InputError
from armwright.simulation.called_law import Caller
from armwright.simulation.closed_loop import trace_loop, with_inputs
from armwright.simulation.examination import obstacle_to_tracing
from armwright.simulation.metrics import METRICS
from armwright.simulation.results import Batch, Method, Run
from armwright.simulation.setup import Loop, Plant, Setup
from armwright.simulation.stepping import Stepping, batch_steppings, choose_stepping
from armwright.simulation.validation import check_choice, checked, checked_columns

_log = logging.getLogger(__name__)
_LONG_RUN = 50_000  # Steps from which a single run moves to a thread, so that Ctrl-C is heard.


class _Plan(NamedTuple):
    """Which numbers the kernel takes, and whether the law is inside it."""

    parameters: dict[str, Any]
    compiled: bool
    notices: tuple[str, ...] = ()


class Simulator:
    """One closed loop, traced and compiled when first run, and then cheap to run again.

    `integrator` is "auto", "rk4", "implicit" or "semi-implicit". `step` must divide the tick;
    by default it is the longest that does so within 1 ms. `metrics` names those to compute,
    by default all. With `compile_law=False` the law is called from Python on every tick, which
    is slow, and lets it print or be stepped through in a debugger.
    """

    def __init__(
        self,
        arm: Arm,
        move: Move,
        controller: Controller,
        loop: Loop | None = None,
        plant: Plant | None = None,
        *,
        integrator: str = "auto",
        step: float | None = None,
        metrics: Iterable[str] | None = None,
        compile_law: bool = True,
    ) -> None:
        self._setup = checked(Setup(arm, move, controller, loop or Loop(), plant or Plant()))
        self._metrics = tuple(
            METRICS if metrics is None else [metrics] if isinstance(metrics, str) else metrics
        )
        for name in self._metrics:
            check_choice("metrics", name, tuple(METRICS))
        self._asked = (integrator, step)
        self._stepping = choose_stepping(self._setup, *self._asked)
        self._compile_law = compile_law
        self._plans: dict[frozenset[str], _Plan] = {}
        self._kernels: dict[Any, Kernel] = {}

    def run(self) -> Run:
        """The run as it was set up, with its time series."""
        kernel, inputs, method, is_long = self._single
        if method.compiled and is_long:
            return run_together([self], 1)[0]
        callback = None if method.compiled else Caller(self._setup)
        return Run(method, *kernel.run_packed(inputs, callback), self._setup)

    def run_batch(
        self, vary: Mapping[str, ArrayLike], *, jobs: int | None = None, lanes: int | None = None
    ) -> Batch:
        """A run for each row of the arrays in `vary`, on `jobs` threads (default: all cores).

        Its keys name numbers of the setup: "plant.payload", "move.target",
        "controller.settings.omega". `lanes` is the vector width, by default the processor's.
        Results depend on neither `jobs`, `lanes` nor the other runs.
        """
        jobs = _threads(jobs)
        if lanes is not None and lanes not in WIDTHS:
            raise InputError(f"is {lanes!r}", f"Give one of {WIDTHS}.", key="lanes")
        columns, runs = checked_columns(self._setup, vary)
        plan = self._plan(frozenset(columns))
        groups = batch_steppings(self._setup, columns, *self._asked)
        parts = []
        for stepping, rows in groups:
            chosen = {key: column[rows] for key, column in columns.items()}
            if plan.compiled:
                kernel = self._kernel(plan, stepping, lanes or native_lanes(), series=False)
                inputs = list((plan.parameters | chosen).values())
                parts += kernel.run_batch(inputs, len(next(iter(chosen.values()))), jobs)
            else:
                parts.append(self._call_batch(plan, stepping, chosen))
        outputs = parts[0] if len(parts) == 1 else np.empty((runs, parts[0].shape[1]))
        for (_, rows), part in zip(groups, parts, strict=True):
            outputs[rows] = part
        names = ", ".join(stepping.integrator for stepping, _ in groups)
        return Batch(self._method(plan, replace(groups[0][0], integrator=names)), outputs)

    @functools.cached_property
    def _single(self) -> tuple[Kernel, Array, Method, bool]:
        plan, stepping, ticks = self._plan(frozenset()), self._stepping, int(self._setup.ticks)
        kernel = self._kernel(plan, stepping, 1, series=True)
        inputs = kernel.pack(list(plan.parameters.values()), record_rows=ticks + 1)
        return kernel, inputs, self._method(plan, stepping), ticks * stepping.substeps > _LONG_RUN

    def _method(self, plan: _Plan, stepping: Stepping) -> Method:
        return Method(self._setup.arm, self._metrics, stepping, plan.compiled, plan.notices)

    def _call_batch(self, plan: _Plan, stepping: Stepping, columns: dict[str, Array]) -> Array:
        kernel, results = self._kernel(plan, stepping, 1, series=False), []
        shared = Snapshot(self._setup.controller.law)
        for values in zip(*columns.values(), strict=True):
            shared.restore()  # So that what one run leaves in a global does not reach the next.
            row = dict(zip(columns, values, strict=True))
            caller = Caller(self._setup.with_values(row))
            results += kernel.run(list((plan.parameters | row).values()), caller)
        return np.array(results)

    def _plan(self, varied: frozenset[str]) -> _Plan:
        if varied not in self._plans:
            with TRACING:
                self._plans[varied] = self._make_plan(varied)
        return self._plans[varied]

    def _make_plan(self, varied: frozenset[str]) -> _Plan:
        law, every = self._setup.controller.law, self._setup.parameters()
        if is_built_in(law) or not self._compile_law:
            return _Plan(every, self._compile_law)
        for plan in self._plans.values():
            if plan.compiled and varied <= plan.parameters.keys():
                return plan
        called = self._kernel(_Plan(every, False), self._stepping, 1, series=False)
        loop = functools.partial(called.run, list(every.values()))
        # A law that looks at a setting's value can still be traced with that setting fixed.
        for parameters in (every, {key: value for key, value in every.items() if key in varied}):
            obstacle = obstacle_to_tracing(self._setup, parameters, loop)
            if obstacle is None:
                return _Plan(parameters, True)
        notice = f"{obstacle}. So {law.__name__} is called from Python, which is right but slow"
        _log.warning("%s", notice)
        return _Plan(every, False, (notice,))

    def _kernel(self, plan: _Plan, stepping: Stepping, lanes: int, *, series: bool) -> Kernel:
        key = (tuple(plan.parameters), plan.compiled, stepping, lanes, series)
        if key not in self._kernels:
            with TRACING:
                program = Program()
                setup = with_inputs(program, self._setup, plan.parameters)
                trace_loop(
                    program, setup, stepping, self._metrics, called=not plan.compiled, series=series
                )
                self._kernels[key] = Kernel(program, lanes)
        return self._kernels[key]


def run_together(simulators: Sequence[Simulator], jobs: int | None) -> list[Run]:
    """The run of each. Those with compiled laws share `jobs` threads."""
    jobs, singles = _threads(jobs), {s: s._single for s in simulators}
    native = {s: single for s, single in singles.items() if single[2].compiled}
    results = run_all([(kernel, inputs) for kernel, inputs, _, _ in native.values()], jobs)
    runs = {s: Run(singles[s][2], *r, s._setup) for s, r in zip(native, results, strict=True)}
    return [runs.get(simulator) or simulator.run() for simulator in simulators]


def _threads(jobs: int | None) -> int:
    if jobs is not None and not (isinstance(jobs, int) and 1 <= jobs <= 1024):
        raise InputError(f"is {jobs!r}", "Give a number of threads, 1 to 1024.", key="jobs")
    return jobs or cores()


def simulate(
    arm: Arm,
    move: Move,
    controller: Controller,
    loop: Loop | None = None,
    plant: Plant | None = None,
    *,
    integrator: str = "auto",
    step: float | None = None,
) -> Run:
    """Run one closed loop. A `Simulator` has more options, and runs batches."""
    return Simulator(arm, move, controller, loop, plant, integrator=integrator, step=step).run()
