"""The modes of a law that can be traced, from its exact derivatives."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler import (
    Array,
    Kernel,
    Program,
    depends_on,
    flatten,
    is_smooth,
    jacobian,
    refill,
)
from armwright.controllers import Measured, RunningLaw, is_built_in
from armwright.motion import Reference
from armwright.simulation.closed_loop import trace_law_state
from armwright.simulation.linearization import knock
from armwright.simulation.linearization.modes import (
    ERRORS,
    GAIN_TICKS,
    LEAD,
    Modes,
    OperatingPoint,
    chosen_modes,
    flickers,
    gains_of,
)
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.linearization.surroundings import Surroundings
from armwright.simulation.linearization.systems import System
from armwright.simulation.setup import Setup

_WATCHED_TICKS = 48  # Gains that leap and drop within so many ticks are of no one linear law.


class _Slopes(NamedTuple):
    kernel: Kernel
    states: int
    is_smooth: bool
    has_memory: bool
    """Whether its gains can depend on its state or on the time."""


class _Start(NamedTuple):
    """For each pose, the law's state at a tick. A `fresh` law starts anew, whatever the state."""

    tick: Array
    fresh: Array
    state: Array


class TracedLaw:
    """The law of some runs, examined at poses of theirs."""

    is_exact = True

    def __init__(self, runs: Runs, poses: Poses, around: Surroundings) -> None:
        self._real = runs
        self._runs = runs.idealised()
        self._poses = poses
        self._around = around
        self._parameters = self._runs.method.parameters
        self._is_built_in = is_built_in(runs.setup.controller.law)

    @property
    def is_smooth(self) -> bool:
        """Whether the law has no switch, limit or rounding, so that its derivative says all."""
        return self._is_built_in or self._slopes.is_smooth

    def modes(self) -> Modes:
        count = len(self._poses.t)
        every = np.arange(count)
        if self._is_built_in:
            return Modes(self._built_in_law(), every, np.full(count, True), np.zeros(count))
        pose = np.repeat(every, len(ERRORS))
        error = np.tile(ERRORS, count)
        lead = np.full(len(pose), float(LEAD))
        held = self._reading(self._held[0], pose, error, lead, speed=0.0)
        passing = self._reading(self._reached, pose, error, lead, speed=1.0)
        slopes, is_clipped = (
            np.hstack([x.reshape(count, len(ERRORS), *x.shape[1:]) for x in both])
            for both in zip(held, passing, strict=True)
        )
        laws = System.of_jacobian(slopes, self._slopes.states)
        gains = gains_of(laws.pulse_response(GAIN_TICKS))
        is_linear = np.isfinite(slopes).all(axis=(2, 3)) & np.isfinite(gains).all(axis=(2, 3, 4))
        if self._slopes.has_memory:
            is_linear &= ~self._flickers()[self._poses.run, None]
        distinct, strong = chosen_modes(gains, is_linear, is_clipped)
        pose, reading = np.nonzero(distinct)
        return Modes(laws.rows(distinct), pose, strong[distinct], ERRORS[reading % len(ERRORS)])

    def knock(self, pose: Array, speed: float) -> knock.Answers:
        """The loop's answers to a knock at these poses."""
        runs = self._runs
        start, demand = self._held
        run = self._poses.run[pose]
        stepping = runs.method.stepping
        kernel = runs.compiled(knock.trace_knock, self._parameters, stepping, False, runs.lanes)
        inputs = [
            *runs.values(self._parameters, run),
            *(runs.payload_estimates[run], start.tick[pose], self._poses.q[pose]),
            *(demand[pose], speed, start.fresh[pose], start.state[pose]),
        ]
        return knock.Answers(*kernel.run_batch(inputs, len(pose), None))

    def _built_in_law(self) -> System:
        """Its gains depend on no state and have no switch, so one derivative at rest serves."""
        runs = self._runs
        poses = self._poses
        inputs = [
            *runs.values(self._parameters, poses.run),
            *(runs.payload_estimates[poses.run], poses.t, poses.q),
            *(self._around.seen, self._around.torque),
        ]
        (slopes,) = runs.compiled(_trace_at_rest, self._parameters).run_batch(inputs, len(poses.t))
        return System.of_jacobian(slopes, slopes.shape[1] - poses.q.shape[1])

    @functools.cached_property
    def _slopes(self) -> _Slopes:
        return self._runs.compiled(_trace_slopes, self._parameters)

    @functools.cached_property
    def _reached(self) -> _Start:
        """The state that the real run had reached, a lead before each pose."""
        runs = self._real
        poses = self._poses
        tick = np.maximum(np.rint(poses.t * runs.setup.loop.rate) - LEAD, 1.0)
        state = np.zeros((len(tick), self._slopes.states + 1))
        if not (self._slopes.has_memory and self._slopes.states):
            return _Start(tick, np.ones(len(tick)), state)
        parameters = runs.method.parameters
        stepping = replace(runs.method.stepping, engine="native")
        kernel = runs.compiled(trace_law_state, parameters, stepping, False, runs.lanes)
        (state,) = kernel.run_batch([*runs.values(parameters, poses.run), tick], len(tick), None)
        return _Start(tick, ~np.isfinite(state.sum(axis=1)), state)

    @functools.cached_property
    def _held(self) -> tuple[_Start, Array]:
        """The state after a rest at each pose, and the demand that the law then makes."""
        count = len(self._poses.t)
        ticks = np.full(count, float(LEAD))
        if self._slopes.has_memory:
            ticks += np.rint(self._poses.hold * self._runs.setup.loop.rate)
        zeros = np.zeros(count)
        _, state, demand = self._examined(self._reached, np.arange(count), zeros, ticks, 0.0)
        return _Start(self._reached.tick + ticks, zeros, state), demand

    def _flickers(self) -> Array:
        """For each run, whether the gains change from tick to tick under a steady input, as those
        of a law that acts on every fourth tick do."""
        count = len(self._runs)
        last = np.searchsorted(self._poses.run, np.arange(count), side="right") - 1
        errors = ERRORS[[0, -2]]
        ticks = LEAD + np.arange(_WATCHED_TICKS, dtype=float)
        pose, error, lead = (x.ravel() for x in np.meshgrid(last, errors, ticks, indexing="ij"))
        slopes, _, _ = self._examined(self._held[0], pose, error, lead, 0.0)
        laws = System.of_jacobian(np.nan_to_num(slopes), self._slopes.states)
        gains = gains_of(laws.pulse_response(GAIN_TICKS))
        by_error = flickers(gains.reshape(-1, _WATCHED_TICKS, *gains.shape[1:]))
        return np.asarray(by_error.reshape(count, -1).any(axis=1))

    def _reading(
        self, start: _Start, pose: Array, error: Array, lead: Array, speed: float
    ) -> tuple[Array, Array]:
        """The mean derivative of a point and its mirror image, and whether either is clipped."""
        ahead, _, demand_ahead = self._examined(start, pose, error, lead, speed)
        behind, _, demand_behind = self._examined(start, pose, -error, lead, -speed)
        demand = np.maximum(abs(demand_ahead), abs(demand_behind))
        return (ahead + behind) / 2, np.asarray(
            (demand > self._runs.setup.arm.max_torque).any(axis=1)
        )

    def _examined(
        self, start: _Start, pose: Array, error: Array, lead: Array, speed: float
    ) -> list[Array]:
        """The derivative, the state and the demand after `lead` ticks with this error, while the
        reference moves at `speed` times its own velocity."""
        poses = self._poses.rows(pose)
        point = OperatingPoint(
            tick=start.tick[pose] + lead,
            q=self._around.seen[pose],
            qd=speed * poses.qd,
            qdd=speed * poses.qdd,
            torque=self._around.torque[pose],
            error=error,
        )
        inputs = [
            *self._runs.values(self._parameters, poses.run),
            *(self._runs.payload_estimates[poses.run], *point, lead),
            *(start.fresh[pose], start.state[pose]),
        ]
        return self._slopes.kernel.run_batch(inputs, len(pose))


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


def _trace_at_rest(program: Program, setup: Setup) -> Kernel:
    law = _law_of(program, setup)
    t = program.input()
    q, seen, torque = (program.input(len(setup.arm.joint_names)) for _ in range(3))
    measured = Measured(t, seen, 0 * q, torque)
    state = law.initial_state(measured)
    program.output(_derivative(law, state, measured, Reference(q, 0 * q, 0 * q)))
    return Kernel(program)


def _trace_slopes(program: Program, setup: Setup) -> _Slopes:
    law = _law_of(program, setup)
    rate = setup.loop.rate
    tick = program.input()
    q, qd, qdd, torque = (program.input(len(setup.arm.joint_names)) for _ in range(4))
    point = OperatingPoint(tick, q, qd, qdd, torque, error=program.input())
    lead = program.input()
    first = knock.given_state(program, law.initial_state(point.signals(-lead, rate)[0]))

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
    return _Slopes(
        Kernel(program),
        states=len(flatten(state)),
        is_smooth=is_smooth([demand, following]),
        has_memory=depends_on(slopes, [state, tick]),
    )
