"""Text for the terminal, and errors as exit status 2."""

from __future__ import annotations

import contextlib
import json
import logging
import re
import sys
from collections.abc import Iterator

import typer

from armwright.parsing import InputError

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(text: str, *, error: bool = False) -> str:
    """Text that the terminal can show, and won't take for a command."""
    encoding = (sys.stderr if error else sys.stdout).encoding or "utf-8"
    return _CONTROL.sub(" ", text).encode(encoding, "replace").decode(encoding)


def say(text: str, *, error: bool = False) -> None:
    print(plain(text, error=error), file=sys.stderr if error else sys.stdout)


@contextlib.contextmanager
def reporting_errors(as_json: bool = False) -> Iterator[None]:
    # The simulation's warnings come back as notices on its results, once each.
    logging.getLogger("armwright.simulation").setLevel(logging.ERROR)
    try:
        yield
    except InputError as error:
        say(f"error: {error}", error=True)
        if as_json:
            parts = {key: getattr(error, key) for key in ("file", "line", "key", "problem", "fix")}
            say(json.dumps({"version": 1, "passed": False, "error": parts}, indent=2))
        raise typer.Exit(2) from None
