"""Text and JSON for the terminal, and errors as exit statuses."""

from __future__ import annotations

import contextlib
import ctypes
import json
import logging
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import typer

from armwright.crashes import CRASH_STATUS, explain_crash
from armwright.errors import InputError
from armwright.progress import WAITING, Progress

PASS_STATUS = 0
FAIL_STATUS = 1
BAD_INPUT_STATUS = 2
_BROKEN_PIPE_STATUS = 141  # As a shell reports a program that SIGPIPE ended.

_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_json_streams: list[TextIO] = []
"""Standard output, while it is kept for JSON and none has been printed."""


def printable(text: str, *, error: bool = False) -> str:
    """Return text that the terminal can encode, and won't interpret as control codes."""
    encoding = (sys.stderr if error else sys.stdout).encoding or "utf-8"
    return _CONTROL_CHARACTER.sub(" ", text).encode(encoding, "replace").decode(encoding)


def say(text: str, *, error: bool = False) -> None:
    """Print a line safely on standard output or, with `error`, on standard error."""
    print(printable(text, error=error), file=sys.stderr if error else sys.stdout)


def say_notices(notices: Iterable[str]) -> None:
    """Print each notice as a sentence on standard error."""
    for notice in notices:
        say(f"notice: {notice}.", error=True)


def say_json(data: object) -> None:
    """Print JSON on standard output, also while `only_json` diverts everything else."""
    text = json.dumps(data, indent=2, allow_nan=False)
    stream = _json_streams.pop() if _json_streams else sys.stdout
    print(text, file=stream, flush=True)


@contextlib.contextmanager
def only_json() -> Iterator[None]:
    """Keep standard output for `say_json`. All else goes to standard error, a C library's too."""
    with contextlib.ExitStack() as stack:
        if sys.stdout is sys.__stdout__:
            _json_streams.append(stack.enter_context(_private_output()))
        else:  # Something has replaced it, such as a notebook or a test.
            _json_streams.append(sys.stdout)
        stack.callback(_json_streams.clear)
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        yield


@contextlib.contextmanager
def _private_output() -> Iterator[TextIO]:
    """Yield a stream to standard output. Meanwhile file descriptor 1 leads to standard error."""
    sys.stdout.flush()
    stream = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        yield stream
    finally:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)  # What C code printed may still be in its buffer.
        os.dup2(stream.fileno(), 1)
        with contextlib.suppress(OSError):  # `say_json` has already hit the same error.
            stream.close()


def align_columns(rows: Sequence[Sequence[str]], left: int) -> list[str]:
    """Return a line for each row. The first `left` columns align left, and the others right."""
    from rich.cells import cell_len

    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, text: str) -> str:
        gap = " " * (widths[column] - cell_len(text))
        return text + gap if column < left else gap + text

    return ["  ".join(padded(*cell) for cell in enumerate(row)) for row in cells]


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a function that shows a stage's name, the work done and the total work.

    The bar is on standard error, if that is a terminal. What a user's law prints goes there too.
    """
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    bar = progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    )
    task = bar.add_task("", visible=False)
    stages_seen: set[str] = set()

    def show(stage: str, done: int, total: int) -> None:
        if not done:
            bar.reset(task, total=total, description=stage, visible=True)
        # Without a bar, a wait for a cluster's workers would look like a hang.
        if stage == WAITING and bar.disable and stage not in stages_seen:
            say(f"{stage}...", error=True)
        stages_seen.add(stage)
        bar.update(task, completed=done)

    with contextlib.redirect_stdout(sys.stderr), bar:
        yield show


@contextlib.contextmanager
def reporting_errors() -> Iterator[None]:
    """End with a short message, and with a status that can't be taken for a verdict."""
    for package in ("mechanics", "simulation"):  # Their warnings are on their results too.
        logging.getLogger(f"armwright.{package}").setLevel(logging.ERROR)
    try:
        yield
        sys.stdout.flush()
    except (typer.Exit, typer.Abort, typer.TyperException, KeyboardInterrupt):
        raise
    except InputError as error:
        _say_error(error)
        raise typer.Exit(BAD_INPUT_STATUS) from None
    except BrokenPipeError:
        raise typer.Exit(_BROKEN_PIPE_STATUS) from None
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # The frames may hold the memory that ran out.
        _say_error(InputError(*explain_crash(error)))
        raise typer.Exit(CRASH_STATUS) from None


def _say_error(error: InputError) -> None:
    """Print an error, and its JSON too if JSON was asked for and none has been printed."""
    with contextlib.suppress(OSError):  # The exit status matters, even if nothing can be printed.
        say(f"error: {error}", error=True)
        if _json_streams:
            parts = {key: getattr(error, key) for key in ("file", "line", "key", "problem", "fix")}
            say_json({"version": 1, "passed": False, "error": parts})
