"""What passes between the supervisor and a driver, and what it tells everyone else."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from armwright.type_aliases import Array


@dataclass(frozen=True, eq=False)
class Feedback:
    """Measured joint values. `time` is when the oldest of them arrived, on the loop's clock.

    `estop` is the hardware input, and `faults` says in words what is wrong with any drive.

    `interval` is the oldest that a reading gets on a sound line, in seconds. Past it the line
    counts as dropped, and the arm brakes. If it is None, the supervisor goes by how often readings
    have come so far.
    """

    time: float
    q: Array
    qd: Array
    estop: bool = False
    faults: tuple[str, ...] = ()
    interval: float | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Setpoint:
    """From `time`, accelerate at `qdd` for `period`, and then brake to rest in `braking` seconds.

    The next setpoint takes over wherever this one has got to, so a late tick breaks no limit.
    """

    time: float
    q: Array
    qd: Array
    qdd: Array
    period: float
    braking: float
    _end: tuple[Array, Array] | None = field(default=None, repr=False)
    """Where it is after the period, if that is known already."""

    def at(self, time: float) -> tuple[Array, Array, Array]:
        """The position, velocity and acceleration."""
        elapsed = time - self.time
        if self._end and abs(elapsed - self.period) < 1e-9:
            return *self._end, self.qdd
        if elapsed <= 0:
            return self.q, self.qd, self.qdd
        t = min(elapsed, self.period)
        qd = self.qd + t * self.qdd
        q = self.q + (0.5 * t) * (self.qd + qd)
        if elapsed <= self.period + 1e-9:
            return q, qd if self.braking or elapsed < self.period - 1e-9 else 0 * qd, self.qdd
        t = min(elapsed - self.period, self.braking)
        left = 1 - t / self.braking if self.braking else 0.0
        return q + (0.5 * t * (1 + left)) * qd, left * qd, qd * (-1 / self.braking if left else 0)


@dataclass(frozen=True)
class Event:
    """Something to tell the operator once. `source` is the input concerned, if any.

    `kind` is control, ignored, rejected, watchdog, disconnect, estop, fault, cleared, not_cleared
    or joystick.
    """

    time: float
    kind: str
    source: str | None
    text: str


@dataclass(frozen=True)
class Timing:
    """Of the live loop, in seconds. `late_ticks` began over half a period late, since the start."""

    busy: float = 0.0
    worst_busy: float = 0.0
    worst_lateness: float = 0.0
    ticks: int = 0
    late_ticks: int = 0


@dataclass(frozen=True, eq=False)
class Status:
    """One tick, as others may see it. `q` and `qd` are measured.

    `state` is holding, moving, watchdog, estop or fault; the last two are latched, for the reasons
    in `errors`. `mode` is joint or end_effector, and `holder` the input that has control. `limits`
    names each limit that slows the arm now, such as "range: elbow".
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
    _stick: Any = field(default=None, repr=False)
    """The joystick's reading, for the app."""

    @property
    def latched(self) -> bool:
        return self.state in ("estop", "fault")
