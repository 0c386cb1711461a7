"""The data that the supervisor exchanges with a driver, and the status that it reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.runtime.joystick.reading import Reading

OBSTACLE_LIMIT = "obstacle"
"""What the label in `Status.limits` begins with, when an obstacle is in the way."""
_SAME_TIME = 1e-9  # Times that differ by fewer seconds than this count as equal.


@dataclass(frozen=True, eq=False)
class Feedback:
    """One reading of the joints, as a driver gives it to the supervisor.

    Args:
        time: When the oldest of the values arrived, in seconds on the loop's clock.
        q: The measured positions in rad or m, with shape (n,).
        qd: The measured velocities in rad/s or m/s, with shape (n,).
        estop: Whether the hardware E-stop input is active.
        faults: What is wrong with any drive, in words. Any fault latches a stop.
        interval: Maximum reading age on a healthy link, in seconds. An older reading means a
            dropout, and the arm brakes. If None, the supervisor estimates the age from the timing
            of earlier readings.

    Example:
        >>> import numpy as np
        >>> from armwright.runtime import Feedback
        >>> feedback = Feedback(0.01, q=np.array([0.3, 0.8]), qd=np.zeros(2), interval=0.02)
        >>> feedback.estop, feedback.faults
        (False, ())
    """

    time: float
    q: Array
    qd: Array
    estop: bool = False
    faults: tuple[str, ...] = ()
    interval: float | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Setpoint:
    """The motion that the supervisor commands on one tick, with a stop at its end.

    From `time`, it accelerates at `qdd` for `period`, and then brakes to rest in `braking` seconds.
    The next setpoint takes over wherever this one has got to, so a late tick breaks no limit.

    Args:
        time: When it begins, in seconds on the loop's clock.
        q: The positions at that time in rad or m, with shape (n,).
        qd: The velocities at that time, with shape (n,).
        qdd: The accelerations, with shape (n,).
        period: How long it accelerates for, in seconds.
        braking: The duration of the stop that follows `period`, in seconds. It is 0 if the setpoint
            is at rest by then.

    Example:
        >>> import numpy as np
        >>> from armwright.runtime import Setpoint
        >>> q, qd, qdd = np.array([[0.0], [1.0], [0.0]])
        >>> setpoint = Setpoint(0.0, q, qd, qdd, period=0.01, braking=0.2)
        >>> q, qd, qdd = setpoint.at(1.0)
        >>> print(q.round(3), qd)
        [0.11] [0.]
    """

    time: float
    q: Array
    qd: Array
    qdd: Array
    period: float
    braking: float
    _end: tuple[Array, Array] | None = field(default=None, repr=False)
    """The position and velocity after the period, if those are known already."""

    def at(self, time: float) -> tuple[Array, Array, Array]:
        """Evaluate the motion at a time.

        Args:
            time: In seconds on the loop's clock. An earlier time than its own gives its start.

        Returns:
            The positions, velocities and accelerations, each with shape (n,).
        """
        elapsed = time - self.time
        if self._end and abs(elapsed - self.period) < _SAME_TIME:
            return *self._end, self.qdd
        if elapsed <= 0:
            return self.q, self.qd, self.qdd
        accelerated_for = min(elapsed, self.period)
        qd = self.qd + accelerated_for * self.qdd
        q = self.q + (0.5 * accelerated_for) * (self.qd + qd)
        if elapsed <= self.period + _SAME_TIME:
            is_moving = self.braking or elapsed < self.period - _SAME_TIME
            return q, qd if is_moving else 0 * qd, self.qdd
        braked_for = min(elapsed - self.period, self.braking)
        speed_share = 1 - braked_for / self.braking if self.braking else 0.0
        qdd = qd * (-1 / self.braking if speed_share else 0)
        return q + (0.5 * braked_for * (1 + speed_share)) * qd, speed_share * qd, qdd


@dataclass(frozen=True)
class Event:
    """Something to tell the operator once.

    Attributes:
        time: When it happened, in seconds on the loop's clock.
        kind: "control", "ignored", "rejected", "watchdog", "disconnect", "estop", "fault",
            "cleared", "not_cleared" or "joystick".
        source: The name of the input concerned, or None.
        text: What happened, in words.

    Example:
        >>> from armwright.runtime import Bench, Jog
        >>> (event,) = Bench().tick(Jog()).events
        >>> event.kind, event.source, event.text
        ('control', 'bench', 'has control')
    """

    time: float
    kind: str
    source: str | None
    text: str
    _is_collision: bool = field(default=False, kw_only=True, repr=False, compare=False)


def is_collision(event: Event) -> bool:
    """Return whether an event rejects a goal because two links would overlap there."""
    return event._is_collision  # noqa: SLF001


@dataclass(frozen=True)
class Timing:
    """How well the live loop keeps its rate. On a `Bench`, every figure is zero.

    Attributes:
        busy: How long this tick's work took, in seconds.
        worst_busy: The longest that a tick's work has taken since the start, in seconds.
        worst_lateness: The latest that a tick has begun since the start, in seconds.
        ticks: The number of ticks since the start.
        late_ticks: How many of those began over half a period late.

    Example:
        >>> from armwright.runtime import Timing
        >>> timing = Timing(busy=0.0004, ticks=2000, late_ticks=3)  # As in `status.timing`.
        >>> f"{timing.late_ticks / timing.ticks:.2%} of the ticks were late"
        '0.15% of the ticks were late'
    """

    busy: float = 0.0
    worst_busy: float = 0.0
    worst_lateness: float = 0.0
    ticks: int = 0
    late_ticks: int = 0


@dataclass(frozen=True, eq=False)
class Status:
    """What the supervisor reports after one tick.

    Attributes:
        time: When the tick began, in seconds on the loop's clock.
        state: "holding", "moving", "watchdog", "estop" or "fault". The last two are latched.
        mode: "joint" or "end_effector".
        holder: The name of the input that has control, or None.
        q: The measured positions in rad or m, with shape (n,).
        qd: The measured velocities, with shape (n,).
        setpoint: The motion that the driver is given.
        limits: A label for each limit that is active on this tick, such as "range: elbow" or
            "obstacle: hand with ground". The limits' values are in `Config.limits`.
        errors: The reasons for a latched stop.
        events: What happened on this tick.
        timing: How well the live loop keeps its rate.

    Example:
        >>> from armwright.runtime import Bench, Jog
        >>> bench = Bench()
        >>> status = bench.tick(Jog())
        >>> status = bench.run(0.5, Jog({"base_yaw": 100}))[-1]
        >>> status.state, status.limits, status.latched
        ('moving', ('velocity: base_yaw',), False)
    """

    time: float
    state: str
    mode: str
    holder: str | None
    q: Array
    qd: Array
    setpoint: Setpoint
    limits: tuple[str, ...]
    errors: tuple[str, ...]
    events: tuple[Event, ...]
    timing: Timing = Timing()
    _stick: Reading | None = field(default=None, repr=False)

    @property
    def latched(self) -> bool:
        """Whether the arm is stopped until a `ClearEStop` succeeds."""
        return self.state in ("estop", "fault")


def obstacle_in_the_way(status: Status) -> str:
    """Return the label of the obstacle that holds the arm back on a status's tick, or else ""."""
    return next((label for label in status.limits if label.startswith(OBSTACLE_LIMIT)), "")


def joystick_reading_of(status: Status) -> Reading | None:
    """Return what the joystick read on a status's tick, for the app's gauges."""
    return status._stick  # noqa: SLF001
