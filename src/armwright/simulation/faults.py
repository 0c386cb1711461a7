"""What fails a run whatever its requirements say, with the reason and the time."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwright.description.model import RANGE_SLACK
from armwright.mechanics import Arm
from armwright.mechanics.overlaps import Overlap
from armwright.simulation.meter import Extremes
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

SWINGS = 8
"""A demand that passes its two limits in turn this often is an oscillation, not a transient."""

OVERSPEED = 1.05
"""A joint may pass its speed limit by this factor."""

FAULT_KINDS = ("stability", "range", "reference", "speed", "collision")


class Cause(enum.IntEnum):
    NONE = 0
    OSCILLATION = 1
    # The rest end the run.
    RANGE = 2
    SWUNG_OUT = 3
    DIVERGENCE = 4
    STATE = 5
    DEMAND = 6


_REASONS = {
    Cause.OSCILLATION: "the loop is unstable and diverges until clipping bounds it: the demand "
    f"on '{{joint}}' had swung from limit to limit {SWINGS} times",
    Cause.RANGE: "'{joint}' left its range of {lower:g} to {upper:g}",
    Cause.SWUNG_OUT: "the loop is unstable and diverges: with demands swinging from limit to "
    "limit, '{joint}' left its range of {lower:g} to {upper:g}",
    Cause.DIVERGENCE: "the run diverged: '{joint}' ran away from its move",
    Cause.STATE: "the run diverged: the state of '{joint}' is not finite",
    Cause.DEMAND: "the law's torque for '{joint}' is not finite",
}


@dataclass(frozen=True)
class Fault:
    """Why a run failed. `kind` is "stability", "range", "reference", "speed" or "collision"."""

    kind: str
    reason: str
    joint: str | None
    time: float

    def __str__(self) -> str:
        return f"{self.reason} at {self.time:.4g} s"


def fault_of(arm: Arm, cause: float, joint: float, time: float) -> Fault | None:
    if cause == Cause.NONE:
        return None
    name, (lower, upper) = arm.joint_names[int(joint)], arm.range[int(joint)]
    reason = _REASONS[Cause(int(cause))].format(joint=name, lower=lower, upper=upper)
    return Fault("range" if cause == Cause.RANGE else "stability", reason, name, float(time))


def has_speed_limits(arm: Arm) -> bool:
    return bool(np.isfinite(arm.max_velocity).any())


def speed_fault(arm: Arm, too_fast: Array, peaks: Array, times: Array) -> Fault | None:
    """The fault of the joint that is farthest over its limit, among those that are `too_fast`."""
    if not too_fast.any():
        return None
    j = int(np.argmax(np.where(too_fast, peaks / arm.max_velocity, 0.0)))
    name = arm.joint_names[j]
    unit = "m/s" if arm.joint_types[j] == "prismatic" else "rad/s"
    reason = (
        f"'{name}' reaches {peaks[j]:.3g} {unit}, and its max_velocity is {arm.max_velocity[j]:g}: "
        f"it is more than {100 * (OVERSPEED - 1):.0f} % too fast"
    )
    return Fault("speed", reason, name, float(times[j]))


def collision_fault(overlap: Overlap, period: float) -> Fault:
    reason = "the links '{}' and '{}' collide".format(*overlap.links)
    return Fault("collision", reason, None, overlap.row * period)


def hull_notice(overlap: Overlap, period: float) -> str:
    first, second = overlap.links
    return (
        f"the convex hulls of '{first}' and '{second}' overlap at {overlap.row * period:.4g} s, "
        "though the meshes themselves may not; require a `clearance` to make that a fault"
    )


class Watched(NamedTuple):
    demand: Array
    swings: Array
    """How many limits each demand has passed in turn, with the sign of the last."""
    calm_ticks: Any
    slow_ticks: Array | None
    """For how many ticks each joint had kept to its speed limit, if the arm has any."""


class Watch:
    """Looks for faults inside the loop, and tells them apart after it."""

    def __init__(self, setup: Setup) -> None:
        self._limit, self._period = setup.arm.max_torque, setup.period
        self._range = setup.arm.range[:, 0] - RANGE_SLACK, setup.arm.range[:, 1] + RANGE_SLACK
        self._corridor = setup.corridor()
        self._fastest = OVERSPEED * setup.arm.max_velocity
        self.needs = ("peak_velocity",) if has_speed_limits(setup.arm) else ()
        """The metrics that it watches."""

    def initial_state(self) -> Watched:
        zeros = np.zeros(len(self._limit))
        return Watched(zeros, zeros, 0.0, zeros if self.needs else None)

    def after_tick(self, state: Watched, demand: Array, peak_speed: Any) -> Watched:
        swings = state.swings
        turned = (abs(demand) > self._limit) & (demand * swings <= 0)
        swings = np.where(turned, np.copysign(abs(swings) + 1, demand), swings)
        calm_ticks = state.calm_ticks + np.all(abs(swings) < SWINGS)
        slow_ticks = state.slow_ticks
        if slow_ticks is not None:
            slow_ticks = np.where(peak_speed > self._fastest, slow_ticks, slow_ticks + 1)
        return Watched(demand, swings, calm_ticks, slow_ticks)

    def speeds(self, state: Watched, metered: dict[str, Any]) -> list[Array]:
        """Each joint's peak speed, and when it passed its limit; nothing if the arm has none."""
        if state.slow_ticks is None:
            return []
        return [metered["peak_velocity"], (state.slow_ticks + 1) * self._period]

    def next_leg(self, state: Watched, is_over: Any) -> Watched:
        """Each leg may have its own transient."""
        return state._replace(
            swings=np.where(is_over & (abs(state.swings) < SWINGS), 0.0, state.swings)
        )

    def may_go_on(self, state: Watched, reached: Extremes) -> Any:
        lower = np.maximum(self._range[0], self._corridor[0])
        upper = np.minimum(self._range[1], self._corridor[1])
        return np.all(_inside(reached, lower, upper)) & np.isfinite(np.sum(state.demand))

    def verdict(self, state: Watched, reached: Extremes, qd: Array, t: Any) -> list[Any]:
        """The cause, the joint's index and the time."""
        outside = (reached.low < self._range[0]) | (reached.high > self._range[1])
        found = [0.0, 0.0, np.nan]
        for cause, joints, time in (
            (Cause.OSCILLATION, abs(state.swings) >= SWINGS, state.calm_ticks * self._period),
            (Cause.DIVERGENCE, ~_inside(reached, *self._corridor), t),
            (Cause.RANGE, outside, t),
            (Cause.SWUNG_OUT, outside & np.any(abs(state.swings) >= SWINGS / 2), t),
            (Cause.STATE, ~np.isfinite(reached.low + reached.high + qd), t),
            (Cause.DEMAND, ~np.isfinite(state.demand), t - self._period),
        ):
            for joint in reversed(range(len(joints))):
                found = list(np.where(joints[joint], [float(cause), joint, time], found))
        return found


def _inside(reached: Extremes, lower: Array, upper: Array) -> Array:
    return (reached.low >= lower) & (reached.high <= upper)
