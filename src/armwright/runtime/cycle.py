"""A supervisor joined to a driver: arming, ticks and the last stop, on any clock."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from typing import Any

from armwright.errors import InputError
from armwright.runtime.commands import Command, Message
from armwright.runtime.config import Config, as_config
from armwright.runtime.drivers.interface import Driver
from armwright.runtime.drivers.simulated import SimulatedDriver
from armwright.runtime.drivers.stops import START_TIME
from armwright.runtime.signals import Setpoint, Status
from armwright.runtime.supervisor.supervisor import Supervisor


class Cycle:
    """`wait` lets a tick's time pass, and gives the time."""

    def __init__(
        self, config: Config, supervisor: Supervisor, driver: Driver, wait: Callable[[], float]
    ) -> None:
        self._config, self._supervisor, self._driver, self._wait = config, supervisor, driver, wait

    def arm(self) -> None:
        """A hardware E-stop leaves the drives off, and latches on the first tick."""
        driver, timeout = self._driver, self._driver.connect()
        if not timeout or not 0 < timeout <= 1.001 * self._config.safety.drive_timeout:
            found = f"is {timeout:g} s" if timeout else "is not confirmed on"
            raise InputError(
                f"not armed: the drives' own time-out {found}, and it is all that stops the arm if "
                "this process is killed",
                "Turn it on, at no more than `safety.drive_timeout`.",
                key="driver",
            )
        start = now = self._wait()
        while (feedback := driver.read(now)) is None and now - start < START_TIME:
            now = self._wait()
        self._state, start = self._supervisor.start(now, feedback), now
        if feedback and not feedback.estop:
            driver.enable(now, self._state.setpoint)
            while now - start < START_TIME and (not feedback or feedback.faults):
                driver.write(now, self._state.setpoint)
                feedback = driver.read(now := self._wait())

    def tick(self, now: float, messages: Sequence[Message]) -> Status:
        feedback = None
        with contextlib.suppress(OSError):  # A line that is down gives no feedback, and latches.
            feedback = self._driver.read(now)
        was_clearing = self._state.clearing is not None
        self._state, status, must_reset = self._supervisor.step(
            self._state, now, feedback, messages
        )
        if must_reset:
            self._driver.enable(now, status.setpoint)
        elif was_clearing and status.latched and not self._state.clearing:
            self._cancel_enable(now)
        self._driver.write(now, status.setpoint)
        return status

    def _cancel_enable(self, now: float) -> None:
        """A clear has been refused while the drives were being armed. Not every driver can."""
        if cancel := getattr(self._driver, "cancel_enable", None):
            cancel(now)

    def brake(self) -> None:
        """Follow the last setpoint to rest. It needs no supervisor, which may be what failed."""
        last = self._state.setpoint
        end = last.time + last.period + last.braking + self._config.driver.delay
        while (now := self._wait()) < end + 2 * self._config.period:
            with contextlib.suppress(Exception):
                self._driver.read(now)
            left = max(last.time + last.period + last.braking - now, 0.0)
            q, qd, _ = last.at(now)
            self._driver.write(now, Setpoint(now, q, qd, 0 * qd, 0.0, left))


class Bench:
    """The real supervisor and a driver on a simulated clock, for tests that take no real time.

    The default `driver` is the file's if that is simulated, or else `sim`.
    """

    def __init__(
        self,
        config: Config | str | os.PathLike[str] | None = None,
        driver: Driver | None = None,
        supervisor: Supervisor | None = None,
    ) -> None:
        self.config = as_config(config)
        self.driver: Any = driver or SimulatedDriver(self.config)
        self.time, self._ticks, self._late = 0.0, 0, 0.0
        supervisor = supervisor or Supervisor(self.config)
        self._cycle = Cycle(self.config, supervisor, self.driver, self._wait)
        self._cycle.arm()
        self.status = self.tick()

    def tick(self, *commands: Command | Message, late: float = 0.0) -> Status:
        """One tick, `late` seconds after it is due. A bare command is from the input "bench"."""
        self._late += float(late)
        messages = [c if isinstance(c, tuple) else ("bench", c) for c in commands]
        self.status = self._cycle.tick(self._wait(), messages)
        return self.status

    def run(self, seconds: float, *commands: Command | Message) -> list[Status]:
        """Stream these commands."""
        return [self.tick(*commands) for _ in range(round(seconds / self.config.period))]

    def _wait(self) -> float:
        self._ticks += 1
        self.time = self._ticks * self.config.period + self._late
        return self.time
