"""The sampled loop, as a program: sense, run the law, delay, clip, hold, integrate."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler import Array, Program, flatten, traced
from armwright.controllers import Law, Measured, RunningLaw
from armwright.simulation.called_law import CalledLaw
from armwright.simulation.faults import Cause, Watch, Watched
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.metrics import PLANNED, Meter, Step
from armwright.simulation.plant import Dynamics
from armwright.simulation.sensors import Sensors
from armwright.simulation.setup import Setup
from armwright.simulation.stepping import Stepping


class _State(NamedTuple):
    tick: Any
    q: Array
    qd: Array
    torque: Array
    sensors: Any
    law: Any
    meter: dict[str, Any]
    watch: Watched


def with_inputs(program: Program, setup: Setup, parameters: Mapping[str, Any]) -> Setup:
    """The setup with these parameters made inputs of the program, in their order."""
    return setup.with_values({k: program.input(*np.shape(v)) for k, v in parameters.items()})


def trace_loop(
    program: Program,
    setup: Setup,
    stepping: Stepping,
    metrics: tuple[str, ...],
    *,
    called: bool,
    series: bool,
) -> None:
    """Its one output holds each metric, then the fault's cause, joint and time.

    With `series` it records q, qd, demand and torque at each tick and at the end.
    """
    move, context, limit = setup.move, setup.context(), setup.arm.max_torque
    law: Law = CalledLaw(program) if called else RunningLaw(setup.controller, context)
    plant, sensors = Dynamics(setup), Sensors(setup)
    meter, watch = Meter(setup, metrics), Watch(setup)
    integrate, h = INTEGRATORS[stepping.integrator], stepping.step

    start, rest = traced(move.start), traced([0.0] * len(limit))
    sensed = sensors.initial_state(start)
    seen_q, seen_qd, _ = sensors.read(sensed, start, rest)
    holding = context.arm.gravity_torque(start) if setup.loop.initial_torque == "hold" else rest
    holding = np.clip(holding, -limit, limit)

    def tick(state: _State) -> tuple[_State, Any]:
        t = state.tick / setup.loop.rate
        q_seen, qd_seen, sensed = sensors.read(state.sensors, state.q, state.qd)
        reference = move.at(t)
        demand, memory = law.step(state.law, Measured(t, q_seen, qd_seen, state.torque), reference)
        demand = traced(demand)
        torque = program.delay(np.clip(demand, -limit, limit), setup.delay_ticks, holding)
        if series:
            program.record([state.q, state.qd, demand, torque])

        def step(inner: tuple[Any, Array, Array, dict[str, Any]]) -> Any:
            index, q, qd, metered = inner
            q_next, qd_next = integrate(program, plant, q, qd, torque, h)
            metered = meter.after_step(metered, Step(t + index * h, q, q_next))
            return index + 1, q_next, qd_next, metered

        metered = meter.after_demand(state.meter, demand)
        _, q, qd, metered = program.repeat(
            stepping.substeps, step, (0.0, state.q, state.qd, metered)
        )
        watched = watch.after_demand(state.watch, demand)
        going = (state.tick + 1 < setup.ticks) & watch.may_go_on(watched, metered["extremes"])
        return _State(state.tick + 1, q, qd, torque, sensed, memory, metered, watched), ~going

    memory = law.initial_state(Measured(0.0, seen_q, seen_qd, holding))
    first = _State(
        0.0, start, rest, holding, sensed, memory, meter.initial_state(), watch.initial_state()
    )
    last = program.until(tick, first)

    end = last.tick / setup.loop.rate
    if series:
        program.record([last.q, last.qd, last.watch.demand, last.torque])
    verdict = watch.verdict(last.watch, last.meter["extremes"], last.qd, end)
    results = meter.results(program, last.meter, end, last.q)
    stopped = verdict[0] >= Cause.RANGE
    values = [
        results[n]() if n in PLANNED else np.where(stopped, np.nan, results[n]()) for n in metrics
    ]
    program.output(flatten([values, verdict]))
