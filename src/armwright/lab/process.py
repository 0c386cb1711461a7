"""A program's own process, which has the clock too.

Standard input brings the job, and then each new tick that it may run up to. Standard output takes
the record and what the program prints, as they come, and last the `Ending`. All are pickled.
"""

from __future__ import annotations

import contextlib
import faulthandler
import io
import itertools
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

import numpy as np

from armwright.files.input_record import InputFiles
from armwright.lab.errors import ProgramError, endless
from armwright.lab.program_runner import MAX_OUTPUT, Program, located, prepared
from armwright.lab.robot import Robot
from armwright.lab.session import Chunk, Ending, Job
from armwright.lab.setup import LabSetup
from armwright.processes.child import take_standard_input

MAX_MEMORY = 2 * 1024**3
MAX_FOLLOWED = 100
"""How many of the files that a program reads are reported, so that their changes are seen."""
_CHUNK = 256


class _Robot(Robot):
    """It notes which line keeps the clock going, to name it if the time runs out."""

    def __init__(self, setup: LabSetup, current_line: Callable[[], int | None]) -> None:
        super().__init__(setup)
        self._current_line = current_line
        self._seconds_left = setup.time_limit
        self._on_tick_line: int | None = None
        self._polynomial_line: int | None = None

    @property
    def lasting_line(self) -> int | None:
        """The call of on_tick, or else that of the last polynomial to start in time."""
        return self._on_tick_line or self._polynomial_line

    def on_tick(self, function: Any) -> None:
        super().on_tick(function)
        self._on_tick_line = self._current_line()

    def queue_velocity_polynomials(self, P: Any, duration: Any) -> None:
        super().queue_velocity_polynomials(P, duration)
        if self._seconds_left >= 0:
            self._polynomial_line = self._current_line()
        self._seconds_left -= float(duration)


class _Run(io.TextIOBase):
    """It is the program's standard output too."""

    def __init__(self, job: Job, source: IO[bytes], sink: IO[bytes]) -> None:
        self._job = job
        self._source = source
        self._sink = sink
        self._path = Path(job.path)
        self._program: Program | None = None
        self._robot = _Robot(job.setup, self._current_line)
        self._stack_dump = job.stack_dump.open("wb")
        self._rows: list[list[float]] = []
        self._texts: list[str] = []
        self._written = 0
        self._inputs = InputFiles()
        self._allowed = 0.0
        self._lock = threading.RLock()
        self._granted = threading.Condition()
        self._ticked = time.monotonic()
        self._is_waiting = False
        self._seen_line: int | None = None

    def write(self, text: str) -> int:
        text = "" + text  # Bytes are the program's mistake.
        if self._written < MAX_OUTPUT:
            self._texts.append(text[: MAX_OUTPUT - self._written])
        self._written += len(text)
        return len(text)

    def run(self) -> NoReturn:
        faulthandler.enable(self._stack_dump)
        self._show_life()  # The parent watches from here on, and the first line may hang.
        for task in (self._listen, self._watch):
            threading.Thread(target=task, daemon=True).start()
        try:
            with _limited_memory(), self._inputs.recording_all_threads():
                self._program = prepared(self._job.text, self._path, self._robot, self.write)
                self._program.run()
                self._tick_to_the_end()
        except MemoryError as error:
            failure = located(error, self._path)
            failure.line = failure.line or self._seen_line  # A traceback needs memory too.
            self._end(failure)
        except BaseException as error:
            self._end(located(error, self._path))
        self._end(None)

    def _tick_to_the_end(self) -> None:
        robot = self._robot
        robot.begin()
        while not robot.is_finished:
            if robot.ticks >= self._allowed or len(self._rows) >= _CHUNK:
                self._wait()
            if robot.time() >= self._job.setup.time_limit - 1e-9:
                raise ProgramError(
                    "The time is up, and the program has not finished. Call finish() when it "
                    "is done, or raise `time_limit`.",
                    robot.lasting_line,
                )
            self._rows.append(robot.move())
            self._ticked = time.monotonic()
            robot.call_back()

    def _current_line(self) -> int | None:
        return self._program.current_line() if self._program else None

    def _busy_line(self) -> int | None:
        line = self._program.busy_line() if self._program else None
        return line or self._robot.lasting_line

    def _wait(self) -> None:
        self._is_waiting = True
        self._send()
        with self._granted:
            self._granted.wait_for(lambda: self._robot.ticks < self._allowed)
        self._ticked = time.monotonic()
        self._is_waiting = False

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                allowed = pickle.load(self._source)
                with self._granted:
                    self._allowed = allowed
                    self._granted.notify()
        os._exit(0)

    def _watch(self) -> None:
        """Ends a program that is stuck, or too slow."""
        patience = self._job.patience
        busy = 0.0
        while True:
            time.sleep(0.1)
            self._show_life()
            if self._is_waiting:
                continue
            self._seen_line = self._current_line() or self._seen_line
            busy += 0.1
            if busy > 20 * patience:
                text = f"The program has taken {20 * patience:g} s of real time, which is the most."
                self._end(ProgramError(text, self._busy_line()))
            if time.monotonic() - self._ticked > patience:
                self._end(endless(f"{patience:g} s", self._busy_line()))

    def _show_life(self) -> None:
        """If one long operation keeps this from coming again, the stack is dumped."""
        self._send()
        faulthandler.dump_traceback_later(self._job.patience, file=self._stack_dump)

    def _send(self, *more: Any) -> None:
        with self._lock:
            rows, texts = self._rows[:], self._texts[:]
            del self._rows[: len(rows)], self._texts[: len(texts)]
            sightings = dict(itertools.islice(self._inputs.sightings.copy().items(), MAX_FOLLOWED))
            for item in (Chunk(np.array(rows), "".join(texts), sightings), *more):
                pickle.dump(item, self._sink)
            self._sink.flush()

    def _end(self, error: ProgramError | None) -> NoReturn:
        robot, names = self._robot, self._job.setup.arm.joint_names
        if error and self._program:
            error.time = robot.time()
        notices = [
            f"'{names[j]}' was held back by its {cause} on {count:,} tick{'s' * (count > 1)}"
            for (j, cause), count in sorted(robot.joints.held.items())
        ]
        if self._written > MAX_OUTPUT:
            notices.append(f"the output is cut at {MAX_OUTPUT:,} characters")
        with self._lock, contextlib.suppress(OSError):
            self._send(Ending(error, (*robot.notices, *notices)))
        os._exit(0)


@contextlib.contextmanager
def _limited_memory() -> Iterator[None]:
    """To so much more than it has now, on Linux. Afterwards there is room to report an error."""
    if sys.platform != "linux":
        yield
        return
    import resource

    used = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGESIZE")
    before = resource.getrlimit(resource.RLIMIT_AS)
    hard = before[1]
    soft = used + MAX_MEMORY if hard < 0 else min(used + MAX_MEMORY, hard)
    resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def main() -> None:
    source = take_standard_input()
    sink = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    run = _Run(pickle.load(source), source, sink)
    sys.stdout = sys.stderr = run
    run.run()
