"""The bounds on a program: its steps, its depth and its memory."""

from __future__ import annotations

from armwright.lab.errors import ProgramError, endless
from armwright.lab.matrix_c import tree

MAX_STEPS, MAX_DEPTH, MAX_MEMORY = 2_000_000, 500, 1_000_000
"""Passes of loops and calls in one go; calls within calls; and numbers held at once."""
_OF_A_MATRIX = 250


def weight_of(kind: str) -> int:
    return _OF_A_MATRIX if kind.startswith("matrix") else 1


class Budget:
    """`place` is the latest to be run. `loops` are those that are running, from the outermost,
    each with the steps that had been spent when it began."""

    def __init__(self, memory: int) -> None:
        self.steps = 0
        self.depth = 0
        self.memory = memory
        self.place: tree.Place = (1, 1)
        self.loops: list[tuple[tree.Place, int]] = []

    def spend(self, steps: int, place: tree.Place) -> None:
        self.steps += steps
        self.place = place
        if self.steps > MAX_STEPS:
            raise endless(f"{MAX_STEPS:,} steps", *self.busy_place())

    def busy_place(self) -> tree.Place:
        """The innermost loop that has had most of the steps, and not a short one inside it."""
        spent = [(place, self.steps - start) for place, start in self.loops.copy()]
        long_loops = [place for place, steps in spent if 2 * steps >= spent[0][1]]
        return long_loops[-1] if long_loops else self.place

    def reserve(self, amount: int, place: tree.Place) -> None:
        self.memory += amount
        if self.memory > MAX_MEMORY:
            raise ProgramError(
                f"The program needs room for over {MAX_MEMORY:,} numbers, with {_OF_A_MATRIX} for "
                "a matrix. Use smaller arrays.",
                *place,
            )
