"""Whether a user's metric gives the same compiled as it does in Python.

As with a law, three things can make it differ: code that needs a traced number's value, which
raises; memory outside its state, which a snapshot shows; and all the rest (chance, the clock, tests
of type), which only a comparison can show.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from armwright.compiler.expression import TraceError
from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.errors import InputError, Place
from armwright.simulation.loop_kernels import with_inputs
from armwright.simulation.meter import Meter
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.user_metric import place_of
from armwright.simulation.metrics_from_trace import replay
from armwright.simulation.setup import Setup
from armwright.simulation.trace import Trace, first_rows
from armwright.simulation.tracing_obstacle import (
    OTHER_NUMBERS,
    TracingObstacle,
    reason_of,
    refuse_hidden_state,
)
from armwright.type_aliases import Array
from armwright.user_code.chance import global_generators
from armwright.user_code.exceptions import origin
from armwright.user_code.hidden_state import StateSnapshot
from armwright.user_code.quiet import without_output

_REAL_ROWS = 5000
_MADE_UP_ROWS = 120
_TOLERANCE = 1e-9


def obstacle_to_compiling(
    metric: MetricDefinition, setup: Setup, parameters: Mapping[str, Array], real: Trace
) -> str | None:
    """Return why a metric can't be traced with these as inputs, and where; None if it can.

    It is compared on the `real` trace of this setup, and on made-up rows with another plant.
    """
    assert metric.implementation is not None
    place = place_of(metric.implementation)
    other_plant = {
        key: 1.1 * value + 0.1 if key.startswith("plant.") else value
        for key, value in parameters.items()
    }
    shared = StateSnapshot(metric.implementation)
    try:
        with without_output(), np.errstate(all="ignore"):
            for numbers, trace in (
                (parameters, first_rows(real, _REAL_ROWS)),
                (other_plant, made_up_trace(setup)),
            ):
                _compare(metric, setup.with_values(numbers), numbers, trace, shared, place=place)
                shared.restore()
    except TracingObstacle as error:
        return str(error)
    except (InputError, TraceError) as error:
        cause = error.__cause__ or error
        return f"{origin(cause) or place}: {reason_of(cause)}"
    finally:
        shared.restore()
    return None


def _compare(
    metric: MetricDefinition,
    setup: Setup,
    parameters: Mapping[str, Array],
    trace: Trace,
    shared: StateSnapshot,
    *,
    place: Place,
) -> None:
    """Refuse the metric unless its last state and its result are the same in both ways."""
    steps = setup.job.step_count
    with Program() as program:
        TraceError.latest = None
        traced_setup = with_inputs(program, setup, parameters)
        meter = Meter({"metric": metric}, MetricContext(traced_setup, program), steps)
        own = StateSnapshot(getattr(meter.metrics["metric"], "instance", None))
        generators = global_generators()
        program.output(flatten(replay(meter, traced_setup, trace, program)))
        if TraceError.latest is not None:  # It caught that, and took a path that it never would.
            raise TraceError.latest
        for snapshot in (own, shared):
            refuse_hidden_state(snapshot, own, place)
        if global_generators() != generators:
            raise TracingObstacle(place, "it draws random numbers")
        kernel = Kernel(program)
    (compiled,) = kernel.run(list(parameters.values()))

    meter = Meter({"metric": metric}, MetricContext(setup), steps)
    plain = np.array(flatten(replay(meter, setup, trace)), dtype=np.float64)
    # The floor is for a number that should be zero. It must not grow with a marker such as 1e30.
    size = min(1.0, np.max(abs(plain), initial=0.0, where=np.isfinite(plain)))
    is_alike = compiled.shape == plain.shape and np.allclose(
        compiled, plain, rtol=_TOLERANCE, atol=1e-3 * _TOLERANCE * size, equal_nan=True
    )
    if not is_alike:
        raise TracingObstacle(place, OTHER_NUMBERS)


def made_up_trace(setup: Setup) -> Trace:
    """Return rows spread over the run, with the arm off its reference by errors of every size."""
    t = np.linspace(0, float(setup.ticks) * setup.period, _MADE_UP_ROWS)
    reference = setup.job.positions(t)
    generator = np.random.default_rng(0)

    def errors() -> Array:
        return generator.normal(size=reference.shape) * 10 ** generator.uniform(
            -5, 0, size=(len(t), 1)
        )

    q = reference + errors()
    qd = np.gradient(reference, t, axis=0) + 10 * errors()
    demand = 100 * errors()
    torque = np.clip(demand, -setup.arm.max_torque, setup.arm.max_torque)
    return Trace(
        t=t,
        q=q,
        qd=qd,
        reference=reference,
        demand=demand,
        torque=torque,
        measured=q + 1e-3 * errors(),
        measured_qd=qd + errors(),
        payload_estimate=generator.random(len(t)) if setup.controller.identifies else None,
        initial_torque=torque[0],
        command=demand,
    )
