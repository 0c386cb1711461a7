"""The parent's end of the channel to the control loop: commands go out, and statuses come in."""

from __future__ import annotations

import collections
import threading
import weakref
from typing import TYPE_CHECKING, Self

from armwright.errors import InputError
from armwright.processes.child import ChildProcess
from armwright.runtime.live.protocol import MAX_BACKLOG, FromLoop, ToLoop
from armwright.runtime.signals import Status

if TYPE_CHECKING:
    from armwright.runtime.live.teleop import Teleop

_SHUTDOWN_TIMEOUT = 10.0  # Seconds for the loop to brake and end, before it is killed.


class Statuses:
    """An iterator over each tick's status from now on, which ends when the runtime does.

    A reader that falls 1,000 statuses behind loses the oldest, and never blocks the loop.
    """

    def __init__(self, connection: LoopConnection) -> None:
        self._connection = connection

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Status:
        status = self._connection.next_status(self)
        if status is None:
            raise StopIteration
        return status


class LoopConnection:
    """Starts the control loop's process, and hands its statuses to any number of readers.

    The loop does nothing until it is sent its `Config`, so readers that are made before that see
    the first status.

    Attributes:
        status: The latest status. It is unset before the first tick.
        is_running: Whether the loop may still send statuses.
        stop_count: How many ticks so far have had an E-stop or a fault among their events.
        error: The error of a driver or a setting that ended the loop, if one did.
    """

    status: Status

    def __init__(self) -> None:
        self.is_running = True
        self.stop_count = 0
        self.error: InputError | None = None
        self._changed = threading.Condition()
        self._backlogs: weakref.WeakKeyDictionary[Statuses, collections.deque[Status]] = (
            weakref.WeakKeyDictionary()
        )
        self._process: ChildProcess[ToLoop, FromLoop] = ChildProcess(
            "armwright.runtime.live.process"
        )
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()

    @property
    def pid(self) -> int:
        """The ID of the loop's process."""
        return self._process.pid

    def send(self, message: ToLoop) -> None:
        """Send a message to the loop, from any thread. It is dropped if the loop has ended."""
        self._process.send(message)

    def statuses(self) -> Statuses:
        """Return a new reader. Statuses are queued for the reader until it is garbage-collected."""
        reader = Statuses(self)
        with self._changed:
            self._backlogs[reader] = collections.deque(maxlen=MAX_BACKLOG)
        return reader

    def next_status(self, reader: Statuses) -> Status | None:
        """Wait for a reader's next status. Return None if the loop has ended and none is left."""
        with self._changed:
            backlog = self._backlogs[reader]
            self._changed.wait_for(lambda: backlog or not self.is_running)
            return backlog.popleft() if backlog else None

    def request_end(self) -> None:
        """Ask the loop to brake the arm and end. This does not wait for it."""
        # Closing alone is not enough, since a forked child of this process keeps the pipe open.
        self._process.send(None)
        self._process.stop_sending()

    def close(self) -> int:
        """End the loop, wait for it, and return the exit status of its process."""
        self.request_end()
        exit_status = self._process.wait(kill_after=_SHUTDOWN_TIMEOUT)
        self._receiver.join()
        self._process.close()
        return exit_status

    def _receive(self) -> None:
        try:
            for message in self._process.messages():
                if not isinstance(message, Status):
                    self.error = message
                    return
                self._publish(message)
        finally:
            with self._changed:
                self.is_running = False
                self._changed.notify_all()

    def _publish(self, status: Status) -> None:
        with self._changed:
            if any(event.kind in ("estop", "fault") for event in status.events):
                self.stop_count += 1
            self.status = status
            for backlog in self._backlogs.values():
                backlog.append(status)
            self._changed.notify_all()


def connection_of(teleop: Teleop) -> LoopConnection:
    """Return a `Teleop`'s connection to its loop, which is no part of its public interface."""
    return teleop._connection  # noqa: SLF001
