"""Text for the terminal, and errors as exit status 2."""

from __future__ import annotations

import contextlib
import json
import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence

import typer

from armwright.parsing import InputError

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(text: str, *, error: bool = False) -> str:
    """Text that the terminal can show, and won't take for a command."""
    encoding = (sys.stderr if error else sys.stdout).encoding or "utf-8"
    return _CONTROL.sub(" ", text).encode(encoding, "replace").decode(encoding)


def say(text: str, *, error: bool = False) -> None:
    print(plain(text, error=error), file=sys.stderr if error else sys.stdout)


def aligned(rows: Sequence[Sequence[str]], left: int) -> list[str]:
    """Lines with their columns lined up: the first `left` on the left, the others on the right."""
    from rich.cells import cell_len

    cells = [list(map(plain, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, text: str) -> str:
        gap = " " * (widths[column] - cell_len(text))
        return text + gap if column < left else gap + text

    return ["  ".join(padded(*cell) for cell in enumerate(row)) for row in cells]


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """On standard error, if that is a terminal. What a user's law prints goes there too."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    bar = progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    )
    task, stages = bar.add_task("", visible=False), set()

    def show(stage: str, done: int, total: int) -> None:
        if not done:
            bar.reset(task, total=total, description=stage, visible=True)
        if stage.startswith("waiting") and bar.disable and stage not in stages:
            say(f"{stage}...", error=True)
        stages.add(stage)
        bar.update(task, completed=done)

    with contextlib.redirect_stdout(sys.stderr), bar:
        yield show


@contextlib.contextmanager
def reporting_errors(as_json: bool = False) -> Iterator[None]:
    for package in ("mechanics", "simulation"):  # Their warnings are on their results too.
        logging.getLogger(f"armwright.{package}").setLevel(logging.ERROR)
    try:
        yield
    except InputError as error:
        say(f"error: {error}", error=True)
        if as_json:
            parts = {key: getattr(error, key) for key in ("file", "line", "key", "problem", "fix")}
            say(json.dumps({"version": 1, "passed": False, "error": parts}, indent=2))
        raise typer.Exit(2) from None
