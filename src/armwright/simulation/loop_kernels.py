"""The programs that are made from the closed loop."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.simulation.closed_loop import ClosedLoop
from armwright.simulation.columns import Columns
from armwright.simulation.faults import Cause
from armwright.simulation.job_loop import JobLoop
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.outputs import metric_outputs, output_columns
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array


def with_inputs(program: Program, setup: Setup, parameters: Mapping[str, Array]) -> Setup:
    """Return the setup with these parameters made inputs of the program, in their order."""
    inputs = {key: program.input(*np.shape(value)) for key, value in parameters.items()}
    return setup.with_values(inputs)


def trace_loop(
    program: Program,
    setup: Setup,
    stepping: Stepping,
    metrics: Mapping[str, MetricDefinition],
    *,
    law_in_python: bool,
    series: Columns | None,
) -> None:
    """Trace a whole run. Its outputs, one after the other, have the `output_columns`."""
    loop = loop_class(setup)(
        program,
        setup,
        stepping,
        metrics,
        law_in_python=law_in_python,
        series=series,
        gives_results=True,
    )
    last = loop.run(setup.ticks)
    sample = loop.finish(last)
    values = loop.monitor.results(last.monitor, sample)
    values["payload_estimate"] = sample.payload_estimate
    has_stopped = values["fault_cause"] >= Cause.RANGE
    values |= metric_outputs(metrics, loop.meter.results(last.meter, sample), has_stopped)
    values |= loop.obstacles.results(last.obstacles, has_stopped)
    values |= loop.contact_monitor.results(last.contact_record)
    values["steps"] = np.empty(0)  # A job has given them already, as an output of their own.
    program.output(flatten(output_columns(setup, metrics).arrange(values)))


def trace_law_state(
    program: Program, setup: Setup, stepping: Stepping, law_in_python: bool, lanes: int
) -> Kernel:
    """Return a kernel that takes a number of ticks, and runs the loop for so many or to its end.

    It gives the law's state then, with one number to spare so that it is never empty. It also
    gives how far the arm is ahead of its reference, and how much faster it is.
    """
    ticks = np.minimum(program.input(), setup.ticks)
    loop = loop_class(setup)(program, setup, stepping, {}, law_in_python=law_in_python)
    last = loop.run(ticks)
    reference = setup.move.at(last.tick / setup.loop.rate)
    program.output([*flatten(last.control.law), 0.0])
    program.output(loop.dynamics.links(last.arm.x) - reference.q)
    program.output(loop.dynamics.links(last.arm.v) - reference.qd)
    return Kernel(program, lanes)


def loop_class(setup: Setup) -> type[ClosedLoop]:
    """Return the loop that runs a setup's move or its job."""
    return ClosedLoop if setup.job is None else JobLoop
