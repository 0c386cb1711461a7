"""Kernels that give a traced law's derivative, by its state and by what it measures."""

from __future__ import annotations

from typing import Any, NamedTuple

from armwright.compiler.derivatives import depends_on, is_smooth, jacobian
from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten, refill
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.controllers.running_law import RunningLaw
from armwright.motion import Reference
from armwright.simulation.linearization.held_loop import given_state
from armwright.simulation.linearization.modes import OperatingPoint
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array


class Slopes(NamedTuple):
    kernel: Kernel
    states: int
    is_smooth: bool
    has_memory: bool
    """Whether its gains can depend on its state or on the time."""


def _law_of(program: Program, setup: Setup) -> RunningLaw:
    """The law, with a payload's estimate held at the program's next input."""
    law = RunningLaw(setup.controller, setup.context())
    law.carry(program.input())
    return law


def _derivative(law: RunningLaw, state: Any, measured: Measured, reference: Reference) -> Array:
    """Of the next state and the demand, by the state and the measurements."""

    def tick(at: Any) -> Any:
        memory, q, qd, torque = at
        demand, memory = law.step(memory, Measured(measured.t, q, qd, torque), reference)
        return memory, demand

    states = len(flatten(state))
    angles = slice(states, states + len(measured.q))
    return jacobian(tick, (state, measured.q, measured.qd, measured.torque), angles=angles)


def trace_at_rest(program: Program, setup: Setup) -> Kernel:
    law = _law_of(program, setup)
    t = program.input()
    q, seen, torque = (program.input(len(setup.arm.joint_names)) for _ in range(3))
    measured = Measured(t, seen, 0 * q, torque)
    state = law.initial_state(measured)
    program.output(_derivative(law, state, measured, Reference(q, 0 * q, 0 * q)))
    return Kernel(program)


def trace_slopes(program: Program, setup: Setup) -> Slopes:
    law = _law_of(program, setup)
    rate = setup.loop.rate
    tick = program.input()
    q, qd, qdd, torque, error = (program.input(len(setup.arm.joint_names)) for _ in range(5))
    is_growing = program.input()
    offset = program.input(len(q))
    velocity_offset = program.input(len(q))
    point = OperatingPoint(tick, q, qd, qdd, torque, error, is_growing, offset, velocity_offset)
    lead = program.input()
    first = given_state(program, law.initial_state(point.signals(-lead, rate)[0]))

    def advance(now: tuple[Any, Any]) -> tuple[tuple[Any, Any], Any]:
        ticks_later, state = now
        _, state = law.step(state, *point.signals(ticks_later, rate))
        return (ticks_later + 1, refill(first, flatten(state))), ticks_later + 1 >= 0

    _, state = program.until(advance, (-lead, first))
    signals = point.signals(0.0, rate)
    demand, following = law.step(refill(state, flatten(state)), *signals)
    slopes = _derivative(law, state, *signals)
    program.output(slopes)
    program.output([*flatten(state), 0.0])
    program.output(demand)
    return Slopes(
        Kernel(program),
        states=len(flatten(state)),
        is_smooth=is_smooth([demand, following]),
        has_memory=depends_on(slopes, [state, tick]),
    )
