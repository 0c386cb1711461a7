"""The limiter, which turns a wanted motion into the next setpoint.

One invariant enforces all limits: if the joints brake together, in the time that the slowest needs,
they stop on a straight line in joint space that is in range, and clear of self-collision and of
obstacles. Such braking is always allowed and preserves the invariant. Any other motion is accepted
only if it also preserves the invariant.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.mechanics.arm import description_of
from armwright.mechanics.sweep import Sweep
from armwright.runtime.config import Config
from armwright.runtime.signals import OBSTACLE_LIMIT, Setpoint
from armwright.runtime.supervisor.next_velocity import (
    FAR,
    LIMIT_KINDS,
    next_velocity,
    planned_stop_length,
)
from armwright.runtime.supervisor.obstacle_guard import ObstacleGuard
from armwright.type_aliases import Array, Nest

# The spacing of collision checks along a path, as a multiple of the clearance limit. Midway between
# two checked poses, links can be 0.75 of the limit closer, so a quarter of the limit remains.
_SPACING = 1.5
_CLEARANCE_ROUNDING = 1e-7  # In m.
# A stop at an obstacle is planned this many ticks early. Half a tick passes as the velocity
# changes, and the rest leaves the arm a little room in which to slide along the obstacle.
_SPARE_TICKS = 1.5

_T = TypeVar("_T")


class WantedMotion(NamedTuple):
    """The motion that the supervisor asks the limiter for.

    Attributes:
        direction: For a joint that moves on its own, its velocity in rad/s or m/s. For the coupled
            joints, a vector along their straight line in joint space.
        coupled: 1 for each joint that must slow down with the others to stay on that line, else 0.
        travel: How far each joint that is not coupled may go before it stops, in rad or m.
        scale: The coupled joints' velocity is `scale * direction`.
        stop_after: They stop when they have travelled `stop_after * direction`.
    """

    direction: Array
    coupled: Array
    travel: Array
    scale: float = 1.0
    stop_after: float = math.inf


class Floors(NamedTuple):
    """The least distances allowed: the limits, or less where the arm started closer than that.

    Attributes:
        links: Between any two of the arm's links.
        obstacles: The floors of the `ObstacleGuard`, or None if there are no obstacles.
    """

    links: float
    obstacles: Array | None


class LimitedMotion(NamedTuple):
    """A setpoint, the limits that shaped it, and whether it has the direction that was wanted."""

    setpoint: Setpoint
    limits: tuple[str, ...]
    kept_direction: bool
    is_hardest_braking: bool = False


class _StepResults(NamedTuple, Generic[_T]):
    """The results of the limiter's kernel: their traced values, or their indices in its row.

    `TickEnd` and `VelocityStep` describe most of them. `clearance_bound` is a lower bound on the
    distance between links during the stop.
    """

    qdd: _T
    q_end: _T
    qd_end: _T
    q_stop: _T
    braking: _T
    fraction: _T
    is_safe: _T
    clearance_bound: _T
    active_limits: _T


class Limiter:
    """Makes setpoints that keep the range, velocity, acceleration and clearance limits."""

    def __init__(self, config: Config) -> None:
        names = config.arm.joint_names
        n = len(names)
        self._limits = config.limits
        self._period = config.period
        self._labels = [f"{kind}: {name}" for kind in LIMIT_KINDS for name in names]
        self._sweep = Sweep(config.arm) if config.limits.clearance else None
        self._spacing = _SPACING * (config.limits.clearance or 0)
        self.obstacle_guard: ObstacleGuard | None = None
        if description_of(config.arm).obstacles:
            self.obstacle_guard = ObstacleGuard(config.arm, config.limits.obstacle_clearance)
        self._index: _StepResults[int | slice]  # Tracing the kernel sets this.
        sizes = {"q": n, "qd": n, "direction": n, "coupled": n, "travel": n, "scale_and_stop": 2}
        self._step_kernel = FlatKernel(self._trace_step, *sizes.values())
        if self._sweep:
            self._clearance_bound = FlatKernel(functools.partial(_trace_bound, self._sweep), n)

    def capped_clearance(self, q: Array) -> tuple[float, tuple[str, str] | None]:
        """Return the minimum distance between two links, capped at the limit, and their names.

        At or beyond the clearance limit, the result is the limit with no names. The cap lets
        `mechanics.sweep` skip distant pairs, which makes it fast enough for every tick. The gate
        has no deadline and reports the true distance, so it uses `Arm.clearance`.
        """
        limit = self._limits.clearance or 0.0
        if not self._sweep or self._clearance_bound(q)[0] >= limit:
            return limit, None
        return self._sweep.find_violation(q, q, limit, limit)

    def floors_at(self, q: Array) -> Floors:
        """Return the least distances to allow an arm that starts at q."""
        links, _ = self.capped_clearance(q)
        return Floors(links, self.obstacle_guard.floors_at(q) if self.obstacle_guard else None)

    def raised(self, floors: Floors, q: Array, qd: Array) -> Floors:
        """Return the floors with any clearance that the arm has regained."""
        if floors.links < (self._limits.clearance or 0):
            clearance, _ = self.capped_clearance(q)
            floors = floors._replace(links=max(floors.links, clearance))
        if self.obstacle_guard and floors.obstacles is not None:
            obstacles = self.obstacle_guard.raised(floors.obstacles, q, self._stop_of(q, qd))
            floors = Floors(floors.links, obstacles)
        return floors

    def brake(self, time: float, q: Array, qd: Array) -> Setpoint:
        """Return the setpoint that brakes all joints together, as hard as the limits allow."""
        braking = self._braking_time(qd)
        if 0 < braking < self._period:  # Stop within the tick, to stay on the line.
            return Setpoint(time, q, qd, qdd=0 * qd, period=0.0, braking=braking)
        qdd = qd * (-1 / braking if braking else 0.0)
        return Setpoint(time, q, qd, qdd, self._period, braking=max(braking - self._period, 0.0))

    def can_stop(self, q: Array, qd: Array, q_now: Array, floors: Floors) -> bool:
        """Return whether a stop from (q, qd) keeps the invariant.

        A joint that is outside its range at `q_now` may stay that far out.
        """
        q_stop = self._stop_of(q, qd)
        lower = np.minimum(self._limits.range[:, 0], q_now)
        upper = np.maximum(self._limits.range[:, 1], q_now)
        if (q_stop < lower).any() or (q_stop > upper).any():
            return False
        stop = Setpoint(0.0, q, qd, qdd=0 * qd, period=0.0, braking=self._braking_time(qd))
        guard = self.obstacle_guard
        if guard and floors.obstacles is not None and guard.obstruction(stop, floors.obstacles):
            return False
        if self._sweep is None:
            return True
        threshold = floors.links - _CLEARANCE_ROUNDING
        _, links = self._sweep.find_violation(q, q_stop, self._spacing, threshold)
        return links is None

    def limit(
        self,
        time: float,
        q: Array,
        qd: Array,
        wanted: WantedMotion,
        floors: Floors,
        tracking_errors: Sequence[Array],
    ) -> LimitedMotion:
        """Return the setpoint from (q, qd) that is as near the wanted motion as is safe.

        Near obstacles it also allows for `tracking_errors`, each a measured less a commanded pose.
        """
        motion = self._in_free_space(time, q, qd, wanted, floors)
        guard = self.obstacle_guard
        if motion.is_hardest_braking or guard is None or floors.obstacles is None:
            return motion
        stop_length = float(planned_stop_length(motion.setpoint.braking, self._period))
        spare = _SPARE_TICKS * self._period
        found = guard.obstruction(
            motion.setpoint, floors.obstacles, tracking_errors, look_ahead=stop_length + spare
        )
        if found is None:
            return motion
        # Plan a stop short of the obstacle, as at a goal. To brake hard whenever it is in the way,
        # and speed up whenever it is not, would shake the arm.
        _, qd_end, _ = motion.setpoint.at(time + self._period)
        every_joint = np.ones(len(q))
        stop_after = max(found.free_time - spare, 0.0)
        stopping = WantedMotion(qd_end, every_joint, wanted.travel, stop_after=stop_after)
        slowed = self._in_free_space(time, q, qd, stopping, floors)
        setpoint = slowed.setpoint
        if not slowed.is_hardest_braking and guard.obstruction(setpoint, floors.obstacles):
            setpoint = self.brake(time, q, qd)
        label = f"{OBSTACLE_LIMIT}: {found.link} with {found.obstacle}"
        return LimitedMotion(setpoint, (label,), kept_direction=False)

    def _in_free_space(
        self, time: float, q: Array, qd: Array, wanted: WantedMotion, floors: Floors
    ) -> LimitedMotion:
        """Return the motion that keeps every limit but the clearance to obstacles."""
        scale_and_stop = (min(wanted.scale, FAR), min(wanted.stop_after, FAR))
        row = self._step_kernel(
            q, qd, wanted.direction, wanted.coupled, wanted.travel, scale_and_stop
        )
        index = self._index
        is_safe = bool(row[index.is_safe])
        limits = tuple(itertools.compress(self._labels, row[index.active_limits].tolist()))
        q_end = row[index.q_end]
        if is_safe and self._sweep and row[index.clearance_bound] < floors.links:
            # The kernel's bound is conservative, so compute the exact distances.
            threshold = floors.links - _CLEARANCE_ROUNDING
            _, links = self._sweep.find_violation(
                q_end, row[index.q_stop], self._spacing, threshold
            )
            if links:
                limits = (f"collision: {links[0]} with {links[1]}",)
                is_safe = False
        if not is_safe:
            braked = self.brake(time, q, qd)
            return LimitedMotion(braked, limits, kept_direction=False, is_hardest_braking=True)
        qdd = row[index.qdd]
        braking = float(row[index.braking])
        end = (q_end, row[index.qd_end])
        setpoint = Setpoint(time, q, qd, qdd, period=self._period, braking=braking, _end=end)
        kept_direction = float(row[index.fraction]) >= 1
        return LimitedMotion(setpoint, limits, kept_direction)

    def _braking_time(self, qd: Array) -> float:
        return float((abs(qd) / self._limits.acceleration).max())

    def _stop_of(self, q: Array, qd: Array) -> Array:
        """Return where the joints come to rest if they brake together."""
        return q + 0.5 * self._braking_time(qd) * qd

    def _trace_step(
        self,
        program: Program,
        q: Array,
        qd: Array,
        direction: Array,
        coupled: Array,
        travel: Array,
        scale_and_stop: Array,
    ) -> _StepResults[Nest]:
        """Trace one step of the limiter, and record where each result lies in the kernel's row."""
        scale, stop_after = scale_and_stop
        step = next_velocity(
            program,
            self._limits,
            self._period,
            q,
            qd,
            direction=direction,
            coupled=coupled,
            travel=travel,
            scale=scale,
            stop_after=stop_after,
        )
        end = step.end
        clearance_bound = (
            self._sweep.bound(program, end.q, end.q_stop, self._spacing) if self._sweep else FAR
        )
        results = _StepResults[Nest](
            qdd=(end.qd - qd) / self._period,
            q_end=end.q,
            qd_end=end.qd,
            q_stop=end.q_stop,
            braking=end.braking,
            fraction=step.fraction,
            is_safe=step.is_safe,
            clearance_bound=clearance_bound,
            active_limits=np.concatenate(step.active_limits),
        )
        self._index = _row_indices(results)
        return results


def _row_indices(results: _StepResults[Nest]) -> _StepResults[int | slice]:
    """Return where each result lies in the kernel's row: a slice for a vector, or else an index."""
    indices: list[int | slice] = []
    start = 0
    for result in results:
        if isinstance(result, np.ndarray) and result.ndim:
            indices.append(slice(start, start + result.size))
            start += result.size
        else:
            indices.append(start)
            start += 1
    return _StepResults(*indices)


def _trace_bound(sweep: Sweep, program: Program, q: Array) -> list[Nest]:
    """Return a quick lower bound on the distance between any two links at q."""
    return [sweep.bound(program, q, q, 1.0)]
