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
        self.message, self.line, self.column, self.time = message, line, column, time

    def __str__(self) -> str:
        place = [f"line {self.line}"] * bool(self.line) + [f"column {self.column}"] * bool(
            self.column
        )
        place += [f"at {self.time:.6g} s"] if self.time is not None else []
        return f"{', '.join(place)}: {self.message}" if place else self.message
