"""All that the supervisor remembers from one tick to the next."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from armwright.runtime.signals import Event, Feedback, Setpoint
from armwright.runtime.supervisor.aims import Aim
from armwright.runtime.supervisor.dropouts import FeedbackGap
from armwright.runtime.supervisor.jumps import Jump
from armwright.runtime.supervisor.limiter import Floors
from armwright.runtime.supervisor.servo import Course
from armwright.type_aliases import Array

_REPEAT_TIME = 1.0  # The minimum time between events of one kind for one input, in seconds.


class LatchCause(NamedTuple):
    """One reason for a latched stop.

    `kind` is "input" or "hardware" for an E-stop, or "feedback", "drive", "jump" or "following".
    """

    kind: str
    text: str


class ClearRequest(NamedTuple):
    """The input that asked for the drives to be reset, and when it did."""

    source: str
    time: float


@dataclass
class State:
    """The supervisor's memory. Only the supervisor reads it.

    A step changes only its own copy, and no field's value is ever changed in place.
    """

    setpoint: Setpoint
    feedback: Feedback
    previous_feedback: Feedback
    mode: str
    floors: Floors

    holder: str | None = None
    """The input that has control."""
    timed_out_holder: str | None = None
    """The input that lost control to the watchdog, and may resume until another takes it."""
    last_command_time: float = 0.0
    aim: Aim | None = None
    course: Course | None = None
    kept_direction: bool = True
    """Whether the last setpoint had the direction that was wanted."""

    pressed_estops: frozenset[str] = frozenset()
    """The inputs whose E-stop is down."""
    latch: tuple[LatchCause, ...] = ()
    must_give_way: bool = False
    """Whether the setpoint must still be reset to the measured position after a following error."""
    clearing: ClearRequest | None = None
    """Set while the drives are being reset."""
    last_moving_time: float = -math.inf
    """When the setpoint last had a velocity."""
    last_restart_time: float = -math.inf
    """When the setpoint last restarted from the measured position."""
    sag: Array | None = None
    """The measured position less the setpoint's, when the drives last held the arm still."""
    resting_feedback: Feedback | None = None
    """While a stop is latched, the reference reading for deciding that the arm is at rest."""

    gap: FeedbackGap | None = None
    """Set while the ticks bring no new reading."""
    missed_tick_history: tuple[int, ...] = ()
    """How many ticks were missed before each of the last readings."""
    jump: Jump | None = None

    events: tuple[Event, ...] = ()
    """This tick's events."""
    throttled_events: tuple[Event, ...] = ()
    """Recent events that are not to be repeated yet."""

    def copy(self) -> State:
        """Return a copy with no events. This is quicker than `dataclasses.replace`."""
        copied = object.__new__(State)
        vars(copied).update(vars(self), events=())
        return copied

    def add_event(self, now: float, kind: str, source: str | None, text: str) -> None:
        self.events += (Event(now, kind, source, text),)

    def add_throttled_event(
        self, now: float, kind: str, source: str, text: str, *, is_collision: bool = False
    ) -> None:
        """Add an event that a streaming input would cause on every tick, at most once a second."""
        recent = tuple(event for event in self.throttled_events if now - event.time < _REPEAT_TIME)
        self.throttled_events = recent
        if not any(event.kind == kind and event.source == source for event in recent):
            event = Event(now, kind, source, text, _is_collision=is_collision)
            self.events += (event,)
            self.throttled_events += (event,)

    def drop_control(self) -> None:
        """Leave no input in control, so that each must send a neutral command first."""
        self.holder = None
        self.timed_out_holder = None
        self.aim = None
        self.course = None
        self.throttled_events = ()
