"""A status as ROS diagnostics, for the nodes and for recordings."""

from __future__ import annotations

from typing import NamedTuple

from armwright.runtime.config import Config
from armwright.runtime.signals import Status

OK, WARN, ERROR = 0, 1, 2
PERIOD = 0.5


class Diagnostic(NamedTuple):
    level: int
    name: str
    message: str
    hardware_id: str
    values: dict[str, str]


class Diagnostics:
    """Twice a second, and at once on an event or a change of state, mode or holder."""

    def __init__(self, config: Config) -> None:
        self._config, self._last = config, (-PERIOD, "")

    def due(self, status: Status) -> list[Diagnostic]:
        (time, before), state = self._last, f"{status.state} {status.mode} {status.holder}"
        if not status.events and state == before and status.time - time < PERIOD:
            return []
        self._last, timing, arm = (status.time, state), status.timing, self._config.arm.name
        told = [
            event.text if not event.source else f"{event.source}: {event.text}"
            for event in status.events
        ]
        is_amiss = any(
            e.kind in ("rejected", "ignored", "not_cleared", "disconnect") for e in status.events
        )
        level = ERROR if status.latched else WARN if status.state == "watchdog" or is_amiss else OK
        values = {"state": status.state, "mode": status.mode, "holder": status.holder or ""}
        values |= {"limits": "; ".join(status.limits), "errors": "; ".join(status.errors)}
        times = {
            name: f"{1000 * getattr(timing, name):.3f} ms"
            for name in ("busy", "worst_busy", "worst_lateness")
        }
        times |= {"ticks": str(timing.ticks), "late_ticks": str(timing.late_ticks)}
        load = timing.busy / self._config.period
        return [
            Diagnostic(
                level,
                "armwright: supervisor",
                "; ".join([status.state, *(told or status.errors)]),
                arm,
                values | {"events": "; ".join(told)},
            ),
            Diagnostic(
                WARN if load > 0.5 else OK,
                "armwright: loop",
                f"{100 * load:.0f} % busy",
                arm,
                times,
            ),
        ]
