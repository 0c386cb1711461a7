"""A program in either language, started on a robot."""

from __future__ import annotations

import sys
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from armwright.lab import program
from armwright.lab.calls import CALLS
from armwright.lab.errors import ProgramError
from armwright.lab.robot import Robot

SUFFIXES = (".mc", ".py")


def prepared(
    text: str, path: Path, robot: Robot, write: Callable[[str], Any]
) -> Callable[[], None]:
    """Checks the program, and gives the function that runs it to its end."""
    if path.suffix.lower() == ".py":
        return _python(text, path, robot)
    from armwright.lab.matrix_c.checker import check
    from armwright.lab.matrix_c.evaluator import Evaluator
    from armwright.lab.matrix_c.syntax import parse

    def as_column(call: Callable[[], Any]) -> Callable[[], Any]:
        return lambda: (array := call()).reshape(len(array), -1)

    calls = {call.name: getattr(robot, call.name) for call in CALLS}
    calls |= {call.name: as_column(calls[call.name]) for call in CALLS if call.result == "matrix"}
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 25_000))
    return Evaluator(check(parse(text)), calls | {"printf": write}).run


def _python(text: str, path: Path, robot: Robot) -> Callable[[], None]:
    try:
        code = compile(text, str(path), "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        where = getattr(error, "lineno", None), getattr(error, "offset", None)
        raise ProgramError(
            f"{type(error).__name__}: {getattr(error, 'msg', error)}.", *where
        ) from None

    def run() -> None:
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        module.__file__, sys.argv, program._running[:] = str(path), [str(path)], [robot]
        sys.path.append(str(path.parent.resolve()))  # Last, since a class may share a folder.
        try:
            exec(code, vars(module))
        except SystemExit as ending:
            if ending.code:
                raise

    return run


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
