"""A program in either language, started on a robot."""

from __future__ import annotations

import sys
import threading
import time
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from armwright.files.input_record import record_missing
from armwright.lab import program
from armwright.lab.calls import CALLS
from armwright.lab.errors import ProgramError
from armwright.lab.robot import Robot
from armwright.type_aliases import Array
from armwright.user_code.import_watcher import record_imported_files

SUFFIXES = (".mc", ".py")
MAX_OUTPUT = 200_000
"""How many characters of a program's output are kept."""
_MAX_DETAIL = 500  # Characters of an exception's own message.
_RECURSION_LIMIT = 25_000  # Each call in Matrix/C takes many of Python's.
_LASTING_CALL = 0.3  # Seconds.


class Program(Protocol):
    """A checked program. Another thread may ask where it is."""

    def run(self) -> None:
        """Run the program to its own end. Its on_tick functions are then the robot's to call."""

    def current_line(self) -> int | None:
        """Return the line that is running, such as the one that is calling the robot."""

    def busy_line(self) -> int | None:
        """Return a line of the loop that keeps the program busy."""


def prepare_program(text: str, path: Path, robot: Robot, write: Callable[[str], object]) -> Program:
    """Check a program, and return it ready to run. `write` takes what printf prints."""
    if path.suffix.lower() == ".py":
        return _PythonProgram(text, path, robot)
    return _matrix_c_program(text, robot, write)


def _matrix_c_program(text: str, robot: Robot, write: Callable[[str], object]) -> Program:
    from armwright.lab.matrix_c.checker import check
    from armwright.lab.matrix_c.evaluator import Evaluator
    from armwright.lab.matrix_c.printf import formatted
    from armwright.lab.matrix_c.syntax import parse

    printed = 0

    def printf(form: str, *values: object) -> None:
        nonlocal printed
        if printed <= MAX_OUTPUT:  # Formatting discarded output would only slow an endless loop.
            output = formatted(form, *values)
            printed += len(output)
            write(output)

    functions = {}
    for call in CALLS:
        method = getattr(robot, call.name)
        functions[call.name] = _returning_matrix(method) if call.result == "matrix" else method
    functions["printf"] = printf
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    return Evaluator(check(parse(text)), functions)


def _returning_matrix(method: Callable[[], Array]) -> Callable[[], Array]:
    """Wrap a robot's method so that it returns a vector as a column, as Matrix/C needs."""

    def call() -> Array:
        array = method()
        return array.reshape(len(array), -1)

    return call


class _PythonProgram:
    """A program in Python, which runs as the `__main__` of this process."""

    def __init__(self, text: str, path: Path, robot: Robot) -> None:
        self._path = path
        self._robot = robot
        self._thread = threading.get_ident()
        try:
            self._code = compile(text, str(path), "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise ProgramError(
                f"{type(error).__name__}: {getattr(error, 'msg', error)}.",
                getattr(error, "lineno", None),
                getattr(error, "offset", None),
            ) from None

    def run(self) -> None:
        module = types.ModuleType("__main__")
        module.__file__ = str(self._path)
        sys.modules["__main__"] = module
        sys.argv = [str(self._path)]
        folder = self._path.parent.resolve()
        sys.path.append(str(folder))  # Last, since a whole class of students may share a folder.
        record_imported_files()
        program.connect(self._robot)
        try:
            exec(self._code, vars(module))
        except ModuleNotFoundError as error:
            module_file = str(error.name).replace(".", "/") + ".py"
            record_missing(folder / module_file)
            raise
        except SystemExit as ending:
            if ending.code:
                raise

    def current_line(self) -> int | None:
        return next(iter(self._stack().values()), None)

    def busy_line(self) -> int | None:
        """Return the line in the innermost long-running call, not in a short call that it makes."""
        earlier = self._stack()
        time.sleep(_LASTING_CALL)
        return next((line for frame, line in self._stack().items() if frame in earlier), None)

    def _stack(self) -> dict[types.FrameType, int]:
        """Return the program's own calls and their lines, from the innermost."""
        innermost = sys._current_frames()[self._thread]  # noqa: SLF001  (Python documents it.)
        stack = traceback.walk_stack(innermost)
        return {frame: line for frame, line in stack if frame.f_code.co_filename == str(self._path)}


def as_program_error(error: BaseException, path: Path) -> ProgramError:
    """Return an exception as an error at the last line of the program that it came through."""
    failure = error if isinstance(error, ProgramError) else ProgramError(_explain(error))
    stack = traceback.extract_tb(error.__traceback__)
    own_frames = [frame for frame in stack if frame.filename == str(path)]
    if own_frames and failure.line is None:
        innermost = own_frames[-1]
        failure.line = innermost.lineno
        failure.column = (innermost.colno or 0) + 1
    return failure


def _explain(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "A function calls itself without end. Give it a case that stops."
    if isinstance(error, MemoryError):
        return "The program needs too much memory. Use smaller arrays."
    detail = str(error)[:_MAX_DETAIL].rstrip(".")
    return f"{type(error).__name__}: {detail}."
