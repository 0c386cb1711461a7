"""Messages between two processes, as pickles on a pair of pipes."""

from __future__ import annotations

import contextlib
import pickle
import threading
from collections.abc import Iterator
from typing import IO, Generic, TypeVar

Sent = TypeVar("Sent")
Received = TypeVar("Received")


class ChannelClosedError(EOFError):
    """The other process has ended or closed its pipe, or what it sent is not a whole message."""


class Channel(Generic[Sent, Received]):
    """One end of a two-way connection. Any thread may send, and one at a time may receive.

    `send` blocks while the pipe is full, and `receive` while it is empty. Code that must never
    wait, such as a control loop, has to leave both to other threads.

    Unpickling a message can run code, so a channel is no barrier against a hostile process.
    """

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._send_lock = threading.Lock()

    def send(self, message: Sent) -> None:
        """Send a message, or drop it if the channel is closed. Only `receive` reports closure.

        A message that can't be pickled raises its error here, and no part of it is sent.
        """
        data = pickle.dumps(message)
        # The ValueError comes from a pipe that this process has closed.
        with self._send_lock, contextlib.suppress(OSError, ValueError):
            self._outgoing.write(data)
            self._outgoing.flush()

    def receive(self) -> Received:
        """Wait for the next message. Raise `ChannelClosedError` if there will be no more."""
        try:
            return pickle.load(self._incoming)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise ChannelClosedError from error

    def messages(self) -> Iterator[Received]:
        """Yield each message as it comes, until there will be no more."""
        with contextlib.suppress(ChannelClosedError):
            while True:
                yield self.receive()

    def stop_sending(self) -> None:
        """Close the outgoing pipe, which ends the other process's `messages`."""
        with self._send_lock, contextlib.suppress(OSError):
            self._outgoing.close()

    def close(self) -> None:
        """Close both pipes. No other thread may be receiving."""
        with contextlib.suppress(OSError):
            self._incoming.close()
        self.stop_sending()
