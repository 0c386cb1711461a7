"""The bounds on a program: its steps, its depth and its memory."""

from __future__ import annotations

from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c import tree

MAX_STEPS, MAX_DEPTH, MAX_MEMORY = 2_000_000, 500, 1_000_000
"""Passes of loops and calls in one go; calls within calls; and numbers held at once."""
_OF_A_MATRIX = 250


def weight_of(kind: str) -> int:
    return _OF_A_MATRIX if kind.startswith("matrix") else 1


class Budget:
    def __init__(self, memory: int) -> None:
        self.steps, self.depth, self.memory = 0, 0, memory

    def spend(self, steps: int, place: tree.Place) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise ProgramError(
                f"This has run {MAX_STEPS:,} steps without a tick, so it may never end. The arm "
                "moves only between calls of the on_tick function, so a loop can't wait for it.",
                *place,
            )

    def reserve(self, amount: int, place: tree.Place) -> None:
        self.memory += amount
        if self.memory > MAX_MEMORY:
            raise ProgramError(
                f"The program needs room for over {MAX_MEMORY:,} numbers, with {_OF_A_MATRIX} for "
                "a "
                "matrix. Use smaller arrays.",
                *place,
            )
