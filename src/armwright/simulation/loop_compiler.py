"""Deciding what of a loop can be compiled, and keeping its kernels."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from armwright.cache import Cache
from armwright.compiler.kernel import Kernel
from armwright.compiler.program import Program
from armwright.controllers.settings import is_built_in
from armwright.signature import signature
from armwright.simulation.callbacks import callbacks_for
from armwright.simulation.columns import Columns
from armwright.simulation.drive_tracing_check import check_own_drives
from armwright.simulation.kernel_output import RecordedRun
from armwright.simulation.law_tracing_check import obstacle_to_tracing
from armwright.simulation.loop_kernels import trace_loop, with_inputs
from armwright.simulation.method import RunMethod
from armwright.simulation.metric_tracing_check import obstacle_to_compiling
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.user_metric import has_own
from armwright.simulation.outputs import output_columns, series_columns, step_columns
from armwright.simulation.parts import own_drives
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import JOINTS, PARAMETERS, PARTS, PLANT_JOINTS, is_joint_key
from armwright.simulation.step_size import Stepping
from armwright.simulation.trace import Trace
from armwright.simulation.world_keys import is_world_key
from armwright.type_aliases import Array
from armwright.user_code.hidden_state import StateSnapshot
from armwright.user_code.quiet import without_output

_log = logging.getLogger("armwright.simulation.simulator")
_KEPT_KERNELS = 32

_shared_kernels: Cache[Kernel] = Cache(_KEPT_KERNELS)
"""A trace of built-in code depends on the setup alone, so all simulators can have it."""


class KernelPlan(NamedTuple):
    """What a kernel takes as inputs, and which of the law and the metrics are inside it."""

    parameters: dict[str, Array]
    has_the_law: bool
    metrics: Mapping[str, MetricDefinition]
    series: Columns
    notices: tuple[str, ...] = ()
    obstacle: str | None = None


class LoopCompiler:
    """Makes the kernels of one loop, each when it is first needed.

    Args:
        setup: The loop, checked.
        metrics: The metrics that are wanted.
        stepping: That of the loop as it was set up.
        compile_law: False to leave the law in Python even if it could be traced.
    """

    def __init__(
        self,
        setup: Setup,
        metrics: Mapping[str, MetricDefinition],
        stepping: Stepping,
        *,
        compile_law: bool,
    ) -> None:
        self._setup = setup
        self._metrics = metrics
        self._stepping = stepping
        self._compile_law = compile_law
        self._plans: dict[frozenset[str], KernelPlan] = {}
        self._own_kernels: Cache[Kernel] = Cache(_KEPT_KERNELS)
        self._stability_kernels: Cache[object] = Cache(_KEPT_KERNELS)

    def plan(self, varied: frozenset[str]) -> KernelPlan:
        """Return the plan for runs that differ in these keys."""
        if varied not in self._plans:
            self._plans[varied] = self._make_plan(varied)
        return self._plans[varied]

    def method(self, plan: KernelPlan, stepping: Stepping) -> RunMethod:
        """Return what a result needs to know of the way in which it was computed."""
        return RunMethod(
            arm=self._setup.arm,
            metrics=self._metrics,
            compiled_metrics=plan.metrics,
            stepping=stepping,
            compiled=plan.has_the_law,
            notices=plan.notices,
            obstacle=plan.obstacle,
            parameters=tuple(plan.parameters),
            series=plan.series,
            outputs=output_columns(self._setup, plan.metrics),
            step_outputs=step_columns(self._setup, plan.metrics),
            kernels=self._stability_kernels,
        )

    def kernel(self, plan: KernelPlan, stepping: Stepping, lanes: int, *, series: bool) -> Kernel:
        """Return the kernel for so many runs at a time. With `series` it records its one run."""

        def compile_kernel() -> Kernel:
            columns = plan.series if series else None
            with Program() as program:
                setup = with_inputs(program, self._setup, plan.parameters)
                law_in_python = not plan.has_the_law
                trace_loop(
                    program,
                    setup,
                    stepping,
                    plan.metrics,
                    law_in_python=law_in_python,
                    series=columns,
                )
                return Kernel(program, lanes)

        fixed = signature(self._setup.with_shapes_only(plan.parameters))
        key = (fixed, tuple(plan.metrics.items()), plan.has_the_law, stepping, lanes, series)
        has_custom_metrics = any(metric.is_custom for metric in plan.metrics.values())
        has_users_code = has_custom_metrics or bool(own_drives(self._setup))
        if is_built_in(self._setup.controller.law) and not has_users_code:
            return _shared_kernels.get(key, compile_kernel)
        return self._own_kernels.get(key, compile_kernel)

    def _make_plan(self, varied: frozenset[str]) -> KernelPlan:
        law = self._setup.controller.law
        if not is_built_in(law):  # Trying a user's law takes long, so an earlier plan serves.
            for plan in self._plans.values():
                # A joint's number that is an input may switch a part on, as backlash does.
                joint_keys = set(filter(is_joint_key, plan.parameters))
                if plan.has_the_law and joint_keys <= varied <= plan.parameters.keys():
                    return plan
        built_in_metrics = {
            name: metric
            for name, metric in self._metrics.items()
            if not metric.is_custom and not metric.needs_trace
        }
        plan = KernelPlan(
            parameters=self._setup.parameters(varied),
            has_the_law=False,
            metrics=built_in_metrics,
            series=series_columns(self._setup, varied),
        )
        if self._compile_law:
            plan = self._with_the_law(plan, varied)
        plan = plan._replace(notices=(*plan.notices, *check_own_drives(self._setup)))
        return self._with_custom_metrics(plan)

    def _with_the_law(self, plan: KernelPlan, varied: frozenset[str]) -> KernelPlan:
        """Return the plan with the law compiled in, or with a notice of why it can't be."""
        law = self._setup.controller.law
        if not is_built_in(law):
            return self._with_a_users_law(plan, varied)
        if not hasattr(law, "NEEDS_NUMBERS"):
            return plan._replace(has_the_law=True)
        unseen = {
            key: value
            for key, value in plan.parameters.items()
            if not _reaches_the_law(key, self._setup)
        }
        if varied <= unseen.keys():
            return plan._replace(parameters=unseen, has_the_law=True)
        notice = f"{law.__name__} is designed anew for each run of this batch, which is slow"
        return plan._replace(notices=(notice,))

    def _with_a_users_law(self, plan: KernelPlan, varied: frozenset[str]) -> KernelPlan:
        calling = self.kernel(plan, replace(self._stepping, engine="native"), 1, series=False)

        def run_the_loop(law: Callable[[Array], Array]) -> None:
            calling.run(list(plan.parameters.values()), [law])

        # A law that looks at a setting's value can still be traced with that setting fixed.
        only_varied = {key: value for key, value in plan.parameters.items() if key in varied}
        for parameters in (plan.parameters, only_varied):
            obstacle = obstacle_to_tracing(self._setup, parameters, run_the_loop)
            if obstacle is None:
                return plan._replace(parameters=parameters, has_the_law=True)
        name = self._setup.controller.law.__name__
        notice = f"{obstacle}. So {name} is called from Python, which is right but slow"
        _log.warning("%s", notice)
        return plan._replace(notices=(notice,), obstacle=obstacle)

    def _with_custom_metrics(self, plan: KernelPlan) -> KernelPlan:
        """Return the plan with each of a user's metrics, or with a notice of why it is left out."""
        metrics = dict(plan.metrics)
        notices = list(plan.notices)
        real = None
        for name, metric in self._metrics.items():
            if not metric.is_custom or metric.needs_trace:
                continue
            real = real or self._trace_of_the_run(plan)
            obstacle = obstacle_to_compiling(metric, self._setup, plan.parameters, real)
            if obstacle is None:
                metrics[name] = metric
                continue
            notice = f"{obstacle}. So {name} is computed from each run's trace, which is slow"
            if metric.implementation and has_own(metric.implementation, "substep"):
                notice += ", and its substep() sees whole ticks"
            _log.warning("%s", notice)
            notices.append(notice)
        return plan._replace(metrics=metrics, notices=tuple(notices))

    def _trace_of_the_run(self, plan: KernelPlan) -> Trace:
        """Return the trace of the loop as it was set up, made natively and with no metrics."""
        plan = plan._replace(metrics={})
        stepping = replace(self._stepping, engine="native")
        kernel = self.kernel(plan, stepping, 1, series=True)
        method = self.method(plan, stepping)
        inputs = kernel.pack(list(plan.parameters.values()), int(self._setup.ticks) + 1)
        shared = StateSnapshot(self._setup.controller.law)
        try:
            with without_output(), callbacks_for(self._setup, method) as callbacks:
                outputs, record = kernel.run_packed(inputs, callbacks)
        finally:
            shared.restore()
        return RecordedRun(method, outputs, record, self._setup).trace()


def _reaches_the_law(key: str, setup: Setup) -> bool:
    """Return whether a law can see a number, in its settings, its model or its move."""
    if key == "plant.payload":
        return setup.controller.payload == "known"
    if key.startswith(("move.", "controller.settings.", JOINTS)):
        return True
    if key.startswith((PLANT_JOINTS, PARTS)) or is_world_key(key):  # No part is grasped yet.
        return False
    return PARAMETERS[key].is_in_model
