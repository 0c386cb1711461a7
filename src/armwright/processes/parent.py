"""The child's side: connecting to the process that started this one."""

from __future__ import annotations

import os
from pathlib import Path

from armwright.processes.channel import Channel, Received, Sent

_STDIN = 0
_STDOUT = 1
_STDERR = 2


def connect_to_parent(*, discard_output: bool = False) -> Channel[Sent, Received]:
    """Return the child's end of the channel. Call it once, first thing in a child's `main`.

    The pipes arrive as standard input and output, and are moved off them, so that a user's code
    that reads or prints can't disturb the messages. From then on standard input is empty, and
    standard output goes to standard error or, with `discard_output`, nowhere.

    Windows needs the move too. There, loading a library such as SciPy's BLAS waits for any read
    of standard input to end, so a thread that listened on it would hang the process.
    """
    incoming = os.fdopen(os.dup(_STDIN), "rb")
    outgoing = os.fdopen(os.dup(_STDOUT), "wb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), _STDIN)
    if discard_output:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDOUT)
    else:
        os.dup2(_STDERR, _STDOUT)
    return Channel(incoming, outgoing)


def lower_priority() -> None:
    """Lower this process's scheduling priority. On Windows this does nothing."""
    if hasattr(os, "nice"):
        os.nice(10)
