"""Running the closed loop: once with its time series, or in batches for the metrics."""

from __future__ import annotations

import contextlib
import functools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armwright.cache import Cache
from armwright.compiler.host import cores
from armwright.compiler.kernel import WIDTHS, Kernel, native_lanes, run_all
from armwright.compiler.program import Program
from armwright.controllers import Controller
from armwright.controllers.settings import is_built_in
from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.motion import Move
from armwright.simulation.batch import Batch
from armwright.simulation.called_law import Caller
from armwright.simulation.closed_loop import trace_loop, with_inputs
from armwright.simulation.metrics import METRICS, OUTSIDE_THE_KERNEL, usual_metrics, why_not
from armwright.simulation.results import Method, Run
from armwright.simulation.setup import Loop, Plant, Setup, signature
from armwright.simulation.step_size import Stepping, batch_steppings, choose_stepping
from armwright.simulation.trace_check import obstacle_to_tracing
from armwright.simulation.validation import check_choice, checked, checked_columns
from armwright.type_aliases import Array
from armwright.user_code.hidden_state import Snapshot

_log = logging.getLogger(__name__)
_LONG_RUN = 50_000  # Steps from which a single run moves to a thread, so that Ctrl-C is heard.
_KEPT_KERNELS = 32
_shared: dict[Any, Kernel] = {}


class _Plan(NamedTuple):
    """Which numbers the kernel takes, and whether the law is inside it."""

    parameters: dict[str, Any]
    compiled: bool
    notices: tuple[str, ...] = ()


class Simulator:
    """One closed loop, traced and compiled when first run, and then cheap to run again.

    `integrator` is "auto", "rk4", "implicit" or "semi-implicit". `step` must divide the tick;
    by default it is the longest that does so within 1 ms. `engine="mujoco"` has MuJoCo step the
    plant, under the same law and sensors. `metrics` names those to compute, by default all
    that apply but `clearance`.
    With `compile_law=False` the law is called from Python on every tick, which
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
        engine: str = "native",
        metrics: Iterable[str] | None = None,
        compile_law: bool = True,
    ) -> None:
        self._setup = checked(Setup(arm, move, controller, loop or Loop(), plant or Plant()))
        self._metrics = _wanted(metrics, self._setup)
        self._asked = (integrator, step, engine)
        self._stepping = choose_stepping(self._setup, *self._asked)
        self._compile_law = compile_law
        self._plans: dict[frozenset[str], _Plan] = {}
        self._kernels: dict[Any, Kernel] = {}
        self._analysis_kernels: Cache[object] = Cache(_KEPT_KERNELS)

    def run(self) -> Run:
        """The run as it was set up, with its time series."""
        kernel, inputs, method, is_long = self._single
        if not method.is_native:
            with _callbacks(self._setup, method) as callbacks:
                return Run(method, *kernel.run_packed(inputs, callbacks), self._setup)
        if is_long:
            return run_together([self], 1)[0]
        return Run(method, *kernel.run_packed(inputs), self._setup)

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
            if self._method(plan, stepping).is_native:
                kernel = self._kernel(plan, stepping, lanes or native_lanes(), series=False)
                inputs = list((plan.parameters | chosen).values())
                parts += kernel.run_batch(inputs, len(next(iter(chosen.values()))), jobs)
            else:
                parts.append(self._call_batch(plan, stepping, chosen))
        outputs = parts[0] if len(parts) == 1 else np.empty((runs, parts[0].shape[1]))
        for (_, rows), part in zip(groups, parts, strict=True):
            outputs[rows] = part
        names = ", ".join(stepping.integrator for stepping, _ in groups)
        return Batch(
            self._method(plan, replace(groups[0][0], integrator=names)),
            outputs,
            self._setup,
            columns,
        )

    @functools.cached_property
    def _single(self) -> tuple[Kernel, Array, Method, bool]:
        plan, stepping, ticks = self._plan(frozenset()), self._stepping, int(self._setup.ticks)
        kernel = self._kernel(plan, stepping, 1, series=True)
        inputs = kernel.pack(list(plan.parameters.values()), record_rows=ticks + 1)
        return kernel, inputs, self._method(plan, stepping), ticks * stepping.substeps > _LONG_RUN

    def _method(self, plan: _Plan, stepping: Stepping) -> Method:
        return Method(
            self._setup.arm,
            self._metrics,
            stepping,
            plan.compiled,
            plan.notices,
            tuple(plan.parameters),
            self._analysis_kernels,
        )

    def _call_batch(self, plan: _Plan, stepping: Stepping, columns: dict[str, Array]) -> Array:
        kernel, results = self._kernel(plan, stepping, 1, series=False), []
        shared = Snapshot(self._setup.controller.law)
        for values in zip(*columns.values(), strict=True):
            shared.restore()  # So that what one run leaves in a global does not reach the next.
            row = dict(zip(columns, values, strict=True))
            with _callbacks(
                self._setup.with_values(row), self._method(plan, stepping)
            ) as callbacks:
                results += kernel.run(list((plan.parameters | row).values()), callbacks)
        return np.array(results)

    def _plan(self, varied: frozenset[str]) -> _Plan:
        if varied not in self._plans:
            self._plans[varied] = self._make_plan(varied)
        return self._plans[varied]

    def _make_plan(self, varied: frozenset[str]) -> _Plan:
        law, every = self._setup.controller.law, self._setup.parameters(varied)
        if is_built_in(law) and hasattr(law, "NEEDS_NUMBERS") and self._compile_law:
            unseen = {key for key in every if not _reaches_the_law(key, self._setup)}
            if varied <= unseen:
                return _Plan({key: value for key, value in every.items() if key in unseen}, True)
            notice = f"{law.__name__} is designed anew for each run of this batch, which is slow"
            return _Plan(every, False, (notice,))
        if is_built_in(law) or not self._compile_law:
            return _Plan(every, self._compile_law)
        for plan in self._plans.values():
            if plan.compiled and varied <= plan.parameters.keys():
                return plan
        called = self._kernel(
            _Plan(every, False), replace(self._stepping, engine="native"), 1, series=False
        )

        def loop(call: Callable[[Array], Array]) -> None:
            called.run(list(every.values()), [call])

        # A law that looks at a setting's value can still be traced with that setting fixed.
        for parameters in (every, {key: value for key, value in every.items() if key in varied}):
            obstacle = obstacle_to_tracing(self._setup, parameters, loop)
            if obstacle is None:
                return _Plan(parameters, True)
        notice = f"{obstacle}. So {law.__name__} is called from Python, which is right but slow"
        _log.warning("%s", notice)
        return _Plan(every, False, (notice,))

    def _kernel(self, plan: _Plan, stepping: Stepping, lanes: int, *, series: bool) -> Kernel:
        # A built-in law's trace depends on the setup alone, so other simulators can have it too.
        blank = self._setup.blanked(plan.parameters)
        key = (signature(blank), self._metrics, plan.compiled, stepping, lanes, series)
        kernels = _shared if is_built_in(blank.controller.law) else self._kernels
        if (kernel := kernels.get(key)) is None:
            with Program() as program:
                setup = with_inputs(program, self._setup, plan.parameters)
                metrics = tuple(name for name in self._metrics if name not in OUTSIDE_THE_KERNEL)
                trace_loop(
                    program, setup, stepping, metrics, called=not plan.compiled, series=series
                )
                if len(kernels) >= _KEPT_KERNELS:
                    del kernels[next(iter(kernels))]
                kernel = kernels[key] = Kernel(program, lanes)
        return kernel


def run_together(simulators: Sequence[Simulator], jobs: int | None) -> list[Run]:
    """The run of each. Those that call no Python share `jobs` threads."""
    jobs, singles = _threads(jobs), {s: s._single for s in simulators}
    native = {s: single for s, single in singles.items() if single[2].is_native}
    results = run_all([(kernel, inputs) for kernel, inputs, _, _ in native.values()], jobs)
    runs = {s: Run(singles[s][2], *r, s._setup) for s, r in zip(native, results, strict=True)}
    return [runs.get(simulator) or simulator.run() for simulator in simulators]


def runs_of(simulator: Simulator, vary: Mapping[str, ArrayLike]) -> Iterator[Run]:
    """The runs of a batch one by one, with their series. The simulator's stepping must suit all."""
    columns, _ = checked_columns(simulator._setup, vary)
    plan, stepping = simulator._plan(frozenset(columns)), simulator._stepping
    method, kernel = (
        simulator._method(plan, stepping),
        simulator._kernel(plan, stepping, 1, series=True),
    )
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        s = simulator._setup.with_values(row)
        if method.is_native and s.ticks * stepping.substeps <= _LONG_RUN:
            inputs = kernel.pack(list((plan.parameters | row).values()), int(s.ticks) + 1)
            yield Run(method, *kernel.run_packed(inputs), s)
        else:  # With these numbers fixed, the law may compile after all.
            yield Simulator(
                *(s.arm, s.move, s.controller, s.loop, s.plant),
                integrator=stepping.integrator,
                step=stepping.step,
                engine=stepping.engine,
                metrics=simulator._metrics,
            ).run()


@contextlib.contextmanager
def _callbacks(setup: Setup, method: Method) -> Iterator[list[Callable[[Array], Array]]]:
    law: list[Callable[[Array], Array]] = [] if method.compiled else [Caller(setup)]
    if method.stepping.engine == "native":
        yield law
        return
    from armwright.simulation.mujoco_plant import MujocoPlant

    plant = MujocoPlant(setup, method.stepping)
    with plant.running():
        yield [*law, plant]


def _reaches_the_law(key: str, setup: Setup) -> bool:
    if key == "plant.payload":
        return setup.controller.payload == "known"
    return key.startswith(("move.", "controller.settings.", "controller.payload", "plant.armature"))


def _wanted(metrics: Iterable[str] | None, setup: Setup) -> tuple[str, ...]:
    if metrics is None:
        return usual_metrics(setup)
    names = (metrics,) if isinstance(metrics, str) else tuple(dict.fromkeys(metrics))
    for name in names:
        check_choice("metrics", name, tuple(METRICS))
        if reason := why_not(name, setup):
            raise InputError(reason, "Leave it out.", key="metrics")
    return names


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
    engine: str = "native",
) -> Run:
    """Run one closed loop. A `Simulator` has more options, and runs batches."""
    return Simulator(
        arm, move, controller, loop, plant, integrator=integrator, step=step, engine=engine
    ).run()
