"""A move: where the joints are asked to be at each time."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.arrays import is_traced, traced
from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.motion import profiles
from armwright.motion.piecewise import Piecewise
from armwright.type_aliases import Array

PROFILES = ("quintic", "cubic", "trapezoid", "s-curve", "step", "line", "time-optimal")
RECORDED = "recorded"
_EDGE = 1e-9  # A time this close below a leg's end, as a share of the leg, belongs to the next.


class Reference(NamedTuple):
    """The position, velocity and acceleration that a move asks for."""

    q: Array
    qd: Array
    qdd: Array


@dataclass(frozen=True, eq=False)
class Plan:
    """What planning adds to a move: its curve, its timing, and the limits that shape its blend."""

    path: Piecewise | None = None
    timing: Piecewise | None = None
    max_velocity: Any = np.inf
    max_acceleration: Any = np.inf


@dataclass(frozen=True, eq=False)
class Move:
    """From rest at `start` to rest at `target` in `duration`, then still for `settle` seconds.

    The joints are synchronised on one path: straight in joint space, or a smooth curve through
    the poses in `via`. The profile times it: "quintic", "cubic", "trapezoid", "s-curve", or
    "time-optimal", which keeps the share `reserve` of each torque limit. "line" takes the tool
    along a straight line, and a "step" has no duration. `duration="fastest"` is the least that
    the arm's limits allow.

    With `cycles` it goes there and back that many times, and settles after each leg. A joint has
    settled within `band` of its target or, without that, within `relative_band` of its travel.
    """

    start: Any
    target: Any
    duration: Any = None
    settle: float = 0.0
    profile: str = "quintic"
    via: Any = field(default=(), kw_only=True)
    cycles: int = field(default=0, kw_only=True)
    band: Any = field(default=None, kw_only=True)
    relative_band: float = field(default=0.01, kw_only=True)
    reserve: float = field(default=0.2, kw_only=True)
    _plan: Plan | None = field(default=None, kw_only=True, repr=False)

    @classmethod
    def through(cls, t: ArrayLike, q: ArrayLike, settle: float = 0.0, **options: Any) -> Move:
        """A recorded path: a cubic spline, at rest at both ends and during a pause, through a
        row of q for each time."""
        from armwright.motion.recorded_path import recorded

        path, duration, start, target = recorded(t, q)
        return cls(start, target, duration, settle, RECORDED, _plan=Plan(path), **options)

    def planned(self, arm: Arm) -> Move:
        """The move with all worked out that depends on the arm. Simulations do this themselves."""
        from armwright.motion.planner import planned

        return planned(self, arm)

    @property
    def legs(self) -> int:
        return 2 * self.cycles or 1

    @property
    def length(self) -> Any:
        """Of the whole run, in seconds."""
        return self.legs * (self.duration + self.settle)

    def leg_at(self, t: Any) -> tuple[Any, Any, Any]:
        """Which leg a time is in, the time since it began, and whether it goes back."""
        if not self.cycles:
            return 0.0, t, False
        length = self.duration + self.settle
        leg = np.clip(np.floor(t * (1 / length) + _EDGE), 0.0, self.legs - 1.0)
        return leg, np.maximum(t - leg * length, 0.0), leg - 2 * np.floor(leg * 0.5) > 0

    def at(self, t: ArrayLike) -> Reference:
        """The reference at one time, or a row for each of many. It holds outside the move."""
        start, target = _array(self.start), _array(self.target)
        _, time, back = self.leg_at(_array(t)[..., None])
        if self.profile == "step":
            q = np.where(back | (time < 0), start, target)
            return Reference(q, np.zeros(q.shape), np.zeros(q.shape))
        plan, rate = self._plan or self._plain_plan(), 1 / self.duration
        x = np.clip(time * rate, 0.0, 1.0)
        s, speed, acceleration = self._timing(plan, x, target - start)
        if self.profile != "quintic":
            moving = (time >= 0) & (x < 1 - 1e-12)
            speed, acceleration = np.where(moving, speed, 0.0), np.where(moving, acceleration, 0.0)
        if self.cycles:
            if plan.timing is not None:  # The way back is the way there in reverse.
                reverse = self._timing(plan, 1 - x, target - start)
                mirrored = (1 - reverse[0], reverse[1] * moving, -reverse[2] * moving)
                s, speed, acceleration = (
                    np.where(back, b, a)
                    for a, b in zip((s, speed, acceleration), mirrored, strict=True)
                )
            s, speed, acceleration = (
                np.where(back, end - a, a) for end, a in ((1, s), (0, speed), (0, acceleration))
            )
        speed, acceleration = speed * rate, acceleration * (rate * rate)
        if plan.path is None:
            travel = target - start
            return Reference(start + travel * s, travel * speed, travel * acceleration)
        q, slope, bend = plan.path.at(np.clip(s, 0.0, 1.0))
        return Reference(q, slope * speed, slope * acceleration + bend * (speed * speed))

    def _timing(self, plan: Plan, x: Array, travel: Array) -> profiles.Timing:
        if plan.timing is not None:
            return plan.timing.at(x)
        if self.profile in profiles.RAMP:
            ramp = profiles.RAMP[self.profile]
            at_speed, squared = (
                np.max(abs(travel) * (1 / limit))
                for limit in (plan.max_velocity, plan.max_acceleration)
            )
            return profiles.cruising(
                x, profiles.blend_within(at_speed, squared, self.duration, ramp), ramp
            )
        if self.profile in ("quintic", "cubic"):
            return profiles.quintic(x) if self.profile == "quintic" else profiles.cubic(x)
        return x, np.ones(x.shape), np.zeros(x.shape)  # The path holds its own timing.

    def _plain_plan(self) -> Plan:
        if (
            self.profile not in PROFILES[:4]
            or len(self.via)
            or isinstance(self.duration, str | None)
            or (not is_traced(self.duration) and self.duration <= 0)
        ):
            raise InputError(
                "this move depends on the arm, or has no duration", "Use move.planned(arm)."
            )
        return Plan()


def _array(value: Any) -> Array:
    return traced(value) if is_traced(value) else np.asarray(value, dtype=np.float64)


def plan_of(move: Move) -> Plan | None:
    """Return the curve and the timing that planning gave a move, if it needed any."""
    return move._plan  # noqa: SLF001


def path_of(move: Move) -> Piecewise | None:
    """Return the curve of a move that is not a straight line in joint space."""
    plan = plan_of(move)
    return None if plan is None else plan.path
