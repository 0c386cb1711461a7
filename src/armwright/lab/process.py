"""A program's own process, which also runs the simulated clock.

Its `Session` sends a `Request`, and then each new tick that the program may run up to. The process
sends its `Progress` as it goes, and last the `Ending`.
"""

from __future__ import annotations

import contextlib
import faulthandler
import io
import itertools
import mmap
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from armwright.files.input_record import InputFiles
from armwright.lab.errors import ProgramError, endless_loop_error
from armwright.lab.program_runner import MAX_OUTPUT, Program, as_program_error, prepare_program
from armwright.lab.robot import Robot
from armwright.lab.session import Ending, Progress, Request
from armwright.lab.setup import LabSetup
from armwright.processes.channel import Channel
from armwright.processes.parent import connect_to_parent

_Item = TypeVar("_Item")

MAX_MEMORY = 2 * 1024**3
"""How many bytes a program may add to its process."""
MAX_FOLLOWED = 100
"""How many of the files that a program reads are reported, so that their changes are seen."""
_RESERVED_MEMORY = 16 * 1024**2
_MAX_UNSENT_TICKS = 256
_WATCH_INTERVAL = 0.1  # Seconds.
_TOTAL_PATIENCE = 20  # A program's real time in all, as a multiple of the time without a tick.


class _LineNotingRobot(Robot):
    """A robot that notes which line keeps the clock going, to name it if the time runs out."""

    def __init__(self, setup: LabSetup, current_line: Callable[[], int | None]) -> None:
        super().__init__(setup)
        self._current_line = current_line
        self._seconds_left = setup.time_limit
        self._on_tick_line: int | None = None
        self._polynomial_line: int | None = None

    @property
    def lasting_line(self) -> int | None:
        """The line that called on_tick, or else queued the last polynomial to start in time."""
        return self._on_tick_line or self._polynomial_line

    def on_tick(self, function: Callable[[], object]) -> None:
        super().on_tick(function)
        self._on_tick_line = self._current_line()

    def queue_velocity_polynomials(self, P: ArrayLike, duration: float) -> None:
        super().queue_velocity_polynomials(P, duration)
        if self._seconds_left >= 0:
            self._polynomial_line = self._current_line()
        self._seconds_left -= float(duration)


class _Output(io.TextIOBase):
    """The program's standard output and error. Text past `MAX_OUTPUT` is counted, and not kept."""

    def __init__(self) -> None:
        self.length = 0
        self._unsent: list[str] = []

    def write(self, text: str) -> int:
        text = "" + text  # This raises a TypeError for bytes, at the program's own line.
        if self.length < MAX_OUTPUT:
            self._unsent.append(text[: MAX_OUTPUT - self.length])
        self.length += len(text)
        return len(text)

    def take(self) -> str:
        """Return what has been written since the last call."""
        return "".join(_drain(self._unsent))


class _Run:
    """One run of a program. The main thread runs it, one thread listens, and one watches it."""

    def __init__(
        self, request: Request, session: Channel[Progress | Ending, float], output: _Output
    ) -> None:
        self._request = request
        self._session = session
        self._output = output
        self._path = Path(request.path)
        self._program: Program | None = None
        self._robot = _LineNotingRobot(request.setup, self._current_line)
        self._stack_dump = request.stack_dump.open("wb")
        self._unsent_rows: list[list[float]] = []
        self._inputs = InputFiles()
        self._allowed_ticks = 0.0
        self._allowance_changed = threading.Condition()
        self._send_lock = threading.RLock()  # It keeps the progress from two threads in order.
        self._last_tick_at = time.monotonic()
        self._is_waiting = False
        self._last_seen_line: int | None = None

    def run(self) -> NoReturn:
        """Run the program, send its ending, and exit."""
        faulthandler.enable(self._stack_dump)
        self._send_heartbeat()  # The parent watches from here on, and the first line may hang.
        for task in (self._listen, self._watch):
            threading.Thread(target=task, daemon=True).start()
        try:
            self._run_in_limited_memory()
        except MemoryError as error:
            failure = as_program_error(error, self._path)
            failure.line = failure.line or self._last_seen_line  # A traceback needs memory too.
            self._end(failure)
        except BaseException as error:
            self._end(as_program_error(error, self._path))
        self._end(None)

    def _run_in_limited_memory(self) -> None:
        # Even lifting the limit takes memory, and the program may leave none. So some is held
        # back, and is released first, by a call that allocates nothing.
        reserve = mmap.mmap(-1, _RESERVED_MEMORY)
        with _limited_memory(), self._inputs.recording_all_threads():
            try:
                self._program = prepare_program(
                    self._request.text, self._path, self._robot, self._output.write
                )
                self._program.run()
                self._tick_to_the_end()
            finally:
                reserve.close()

    def _tick_to_the_end(self) -> None:
        robot = self._robot
        end_time = self._request.setup.time_limit - 1e-9  # Less an allowance for rounding.
        robot.begin()
        while not robot.is_finished:
            if robot.ticks >= self._allowed_ticks or len(self._unsent_rows) >= _MAX_UNSENT_TICKS:
                self._send_and_wait()
            if robot.time() >= end_time:
                raise ProgramError(
                    "The time is up, and the program has not finished. Call finish() when it "
                    "is done, or raise `time_limit`.",
                    robot.lasting_line,
                )
            self._unsent_rows.append(robot.move())
            self._last_tick_at = time.monotonic()
            robot.call_back()

    def _current_line(self) -> int | None:
        return self._program.current_line() if self._program else None

    def _busy_line(self) -> int | None:
        line = self._program.busy_line() if self._program else None
        return line or self._robot.lasting_line

    def _send_and_wait(self) -> None:
        """Send the progress, and wait until the next tick is allowed. That time is not counted."""
        self._is_waiting = True
        self._send_progress()
        with self._allowance_changed:
            self._allowance_changed.wait_for(lambda: self._robot.ticks < self._allowed_ticks)
        self._last_tick_at = time.monotonic()
        self._is_waiting = False

    def _listen(self) -> None:
        """Take each new allowance of ticks, and exit when the parent does."""
        for allowed_ticks in self._session.messages():
            with self._allowance_changed:
                self._allowed_ticks = allowed_ticks
                self._allowance_changed.notify()
        os._exit(0)

    def _watch(self) -> None:
        """End a program that is stuck, or too slow."""
        patience = self._request.patience
        max_busy = _TOTAL_PATIENCE * patience
        busy = 0.0
        while True:
            time.sleep(_WATCH_INTERVAL)
            self._send_heartbeat()
            if self._is_waiting:
                continue
            self._last_seen_line = self._current_line() or self._last_seen_line
            busy += _WATCH_INTERVAL
            if busy > max_busy:
                text = f"The program has taken {max_busy:g} s of real time, which is the most."
                self._end(ProgramError(text, self._busy_line()))
            if time.monotonic() - self._last_tick_at > patience:
                self._end(endless_loop_error(f"{patience:g} s", self._busy_line()))

    def _send_heartbeat(self) -> None:
        """Send the progress. If one long operation holds up the next call, the stack is dumped."""
        self._send_progress()
        faulthandler.dump_traceback_later(self._request.patience, file=self._stack_dump)

    def _send_progress(self) -> None:
        with self._send_lock:
            rows = np.array(_drain(self._unsent_rows))
            sightings = dict(itertools.islice(self._inputs.sightings.copy().items(), MAX_FOLLOWED))
            self._session.send(Progress(rows, self._output.take(), sightings))

    def _end(self, error: ProgramError | None) -> NoReturn:
        if error and self._program:
            error.time = self._robot.time()
        ending = Ending(error, self._notices())
        with self._send_lock:
            self._send_progress()
            self._session.send(ending)
        os._exit(0)

    def _notices(self) -> tuple[str, ...]:
        names = self._request.setup.arm.joint_names
        notices = list(self._robot.notices)
        for (joint, cause), count in sorted(self._robot.joints.held.items()):
            ticks = "ticks" if count > 1 else "tick"
            notices.append(f"'{names[joint]}' was held back by its {cause} on {count:,} {ticks}")
        if self._output.length > MAX_OUTPUT:
            notices.append(f"the output is cut at {MAX_OUTPUT:,} characters")
        return tuple(notices)


def _drain(items: list[_Item]) -> list[_Item]:
    """Remove and return a list's items. Any that another thread appends meanwhile stay in it."""
    taken = items[:]
    del items[: len(taken)]
    return taken


@contextlib.contextmanager
def _limited_memory() -> Iterator[None]:
    """Let the process grow by only `MAX_MEMORY`, on Linux.

    The limit is lifted afterwards, so that there is room to report an error.
    """
    if sys.platform != "linux":
        yield
        return
    import resource

    pages = int(Path("/proc/self/statm").read_text().split()[0])
    soft = pages * os.sysconf("SC_PAGESIZE") + MAX_MEMORY
    usual_soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if hard >= 0:  # A negative limit means that there is none.
        soft = min(soft, hard)
    resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (usual_soft, hard))


def main() -> None:
    """Run the program that the `Session` sends."""
    # The first message is the `Request`, and every later one is a number.
    session: Channel[Progress | Ending, float] = connect_to_parent(discard_output=True)
    request = cast(Request, session.receive())
    output = _Output()
    run = _Run(request, session, output)
    sys.stdout = output
    sys.stderr = output
    run.run()
