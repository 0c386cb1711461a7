"""The bounds on a program: its steps, its depth and its memory."""

from __future__ import annotations

from collections.abc import Iterable

from armwright.lab.errors import ProgramError, endless_loop_error
from armwright.lab.matrix_c.tree import Place

MAX_STEPS = 2_000_000
"""Passes of loops and calls, with no tick between them."""
MAX_DEPTH = 500
"""Calls within calls."""
MAX_MEMORY = 1_000_000
"""Numbers that are held at once."""
_MEMORY_OF_A_MATRIX = 250


def memory_of(types: Iterable[str]) -> int:
    """Return the memory, counted in numbers, that one value of each of these types takes."""
    return sum(_MEMORY_OF_A_MATRIX if type_name.startswith("matrix") else 1 for type_name in types)


class Budget:
    """What a running program has used, and where it is.

    Attributes:
        steps: The steps that it has spent since the last tick.
        depth: How many of its calls are under way.
        memory: How many numbers it holds.
        place: The latest place to be run.
        loops: The loops that are running, from the outermost. Each has its place, and the steps
            that had been spent when it began.
    """

    def __init__(self, memory: int) -> None:
        self.steps = 0
        self.depth = 0
        self.memory = memory
        self.place = Place(1, 1)
        self.loops: list[tuple[Place, int]] = []

    def spend(self, steps: int, place: Place) -> None:
        """Count steps, and end the program if it has had too many."""
        self.steps += steps
        self.place = place
        if self.steps > MAX_STEPS:
            raise endless_loop_error(f"{MAX_STEPS:,} steps", *self.busy_place())

    def reserve(self, amount: int, place: Place) -> None:
        """Count memory, and end the program if it holds too much."""
        self.memory += amount
        if self.memory > MAX_MEMORY:
            raise ProgramError(
                f"The program needs room for over {MAX_MEMORY:,} numbers, with "
                f"{_MEMORY_OF_A_MATRIX} for a matrix. Use smaller arrays.",
                *place,
            )

    def busy_place(self) -> Place:
        """Return the innermost loop that has had most of the steps, not a short one inside it."""
        loops = self.loops.copy()  # Another thread may ask while the program runs.
        steps = self.steps
        if not loops:
            return self.place
        _, outermost_start = loops[0]
        long_loops = [
            place for place, start in loops if 2 * (steps - start) >= steps - outermost_start
        ]
        return long_loops[-1] if long_loops else self.place
