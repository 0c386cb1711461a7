"""Whether a user's law gives the same traced as it does called from Python.

Three things can make it differ: code that needs a traced number's value, which raises; state
kept outside the law's state, which a snapshot shows; and all the rest (chance, the clock,
tests of type), which only a comparison over consecutive ticks can show.
"""

from __future__ import annotations

import contextlib
import io
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from armwright.compiler.expression import TraceError
from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten, layout, refill
from armwright.compiler.program import Program
from armwright.controllers.running_law import RunningLaw
from armwright.errors import Place
from armwright.simulation.called_law import Caller, unpack
from armwright.simulation.closed_loop import with_inputs
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.user_code.exceptions import definition, origin
from armwright.user_code.hidden_state import Snapshot

_REAL_TICKS, _MADE_UP_TICKS = 1000, 500
_TOLERANCE = 1e-10

Drive = Callable[[Callable[[Array], Array]], Any]
"""Calls a law, tick after tick, on rows of signals."""


class _Differs(Exception):
    def __init__(self, reason: str, place: Place) -> None:
        self.reason, self.place = reason, place


class _Enough(Exception):
    pass


def obstacle_to_tracing(setup: Setup, parameters: Mapping[str, Any], loop: Drive) -> str | None:
    """Why the law can't be traced with these as parameters, and where; None if it can."""
    law = setup.controller.law
    shared = Snapshot((law, dict(setup.controller.settings)))
    try:
        with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            _refuse_hidden(shared, shared, law)
            with Program() as program:
                kernel = _trace(program, setup, parameters, shared)
            for drive in (loop, lambda call: list(map(call, _made_up_signals(setup)))):
                _compare(setup, parameters, kernel, drive)
    except _Differs as error:
        return f"{error.place}: {error.reason}"
    except (Exception, SystemExit) as error:
        cause = error.__cause__ if isinstance(error.__cause__, TraceError) else error
        reason = str(cause) if isinstance(cause, TraceError) else f"{type(cause).__name__}: {cause}"
        return f"{origin(error) or definition(law)}: {reason}"
    finally:
        shared.restore()
    return None


def _trace(
    program: Program, setup: Setup, parameters: Mapping[str, Any], shared: Snapshot
) -> Kernel:
    """(parameters, first signals, signals, state) to (first state, torque, next state)."""
    size, TraceError.latest = 2 + 6 * len(setup.arm.joint_names), None
    setup = with_inputs(program, setup, parameters)
    first, signals = program.input(size), program.input(size)
    running = RunningLaw(setup.controller, setup.context())
    state = running.initial_state(unpack(first)[0])
    program.output(flatten(state))
    running.carry(signals[-1])
    own, shape = Snapshot(running.law), layout(state)
    torque, following = running.step(
        refill(state, program.input(len(flatten(state)))), *unpack(signals)
    )
    if TraceError.latest is not None:  # The law caught it, and took a path that it never would.
        raise TraceError.latest
    for snapshot in (own, shared):
        _refuse_hidden(snapshot, own, setup.controller.law)
    if layout(following) != shape:
        raise TraceError("step() returns a state of another shape than initial_state() does")
    program.output(torque)
    program.output(flatten(following))
    return Kernel(program)


def _refuse_hidden(snapshot: Snapshot, code: Snapshot, law: type) -> None:
    if name := snapshot.changed() or snapshot.opaque:
        line = code.line_of(name)
        raise _Differs(
            f"it keeps `{name}` from tick to tick outside the state that step() returns",
            Place(*line) if line else definition(law),
        )


def _compare(setup: Setup, parameters: Mapping[str, Any], kernel: Kernel, drive: Drive) -> None:
    caller = Caller(setup)
    signals: list[Array] = []
    torques: list[Array] = []
    states: list[list[Any]] = []

    def call(row: Array) -> Array:
        if not states:
            caller.start(unpack(row)[0])
            states.append(flatten(caller.state))
        if len(signals) == _REAL_TICKS:
            raise _Enough
        signals.append(row)
        torques.append(caller(row))
        states.append(flatten(caller.state))
        return torques[-1]

    with contextlib.suppress(_Enough):
        drive(call)
    plain = np.array(states, dtype=np.float64)
    results = kernel.run_batch(
        [*parameters.values(), signals[0], signals, plain[:-1]], len(signals)
    )
    for got, expected in zip(results, (plain[:1], np.array(torques), plain[1:]), strict=True):
        scale = np.median(np.abs(np.where(np.isfinite(expected), expected, 0.0)), axis=0)
        if not np.isclose(
            got, expected, _TOLERANCE, _TOLERANCE * (0.1 + scale), equal_nan=True
        ).all():
            raise _Differs(
                "traced, it gives other numbers than when it is called, so it depends on "
                "something besides its arguments (chance, the clock, a type or hidden state)",
                definition(setup.controller.law),
            )


def _made_up_signals(setup: Setup) -> Array:
    """Ticks spread over the run, with the arm off its reference by errors of every size, or
    none."""
    ticks = np.unique(np.linspace(0, setup.ticks - 1, _MADE_UP_TICKS).round())
    t = ticks / setup.loop.rate
    r, rd, rdd = setup.move.at(t)
    random = np.random.default_rng(0)
    errors = random.normal(size=(3, *r.shape)) * 10 ** random.uniform(-5, 0, size=(len(t), 1))
    errors[:, 3::10] = 0
    qd = np.where(random.random(r.shape) < 0.1, 0.0, rd + 10 * errors[1])
    return np.column_stack(
        [t, r + errors[0], qd, 100 * errors[2], r, rd, rdd, random.random(len(t))]
    )
