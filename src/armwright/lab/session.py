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
    """How a program ended: it finished, it had an `error`, or `Session.stop` stopped it."""

    error: ProgramError | None
    notices: tuple[str, ...] = ()
    is_stopped: bool = False

    @property
    def is_finished(self) -> bool:
        return self.error is None and not self.is_stopped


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
        self._forced: Ending | None = None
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

    def stop(self) -> None:
        """End the program on purpose, which is no error. One that is over keeps its ending."""
        self._kill(Ending(None, ("the program was stopped before its end",), is_stopped=True))

    def levels(self) -> Array:
        with self._lock:
            return self.sprayer.levels.copy()

    def painting(self) -> Painting:
        with self._lock:
            self._record = [np.concatenate(self._record)]
            record, levels, ending = self._record[0], self.sprayer.levels.copy(), self.ending
            missed = 1 - self.sprayer.landed / self.sprayer.sprayed if self.sprayer.sprayed else 0
        notices = ending.notices if ending else ()
        if missed > 0.5:
            notices += (f"{100 * missed:.0f} % of the paint missed the canvas",)
        return Painting(
            self._path,
            ending is not None and ending.is_finished,
            ending.error if ending else None,
            self.output,
            notices,
            levels,
            record,
            self.setup,
        )

    def _kill(self, ending: Ending) -> None:
        self._forced = self._forced or ending
        self._process.kill()

    def _send(self, item: Job | float) -> None:
        with contextlib.suppress(OSError, ValueError):
            pickle.dump(item, self._process.stdin)
            self._process.stdin.flush()

    def _watch(self) -> None:
        """For a program that is stuck where its own process can't interrupt it."""
        while self._reader.is_alive():
            if time.monotonic() - self._heard > 1.5 * PATIENCE:
                message = "The program is stuck in one long operation, so it was stopped."
                self._kill(Ending(ProgramError(message)))
            self._reader.join(0.5)

    def _read(self) -> None:
        ending, count = None, len(self.q)
        try:
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                while (
                    isinstance(item := pickle.load(self._process.stdout), Chunk)
                    and not self._forced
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
            self._kill(Ending(ProgramError("The program's process ended without warning.")))
            self._process.wait()
            for pipe in (self._process.stdin, self._process.stdout):
                with contextlib.suppress(OSError):
                    pipe.close()
            if self._forced and self._forced.error:
                self._forced.error.time = self.ticks * self.setup.tick
            self.ending = ending or self._forced
