"""The sampled loop, as a program: sense, estimate, run the law, delay, clip, hold, integrate."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.controllers.estimators import MomentumObserver, PayloadEstimator
from armwright.controllers.running_law import RunningLaw
from armwright.mechanics.payloads import set_last_payload
from armwright.mechanics.sweep import Sweep
from armwright.motion import Reference
from armwright.simulation.called_law import CalledLaw
from armwright.simulation.faults import Cause, Watch, Watched
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.meter import Meter, Step
from armwright.simulation.metrics import PLANNED
from armwright.simulation.plant import dynamics_of
from armwright.simulation.sensors import Sensed, Sensors
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array


class _Memory(NamedTuple):
    law: Any
    weighed: Any
    observed: Any


class Control:
    """The law with the estimators beside it. A `held_payload` takes the place of that estimate."""

    def __init__(
        self, program: Program, setup: Setup, called: bool, held_payload: Any = None
    ) -> None:
        controller, context = setup.controller, setup.context()
        self._law = CalledLaw(program) if called else RunningLaw(controller, context)
        self._scales = (
            PayloadEstimator(context.arm, setup.period) if controller.identifies else None
        )
        self.model = context.arm.with_payload(0.0) if self._scales else context.arm
        if self._scales and held_payload is not None:
            self._scales = None
            self._law.carry(held_payload)
            set_last_payload(self.model, held_payload)
        bandwidth = controller.observer
        self._observer = (
            None if bandwidth is None else MomentumObserver(self.model, setup.period, bandwidth)
        )

    def initial_state(self, measured: Measured) -> _Memory:
        parts = (self._law, self._scales, self._observer)
        return _Memory(*(part and part.initial_state(measured) for part in parts))

    def step(
        self, memory: _Memory, measured: Measured, reference: Reference
    ) -> tuple[Array, _Memory]:
        weighed = self._scales and self._scales.step(memory.weighed, measured)
        if weighed:
            self._law.carry(weighed.mass)
            set_last_payload(self.model, weighed.mass)
        observed = self._observer and self._observer.step(memory.observed, measured)
        demand, state = self._law.step(memory.law, measured, reference)
        return traced(demand + observed.torque if observed else demand), _Memory(
            state, weighed, observed
        )


class _State(NamedTuple):
    tick: Any
    x: Array
    v: Array
    torque: Array
    sensors: Sensed
    memory: _Memory
    meter: dict[str, Any]
    watch: Watched
    least_gap: Any = None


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
    """Its one output holds each metric, what `Watch.speeds` gives, the payload's estimate, and a
    fault's cause, joint and time.

    With `series` it records, at each tick and at the end, q, qd, demand, torque and, if it
    differs from q, the measured position. It calls back for a `called` law, and then for MuJoCo.
    """
    _, results = _trace_run(program, setup, stepping, metrics, called, series, setup.ticks)
    program.output(results)


def trace_law_state(
    program: Program, setup: Setup, stepping: Stepping, called: bool, lanes: int
) -> Kernel:
    """The kernel takes a number of ticks. It gives the law's state after so many ticks of the run,
    or at its end, with one number to spare. It also gives how far the arm is then ahead of its
    reference, and how much faster it is."""
    ticks = np.minimum(program.input(), setup.ticks)
    last, _ = _trace_run(program, setup, stepping, (), called, False, ticks)
    program.output([*flatten(last.memory.law), 0.0])
    reference = setup.move.at(last.tick / setup.loop.rate)
    plant = dynamics_of(setup)
    program.output(plant.links(last.x) - reference.q)
    program.output(plant.links(last.v) - reference.qd)
    return Kernel(program, lanes)


def trace_least_gap(
    program: Program, setup: Setup, stepping: Stepping, sweep: Sweep, lanes: int
) -> Kernel:
    """The kernel gives a distance that the arm's shapes keep from each other through the run."""
    last, _ = _trace_run(program, setup, stepping, (), False, False, setup.ticks, sweep)
    program.output(last.least_gap)
    return Kernel(program, lanes)


def _trace_run(
    program: Program,
    setup: Setup,
    stepping: Stepping,
    metrics: tuple[str, ...],
    called: bool,
    series: bool,
    ticks: Any,
    sweep: Sweep | None = None,
) -> tuple[_State, list[Any]]:
    """The loop's last state, and its results. With a `sweep`, the state has a `least_gap`."""
    move, limit, h = setup.move, setup.arm.max_torque, stepping.step
    control, plant, sensors = Control(program, setup, called), dynamics_of(setup), Sensors(setup)
    watch = Watch(setup)
    meter = Meter(setup, (*metrics, *watch.needs), control.model)

    def advance(x: Array, v: Array, torque: Array) -> Any:
        if stepping.engine == "mujoco":
            return np.split(program.call([x, v, torque], 2 * len(x)), 2)
        return INTEGRATORS[stepping.integrator](program, plant, x, v, torque, h)

    def measure(state: _State) -> tuple[Measured, Sensed]:
        q, qd, sensed = sensors.read(state.sensors, plant.sensed(state.x), plant.sensed(state.v))
        return Measured(state.tick / setup.loop.rate, q, qd, state.torque), sensed

    def record(state: _State, measured: Measured, demand: Array, torque: Array) -> None:
        if series:
            seen = None if sensors.are_exact and setup.plant.flexibility is None else measured.q
            program.record([plant.links(state.x), plant.links(state.v), demand, torque, seen])

    def tick(state: _State) -> tuple[_State, Any]:
        measured, sensed = measure(state)
        t = measured.t
        demand, memory = control.step(state.memory, measured, move.at(t))
        torque = program.delay(np.clip(demand, -limit, limit), setup.delay_ticks, holding)
        record(state, measured, demand, torque)

        def step(inner: tuple[Any, Array, Array, dict[str, Any]]) -> Any:
            index, x, v, metered = inner
            x_next, v_next = advance(x, v, torque)
            taken = Step(t + index * h, h, *map(plant.links, (x, v, x_next, v_next)))
            return index + 1, x_next, v_next, meter.after_step(metered, taken, t)

        metered = meter.after_demand(state.meter, demand, measured)
        _, x, v, metered = program.repeat(stepping.substeps, step, (0.0, state.x, state.v, metered))
        watched = watch.after_tick(state.watch, demand, metered.get("peak_velocity"))
        going = (state.tick + 1 < ticks) & watch.may_go_on(watched, metered["extremes"])
        if move.cycles:
            turns = going & (move.leg_at((state.tick + 1) / setup.loop.rate)[0] > move.leg_at(t)[0])
            metered = meter.next_leg(metered, turns, t, plant.links(x))
            watched = watch.next_leg(watched, turns)
        following = _State(state.tick + 1, x, v, torque, sensed, memory, metered, watched)
        if sweep:
            gap = sweep.step_bound(program, plant.links(state.x), plant.links(x))
            following = following._replace(least_gap=np.minimum(state.least_gap, gap))
        return following, ~going

    start = traced(plant.at_rest(move.start))
    holding = setup.model().gravity_torque(move.start) * float(setup.loop.initial_torque == "hold")
    holding = np.clip(traced(holding), -limit, limit)
    sensed = sensors.initial_state(plant.sensed(start))
    state = _State(
        0.0, start, 0 * start, holding, sensed, _Memory(None, None, None), {}, watch.initial_state()
    )
    if sweep:
        state = state._replace(least_gap=np.inf)
    first, _ = measure(state)
    last = program.until(
        tick, state._replace(memory=control.initial_state(first), meter=meter.initial_state(first))
    )

    final, _ = measure(last)
    record(last, final, last.watch.demand, last.torque)
    verdict = watch.verdict(last.watch, last.meter["extremes"], plant.links(last.v), final.t)
    results = meter.results(program, last.meter, final.t, plant.links(last.x))
    stopped = verdict[0] >= Cause.RANGE
    values = [
        results[n]() if n in PLANNED else np.where(stopped, np.nan, results[n]()) for n in metrics
    ]
    estimate = last.memory.weighed.mass if last.memory.weighed else np.nan
    return last, flatten([values, watch.speeds(last.watch, last.meter), estimate, verdict])
