"""What the supervisor does while it can't see the arm, and when it sees it again.

A drive that hears nothing may brake, hold its last position or run on. So the setpoint brakes as
soon as a reading is overdue, and afterwards it is taken up from where the arm really is. A late
tick leaves the drives alone in the same way, and is treated alike.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.runtime.config import Config
from armwright.runtime.signals import Feedback, Setpoint
from armwright.runtime.supervisor.limiter import Limiter
from armwright.type_aliases import Array

HISTORY_LENGTH = 50
"""For how many readings the supervisor remembers how long it waited."""
_SHORTEST_HISTORY = 10  # With fewer readings, nothing is known of their pace.
_UNEVEN_WAIT = 0.035  # Seconds that a driver whose readings come unevenly is always given.
_LONGEST_LAG = 0.1  # Seconds by which a servo may trail, beyond the delay that the file gives.


class Gap(NamedTuple):
    """A time in which no new reading has come.

    Attributes:
        earlier: The last reading but one before the gap.
        before: The last reading before the gap.
        sent: The last setpoint before the gap.
        peak_speed: The setpoint's largest speed since, for each joint.
        missed_ticks: How many ticks have brought no reading.
        is_dropped: Whether the gap is longer than any on a sound line, so that the drives may have
            had no setpoints.
    """

    earlier: Feedback
    before: Feedback
    sent: Setpoint
    peak_speed: Array
    missed_ticks: int = 0
    is_dropped: bool = False


class Dropouts:
    """Tells when a gap in the readings is a dropout, and where the setpoint resumes after one."""

    def __init__(self, config: Config, limiter: Limiter) -> None:
        self._limits = config.limits
        self._period = config.period
        self._delay = config.driver.delay
        self._limiter = limiter

    def begin(self, earlier: Feedback, before: Feedback, sent: Setpoint) -> Gap:
        """Return a new gap, which follows these two readings and this setpoint."""
        after_the_tick = sent.qd + sent.period * sent.qdd
        return Gap(earlier, before, sent, np.maximum(abs(sent.qd), abs(after_the_tick)))

    def extend(self, gap: Gap, time: float, qd: Array, waits: tuple[int, ...]) -> Gap:
        """Add a tick that brought no reading, on which the setpoint has the velocity `qd`.

        `waits` are the ticks that were missed before each of the earlier readings.
        """
        missed_ticks = gap.missed_ticks + 1
        if gap.before.interval is not None:
            is_overdue = time - gap.before.time > gap.before.interval
        else:
            is_overdue = missed_ticks > self._usual_wait(waits)
        return gap._replace(
            peak_speed=np.maximum(gap.peak_speed, abs(qd)),
            missed_ticks=missed_ticks,
            is_dropped=gap.is_dropped or is_overdue,
        )

    def resume_from(
        self, gap: Gap, time: float, feedback: Feedback, q: Array, qd: Array, min_clearance: float
    ) -> tuple[Array, Array] | None:
        """Return where the setpoint (q, qd) is to go on from, or None if it stays as it is.

        It stays if the arm has kept to it. It also stays if it could not stop from the arm's place
        within the ranges and with `min_clearance`: the drives must then bring the arm back.
        """
        if not gap.before.qd.any() and not feedback.qd.any():  # It may measure no velocity.
            feedback = _with_mean_velocity(gap.before, feedback)
            gap = gap._replace(before=_with_mean_velocity(gap.earlier, gap.before))
        lag = self._lag(time, feedback)
        deviation = feedback.q + self._offset(gap) - (q - lag * qd)
        tolerance = self._deviation_tolerance(gap, lag, feedback, qd)
        has_deviated = (abs(deviation) > tolerance) & (gap.peak_speed > 0)
        if not has_deviated.any():
            return None
        true_q, true_qd = self._true_state(gap, time, feedback, q, qd)
        is_behind = has_deviated & (deviation * gap.sent.qd < 0)
        for joints in (has_deviated, is_behind):
            new_q = np.where(joints, true_q, q)
            new_qd = np.where(joints, true_qd, qd)
            if joints.any() and self._limiter.can_stop(new_q, new_qd, q, min_clearance):
                return new_q, new_qd
        return None

    def _true_state(
        self, gap: Gap, time: float, feedback: Feedback, q: Array, qd: Array
    ) -> tuple[Array, Array]:
        """Return the setpoint that the arm is at. It lies between a dead stop and running on."""
        sent = gap.sent
        last_sent_qd = sent.qd + sent.period * sent.qdd
        velocities = np.array([0 * qd, sent.qd, last_sent_qd, qd])
        true_qd = feedback.qd.clip(velocities.min(axis=0), velocities.max(axis=0))
        positions = np.vstack([sent.q + (time - sent.time) * velocities, q])
        true_q = feedback.q + self._offset(gap) + self._lag(time, feedback) * true_qd
        return true_q.clip(positions.min(axis=0), positions.max(axis=0)), true_qd

    def _deviation_tolerance(self, gap: Gap, lag: float, feedback: Feedback, qd: Array) -> Array:
        """Return how far a joint that follows its setpoint may seem to have deviated from it."""
        acceleration = self._limits.acceleration
        # The lag is only known to a tick, and it is corrected for at a constant velocity.
        window = lag + self._period
        by_the_lag = window * abs(qd - gap.sent.qd) + acceleration * window**2
        trailing = np.minimum(abs(gap.sent.qd - gap.before.qd), acceleration * _LONGEST_LAG)
        return by_the_lag + trailing * (feedback.time - gap.before.time)

    def _offset(self, gap: Gap) -> Array:
        """Return how far the setpoint was from the arm before the gap, as it is under a load."""
        sent = gap.sent
        return sent.q - self._lag(sent.time, gap.before) * sent.qd - gap.before.q

    def _lag(self, time: float, feedback: Feedback) -> float:
        """Return how long before `time` the setpoint was where this reading shows the arm."""
        return self._delay + time - feedback.time

    def _usual_wait(self, waits: tuple[int, ...]) -> float:
        """Return the most ticks that a driver misses on a sound line, going by its past."""
        if len(waits) < _SHORTEST_HISTORY:
            return math.inf
        if not any(waits):
            return 0
        third_longest = sorted(waits)[-3]  # The two longest may have been dropouts.
        return max(third_longest + 1, _UNEVEN_WAIT / self._period)


def _with_mean_velocity(first: Feedback, second: Feedback) -> Feedback:
    """Return the second reading, with the mean velocity since the first in place of its own."""
    if second.time <= first.time:
        return second
    return replace(second, qd=(second.q - first.q) / (second.time - first.time))
