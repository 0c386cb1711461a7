"""Trying a user's code without showing what it prints."""

from __future__ import annotations

import contextlib
import io
import sys
import threading
from collections.abc import Iterator
from typing import TextIO


class _Filter(io.TextIOBase):
    """Standard output that drops what some threads write, and passes on the rest."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.silenced: list[int] = []

    def write(self, text: str) -> int:
        if threading.get_ident() in self.silenced:
            return len(text)
        return self.stream.write(text)

    def flush(self) -> None:
        self.stream.flush()


_LOCK = threading.Lock()


@contextlib.contextmanager
def without_output() -> Iterator[None]:
    """Drop what this thread prints. Unlike `redirect_stdout`, it is safe in several threads."""
    thread = threading.get_ident()
    with _LOCK:
        output = sys.stdout if isinstance(sys.stdout, _Filter) else _Filter(sys.stdout)
        output.silenced.append(thread)
        sys.stdout = output
    try:
        yield
    finally:
        with _LOCK:
            output.silenced.remove(thread)
            if not output.silenced and sys.stdout is output:
                sys.stdout = output.stream
