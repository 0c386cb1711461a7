"""The parent process's handle on a running control loop."""

from __future__ import annotations

import contextlib
import weakref
from pathlib import Path
from typing import Self

from armwright.runtime.config import Config, as_config
from armwright.runtime.live.client import Client, TeleopError
from armwright.runtime.live.connection import LoopConnection, Statuses
from armwright.runtime.live.recorder import Recorder
from armwright.runtime.signals import Status
from armwright.type_aliases import FilePath


class Teleop:
    """Start teleoperation, and block until the drives are armed.

    The supervisor, the driver and the joystick run in a process of their own, so nothing that this
    process does can delay a tick. Use a `Teleop` in a `with` block. Leaving the block, in any way,
    brakes the arm and then turns its motors off. So does the death of this process.

    Args:
        config: The settings, or the path of a teleoperation file. The default is the bundled rover
            arm on the simulated driver.
        record: The path of a new `.mcap` file to record every tick in.

    Attributes:
        config: The settings in use.
        first_events: The events of the first tick, such as a notice that no joystick is plugged in.

    Raises:
        InputError: The settings are wrong, the driver can't reach or arm its drives, or the
            recording can't be made.
        TeleopError: The loop ended before its first tick for another reason.

    Example:
        >>> from armwright.runtime import Teleop
        >>> with Teleop() as teleop:
        ...     print(teleop.status.state, teleop.is_running)
        holding True
        >>> teleop.is_running
        False
    """

    def __init__(
        self, config: Config | FilePath | None = None, *, record: FilePath | None = None
    ) -> None:
        self.config = as_config(config)
        self._clients: weakref.WeakValueDictionary[str, Client] = weakref.WeakValueDictionary()
        self._recorder = Recorder(Path(record), self.config) if record else None
        self._connection = LoopConnection()
        statuses = self.statuses()
        if self._recorder:
            self._recorder.start(self.statuses())
        try:
            self._connection.send(self.config)
            first_status = next(statuses, None)
            if first_status is None:
                raise self._connection.error or TeleopError("the runtime ended as it started")
        except BaseException:
            with contextlib.suppress(TeleopError):
                self.close()
            raise
        self.first_events = first_status.events

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def status(self) -> Status:
        """The status of the latest tick."""
        return self._connection.status

    @status.setter
    def status(self, status: Status) -> None:
        self._connection.status = status

    @property
    def is_running(self) -> bool:
        """Whether the loop is still running."""
        return self._connection.is_running

    @is_running.setter
    def is_running(self, is_running: bool) -> None:
        self._connection.is_running = is_running

    @property
    def pid(self) -> int:
        """The ID of the loop's process, with which you can give it a higher priority."""
        return self._connection.pid

    def client(self, name: str = "python") -> Client:
        """Add an input through which a script can command the arm.

        Args:
            name: What statuses and events call the input. A name that is taken gets a number, as
                in "python 2".

        Returns:
            The new input.
        """
        taken = {"joystick", *self._clients}
        free_name = name or "python"
        number = 1
        while free_name in taken:
            number += 1
            free_name = f"{name} {number}"
        client = Client(self, free_name)
        self._clients[free_name] = client
        return client

    def statuses(self) -> Statuses:
        """Follow the loop tick by tick.

        Returns:
            An iterator over each tick's `Status` from now on. It waits for the next tick, and ends
            when the loop does. A reader that falls 1,000 ticks behind loses the oldest.
        """
        return self._connection.statuses()

    def close(self) -> None:
        """Brake the arm, turn its motors off, and wait for the loop to end.

        Raises:
            TeleopError: The loop had crashed, was killed, or was ended by an error of its driver.
        """
        exit_status = self._connection.close()
        if self._recorder:
            self._recorder.close()
        if exit_status:
            raise TeleopError(f"the runtime's loop failed, with the exit status {exit_status}")
        if error := self._connection.error:
            raise TeleopError(f"the runtime's loop failed: {str(error).rstrip('.')}")
