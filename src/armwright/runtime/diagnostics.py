"""A status as ROS diagnostics, for the nodes and for recordings."""

from __future__ import annotations

from typing import NamedTuple

from armwright.runtime.config import Config
from armwright.runtime.signals import Status, Timing, obstacle_in_the_way

# The levels of `diagnostic_msgs/DiagnosticStatus`.
OK = 0
WARN = 1
ERROR = 2

PERIOD = 0.5
"""The longest time between two sets of diagnostics, in seconds."""
_WARNING_EVENTS = ("rejected", "ignored", "not_cleared", "disconnect")
_HIGH_LOAD = 0.5  # A tick that takes more than this fraction of the period gets a warning.


class Diagnostic(NamedTuple):
    """The fields of one `diagnostic_msgs/DiagnosticStatus`."""

    level: int
    name: str
    message: str
    hardware_id: str
    values: dict[str, str]


class Diagnostics:
    """Reports twice a second, and at once on an event or a change of state, mode or holder."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._last_time = -PERIOD
        self._last_summary = ""

    def due(self, status: Status) -> list[Diagnostic]:
        """Return the diagnostics to publish for a status, or none if they are not yet due."""
        summary = f"{status.state} {status.mode} {status.holder}"
        has_news = bool(status.events) or summary != self._last_summary
        if not has_news and status.time - self._last_time < PERIOD:
            return []
        self._last_time = status.time
        self._last_summary = summary
        return [self._of_the_supervisor(status), self._of_the_loop(status.timing)]

    def _of_the_supervisor(self, status: Status) -> Diagnostic:
        events = [
            f"{event.source}: {event.text}" if event.source else event.text
            for event in status.events
        ]
        news = events or list(status.errors)
        if obstacle := obstacle_in_the_way(status):
            news = [*news, obstacle]
        return Diagnostic(
            level=_level(status),
            name="armwright: supervisor",
            message="; ".join([status.state, *news]),
            hardware_id=self._config.arm.name,
            values={
                "state": status.state,
                "mode": status.mode,
                "holder": status.holder or "",
                "limits": "; ".join(status.limits),
                "errors": "; ".join(status.errors),
                "events": "; ".join(events),
            },
        )

    def _of_the_loop(self, timing: Timing) -> Diagnostic:
        load = timing.busy / self._config.period
        return Diagnostic(
            level=WARN if load > _HIGH_LOAD else OK,
            name="armwright: loop",
            message=f"{100 * load:.0f} % busy",
            hardware_id=self._config.arm.name,
            values={
                "busy": f"{1000 * timing.busy:.3f} ms",
                "worst_busy": f"{1000 * timing.worst_busy:.3f} ms",
                "worst_lateness": f"{1000 * timing.worst_lateness:.3f} ms",
                "ticks": str(timing.ticks),
                "late_ticks": str(timing.late_ticks),
            },
        )


def _level(status: Status) -> int:
    if status.latched:
        return ERROR
    if status.state == "watchdog" or any(event.kind in _WARNING_EVENTS for event in status.events):
        return WARN
    return WARN if obstacle_in_the_way(status) else OK
