"""The metrics as running values that the native loop carries."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler.program import Program, lookup
from armwright.controllers import Measured
from armwright.controllers.estimators import MomentumObserver
from armwright.mechanics import Arm
from armwright.motion.peaks import piece_times
from armwright.motion.profiles import RECORDED
from armwright.simulation.plant import required_torque
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

RESIDUAL_BANDWIDTH = 100.0
_PER_LEG = ("final_error", "overshoot", "settling_time")
_RUNNING = (
    *("tracking_error", "settling_time", "peak_velocity", "peak_acceleration"),
    *("peak_torque", "saturation_time", "torque_residual"),
)
State = dict[str, Any]


class Step(NamedTuple):
    """One step of the integrator, of length h from time t: the links before it and after it."""

    t: Any
    h: float
    q: Array
    qd: Array
    q_next: Array
    qd_next: Array


class Extremes(NamedTuple):
    low: Array
    high: Array


def larger(kept: Array, new: Array) -> Array:
    """One instruction. It passes on a new NaN but not a kept one, which suits a running
    maximum: a run ends with the tick that gives its first NaN."""
    return np.where(kept > new, kept, new)


def smaller(kept: Array, new: Array) -> Array:
    return np.where(kept < new, kept, new)


class Meter:
    """Keeps what the wanted metrics need, and nothing for the others."""

    def __init__(self, setup: Setup, wanted: tuple[str, ...], model: Arm) -> None:
        self._setup, self._wanted = setup, wanted
        bandwidth = setup.controller.observer
        self._observer = MomentumObserver(
            model, setup.period, RESIDUAL_BANDWIDTH if bandwidth is None else bandwidth
        )
        self._band = band_of(setup)

    def _ends(self, back: Any) -> tuple[Array, Array]:
        """Where a leg starts and ends."""
        move = self._setup.move
        return np.where(back, move.target, move.start), np.where(back, move.start, move.target)

    def initial_state(self, measured: Measured) -> State:
        start = self._setup.move.start
        state: State = {name: 0 * start for name in _RUNNING if name in self._wanted}
        state["extremes"] = Extremes(start, start)
        if "tool_error" in self._wanted:
            state["tool_error"] = 0.0
        if "torque_residual" in self._wanted:
            state["observed"] = self._observer.initial_state(measured)
        if self._setup.move.cycles:
            state["legs"] = {name: 0 * start for name in _PER_LEG if name in self._wanted}
        return state

    def after_demand(self, state: State, demand: Array, measured: Measured) -> State:
        size, limit = abs(demand), self._setup.arm.max_torque
        state = _updated(state, observed=lambda before: self._observer.step(before, measured))
        return _updated(
            state,
            peak_torque=lambda peak: larger(peak, size),
            saturation_time=lambda ticks: np.where(size > limit, ticks + 1, ticks),
            torque_residual=lambda peak: larger(peak, abs(state["observed"].torque)),
        )

    def after_step(self, state: State, step: Step, tick_time: Any) -> State:
        _, since, back = self._setup.move.leg_at(tick_time)
        # The time of the first sample that may be inside the band for good.
        soonest = since + (step.t - tick_time) + 2 * step.h
        return _updated(
            self._following(state, step.t, step.q),
            extremes=lambda e: Extremes(smaller(e.low, step.q_next), larger(e.high, step.q_next)),
            settling_time=lambda t: np.where(
                abs(step.q_next - self._ends(back)[1]) > self._band, soonest, t
            ),
            peak_velocity=lambda peak: larger(peak, abs(step.qd_next)),
            peak_acceleration=lambda peak: larger(peak, abs(step.qd_next - step.qd) * (1 / step.h)),
        )

    def next_leg(self, state: State, is_over: Any, t: Any, q: Array) -> State:
        """If the leg of the tick at t is over, keep its results and start afresh from q."""
        results = self._of_the_leg(state, t, q)
        return _updated(
            state,
            legs=lambda legs: {
                n: np.where(is_over, results[n](), kept) for n, kept in legs.items()
            },
            extremes=lambda e: Extremes(*(np.where(is_over, q, edge) for edge in e)),
            settling_time=lambda time: np.where(is_over, 0.0, time),
        )

    def results(
        self, program: Program, state: State, t: Any, q: Array
    ) -> dict[str, Callable[[], Any]]:
        """How to compute each metric, for a run that ended at q at time t."""
        setup, state = self._setup, self._following(state, t, q)
        wants_torque = {"required_torque", "torque_reserve"}.intersection(self._wanted)
        required = _required_torque(program, setup) if wants_torque else 0 * q
        limit = np.where(np.isfinite(setup.arm.max_torque), setup.arm.max_torque, np.nan)
        return {
            **{name: (lambda name=name: state[name]) for name in state},
            **self._of_the_leg(state, t - setup.period, q),
            "move_time": lambda: setup.move.duration + 0 * q,
            "saturation_time": lambda: state["saturation_time"] / setup.loop.rate,
            "required_torque": lambda: required,
            "torque_reserve": lambda: 1 - required / limit,
        }

    def _of_the_leg(self, state: State, t: Any, q: Array) -> dict[str, Callable[[], Any]]:
        """The worst of the leg of the tick at t and of those before it."""
        start, target = self._ends(self._setup.move.leg_at(t)[2])
        above, below = state["extremes"].high - target, target - state["extremes"].low
        past = np.where(
            target > start, above, np.where(target < start, below, np.maximum(above, below))
        )

        def worst(name: str, value: Array) -> Array:
            return np.maximum(state["legs"][name], value) if "legs" in state else value

        return {
            "final_error": lambda: worst("final_error", abs(target - q)),
            "overshoot": lambda: worst("overshoot", np.maximum(0.0, past)),
            "settling_time": lambda: worst(
                "settling_time",
                np.where(abs(target - q) > self._band, np.nan, state["settling_time"]),
            ),
        }

    def _following(self, state: State, t: Any, q: Array) -> State:
        move, arm = self._setup.move, self._setup.arm
        if not {"tracking_error", "tool_error"}.intersection(state):
            return state
        during, r = move.leg_at(t)[1] <= move.duration + 1e-9, move.at(t).q

        def tool(worst: Any) -> Any:
            gap: Any = np.linalg.norm(arm.pose(r)[:3, 3] - arm.pose(q)[:3, 3])
            return np.where(during, larger(worst, gap), worst)

        return _updated(
            state,
            tracking_error=lambda worst: np.where(during, larger(worst, abs(r - q)), worst),
            tool_error=tool,
        )


def band_of(setup: Setup) -> Array:
    """How close to its target each joint counts as settled."""
    move = setup.move
    return move.relative_band * travels(setup) if move.band is None else move.band


def travels(setup: Setup) -> Array:
    """What a percentage is of: a joint's travel or, if it stays still, the largest."""
    travel = abs(setup.move.target - setup.move.start)
    return np.where(
        travel > 0, travel, travel.max(axis=1)[:, None] if travel.ndim > 1 else np.max(travel)
    )


def _updated(state: State, **updates: Callable[[Any], Any]) -> State:
    return {key: updates[key](value) if key in updates else value for key, value in state.items()}


def _required_torque(program: Program, setup: Setup) -> Array:
    """The peak of the true arm's inverse dynamics on the reference, at ticks or finer.

    A recorded path can hold a flick between two ticks, so each of its pieces is sampled too.
    """
    move = setup.move
    samples = np.maximum(200.0, np.ceil(move.duration * setup.loop.rate - 1e-6))
    of_pieces = np.empty((0, 1))
    if move.profile == RECORDED:
        of_pieces = piece_times(replace(move, duration=1.0))[:, None]

    def sample(state: tuple[Any, Array]) -> tuple[tuple[Any, Array], Any]:
        index, peak = state
        share = index / samples
        if len(of_pieces):
            share = np.where(index > samples, lookup(of_pieces, index - samples - 1)[0], share)
        # Just inside the move, where an acceleration that jumps at its ends still acts.
        q, qd, qdd = move.at(np.minimum(share, 1 - 1e-8) * move.duration)
        for direction in (1, -1) if move.cycles else (1,):
            peak = np.maximum(peak, abs(required_torque(setup, q, direction * qd, qdd)))
        return (index + 1, peak), index >= samples + len(of_pieces)

    return program.until(sample, (0.0, np.zeros(len(move.start))))[1]
