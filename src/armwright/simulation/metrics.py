"""The metrics, each as a running value that the native loop carries. All per joint, in SI."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler import Array, Program
from armwright.simulation.plant import Dynamics
from armwright.simulation.setup import Setup


@dataclass(frozen=True)
class Metric:
    """`quantity` is time, share, or a kind that depends on the joint's type, such as torque."""

    quantity: str
    meaning: str
    is_lower_bound: bool = False


METRICS = {
    "move_time": Metric("time", "Duration of the reference"),
    "tracking_error": Metric("position", "Largest distance from the reference during the move"),
    "final_error": Metric("position", "Distance from the target at the end of the run"),
    "overshoot": Metric("position", "Farthest past the target, in the direction of travel"),
    "peak_torque": Metric("torque", "Largest demand of the law, before clipping"),
    "saturation_time": Metric("time", "Time for which the demand exceeds the limit"),
    "required_torque": Metric(
        "torque", "Largest inverse dynamics of the true arm on the reference"
    ),
    "torque_reserve": Metric("share", "1 − required torque / limit", is_lower_bound=True),
}
PLANNED = ("move_time", "required_torque", "torque_reserve")
"""The metrics that need no closed loop, and so stand even if a run is stopped."""


class Step(NamedTuple):
    """One step of the integrator, from q at time t to q_next."""

    t: Any
    q: Array
    q_next: Array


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

    def __init__(self, setup: Setup, wanted: tuple[str, ...]) -> None:
        self._setup, self._wanted = setup, wanted

    def initial_state(self) -> dict[str, Any]:
        start = self._setup.move.start
        running = {"tracking_error", "peak_torque", "saturation_time"}.intersection(self._wanted)
        return {"extremes": Extremes(start, start)} | dict.fromkeys(sorted(running), 0 * start)

    def after_demand(self, state: dict[str, Any], demand: Array) -> dict[str, Any]:
        size, limit = abs(demand), self._setup.arm.max_torque
        return _updated(
            state,
            peak_torque=lambda peak: larger(peak, size),
            saturation_time=lambda ticks: np.where(size > limit, ticks + 1, ticks),
        )

    def after_step(self, state: dict[str, Any], step: Step) -> dict[str, Any]:
        return _updated(
            state,
            extremes=lambda e: Extremes(smaller(e.low, step.q_next), larger(e.high, step.q_next)),
            tracking_error=lambda worst: self._tracking(worst, step.t, step.q),
        )

    def results(
        self, program: Program, state: dict[str, Any], t: Any, q: Array
    ) -> dict[str, Callable[[], Array]]:
        """How to compute each metric, for a run that ended at q at time t."""
        setup, move = self._setup, self._setup.move
        travel = move.target - move.start
        above, below = state["extremes"].high - move.target, move.target - state["extremes"].low
        past = np.where(travel > 0, above, np.where(travel < 0, below, np.maximum(above, below)))
        wants_torque = {"required_torque", "torque_reserve"}.intersection(self._wanted)
        required = _required_torque(program, setup) if wants_torque else 0 * q
        limit = np.where(np.isfinite(setup.arm.max_torque), setup.arm.max_torque, np.nan)
        return {
            "move_time": lambda: move.duration + 0 * q,
            "tracking_error": lambda: self._tracking(state["tracking_error"], t, q),
            "final_error": lambda: abs(move.target - q),
            "overshoot": lambda: np.maximum(0.0, past),
            "peak_torque": lambda: state["peak_torque"],
            "saturation_time": lambda: state["saturation_time"] / setup.loop.rate,
            "required_torque": lambda: required,
            "torque_reserve": lambda: 1 - required / limit,
        }

    def _tracking(self, worst: Array, t: Any, q: Array) -> Array:
        move = self._setup.move
        return np.where(t <= move.duration + 1e-9, larger(worst, abs(move.at(t).q - q)), worst)


def _updated(state: dict[str, Any], **updates: Callable[[Any], Any]) -> dict[str, Any]:
    return {key: updates[key](value) if key in updates else value for key, value in state.items()}


def _required_torque(program: Program, setup: Setup) -> Array:
    """The peak of the true arm's inverse dynamics on the reference, at ticks or finer."""
    plant, move = Dynamics(setup), setup.move
    samples = np.maximum(200.0, np.ceil(move.duration * setup.loop.rate - 1e-6))

    def sample(state: tuple[Any, Array]) -> tuple[tuple[Any, Array], Any]:
        index, peak = state
        torque = plant.load(*move.at(index * (move.duration / samples)))
        return (index + 1, np.maximum(peak, abs(torque))), index >= samples

    return program.until(sample, (0.0, np.zeros(len(move.start))))[1]
