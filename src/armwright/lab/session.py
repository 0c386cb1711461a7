"""A program that is running in its own process, and the canvas that it has painted so far."""

from __future__ import annotations

import contextlib
import math
import pickle
import threading
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armwright.compiler import Array
from armwright.lab.errors import ProgramError
from armwright.lab.painting import Painting
from armwright.lab.setup import LabSetup
from armwright.lab.spraying import Sprayer
from armwright.parsing import start_process

PATIENCE = 10.0
"""Real seconds that a program may run without a tick. In all it has twenty times as long."""


class Job(NamedTuple):
    text: str
    path: str
    setup: LabSetup
    patience: float


class Chunk(NamedTuple):
    rows: Array
    text: str


class Ending(NamedTuple):
    error: ProgramError | None
    notices: tuple[str, ...]


class Session:
    """It runs only as far as `allow` says. `ending` is None until it is over."""

    def __init__(self, text: str, path: Path, setup: LabSetup) -> None:
        self._path, self.setup, self.sprayer = path, setup, Sprayer(setup)
        self.ticks, self.q, self.output = 0, setup.start, ""
        self.ending: Ending | None = None
        self.gun = [math.nan] * 3
        count = len(setup.start)
        self._record = [np.array([[*setup.start, *[0.0] * count, *[math.nan] * (count + 3)]])]
        self._lock, self._heard = threading.Lock(), math.inf
        self._verdict: ProgramError | None = None
        self._process = start_process("armwright.lab.process")
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=self._watch, daemon=True).start()
        self._send(Job(text, str(path), setup, PATIENCE))

    def allow(self, ticks: float) -> None:
        self._send(ticks)

    def wait(self) -> None:
        while self._reader.is_alive():
            self._reader.join(0.2)

    def stop(self, reason: str = "The program was stopped.") -> None:
        self._verdict = self._verdict or ProgramError(reason)
        self._process.kill()

    def levels(self) -> Array:
        with self._lock:
            return self.sprayer.levels.copy()

    def painting(self) -> Painting:
        with self._lock:
            self._record = [np.concatenate(self._record)]
            record, levels, ending = self._record[0], self.sprayer.levels.copy(), self.ending
            missed = 1 - self.sprayer.landed / self.sprayer.sprayed if self.sprayer.sprayed else 0
        error, notices = ending or (None, ())
        notices += (f"{100 * missed:.0f} % of the paint missed the canvas",) * (missed > 0.5)
        return Painting(
            self._path,
            bool(ending and not error),
            error,
            self.output,
            notices,
            levels,
            record,
            self.setup,
        )

    def _send(self, item: Job | float) -> None:
        with contextlib.suppress(OSError, ValueError):
            pickle.dump(item, self._process.stdin)
            self._process.stdin.flush()

    def _watch(self) -> None:
        """For a program that is stuck where its own process can't interrupt it."""
        while self._reader.is_alive():
            if time.monotonic() - self._heard > 1.5 * PATIENCE:
                self.stop("The program is stuck in one long operation, so it was stopped.")
            self._reader.join(0.5)

    def _read(self) -> None:
        ending, count = None, len(self.q)
        try:
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                while (
                    isinstance(item := pickle.load(self._process.stdout), Chunk)
                    and not self._verdict
                ):
                    self._heard = math.inf
                    with self._lock:
                        if len(item.rows):
                            q = np.vstack([self.q, item.rows[:, :count]])
                            self.sprayer.spray(q[:-1], q[1:], item.rows[:, -3:])
                            self._record.append(item.rows)
                            self.gun = item.rows[-1, -3:].tolist()
                            self.ticks, self.q = self.ticks + len(item.rows), q[-1]
                        self.output += item.text
                    self._heard = time.monotonic()
                ending = item if isinstance(item, Ending) else None
        finally:
            self.stop("The program's process ended without warning.")
            self._process.wait()
            for pipe in (self._process.stdin, self._process.stdout):
                with contextlib.suppress(OSError):
                    pipe.close()
            if self._verdict:
                self._verdict.time = self.ticks * self.setup.tick
            self.ending = ending or Ending(self._verdict, ())
