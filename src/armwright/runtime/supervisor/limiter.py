"""The next setpoint, from a wanted motion.

One invariant carries all limits: if the joints brake together, in the time that the slowest needs,
they stop on a straight line in joint space that is in range and clear of self-collision. Braking so
is always allowed and keeps the invariant, and anything else is taken only if it keeps it too.
"""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.mechanics.sweep import Sweep
from armwright.runtime.config import Config
from armwright.runtime.signals import Setpoint
from armwright.type_aliases import Array

_RESERVE = 0.9  # The share of the acceleration limit that a planned stop counts on.
_FAR, _TINY = 1e9, 1e-12
_SPACING = 1.5  # In clearances. Between two poses that are checked, a quarter of it remains.
_KINDS = ("range", "velocity", "acceleration", "recovery")


class Wanted(NamedTuple):
    """The velocity `scale * direction`, and a stop after `reach * direction`.

    The joints that are `coupled` keep that direction when one is slowed. Each other joint has the
    velocity `direction`, and stops after its own `travel`.
    """

    direction: Array
    coupled: Array
    travel: Array
    scale: float = 1.0
    reach: float = math.inf


class Limited(NamedTuple):
    """`is_following` is whether the arm has the direction that was wanted."""

    setpoint: Setpoint
    limits: tuple[str, ...]
    is_following: bool


class Limiter:
    def __init__(self, config: Config) -> None:
        self._limits, self._period, names = config.limits, config.period, config.arm.joint_names
        self._labels = [f"{kind}: {name}" for kind in _KINDS for name in names]
        self._sweep = Sweep(config.arm) if config.limits.clearance else None
        self._n, self._spacing = len(names), _SPACING * (config.limits.clearance or 0)
        self._kernel = FlatKernel(self._next, *[len(names)] * 5, 2)
        if sweep := self._sweep:
            self._bound = FlatKernel(
                lambda program, q: [sweep.bound(program, q, q, 1.0)], len(names)
            )

    def clearance(self, q: Array) -> tuple[float, tuple[str, str] | None]:
        """As far as the limit, beyond which it does not matter."""
        limit = self._limits.clearance or 0.0
        if not self._sweep or self._bound(q)[0] >= limit:
            return limit, None
        return self._sweep.closest(q, q, limit, limit)

    def brake(self, time: float, q: Array, qd: Array) -> Setpoint:
        braking = float((abs(qd) / self._limits.acceleration).max())
        left = max(braking - self._period, 0.0)
        if 0 < braking < self._period:  # Stop within the tick, to stay on the line.
            return Setpoint(time, q, qd, 0 * qd, 0.0, braking)
        return Setpoint(time, q, qd, qd * (-1 / braking if braking else 0.0), self._period, left)

    def can_stop(self, q: Array, qd: Array, q_now: Array, floor: float) -> bool:
        """Whether a setpoint that is put at (q, qd) keeps the invariant, as one at `q_now` does."""
        braking = (abs(qd) / self._limits.acceleration).max()
        stop = q + 0.5 * braking * qd
        lower = np.minimum(self._limits.range[:, 0], q_now)
        upper = np.maximum(self._limits.range[:, 1], q_now)
        if (stop < lower).any() or (stop > upper).any():
            return False
        if self._sweep is None:
            return True
        return self._sweep.closest(q, stop, self._spacing, floor - 1e-7)[1] is None

    def limit(self, time: float, q: Array, qd: Array, wanted: Wanted, floor: float) -> Limited:
        """`floor` is the least clearance allowed."""
        numbers, n = (min(wanted.scale, _FAR), min(wanted.reach, _FAR)), self._n
        row = self._kernel(q, qd, wanted.direction, wanted.coupled, wanted.travel, numbers)
        braking, share, is_safe, bound, *flags = row[4 * n :].tolist()
        limits, end = (
            tuple(itertools.compress(self._labels, flags)),
            (row[n : 2 * n], row[2 * n : 3 * n]),
        )
        if is_safe and self._sweep and bound < floor:
            stop = row[3 * n : 4 * n]
            if links := self._sweep.closest(end[0], stop, self._spacing, floor - 1e-7)[1]:
                limits, is_safe = (f"collision: {links[0]} with {links[1]}",), False
        if not is_safe:
            return Limited(self.brake(time, q, qd), limits, False)
        return Limited(
            Setpoint(time, q, qd, row[:n], self._period, braking, end), limits, share >= 1
        )

    def _next(
        self,
        program: Program,
        q: Array,
        qd: Array,
        direction: Array,
        coupled: Array,
        travel: Array,
        numbers: Array,
    ) -> tuple[Any, ...]:
        dt, most, (scale, reach) = self._period, self._limits.acceleration, numbers
        lower, upper = self._limits.range.clip(-_FAR, _FAR).T
        is_outside = (q < lower - 1e-9) | (q > upper + 1e-9)
        lower, upper = np.minimum(q, lower), np.maximum(q, upper)
        fastest = np.where(is_outside, self._limits.recovery, self._limits.velocity)
        coasted, stopping = q + 0.5 * dt * qd, np.max(abs(qd) / most)
        room = np.maximum(np.where(direction > 0, upper - coasted, coasted - lower) - 1e-7, 0.0)
        is_coupled, size = coupled > 0, abs(direction)
        # A joint that rests on its limit must not halt a move in which it hardly takes part.
        is_idle = is_coupled & (room < 1e-4) & (size < 1e-3 * np.max(size * coupled))
        direction, size = np.where(is_idle, 0.0, direction), np.where(is_idle, 0.0, size) + _TINY

        stop_time = np.where(is_coupled, np.max(coupled * size / most), size / most)
        by_range = _able_to_stop(room / size, stop_time, dt)
        by_others = room / size / (2 * dt + stopping / (2 * _RESERVE))
        by_range = np.minimum(by_range, by_others)
        by_goal = _able_to_stop(np.where(is_coupled, reach, travel / size), stop_time, dt)
        asked = np.minimum(np.where(is_coupled, scale, 1.0), by_goal)
        allowed = np.where(size > 2 * _TINY, np.minimum(by_range, fastest / size), _FAR)
        own = np.minimum(asked, allowed)
        scales = np.where(is_coupled, np.min(np.where(is_coupled, own, _FAR)), own)
        target = scales * direction
        change = np.where(np.max(abs(target) / fastest) < 1e-6, 0.0, target) - qd
        able = most * dt / (abs(change) + _TINY)
        share = np.minimum(np.min(np.where(is_coupled, able, 1.0)), 1.0)
        candidate = qd + np.where(is_coupled, share, np.minimum(able, 1.0)) * change
        braked = qd * np.maximum(1 - dt / (stopping + _TINY), 0.0)

        def outcome(part: Any) -> tuple[Array, Array, Array, Any, Array]:
            v = np.where(part >= 1, candidate, braked + part * (candidate - braked))
            q_next, braking = coasted + 0.5 * dt * v, np.max(abs(v) / most)
            stop = q_next + 0.5 * braking * v
            # Where a joint turns round within the tick, it is beyond both ends of it.
            turn = q + np.where(qd * v < 0, 0.5 * dt * qd * abs(qd) / (abs(v - qd) + _TINY), 0.0)
            high = np.maximum(np.maximum(q_next, stop), turn)
            low = np.minimum(np.minimum(q_next, stop), turn)
            return v, q_next, stop, braking, (high <= upper) & (low >= lower)

        def halve(state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
            good, trial, step = state
            holds = np.all(outcome(trial)[-1])
            good = np.where(holds, np.maximum(good, trial), good)
            return good, np.minimum(np.where(holds, trial + step, trial - step), 1.0), step / 2

        part = program.repeat(6, halve, (-1.0, 1.0, 0.5))[0]
        v, q_next, stop, braking, _ = outcome(part)
        binds = (allowed < 0.999 * asked) & (allowed <= scales * 1.001)
        by_speed = binds & (fastest / size < by_range)
        flags = (
            (binds & ~by_speed) | ~outcome(1.0)[-1],
            by_speed & ~is_outside,
            (able < 1) & (~is_coupled | (able <= share)),
            is_outside,
        )
        bound = self._sweep.bound(program, q_next, stop, self._spacing) if self._sweep else _FAR
        verdict = [braking, np.minimum(share, part), part >= 0, bound]
        return (v - qd) / dt, q_next, v, stop, verdict, *flags


def _able_to_stop(room: Array, stop_time: Array, dt: float) -> Array:
    """The s at which 2 dt s + stop_time s² / (2 _RESERVE) is the room. The first term ends an
    approach smoothly."""
    return room / (dt + np.sqrt(dt * dt + room * stop_time / (2 * _RESERVE)))
