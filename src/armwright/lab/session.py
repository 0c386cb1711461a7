"""A program that is running in its own process, and the canvas that it has painted so far."""

from __future__ import annotations

import math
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
from armwright.processes.child import ChildProcess
from armwright.type_aliases import Array

PATIENCE = 10.0
"""For how many real seconds a program may run without a tick. In all it has twenty times that."""
_WATCH_INTERVAL = 0.5  # Seconds.
_GUN_COLUMNS = 3  # The flow, and the nozzle's height and width.


class Request(NamedTuple):
    """The first message to a program's process. Each later one is a tick that it may run up to."""

    text: str
    path: str
    setup: LabSetup
    patience: float
    stack_dump: Path
    """The file for the stack of an interpreter that hangs or crashes, and so can't send it."""


class Progress(NamedTuple):
    """What a program has done since its last message."""

    rows: Array
    """A row for each tick: the joints' positions, velocities and torques, and then the gun."""
    output: str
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
    """Starts a program, which then runs only as far as `allow` lets it.

    Attributes:
        setup: The lab's set-up.
        sprayer: The canvas so far.
        ticks: How many ticks have run.
        q: The latest joint positions.
        gun: The latest flow, and height and width of the nozzle. The flow is NaN while it is off.
        output: What the program has printed.
        inputs: Its `sightings` are the files that a program in Python has imported or read.
        ending: How the program ended, or None until it is over.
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
        self.gun = [math.nan] * _GUN_COLUMNS
        qd = [0.0] * len(self.q)
        torque = [math.nan] * len(self.q)
        self._record = [np.array([[*self.q, *qd, *torque, *self.gun]])]
        self._lock = threading.Lock()
        self._message_count = 0
        self._is_listening = False
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._stack_dump = Path(self._scratch.name, "stack.txt")
        self._forced_ending: Ending | None = None
        self._process: ChildProcess[Request | float, Progress | Ending] = ChildProcess(
            "armwright.lab.process"
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=self._kill_if_silent, daemon=True).start()
        self._process.send(Request(text, str(path), setup, PATIENCE, self._stack_dump))

    def allow(self, ticks: float) -> None:
        """Let the program run until it has done this many ticks in all, which may be infinite."""
        self._process.send(ticks)

    def wait(self) -> None:
        """Block until the program is over."""
        while self._reader.is_alive():
            self._reader.join(0.2)

    def stop(self) -> None:
        """End the program on purpose, which is no error. One that is over keeps its ending."""
        self._kill(Ending(None, ("the program was stopped before its end",), is_stopped=True))

    def levels(self) -> Array:
        """Return a copy of the canvas's levels of paint."""
        with self._lock:
            return self.sprayer.levels.copy()

    def painting(self) -> Painting:
        """Return the result so far. The program may still be running."""
        with self._lock:
            record = np.concatenate(self._record)
            self._record = [record]
            levels = self.sprayer.levels.copy()
            ending = self.ending
            missed = 1 - self.sprayer.landed / self.sprayer.sprayed if self.sprayer.sprayed else 0
        notices = ending.notices if ending else ()
        if missed > 0.5:
            notices += (f"{100 * missed:.0f} % of the paint missed the canvas",)
        return Painting(
            program=self._path,
            finished=ending is not None and ending.is_finished,
            error=ending.error if ending else None,
            output=self.output,
            notices=notices,
            levels=levels,
            _record=record,
            setup=self.setup,
        )

    def _kill(self, ending: Ending) -> None:
        """Kill the process. The first such ending counts, unless the process sent its own."""
        if self._forced_ending is None:
            self._forced_ending = ending
        self._process.kill()

    def _kill_if_silent(self) -> None:
        """Kill a program that is stuck where its own process can't interrupt it.

        This counts its own waits and reads no clock, so a stall of this process is not held
        against the program.
        """
        silence = 0.0
        last_count = 0
        while self._reader.is_alive():
            self._reader.join(_WATCH_INTERVAL)
            if self._message_count > last_count or not self._is_listening:
                silence = 0.0
            else:
                silence += _WATCH_INTERVAL
            last_count = self._message_count
            # The margin gives the process time to end itself, or at least to dump its stack.
            if silence >= 1.2 * PATIENCE:
                message = "The program is stuck in one long operation, so it was stopped."
                self._kill(Ending(ProgramError(message)))

    def _read(self) -> None:
        """Follow the program to its end, and clean up after it. This runs in the reader thread."""
        sent_ending = None
        try:
            sent_ending = self._follow_progress()
        finally:
            self._kill(Ending(ProgramError("The program's process ended without warning.")))
            self._process.wait()
            self._process.close()
            forced = self._forced_ending
            if forced and forced.error:
                forced.error.time = self.ticks * self.setup.tick
                forced.error.line = self._dumped_line()
            self._scratch.cleanup()
            self.ending = sent_ending or forced

    def _follow_progress(self) -> Ending | None:
        """Take in the program's progress, and return the ending that it sends, if it sends one."""
        for message in self._process.messages():
            if isinstance(message, Ending):
                return message
            if not isinstance(message, Progress) or self._forced_ending:
                break
            self._is_listening = False
            self._add(message)
            self._is_listening = True
        return None

    def _add(self, progress: Progress) -> None:
        rows = progress.rows
        with self._lock:
            self.inputs.sightings = progress.sightings
            if len(rows):
                q = np.vstack([self.q, rows[:, : len(self.q)]])
                gun = rows[:, -_GUN_COLUMNS:]
                self.sprayer.spray(q[:-1], q[1:], gun)
                self._record.append(rows)
                self.gun = gun[-1].tolist()
                self.q = q[-1]
                self.ticks += len(rows)
            self.output += progress.output
            self._message_count += 1

    def _dumped_line(self) -> int | None:
        """Return the line at which a program in Python hung or crashed its interpreter."""
        if not self._stack_dump.exists():
            return None
        name = str(self._path).encode("ascii", "backslashreplace")  # As faulthandler writes it.
        found = re.search(rb'"%s", line (\d+)' % re.escape(name), self._stack_dump.read_bytes())
        return int(found[1]) if found else None
