"""The error for bad input, and the wording that such errors share."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

_MAX_COMPARED = 100  # Characters of a name.
_MAX_LISTED = 40  # Choices in a message.
_MAX_QUOTED = 60  # Characters of a user's text in a message.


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
        """Return the error for a problem at this place."""
        return InputError(problem, fix, file=self.file, line=self.line, key=self.key)

    def missing_key_error(self, example: str) -> InputError:
        """Return the error for a required key that is absent, given a value for it as YAML."""
        name = (self.key or "").rpartition(".")[2]
        return InputError(
            "is missing",
            f"Add it, such as `{name}: {example}`.",
            file=self.file,
            line=self.line,
            key=self.key,
            _example=example,
        )


class InputError(ValueError):
    """A file, a setting or an argument is wrong. The error says where, what, and how to fix it.

    Each argument is kept as an attribute of the same name.

    Args:
        problem: What is wrong, with no full stop at its end.
        fix: What to do about it, in whole sentences.
        file: The file that holds the mistake, if there is one.
        line: The line in that file, counted from 1.
        key: The setting at fault, as a dotted key such as "controller.kp".

    Example:
        >>> from armwright import InputError
        >>> error = InputError("is negative", "Give 0 or more.", file="a.yaml", line=7, key="kp")
        >>> print(error)
        a.yaml:7: kp: is negative. Give 0 or more.
        >>> error.line
        7
    """

    def __init__(
        self,
        problem: str,
        fix: str,
        *,
        file: str | None = None,
        line: int | None = None,
        key: str | None = None,
        _example: str | None = None,
    ) -> None:
        super().__init__(problem, fix)
        self.problem = problem
        self.fix = fix
        self.file = file
        self.line = line
        self.key = key
        self._example = _example

    def __str__(self) -> str:
        place = str(Place(self.file, self.line, self.key))
        message = f"{self.problem}. {self.fix}"
        return f"{place}: {message}" if place else message


def example_of(error: InputError) -> str | None:
    """Return a value that a missing key could have, as YAML, or None for any other error."""
    return error._example  # noqa: SLF001


def folded(name: str) -> str:
    """Return a name without the differences that people don't mean: case, and space, _ or -."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def match(name: str, choices: Iterable[str]) -> str | None:
    """Return the choice that a name spells, exactly or as the only one that folds to the same."""
    choices = list(choices)
    if name in choices:
        return name
    alike = [choice for choice in choices if folded(choice) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def nearest(name: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """Return the choice that a name most likely misspells, if one has that `likeness` (0 to 1)."""
    by_folded_name = {folded(choice): choice for choice in choices}
    wanted = folded(name)[:_MAX_COMPARED]
    near = difflib.get_close_matches(wanted, by_folded_name, n=1, cutoff=likeness)
    return by_folded_name[near[0]] if near else None


def suggest(name: str, choices: Iterable[str]) -> str:
    """Return the fix for an unknown name: the nearest choice, if one is near, and all choices."""
    names = list(choices)
    if not names:
        return "There are none to choose from."
    listing = ", ".join(names[:_MAX_LISTED])
    if len(names) > _MAX_LISTED:
        listing += ", ..."
    near = nearest(name, names)
    hint = f"Did you mean '{near}'? " if near else ""
    return f"{hint}Choose from: {listing}."


def quoted(text: str) -> str:
    """Return a user's text in quotes, cut short enough for a message."""
    if len(text) > _MAX_QUOTED:
        text = text[: _MAX_QUOTED - len("...")] + "..."
    return repr(str(text))  # A subclass of str, such as a parser's token, has a repr of its own.
