"""The arguments of a xacro file, and their part in its errors."""

from __future__ import annotations

import re
from collections.abc import Mapping

from armwright.errors import InputError, quoted

HOW_TO_GIVE = (
    "--arg {name}=VALUE, or under `arguments` in an arm file that has this file as its `from`"
)


class Arguments(dict[str, str]):
    """The values that the expander reads, and to which it adds the file's defaults.

    It remembers which ones the file asks for, so that a misspelt one is noticed.

    Attributes:
        given: The values that the user gave.
        asked: The names that the file looked for, as an ordered set.
        used: The values that the file read.
    """

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.given = dict(given)
        self.asked: dict[str, None] = {}
        self.used: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        self.asked[name] = None
        self.used[name] = super().__getitem__(name)
        return self.used[name]

    def __contains__(self, name: object) -> bool:
        self.asked[str(name)] = None
        return super().__contains__(name)

    def advice(self, problem: str) -> str:
        """Return a sentence on the arguments that may have caused a problem, or an empty one.

        These are the ones whose value shows in the problem, or else all that were used.
        """
        shown = [name for name, value in self.used.items() if _appears_in(str(value), problem)]
        names = shown or list(self.used)
        if not names:
            return ""
        values = ", ".join(map(self._described, names))
        how = HOW_TO_GIVE.format(name=names[0] if len(names) == 1 else "NAME")
        return f"It may depend on {values}; give another value as {how}."

    def with_advice(self, error: InputError) -> InputError:
        """Return the error with the `advice` added to its fix."""
        fix = f"{error.fix} {self.advice(error.problem)}".strip()
        return InputError(error.problem, fix, file=error.file, line=error.line, key=error.key)

    def _described(self, name: str) -> str:
        source = "given as" if name in self.given else "left at its default"
        return f"the argument '{name}', {source} {quoted(str(self.used[name]))}"


def _appears_in(value: str, text: str) -> bool:
    """Return whether a text holds the value, with no letter or digit on either side."""
    return bool(value and re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", text))
