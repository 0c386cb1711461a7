"""A program in either language, started on a robot."""

from __future__ import annotations

import sys
import threading
import time
import traceback
import types
from collections.abc import Callable, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Protocol

from armwright.files.input_record import record_file, record_missing
from armwright.files.installed import is_installed
from armwright.lab import program
from armwright.lab.calls import CALLS
from armwright.lab.errors import ProgramError
from armwright.lab.robot import Robot

SUFFIXES = (".mc", ".py")
MAX_OUTPUT = 200_000
"""In characters."""


class Program(Protocol):
    """A checked program. Another thread may ask where it is."""

    def run(self) -> None:
        """Up to its own end. Its on_tick functions are then the robot's to call."""

    def current_line(self) -> int | None:
        """The line that is running, such as the one that is calling the robot."""

    def busy_line(self) -> int | None:
        """A line of the loop that keeps it busy."""


def prepared(text: str, path: Path, robot: Robot, write: Callable[[str], object]) -> Program:
    """Check a program. `write` takes what printf prints."""
    if path.suffix.lower() == ".py":
        return _PythonProgram(text, path, robot)
    from armwright.lab.matrix_c.checker import check
    from armwright.lab.matrix_c.evaluator import Evaluator
    from armwright.lab.matrix_c.library import formatted
    from armwright.lab.matrix_c.syntax import parse

    printed = 0

    def printf(form: str, *values: object) -> None:
        nonlocal printed
        if printed <= MAX_OUTPUT:  # Formatting what is cut would only drag out an endless loop.
            output = formatted(form, *values)
            printed += len(output)
            write(output)

    def as_column(call: Callable[[], Any]) -> Callable[[], Any]:
        return lambda: (array := call()).reshape(len(array), -1)

    calls = {call.name: getattr(robot, call.name) for call in CALLS}
    calls |= {call.name: as_column(calls[call.name]) for call in CALLS if call.result == "matrix"}
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 25_000))
    return Evaluator(check(parse(text)), calls | {"printf": printf})


class _ImportRecorder:
    """An import finder that records the file of each module of the user's, and finds none."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and not is_installed(spec.origin):
            record_file(Path(spec.origin))


class _PythonProgram:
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
        sys.path.append(str(folder))  # Last, since a class may share a folder.
        sys.meta_path.insert(0, _ImportRecorder())
        program._running[:] = [self._robot]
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
        """In the innermost call that lasts, and not in a short one that the loop makes."""
        earlier = self._stack()
        time.sleep(0.3)
        return next((line for frame, line in self._stack().items() if frame in earlier), None)

    def _stack(self) -> dict[types.FrameType, int]:
        """The program's own calls and their lines, from the innermost."""
        stack = traceback.walk_stack(sys._current_frames()[self._thread])
        return {frame: line for frame, line in stack if frame.f_code.co_filename == str(self._path)}


def located(error: BaseException, path: Path) -> ProgramError:
    """At the last line of the program's own that it came through."""
    if not isinstance(found := error, ProgramError):
        text = {
            RecursionError: "A function calls itself without end. Give it a case that stops.",
            MemoryError: "The program needs too much memory. Use smaller arrays.",
        }
        kind = next((kind for kind in text if isinstance(error, kind)), None)
        found = ProgramError(
            text[kind] if kind else f"{type(error).__name__}: {str(error)[:500].rstrip('.')}."
        )
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
    if frames and found.line is None:
        found.line, found.column = frames[-1].lineno, (frames[-1].colno or 0) + 1
    return found
