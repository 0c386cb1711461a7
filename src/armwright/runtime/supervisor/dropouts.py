"""How the supervisor handles a loss of feedback, and the recovery from one.

A motor drive that receives no setpoints may brake, hold its last position or keep moving. So the
setpoint brakes as soon as a reading is overdue, and afterwards resumes from the arm's measured
state. A late tick also leaves the drives without setpoints, and is treated the same way.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.mechanics.arm import description_of
from armwright.runtime.config import Config
from armwright.runtime.signals import Feedback, Setpoint
from armwright.runtime.supervisor.limiter import Floors, Limiter
from armwright.type_aliases import Array

HISTORY_LENGTH = 50
"""The number of readings in `State.missed_tick_history`."""
_SHORTEST_HISTORY = 10  # With fewer readings, their rate can't be estimated.
_IRREGULAR_TIMEOUT = (
    0.035  # The shortest time-out, in seconds, for a driver with irregular readings.
)
_LONGEST_LAG = 0.1  # Seconds by which a servo may lag, beyond `driver.delay`.


class FeedbackGap(NamedTuple):
    """A time in which no new reading has come.

    Attributes:
        second_last_reading: The second-last reading before the gap.
        last_reading: The last reading before the gap.
        sent: The last setpoint before the gap.
        peak_speed: The setpoint's largest speed since, for each joint.
        missed_ticks: How many ticks have brought no reading.
        is_dropped: Whether the gap is longer than any on a healthy link, so that the drives may
            have had no setpoints.
    """

    second_last_reading: Feedback
    last_reading: Feedback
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
        joints = description_of(config.arm).free_joints
        self._has_drive = np.array([joint.drive is not None for joint in joints])

    def begin(self, second_last: Feedback, last: Feedback, sent: Setpoint) -> FeedbackGap:
        """Return a new gap, which follows these two readings and this setpoint."""
        after_the_tick = sent.qd + sent.period * sent.qdd
        return FeedbackGap(second_last, last, sent, np.maximum(abs(sent.qd), abs(after_the_tick)))

    def extend(
        self, gap: FeedbackGap, time: float, qd: Array, history: tuple[int, ...]
    ) -> FeedbackGap:
        """Add a tick that brought no reading, on which the setpoint has the velocity `qd`.

        `history` has the number of ticks that were missed before each earlier reading.
        """
        missed_ticks = gap.missed_ticks + 1
        if gap.last_reading.interval is not None:
            is_overdue = time - gap.last_reading.time > gap.last_reading.interval
        else:
            is_overdue = missed_ticks > self._usual_missed_ticks(history)
        return gap._replace(
            peak_speed=np.maximum(gap.peak_speed, abs(qd)),
            missed_ticks=missed_ticks,
            is_dropped=gap.is_dropped or is_overdue,
        )

    def resume_from(
        self,
        gap: FeedbackGap,
        time: float,
        feedback: Feedback,
        q: Array,
        qd: Array,
        floors: Floors,
    ) -> tuple[Array, Array] | None:
        """Return the state from which the setpoint (q, qd) resumes, or None to leave it as it is.

        The setpoint is unchanged if the arm has tracked it. It is also unchanged if a stop from the
        arm's measured state would violate the ranges or the `floors`: the drives must then bring
        the arm back.
        """
        # The driver may not measure velocity.
        if not gap.last_reading.qd.any() and not feedback.qd.any():
            feedback = _with_mean_velocity(gap.last_reading, feedback)
            last_reading = _with_mean_velocity(gap.second_last_reading, gap.last_reading)
            gap = gap._replace(last_reading=last_reading)
        lag = self._lag(time, feedback)
        deviation = feedback.q + self._offset(gap) - (q - lag * qd)
        tolerance = self._deviation_tolerance(gap, lag, feedback, qd)
        if self._has_drive.any():
            tolerance = tolerance + self._lag_made_up(gap, deviation, qd)
        has_deviated = (abs(deviation) > tolerance) & (gap.peak_speed > 0)
        if not has_deviated.any():
            return None
        true_q, true_qd = self._true_state(gap, time, feedback, q, qd)
        is_behind = has_deviated & (deviation * gap.sent.qd < 0)
        for joints in (has_deviated, is_behind):
            new_q = np.where(joints, true_q, q)
            new_qd = np.where(joints, true_qd, qd)
            if joints.any() and self._limiter.can_stop(new_q, new_qd, q, floors):
                return new_q, new_qd
        return None

    def tracking_error(self, time: float, feedback: Feedback, q: Array, qd: Array) -> Array:
        """Return how far the arm is from the setpoint (q, qd), beyond what the lag explains."""
        return feedback.q - (q - self._lag(time, feedback) * qd)

    def _true_state(
        self, gap: FeedbackGap, time: float, feedback: Feedback, q: Array, qd: Array
    ) -> tuple[Array, Array]:
        """Estimate the arm's state, bounded by an instant stop and by constant velocity."""
        sent = gap.sent
        last_sent_qd = sent.qd + sent.period * sent.qdd
        velocities = np.array([0 * qd, sent.qd, last_sent_qd, qd])
        true_qd = feedback.qd.clip(velocities.min(axis=0), velocities.max(axis=0))
        positions = np.vstack([sent.q + (time - sent.time) * velocities, q])
        true_q = feedback.q + self._offset(gap) + self._lag(time, feedback) * true_qd
        return true_q.clip(positions.min(axis=0), positions.max(axis=0)), true_qd

    def _deviation_tolerance(
        self, gap: FeedbackGap, lag: float, feedback: Feedback, qd: Array
    ) -> Array:
        """Return the largest apparent deviation of a joint that is tracking its setpoint."""
        acceleration = self._limits.acceleration
        # The lag is known only to within a tick, and its correction assumes constant velocity.
        window = lag + self._period
        by_the_lag = window * abs(qd - gap.sent.qd) + acceleration * window**2
        trailing = np.minimum(abs(gap.sent.qd - gap.last_reading.qd), acceleration * _LONGEST_LAG)
        return by_the_lag + trailing * (feedback.time - gap.last_reading.time)

    def _lag_made_up(self, gap: FeedbackGap, deviation: Array, qd: Array) -> Array:
        """Return how much of its `_offset` a joint's own drive may have made up by slowing down.

        A servo trails its setpoint in proportion to its speed, so it seems to get ahead in a stop.
        """
        slowing = gap.sent.qd - qd
        trailing = np.maximum(np.sign(slowing) * self._offset(gap), 0.0)
        is_ahead = self._has_drive & (deviation * slowing > 0)
        return np.where(is_ahead, np.minimum(trailing, _LONGEST_LAG * abs(slowing)), 0.0)

    def _offset(self, gap: FeedbackGap) -> Array:
        """Return the tracking error before the gap, such as the steady error under a load."""
        sent = gap.sent
        return sent.q - self._lag(sent.time, gap.last_reading) * sent.qd - gap.last_reading.q

    def _lag(self, time: float, feedback: Feedback) -> float:
        """Return how far a reading lags the setpoint at `time`: its age plus the driver's delay."""
        return self._delay + time - feedback.time

    def _usual_missed_ticks(self, history: tuple[int, ...]) -> float:
        """Estimate from its history the most ticks that a driver misses on a healthy link."""
        if len(history) < _SHORTEST_HISTORY:
            return math.inf
        if not any(history):
            return 0
        third_longest = sorted(history)[-3]  # The two longest may have been dropouts.
        return max(third_longest + 1, _IRREGULAR_TIMEOUT / self._period)


def _with_mean_velocity(first: Feedback, second: Feedback) -> Feedback:
    """Return the second reading, with the mean velocity since the first in place of its own."""
    if second.time <= first.time:
        return second
    return replace(second, qd=(second.q - first.q) / (second.time - first.time))
