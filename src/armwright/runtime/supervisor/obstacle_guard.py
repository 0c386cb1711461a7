"""Whether a setpoint, with the stop at its end, keeps the arm clear of its obstacles.

Each pair of a shape and an obstacle has a floor under its distance. That is the clearance limit,
unless the pair began closer: its floor then rises as it draws away. So an arm that starts too near
one obstacle can leave, and no other link may use that as room to come closer.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.mechanics import Arm
from armwright.mechanics.obstacle_sweep import ObstacleSweep
from armwright.runtime.signals import Setpoint
from armwright.type_aliases import Array

_GIVE = 2e-5  # How much closer than it began a pair may come, in m. It covers MuJoCo's tolerance.
_ROUNDING = 1e-9  # In m.
_LEAST_SPACING = 5e-4  # Between the poses that are checked, in m.
# A motion is free only as far as this many checks reach. So the arm slows down as it skims an
# obstacle, and a tick's time has a bound.
_MOST_CHECKS = 24
_SMALL_ERROR = 0.05  # A tracking error under this fraction of the limit needs no check of its own.
_NO_SPEED = 1e-12  # In m/s.


class Obstruction(NamedTuple):
    """A link, the obstacle in its way, and about how long it could go on without braking, in s."""

    link: str
    obstacle: str
    free_time: float = 0.0


class _Check(NamedTuple):
    """A time along a motion, and each pair's distance above its floor then."""

    time: float
    room: Array


class ObstacleGuard:
    """Checks motions against an arm's obstacles, with a clearance `limit` in m."""

    def __init__(self, arm: Arm, limit: float) -> None:
        self._sweep = ObstacleSweep(arm)
        self._limit = limit
        self._longest_levers = self._sweep.levers.max(axis=0)

    def floors_at(self, q: Array) -> Array:
        """Return the floors for an arm that starts at q."""
        distances = self._sweep.distances(q, exact_within=2 * self._limit)
        give = np.minimum(_GIVE, abs(distances) / 2 + _ROUNDING)
        return np.minimum(distances - give, self._limit)

    def raised(self, floors: Array, q: Array, q_stop: Array) -> Array:
        """Return the floors with any clearance that is regained both now and after a stop."""
        if floors.min() >= self._limit:
            return floors
        return np.maximum(floors, np.minimum(self.floors_at(q), self.floors_at(q_stop)))

    def overlap_at(self, goal: Array, q: Array) -> tuple[Obstruction, float] | None:
        """Return the deepest overlap at a goal and its depth, unless it is as deep at q already."""
        at_goal = self._sweep.distances(goal, exact_within=self._limit)
        if at_goal.min() >= 0:
            return None
        at_goal[at_goal >= self.floors_at(q)] = 0
        if at_goal.min() >= 0:
            return None
        return Obstruction(*self._sweep.least_of(at_goal)), -float(at_goal.min())

    def keeps_its_distance(self, q: Array, q_after: Array) -> bool:
        """Return whether each pair at `q_after` keeps the limit, or is no closer than at q."""
        after = self._sweep.distances(q_after, exact_within=2 * self._limit)
        return bool((after >= self.floors_at(q)).all())

    def obstruction(
        self,
        setpoint: Setpoint,
        floors: Array,
        tracking_errors: Sequence[Array] = (),
        look_ahead: float = 0.0,
    ) -> Obstruction | None:
        """Return the first thing in the way of a setpoint's tick and stop, or None if nothing is.

        An arm that sags or lags is at the setpoint plus a tracking error. With each of those, the
        motion must keep to the floors too, or else come no closer than it is. The line of the stop
        is followed on, as far as the arm would go in `look_ahead` seconds if it did not brake.
        """
        first = self._search(setpoint, floors, setpoint.q, look_ahead)
        for error in tracking_errors:
            if self._longest_levers @ abs(error) < _SMALL_ERROR * self._limit:
                continue
            start = setpoint.q + error
            distances = self._sweep.distances(start, exact_within=2 * self._limit)
            lowered = np.minimum(floors, distances - _ROUNDING)
            found = self._search(setpoint, lowered, start, look_ahead)
            if found and (first is None or found.free_time < first.free_time):
                first = found
        return first

    def _search(
        self, setpoint: Setpoint, floors: Array, start: Array, look_ahead: float
    ) -> Obstruction | None:
        """Advance along the motion by as much as each pair's distance proves to be free.

        Poses that are checked keep the floors, and the stop's end is one of them. Between them a
        pair keeps its floor less half of its spacing, however thin the obstacle and however long
        the tick.
        """
        period = setpoint.period
        qd_end = setpoint.qd + period * setpoint.qdd
        stop = period + setpoint.braking / 2  # At its first speed, it would take half as long.
        end = max(stop, look_ahead)
        speeds = self._sweep.levers @ np.maximum(abs(setpoint.qd), abs(qd_end))
        if not period:  # It follows a jump to a measured pose, so every shape may have moved.
            speeds = speeds + 2 * _NO_SPEED
        floors = np.where(speeds > _NO_SPEED, floors, -np.inf)  # Only a motion can be in the way.
        speeds = speeds + _NO_SPEED
        spacing = abs(floors).clip(_LEAST_SPACING, self._limit)
        time = 0.0
        q = start
        last = None
        for _ in range(_MOST_CHECKS):
            room = self._sweep.distances(q, exact_within=2 * self._limit) - floors
            free_times = room / speeds
            if free_times.min() >= end - time:
                return None
            # The last setpoint may have left the start between two of its own checks.
            least_room = room + spacing / 2 if time == 0 < end else room
            if not least_room.min() >= 0:
                free_time = _time_of_contact(last, _Check(time, room)) if last else 0.0
                return Obstruction(*self._sweep.least_of(least_room), free_time)
            last = _Check(time, room)
            steps = free_times + spacing / speeds
            time = min(time + float(steps.min()), stop if time < stop else end)
            in_tick = min(time, period)
            mean_qd = setpoint.qd + (in_tick / 2) * setpoint.qdd
            q = start + in_tick * mean_qd + (time - in_tick) * qd_end
        return Obstruction(*self._sweep.least_of(steps), last.time if last else 0.0)


def _time_of_contact(before: _Check, after: _Check) -> float:
    """Estimate when the first pair ran out of room, between two checks."""
    is_out = after.room < 0
    room = np.maximum(before.room[is_out], 0)
    share = np.min(room / (room - after.room[is_out]), initial=1.0)
    return before.time + float(share) * (after.time - before.time)
