"""What ends a program."""

from __future__ import annotations


class ProgramError(Exception):
    """`message` is for a beginner. `line` and `column` count from 1, and may be None.

    `time` is the simulated time, or None if the program could not even start.
    """

    def __init__(
        self,
        message: str,
        line: int | None = None,
        column: int | None = None,
        time: float | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.column = column
        self.time = time

    def __str__(self) -> str:
        place = []
        if self.line:
            place.append(f"line {self.line}")
        if self.column:
            place.append(f"column {self.column}")
        if self.time is not None:
            place.append(f"at {self.time:.6g} s")
        return f"{', '.join(place)}: {self.message}" if place else self.message


def endless(amount: str, line: int | None, column: int | None = None) -> ProgramError:
    """For a program that has run for an `amount`, such as "10 s", without a tick."""
    return ProgramError(
        f"This has run {amount} without a tick, so it may never end. The arm moves only between "
        "calls of the on_tick function, so a loop can't wait for it.",
        line,
        column,
    )
