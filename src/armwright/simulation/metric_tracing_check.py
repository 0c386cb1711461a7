"""Whether a user's metric gives the same compiled as it does in Python.

As with a law, three things can make it differ: code that needs a traced number's value, which
raises; memory outside its state, which a snapshot shows; and all the rest (chance, the clock, tests
of type), which only a comparison can show.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from armwright.compiler.expression import TraceError
from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.errors import InputError, Place
from armwright.motion import Move
from armwright.simulation.job_meter import JobMeter
from armwright.simulation.job_steps import CurrentStep
from armwright.simulation.loop_kernels import with_inputs
from armwright.simulation.meter import Meter
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.user_metric import place_of
from armwright.simulation.replay import replay_job, replay_move
from armwright.simulation.setup import Setup
from armwright.simulation.trace import Trace, first_rows
from armwright.simulation.tracing_obstacle import (
    OTHER_NUMBERS,
    TracingObstacle,
    reason_of,
    refuse_hidden_state,
)
from armwright.type_aliases import Array, Scalar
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
    with Program() as program:
        TraceError.latest = None
        traced_setup = with_inputs(program, setup, parameters)
        generators = global_generators()
        program.output(_replayed(metric, traced_setup, trace, program, _Watched(shared, place)))
        if TraceError.latest is not None:  # It caught that, and took a path that it never would.
            raise TraceError.latest
        if global_generators() != generators:
            raise TracingObstacle(place, "it draws random numbers")
        kernel = Kernel(program)
    (compiled,) = kernel.run(list(parameters.values()))

    plain = np.array(_replayed(metric, setup, trace, None, None), dtype=np.float64)
    # The floor is for a number that should be zero. It must not grow with a marker such as 1e30.
    size = min(1.0, np.max(abs(plain), initial=0.0, where=np.isfinite(plain)))
    is_alike = compiled.shape == plain.shape and np.allclose(
        compiled, plain, rtol=_TOLERANCE, atol=1e-3 * _TOLERANCE * size, equal_nan=True
    )
    if not is_alike:
        raise TracingObstacle(place, OTHER_NUMBERS)


class _Watched(NamedTuple):
    """What a metric's class and globals held before it ran, and where it is written."""

    shared: StateSnapshot
    place: Place


@contextlib.contextmanager
def _without_hidden_state(meter: Meter, watched: _Watched | None) -> Iterator[None]:
    """Refuse the meter's metric if it remembers anything outside its state meanwhile."""
    own = StateSnapshot(getattr(meter.metrics.get("metric"), "instance", None))
    yield
    if watched is not None and TraceError.latest is None:
        for snapshot in (own, watched.shared):
            refuse_hidden_state(snapshot, own, watched.place)


def _replayed(
    metric: MetricDefinition,
    setup: Setup,
    trace: Trace,
    program: Program | None,
    watched: _Watched | None,
) -> list[Scalar]:
    """Return the numbers of the metric's last state, and its result."""
    if isinstance(setup.move, Move):
        meter = Meter({"metric": metric}, MetricContext(setup, program), setup.move.legs)
        with _without_hidden_state(meter, watched):
            return flatten(replay_move(meter, setup, trace, program))

    class WatchedJobMeter(JobMeter):
        @contextlib.contextmanager
        def during(self, step: CurrentStep) -> Iterator[None]:
            with super().during(step), _without_hidden_state(self.of_the_step, watched):
                yield

    job_meter = WatchedJobMeter({"metric": metric}, setup, program)
    with _without_hidden_state(job_meter.whole, watched):
        state, results = replay_job(job_meter, setup, trace, lambda *_: None, program)
    return flatten([state, results])


def made_up_trace(setup: Setup) -> Trace:
    """Return rows spread over the run, with the arm off its reference by errors of every size."""
    t = np.linspace(0, float(setup.ticks) * setup.period, _MADE_UP_ROWS)
    reference = setup.move.at(t).q
    generator = np.random.default_rng(0)

    def errors() -> Array:
        return generator.normal(size=reference.shape) * 10 ** generator.uniform(
            -5, 0, size=(len(t), 1)
        )

    q = reference + errors()
    qd = np.gradient(reference, t, axis=0) + 10 * errors()
    demand = 100 * errors()
    torque = np.clip(demand, -setup.arm.max_torque, setup.arm.max_torque)
    surfaces = len(setup.surfaces)
    is_touching = np.arange(len(t))[:, None] % 3 > 0
    wrench = np.random.default_rng(1).normal(scale=20.0, size=(len(t), 6)) * is_touching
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
        contact_force=wrench[:, :3] if setup.has_forces else None,
        surface_forces=np.tile(abs(wrench[:, :1]), surfaces) if surfaces > 1 else None,
        wrench=wrench if setup.has_forces else None,
    )
