"""The error that ends a lab program."""

from __future__ import annotations


class ProgramError(Exception):
    """A mistake in a lab program, explained for a beginner.

    `paint` does not raise this error. It returns it as the painting's `error`.

    Args:
        message: What is wrong, and how to fix it.
        line: The line of the program, counted from 1, or None if it is not known.
        column: The column in that line, counted from 1, or None if it is not known.
        time: The simulated time in seconds, or None if the program could not even start.

    Example:
        >>> from pathlib import Path
        >>> from armwright.lab import paint
        >>> _ = Path("mistake.mc").write_text("int main() { set_flow(20); }")
        >>> error = paint("mistake.mc").error
        >>> print(error)
        line 1, column 14, at 0 s: The flow is 20.0. Give from 0 to 14.
        >>> error.line
        1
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


def endless_loop_error(amount: str, line: int | None, column: int | None = None) -> ProgramError:
    """Return the error for a program that has run for `amount`, such as "10 s", without a tick."""
    return ProgramError(
        f"This has run {amount} without a tick, so it may never end. The arm moves only between "
        "calls of the on_tick function, so a loop can't wait for it.",
        line,
        column,
    )
