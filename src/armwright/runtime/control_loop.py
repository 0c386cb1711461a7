"""The control loop, which joins a supervisor to a driver on a real or a simulated clock."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any  # noqa: TID251  (`Bench.driver` may be a user's class, with any members.)

from armwright.errors import InputError
from armwright.runtime.commands import Command, Message
from armwright.runtime.config import Config, as_config
from armwright.runtime.drivers.interface import Driver
from armwright.runtime.drivers.simulated import SimulatedDriver
from armwright.runtime.drivers.stops import START_TIME
from armwright.runtime.signals import Feedback, Setpoint, Status
from armwright.runtime.supervisor.supervisor import Supervisor
from armwright.type_aliases import FilePath

_TIMEOUT_SLACK = 1.001  # A drive may report its time-out rounded up by this factor.


class ControlLoop:
    """Reads the driver, steps the supervisor and writes its setpoint, once a tick.

    `wait` blocks until the next tick is due, and returns the time of that tick.
    """

    def __init__(
        self, config: Config, supervisor: Supervisor, driver: Driver, wait: Callable[[], float]
    ) -> None:
        self._config = config
        self._supervisor = supervisor
        self._driver = driver
        self._wait = wait

    def connect_and_enable(self) -> None:
        """Connect to the motor drives, and enable them to hold the arm's current position.

        If the hardware E-stop is active, the drives stay off and the first tick latches the stop.
        """
        self._check_drive_timeout(self._driver.connect())
        now, feedback = self._await_feedback()
        self._state = self._supervisor.start(now, feedback)
        if feedback and not feedback.estop:
            self._power_up(now, feedback)

    def tick(self, now: float, messages: Sequence[Message]) -> Status:
        """Run one tick, with the messages that came since the last."""
        feedback = None
        # A link that is down gives no feedback, and so a fault latches.
        with contextlib.suppress(OSError):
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

    def brake(self) -> None:
        """Follow the last setpoint to rest, without the supervisor, which may have failed."""
        last = self._state.setpoint
        at_rest = last.time + last.period + last.braking
        end = at_rest + self._config.driver.delay + 2 * self._config.period
        while (now := self._wait()) < end:
            with contextlib.suppress(Exception):
                self._driver.read(now)
            q, qd, _ = last.at(now)
            setpoint = Setpoint(now, q, qd, qdd=0 * qd, period=0.0, braking=max(at_rest - now, 0.0))
            self._driver.write(now, setpoint)

    def _check_drive_timeout(self, timeout: float | None) -> None:
        if timeout and 0 < timeout <= _TIMEOUT_SLACK * self._config.safety.drive_timeout:
            return
        found = f"is {timeout:g} s" if timeout else "is not confirmed on"
        raise InputError(
            f"not armed: the drives' own time-out {found}, and it is all that stops the arm if "
            "this process is killed",
            "Turn it on, at no more than `safety.drive_timeout`.",
            key="driver",
        )

    def _await_feedback(self) -> tuple[float, Feedback | None]:
        """Return the time and the first feedback, which is None if the drives stay silent."""
        start = self._wait()
        now = start
        feedback = self._driver.read(now)
        while feedback is None and now - start < START_TIME:
            now = self._wait()
            feedback = self._driver.read(now)
        return now, feedback

    def _power_up(self, start: float, feedback: Feedback | None) -> None:
        """Enable the drives, and feed their watchdog until no fault remains or time runs out."""
        self._driver.enable(start, self._state.setpoint)
        now = start
        while now - start < START_TIME and (not feedback or feedback.faults):
            self._driver.write(now, self._state.setpoint)
            now = self._wait()
            feedback = self._driver.read(now)

    def _cancel_enable(self, now: float) -> None:
        """Stop enabling the drives after a refused clear, if the driver supports that."""
        if cancel := getattr(self._driver, "cancel_enable", None):
            cancel(now)


class Bench:
    """The real supervisor and a driver on a simulated clock, for tests that take no real time.

    Args:
        config: A teleoperation file, loaded or as a path. The default is the rover arm.
        driver: The driver to arm. The default is the file's if that is simulated, or else `sim`.
        supervisor: A supervisor for the same configuration. Benches may share one, which saves
            the time to make it.

    Attributes:
        config: The loaded configuration.
        driver: The driver. To inject a fault into a simulated one, set its `estop`, `faults` or
            `is_connected`.
        status: The latest tick's status.
        time: The simulated clock, in seconds.

    Raises:
        InputError: The file is wrong, or the driver can't be armed.

    Example:
        >>> from armwright.runtime import Bench
        >>> bench = Bench()
        >>> bench.driver.is_connected = False
        >>> bench.run(0.2)[-1].errors
        ('no valid feedback for 0.1 s',)
    """

    def __init__(
        self,
        config: Config | FilePath | None = None,
        driver: Driver | None = None,
        supervisor: Supervisor | None = None,
    ) -> None:
        self.config = as_config(config)
        self.driver: Any = driver or SimulatedDriver(self.config)
        self.time = 0.0
        self._ticks = 0
        self._total_lateness = 0.0
        supervisor = supervisor or Supervisor(self.config)
        self._loop = ControlLoop(self.config, supervisor, self.driver, self._wait)
        self._loop.connect_and_enable()
        self.status = self.tick()

    def tick(self, *commands: Command | Message, late: float = 0.0) -> Status:
        """Run one tick.

        Args:
            *commands: Commands, or pairs of an input's name and a command. A bare command is from
                the input "bench".
            late: How long after it is due the tick begins, in seconds.

        Returns:
            The tick's status.
        """
        self._total_lateness += float(late)
        messages = [item if isinstance(item, tuple) else ("bench", item) for item in commands]
        self.status = self._loop.tick(self._wait(), messages)
        return self.status

    def run(self, seconds: float, *commands: Command | Message) -> list[Status]:
        """Send the same commands on every tick, for a time.

        Args:
            seconds: How long to run for, on the simulated clock.
            *commands: As `tick` takes them.

        Returns:
            Each tick's status.
        """
        return [self.tick(*commands) for _ in range(round(seconds / self.config.period))]

    def _wait(self) -> float:
        self._ticks += 1
        self.time = self._ticks * self.config.period + self._total_lateness
        return self.time
