"""A program that is running in its own process, and the canvas that it has painted so far."""

from __future__ import annotations

import contextlib
import math
import pickle
import re
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armwright.files.input_record import InputFiles
from armwright.lab.errors import ProgramError
from armwright.lab.painting import Painting
from armwright.lab.setup import LabSetup
from armwright.lab.spray import Sprayer
from armwright.processes.child import start_process
from armwright.type_aliases import Array

PATIENCE = 10.0
"""Real seconds that a program may run without a tick. In all it has twenty times as long."""


class Job(NamedTuple):
    text: str
    path: str
    setup: LabSetup
    patience: float
    stack_dump: Path
    """Takes the stack of an interpreter that hangs or crashes, and so can't send it."""


class Chunk(NamedTuple):
    rows: Array
    text: str
    sightings: dict[Path, str]
    """The checksum of each file that the program has imported or read so far."""


class Ending(NamedTuple):
    """How a program ended: it finished, it had an `error`, or `Session.stop` stopped it."""

    error: ProgramError | None
    notices: tuple[str, ...] = ()
    is_stopped: bool = False

    @property
    def is_finished(self) -> bool:
        return self.error is None and not self.is_stopped


class Session:
    """It runs only as far as `allow` says. `ending` is None until it is over.

    The `sightings` of `inputs` are the files that a program in Python has imported or read.
    """

    def __init__(self, text: str, path: Path, setup: LabSetup) -> None:
        self._path = path
        self.setup = setup
        self.sprayer = Sprayer(setup)
        self.ticks = 0
        self.q = setup.start
        self.output = ""
        self.inputs = InputFiles()
        self.ending: Ending | None = None
        self.gun = [math.nan] * 3
        count = len(setup.start)
        self._record = [np.array([[*setup.start, *[0.0] * count, *[math.nan] * (count + 3)]])]
        self._lock = threading.Lock()
        self._chunks = 0
        self._is_listening = False
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._stack_dump = Path(self._scratch.name, "stack.txt")
        self._forced: Ending | None = None
        self._process = start_process("armwright.lab.process")
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=self._watch, daemon=True).start()
        self._send(Job(text, str(path), setup, PATIENCE, self._stack_dump))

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
        """For a program that is stuck where its own process can't interrupt it.

        It counts its own waits, so a stall of this process is not held against the program.
        """
        silence = 0.0
        heard = 0
        while self._reader.is_alive():
            self._reader.join(0.5)
            if self._chunks > heard or not self._is_listening:
                silence = 0.0
            else:
                silence += 0.5
            heard = self._chunks
            if silence >= 1.2 * PATIENCE:
                message = "The program is stuck in one long operation, so it was stopped."
                self._kill(Ending(ProgramError(message)))

    def _read(self) -> None:
        ending = None
        try:
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                item = pickle.load(self._process.stdout)
                while isinstance(item, Chunk) and not self._forced:
                    self._is_listening = False
                    self._take(item)
                    self._is_listening = True
                    item = pickle.load(self._process.stdout)
                if isinstance(item, Ending):
                    ending = item
        finally:
            self._kill(Ending(ProgramError("The program's process ended without warning.")))
            self._process.wait()
            for pipe in (self._process.stdin, self._process.stdout):
                with contextlib.suppress(OSError):
                    pipe.close()
            if self._forced and self._forced.error:
                self._forced.error.time = self.ticks * self.setup.tick
                self._forced.error.line = self._dumped_line()
            self._scratch.cleanup()
            self.ending = ending or self._forced

    def _take(self, chunk: Chunk) -> None:
        with self._lock:
            self.inputs.sightings = chunk.sightings
            if len(chunk.rows):
                q = np.vstack([self.q, chunk.rows[:, : len(self.q)]])
                self.sprayer.spray(q[:-1], q[1:], chunk.rows[:, -3:])
                self._record.append(chunk.rows)
                self.gun = chunk.rows[-1, -3:].tolist()
                self.q = q[-1]
                self.ticks += len(chunk.rows)
            self.output += chunk.text
            self._chunks += 1

    def _dumped_line(self) -> int | None:
        """Where a program in Python was when its interpreter hung or crashed."""
        if not self._stack_dump.exists():
            return None
        name = str(self._path).encode("ascii", "backslashreplace")  # As faulthandler writes it.
        found = re.search(rb'"%s", line (\d+)' % re.escape(name), self._stack_dump.read_bytes())
        return int(found[1]) if found else None
