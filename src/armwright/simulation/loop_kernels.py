"""The programs that are made from the closed loop, and the layout of what they give back."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.mechanics import Arm
from armwright.mechanics.sweep import Sweep
from armwright.simulation.closed_loop import ClosedLoop, LoopState
from armwright.simulation.columns import Columns
from armwright.simulation.faults import Cause, has_speed_limits
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.parts import drives_make_the_demand, dynamics_of, has_drives, sensors_of
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array, Scalar


def with_inputs(program: Program, setup: Setup, parameters: Mapping[str, Array]) -> Setup:
    """Return the setup with these parameters made inputs of the program, in their order."""
    inputs = {key: program.input(*np.shape(value)) for key, value in parameters.items()}
    return setup.with_values(inputs)


def metric_column(name: str) -> str:
    """Return the name of a metric's output, which can't be that of any other output."""
    return f"metrics.{name}"


def output_columns(arm: Arm, metrics: Mapping[str, MetricDefinition]) -> Columns:
    """Return the layout of a run's one output."""
    joints = len(arm.joint_names)
    widths: dict[str, int | None] = {
        metric_column(name): joints if metric.per_joint else None
        for name, metric in metrics.items()
    }
    if has_speed_limits(arm):
        widths["peak_speed"] = joints
        widths["overspeed_time"] = joints
    for name in ("payload_estimate", "fault_cause", "fault_joint", "fault_time"):
        widths[name] = None
    return Columns(widths)


def series_columns(setup: Setup, varied: Collection[str]) -> Columns:
    """Return the layout of a run's record, for a kernel that takes the `varied` keys as inputs.

    It leaves out a measurement that is just the truth.
    """
    joints = len(setup.arm.joint_names)
    widths: dict[str, int | None] = dict.fromkeys(("q", "qd", "demand", "torque"), joints)
    has_flexible_gears = dynamics_of(setup).has_flexible_gears
    if sensors_of(setup, varied).sensors or has_flexible_gears:
        widths["measured"] = joints
        widths["measured_qd"] = joints
    if has_flexible_gears:
        widths["motor_qd"] = joints
    if drives_make_the_demand(setup):
        widths["command"] = joints
    if has_drives(setup):
        widths["last_torque"] = joints  # The mean over the tick before.
    if setup.controller.identifies:
        widths["payload_estimate"] = None
    return Columns(widths)


def trace_loop(
    program: Program,
    setup: Setup,
    stepping: Stepping,
    metrics: Mapping[str, MetricDefinition],
    *,
    law_in_python: bool,
    series: Columns | None,
) -> None:
    """Trace a whole run, whose one output has the `output_columns`."""
    loop = ClosedLoop(program, setup, stepping, metrics, law_in_python=law_in_python, series=series)
    last = loop.run(setup.ticks)
    sample = loop.finish(last)
    values = loop.monitor.results(last.monitor, sample)
    values["payload_estimate"] = sample.payload_estimate
    has_stopped = values["fault_cause"] >= Cause.RANGE
    for name, value in loop.meter.results(last.meter, sample).items():
        if np.ndim(value) != int(metrics[name].per_joint):
            raise TypeError(f"the shape of the metric {name} is not what its `per_joint` says")
        if metrics[name].needs_run:
            value = np.where(has_stopped, np.nan, value)
        values[metric_column(name)] = value
    program.output(flatten(output_columns(setup.arm, metrics).arrange(values)))


def trace_law_state(
    program: Program, setup: Setup, stepping: Stepping, law_in_python: bool, lanes: int
) -> Kernel:
    """Return a kernel that takes a number of ticks, and runs the loop for so many or to its end.

    It gives the law's state then, with one number to spare so that it is never empty. It also
    gives how far the arm is ahead of its reference, and how much faster it is.
    """
    ticks = np.minimum(program.input(), setup.ticks)
    loop = ClosedLoop(program, setup, stepping, {}, law_in_python=law_in_python)
    last = loop.run(ticks)
    reference = loop.job.reference(last.tick / setup.loop.rate)
    program.output([*flatten(last.control.law), 0.0])
    program.output(loop.dynamics.links(last.arm.x) - reference.q)
    program.output(loop.dynamics.links(last.arm.v) - reference.qd)
    return Kernel(program, lanes)


def trace_least_gap(
    program: Program, setup: Setup, stepping: Stepping, sweep: Sweep, lanes: int
) -> Kernel:
    """Return a kernel that gives a distance which the arm's shapes keep through the run."""
    loop = ClosedLoop(program, setup, stepping, {}, law_in_python=False)
    links = loop.dynamics.links

    def tick(now: tuple[LoopState, Scalar]) -> tuple[tuple[LoopState, Scalar], Scalar]:
        before, least_gap = now
        after = loop.step(before)
        gap = sweep.step_bound(program, links(before.arm.x), links(after.arm.x))
        return (after, np.minimum(least_gap, gap)), loop.is_over(after, setup.ticks)

    start: tuple[LoopState, Scalar] = (loop.initial_state(), np.inf)
    _, least_gap = program.until(tick, start)
    program.output(least_gap)
    return Kernel(program, lanes)
