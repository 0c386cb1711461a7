"""The spray gun's settings."""

from __future__ import annotations

from dataclasses import dataclass

DIRECTIONS = {
    "-z": (0.0, 0.0, -1.0),
    "z": (0.0, 0.0, 1.0),
    "-y": (0.0, -1.0, 0.0),
    "y": (0.0, 1.0, 0.0),
    "-x": (-1.0, 0.0, 0.0),
    "x": (1.0, 0.0, 0.0),
}
"""The unit vector in the tool's frame for each name of a spray direction."""


@dataclass(frozen=True)
class Gun:
    """The spray gun, as it is when a program starts.

    Attributes:
        flow: The flow of paint, from 0 to 14.
        nozzle: The nozzle's height and width, each 1 (small), 2 (medium) or 3 (large).
        sizes: The size of the spot at `stand_off`, for a small, a medium and a large nozzle.
        stand_off: The distance from the gun at which the spot has those sizes.
        strength: A factor on the paint of every flow, so that flows suit a canvas of any size.
        direction: The axis of the tool along which the gun sprays, such as "-z".
    """

    flow: float = 7.0
    nozzle: tuple[int, ...] = (2, 2)
    sizes: tuple[float, ...] = (0.35, 0.55, 0.75)
    stand_off: float = 2.0
    strength: float = 1.0
    direction: str = "-z"

    @property
    def aim(self) -> tuple[float, float, float]:
        """The direction of the spray, as a unit vector in the tool's frame."""
        return DIRECTIONS[self.direction]
