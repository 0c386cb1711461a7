"""The control loop's end of the channel to its parent, which never makes a tick wait."""

from __future__ import annotations

import collections
import math
import os
import threading
import time

from armwright.processes.channel import Channel
from armwright.runtime.commands import EStop, Message, Motion
from armwright.runtime.live.protocol import MAX_BACKLOG, FromLoop, Heartbeat, ToLoop

_HEARTBEAT_TIMEOUT = 1.0  # Seconds.
_FLUSH_TIMEOUT = 2.0  # Seconds.
_MAX_MOTIONS_IN_A_ROW = 4  # From one input in one tick. The first ones and the last are kept.
_SILENT = math.inf
"""Replaces an input's last heartbeat time, once its silence has triggered its E-stop."""


class Mailbox:
    """Holds the messages to and from the parent. Two threads do all the waiting on the pipes.

    Attributes:
        is_ending: Whether the loop should end, since the parent has asked for that or has died,
            or a signal has come.
    """

    def __init__(self, parent: Channel[FromLoop, ToLoop]) -> None:
        self.is_ending = False
        self._parent = parent
        self._parent_pid = os.getppid()
        self._inbox: list[Message] = []
        self._last_heartbeats: dict[str, float] = {}
        self._inbox_lock = threading.Lock()  # This lock guards the heartbeats too.
        self._outbox: collections.deque[FromLoop | None] = collections.deque(maxlen=MAX_BACKLOG)
        self._has_outgoing = threading.Event()
        self._writer = threading.Thread(target=self._write, daemon=True)
        threading.Thread(target=self._read, daemon=True).start()
        self._writer.start()

    def take(self) -> list[Message]:
        """Return the new messages, with an E-stop for each input whose heartbeat has stopped."""
        with self._inbox_lock:
            messages = self._inbox
            self._inbox = []
            for source, heard_at in list(self._last_heartbeats.items()):
                if time.perf_counter() - heard_at > _HEARTBEAT_TIMEOUT:
                    messages.append((source, EStop()))
                    self._last_heartbeats[source] = _SILENT
        # A process that the parent forked would keep the pipe open after the parent's death.
        if os.getppid() != self._parent_pid:
            self.is_ending = True
        return messages

    def post(self, message: FromLoop | None) -> None:
        """Queue a message for the parent, and return at once. None ends the writer thread."""
        self._outbox.append(message)
        self._has_outgoing.set()

    def close(self) -> None:
        """Send what is still queued, unless the parent takes too long to read it."""
        self.post(None)
        self._writer.join(_FLUSH_TIMEOUT)

    def _read(self) -> None:
        try:
            for message in self._parent.messages():
                with self._inbox_lock:
                    if isinstance(message, tuple):
                        self._add_command(message)
                    elif isinstance(message, Heartbeat):
                        self._add_heartbeat(message)
                    else:
                        return
        finally:
            self.is_ending = True

    def _add_heartbeat(self, source: str) -> None:
        if self._last_heartbeats.get(source) == _SILENT:
            self._inbox.append((source, EStop(active=False)))
        self._last_heartbeats[source] = time.perf_counter()

    def _add_command(self, message: Message) -> None:
        """Queue a command. If one input floods the queue with motions, replace its latest one."""
        source, command = message
        from_source = [index for index, (name, _) in enumerate(self._inbox) if name == source]
        latest = from_source[-_MAX_MOTIONS_IN_A_ROW:]
        if len(latest) == _MAX_MOTIONS_IN_A_ROW and isinstance(command, Motion):
            queued = (self._inbox[index] for index in latest)
            if all(isinstance(earlier, Motion) for _, earlier in queued):
                del self._inbox[latest[-1]]
        self._inbox.append(message)

    def _write(self) -> None:
        while self._has_outgoing.wait():
            self._has_outgoing.clear()
            while self._outbox:
                message = self._outbox.popleft()
                if message is None:
                    return
                self._parent.send(message)
