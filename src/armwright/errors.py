"""The error for bad input, and the wording that such errors share."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """Where something was written. Any part may be unknown."""

    file: str | None = None
    line: int | None = None
    key: str | None = None

    def __str__(self) -> str:
        file = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(part for part in (file, self.key) if part)

    def error(self, problem: str, fix: str) -> InputError:
        return InputError(problem, fix, file=self.file, line=self.line, key=self.key)


class InputError(ValueError):
    """A file, a setting or an argument is wrong. Says where, what, and how to mend it."""

    _example: str | None = None
    """For a key that is missing, a value that it could have, as YAML."""

    def __init__(
        self,
        problem: str,
        fix: str,
        *,
        file: str | None = None,
        line: int | None = None,
        key: str | None = None,
    ) -> None:
        super().__init__(problem, fix)
        self.problem, self.fix = problem, fix
        self.file, self.line, self.key = file, line, key

    def __str__(self) -> str:
        place = str(Place(self.file, self.line, self.key))
        return f"{place}{': ' if place else ''}{self.problem}. {self.fix}"


def folded(name: str) -> str:
    """A name without the differences that people don't mean: case, and space, _ or -."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def match(name: str, choices: Iterable[str]) -> str | None:
    """The choice that a name spells, exactly or as the only one that folds to the same."""
    choices = list(choices)
    if name in choices:
        return name
    alike = [choice for choice in choices if folded(choice) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def nearest(name: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """The choice that a name is most likely a misspelling of, if any."""
    by_fold = {folded(choice): choice for choice in choices}
    near = difflib.get_close_matches(folded(name)[:100], by_fold, n=1, cutoff=likeness)
    return by_fold[near[0]] if near else None


def suggest(name: str, choices: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest choice, if one is near, and the valid ones."""
    names = list(choices)
    if not names:
        return "There are none to choose from."
    near = nearest(name, names)
    listing = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return (f"Did you mean '{near}'? " if near else "") + f"Choose from: {listing}."


def quoted(text: str) -> str:
    """A user's text, short enough for a message."""
    return repr(str(text) if len(text) <= 60 else text[:57] + "...")
