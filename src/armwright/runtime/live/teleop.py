"""A running arm, as the process that started it sees it."""

from __future__ import annotations

import collections
import contextlib
import os
import pickle
import subprocess
import threading
import weakref
from pathlib import Path
from typing import Self

from armwright.errors import InputError
from armwright.processes.child import start_process
from armwright.runtime.commands import Message
from armwright.runtime.config import Config, as_config
from armwright.runtime.live.client import Client, TeleopError
from armwright.runtime.live.recorder import Recorder
from armwright.runtime.signals import Status

_BACKLOG = 1000


class Statuses:
    """Each tick's status from now on, until the runtime ends. A reader that falls 1,000 behind
    loses the oldest, and holds up nobody."""

    def __init__(self, teleop: Teleop) -> None:
        self._teleop = teleop
        self._waiting: collections.deque[Status] = collections.deque(maxlen=_BACKLOG)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Status:
        with self._teleop._changed:
            self._teleop._changed.wait_for(lambda: self._waiting or not self._teleop.is_running)
            if not self._waiting:
                raise StopIteration
            return self._waiting.popleft()


class Teleop:
    """Arms the driver, and runs the supervisor and the joystick in a process of their own.

    Use it in `with`. Leaving that, in any way, brakes the arm and then turns its motors off.
    `status` is the latest, and `first_events` what the first tick had to say.
    """

    status: Status

    def __init__(
        self,
        config: Config | str | os.PathLike[str] | None = None,
        *,
        record: str | os.PathLike[str] | None = None,
    ) -> None:
        self.config, self.is_running = as_config(config), True
        self._changed, self._sending = threading.Condition(), threading.Lock()
        self._readers: weakref.WeakSet[Statuses] = weakref.WeakSet()
        self._clients: weakref.WeakValueDictionary[str, Client] = weakref.WeakValueDictionary()
        self._error: InputError | None = None
        self._stops = 0
        self._recorder = Recorder(Path(record), self.config) if record else None
        self._process = start_process("armwright.runtime.live.process")
        self._first = self.statuses()
        if self._recorder:
            self._recorder.start(self.statuses())
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()
        try:
            self._send(self.config)
            first = next(self._first, None)
            if first is None:
                raise self._error or TeleopError("the runtime ended as it started")
        except BaseException:
            with contextlib.suppress(TeleopError):
                self.close()
            raise
        self.first_events = first.events
        del self._first

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int:
        """Of the loop's process, to give it a higher priority."""
        return int(self._process.pid)

    def client(self, name: str = "python") -> Client:
        """A new input. A name that is taken gets a number."""
        taken = {"joystick", *self._clients}
        names = (f"{name} {n}" if n > 1 else name or "python" for n in range(1, len(taken) + 2))
        client = Client(self, next(free for free in names if free not in taken))
        self._clients[client.name] = client
        return client

    def statuses(self) -> Statuses:
        reader = Statuses(self)
        with self._changed:
            self._readers.add(reader)
        return reader

    def close(self) -> None:
        """Brake the arm, turn its motors off, and wait for the loop to end.

        Raises:
            TeleopError: The loop had crashed, was killed, or was ended by an error of its driver.
        """
        self._end()
        try:
            code = self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            code = self._process.wait()
        self._receiver.join()
        self._process.stdout.close()
        if self._recorder:
            self._recorder.close()
        if code:
            raise TeleopError(f"the runtime's loop failed, with the exit status {code}")
        if self._error:
            raise TeleopError(f"the runtime's loop failed: {str(self._error).rstrip('.')}")

    def _end(self) -> None:
        self._send(None)  # A forked child of this process would keep the pipe open.
        with self._sending, contextlib.suppress(OSError):
            self._process.stdin.close()

    def _send(self, item: Message | Config | str | None) -> None:
        data = pickle.dumps(item)
        with self._sending, contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def _receive(self) -> None:
        try:
            while isinstance(item := pickle.load(self._process.stdout), Status):
                with self._changed:
                    self._stops += any(event.kind in ("estop", "fault") for event in item.events)
                    self.status = item
                    for reader in self._readers:
                        reader._waiting.append(item)
                    reader = None  # type: ignore[assignment]
                    self._changed.notify_all()
            self._error = item
        except (EOFError, pickle.UnpicklingError):
            pass
        finally:
            with self._changed:
                self.is_running = False
                self._changed.notify_all()
