"""Whether a user's law gives the same traced as it does called from Python.

Three things can make it differ: code that needs a traced number's value, which raises; state
kept outside the law's state, which a snapshot shows; and all the rest (chance, the clock,
tests of type), which only a comparison over consecutive ticks can show.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping

import numpy as np

from armwright.compiler.expression import TraceError
from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten, layout, refill
from armwright.compiler.program import Program
from armwright.controllers.running_law import RunningLaw
from armwright.simulation.called_law import Caller, signal_count, unpack
from armwright.simulation.job_steps import carried_at
from armwright.simulation.loop_kernels import with_inputs
from armwright.simulation.setup import Setup
from armwright.simulation.tracing_obstacle import (
    OTHER_NUMBERS,
    TracingObstacle,
    reason_of,
    refuse_hidden_state,
)
from armwright.type_aliases import Array, Scalar
from armwright.user_code.exceptions import definition, origin
from armwright.user_code.hidden_state import StateSnapshot
from armwright.user_code.quiet import without_output

_REAL_TICKS = 1000
_MADE_UP_TICKS = 500
_TOLERANCE = 1e-10

Feed = Callable[[Callable[[Array], Array]], object]
"""Calls a law, tick after tick, on rows of signals."""


class _Enough(Exception):
    """Enough ticks have been compared, so the run need not go on."""


def obstacle_to_tracing(setup: Setup, parameters: Mapping[str, Array], loop: Feed) -> str | None:
    """Return why the law can't be traced with these as parameters, and where; None if it can."""

    def made_up_ticks(call: Callable[[Array], Array]) -> None:
        for row in _made_up_signals(setup):
            call(row)

    law = setup.controller.law
    shared = StateSnapshot((law, dict(setup.controller.settings)))
    try:
        with without_output(), np.errstate(all="ignore"):
            refuse_hidden_state(shared, shared, definition(law))
            with Program() as program:
                kernel = _trace(program, setup, parameters, shared)
            _compare(setup, parameters, kernel, loop)
            _compare(setup, parameters, kernel, made_up_ticks)
    except TracingObstacle as error:
        return str(error)
    except (Exception, SystemExit) as error:
        cause = error.__cause__ if isinstance(error.__cause__, TraceError) else error
        return f"{origin(error) or definition(law)}: {reason_of(cause)}"
    finally:
        shared.restore()
    return None


def _trace(
    program: Program, setup: Setup, parameters: Mapping[str, Array], shared: StateSnapshot
) -> Kernel:
    """Return the law as a kernel.

    It takes the parameters, the first tick's signals, a tick's signals and the state. It gives the
    initial state, the command and the next state.
    """
    TraceError.latest = None
    size = signal_count(len(setup.arm.joint_names))
    setup = with_inputs(program, setup, parameters)
    first = unpack(program.input(size))
    signals = unpack(program.input(size))
    running = RunningLaw(setup.controller, setup.context())
    state = running.initial_state(first.measured)
    program.output(flatten(state))
    running.set_payload(signals.payload)
    running.set_carried(carried_at(setup, signals.measured.t))
    own = StateSnapshot(running.law)
    shape = layout(state)
    state = refill(state, program.input(len(flatten(state))))
    command, following = running.step(state, signals.measured, signals.reference)
    if TraceError.latest is not None:  # The law caught it, and took a path that it never would.
        raise TraceError.latest
    for snapshot in (own, shared):
        refuse_hidden_state(snapshot, own, definition(setup.controller.law))
    if layout(following) != shape:
        raise TraceError("step() returns a state of another shape than initial_state() does")
    program.output(command)
    program.output(flatten(following))
    return Kernel(program)


def _compare(setup: Setup, parameters: Mapping[str, Array], kernel: Kernel, feed: Feed) -> None:
    """Run the law in Python, and refuse it if the kernel differs at any of the same ticks."""
    caller = Caller(setup)
    signals: list[Array] = []
    commands: list[Array] = []
    states: list[list[Scalar]] = []

    def call(row: Array) -> Array:
        if not states:
            caller.start(unpack(row).measured)
            states.append(flatten(caller.state))
        if len(signals) == _REAL_TICKS:
            raise _Enough
        signals.append(row)
        commands.append(caller(row))
        states.append(flatten(caller.state))
        return commands[-1]

    with contextlib.suppress(_Enough):
        feed(call)
    plain = np.array(states, dtype=np.float64)
    results = kernel.run_batch(
        [*parameters.values(), signals[0], signals, plain[:-1]], len(signals)
    )
    for got, expected in zip(results, (plain[:1], np.array(commands), plain[1:]), strict=True):
        scale = np.median(np.abs(np.where(np.isfinite(expected), expected, 0.0)), axis=0)
        if not np.isclose(
            got, expected, _TOLERANCE, _TOLERANCE * (0.1 + scale), equal_nan=True
        ).all():
            raise TracingObstacle(definition(setup.controller.law), OTHER_NUMBERS)


def _made_up_signals(setup: Setup) -> Array:
    """Return ticks spread over the run, with errors from the reference of every size, or none."""
    ticks = np.unique(np.linspace(0, setup.ticks - 1, _MADE_UP_TICKS).round())
    t = ticks / setup.loop.rate
    reference = setup.move.at(t)
    r, rd, rdd = reference
    random = np.random.default_rng(0)
    errors = random.normal(size=(3, *r.shape)) * 10 ** random.uniform(-5, 0, size=(len(t), 1))
    errors[:, 3::10] = 0
    position_error, velocity_error, torque = errors
    is_at_rest = random.random(r.shape) < 0.1
    qd = np.where(is_at_rest, 0.0, rd + 10 * velocity_error)
    payload = random.random(len(t))
    wrench = random.normal(scale=20.0, size=(len(t), 6))
    press = np.broadcast_to(reference.press, (len(t), 3))
    measured = [t, r + position_error, qd, 100 * torque]
    return np.column_stack([*measured, r, rd, rdd, wrench, press, payload])
