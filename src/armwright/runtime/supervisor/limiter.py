"""The next setpoint, from a wanted motion.

One invariant carries all limits: if the joints brake together, in the time that the slowest needs,
they stop on a straight line in joint space that is in range and clear of self-collision. Braking so
is always allowed and keeps the invariant, and anything else is taken only if it keeps it too.
"""

from __future__ import annotations

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.mechanics.sweep import Sweep
from armwright.runtime.config import Config
from armwright.runtime.signals import Setpoint
from armwright.runtime.supervisor.next_velocity import FAR, LIMIT_KINDS, next_velocity
from armwright.type_aliases import Array, Nest

_SPACING = 1.5  # In clearances. Between two poses that are checked, a quarter of it remains.
_CLEARANCE_ROUNDING = 1e-7  # In m.


class WantedMotion(NamedTuple):
    """The velocity `scale * direction`, and a stop after `reach * direction`.

    The joints that are `coupled`, with 1 in that array, keep that direction when one is slowed.
    Each other joint has the velocity `direction`, and stops after its own `travel`.
    """

    direction: Array
    coupled: Array
    travel: Array
    scale: float = 1.0
    reach: float = math.inf


class LimitedMotion(NamedTuple):
    """A setpoint, the limits that shaped it, and whether it has the direction that was wanted."""

    setpoint: Setpoint
    limits: tuple[str, ...]
    is_following: bool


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
        self._step_kernel = FlatKernel(self._trace_step, *[n] * 5, 2)
        # Where each of the kernel's results lies in the row that it gives.
        self._qdd = slice(0, n)
        self._q_end = slice(n, 2 * n)
        self._qd_end = slice(2 * n, 3 * n)
        self._q_stop = slice(3 * n, 4 * n)
        self._scalars = slice(4 * n, None)
        if self._sweep:
            self._clearance_bound = FlatKernel(functools.partial(_trace_bound, self._sweep), n)

    def clearance(self, q: Array) -> tuple[float, tuple[str, str] | None]:
        """Return the least distance between two links, and their names.

        A distance beyond the limit does not matter, and gives the limit with no names.
        """
        limit = self._limits.clearance or 0.0
        if not self._sweep or self._clearance_bound(q)[0] >= limit:
            return limit, None
        return self._sweep.closest(q, q, limit, limit)

    def brake(self, time: float, q: Array, qd: Array) -> Setpoint:
        """Return the setpoint that brakes all joints together, as hard as the limits allow."""
        braking = float((abs(qd) / self._limits.acceleration).max())
        if 0 < braking < self._period:  # Stop within the tick, to stay on the line.
            return Setpoint(time, q, qd, qdd=0 * qd, period=0.0, braking=braking)
        qdd = qd * (-1 / braking if braking else 0.0)
        return Setpoint(time, q, qd, qdd, self._period, braking=max(braking - self._period, 0.0))

    def can_stop(self, q: Array, qd: Array, q_now: Array, min_clearance: float) -> bool:
        """Return whether a setpoint put at (q, qd) keeps the invariant, as one at `q_now` does."""
        braking = (abs(qd) / self._limits.acceleration).max()
        q_stop = q + 0.5 * braking * qd
        lower = np.minimum(self._limits.range[:, 0], q_now)
        upper = np.maximum(self._limits.range[:, 1], q_now)
        if (q_stop < lower).any() or (q_stop > upper).any():
            return False
        if self._sweep is None:
            return True
        threshold = min_clearance - _CLEARANCE_ROUNDING
        _, links = self._sweep.closest(q, q_stop, self._spacing, threshold)
        return links is None

    def limit(
        self, time: float, q: Array, qd: Array, wanted: WantedMotion, min_clearance: float
    ) -> LimitedMotion:
        """Return the setpoint from (q, qd) that is as near the wanted motion as is safe."""
        scale_and_reach = (min(wanted.scale, FAR), min(wanted.reach, FAR))
        row = self._step_kernel(
            q, qd, wanted.direction, wanted.coupled, wanted.travel, scale_and_reach
        )
        braking, share, is_safe, clearance_bound, *is_active = row[self._scalars].tolist()
        limits = tuple(itertools.compress(self._labels, is_active))
        q_end = row[self._q_end]
        if is_safe and self._sweep and clearance_bound < min_clearance:
            # The kernel's bound is quick and cautious, so now measure the true distances.
            threshold = min_clearance - _CLEARANCE_ROUNDING
            _, links = self._sweep.closest(q_end, row[self._q_stop], self._spacing, threshold)
            if links:
                limits = (f"collision: {links[0]} with {links[1]}",)
                is_safe = False
        if not is_safe:
            return LimitedMotion(self.brake(time, q, qd), limits, is_following=False)
        qdd = row[self._qdd]
        end = (q_end, row[self._qd_end])
        setpoint = Setpoint(time, q, qd, qdd, period=self._period, braking=braking, _end=end)
        is_following = share >= 1
        return LimitedMotion(setpoint, limits, is_following)

    def _trace_step(
        self,
        program: Program,
        q: Array,
        qd: Array,
        direction: Array,
        coupled: Array,
        travel: Array,
        scale_and_reach: Array,
    ) -> list[Nest]:
        """Return the kernel's results, in the order in which `limit` reads them."""
        scale, reach = scale_and_reach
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
            reach=reach,
        )
        end = step.end
        clearance_bound = (
            self._sweep.bound(program, end.q, end.q_stop, self._spacing) if self._sweep else FAR
        )
        qdd = (end.qd - qd) / self._period
        scalars = [end.braking, step.share, step.is_safe, clearance_bound]
        return [qdd, end.q, end.qd, end.q_stop, scalars, *step.active_limits]


def _trace_bound(sweep: Sweep, program: Program, q: Array) -> list[Nest]:
    """Return a quick lower bound on the distance between any two links at q."""
    return [sweep.bound(program, q, q, 1.0)]
