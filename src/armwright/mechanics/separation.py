"""A traced lower bound on the distance between two convex solids.

The gap between two solids along any direction is at most their distance. The direction here comes
from a few projections between their boxes, so the bound is exact over a plane or a box's face.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.type_aliases import Array, Scalar

_PROJECTIONS = 3
_TINY = 1e-24  # In m². It keeps a divisor from being zero.
_OVERLAPPING = -1e6  # The bound if the boxes meet, which leaves no direction to measure along.


class RoundedBox(NamedTuple):
    """A box that is grown by a disc around its z axis, and then by a ball.

    This holds a box, a sphere, a capsule or a cylinder exactly.

    Attributes:
        centre: Its position in the world.
        axes: Its rotation in the world.
        half_sizes: Those of the box, some of which may be zero.
        disc: The disc's radius.
        ball: The ball's radius.
    """

    centre: Array
    axes: Array
    half_sizes: Array
    disc: Scalar
    ball: Scalar

    def as_row(self) -> Array:
        """Return its numbers as one row of a table."""
        radii = [self.disc, self.ball]
        return np.concatenate([self.centre, self.axes.ravel(), self.half_sizes, radii])

    @classmethod
    def from_row(cls, row: Array) -> RoundedBox:
        """Undo `as_row`."""
        centre, axes, half_sizes, (disc, ball) = np.split(row, [3, 12, 15])
        return cls(centre, axes.reshape(3, 3), half_sizes, disc, ball)

    def extent(self, direction: Array) -> Scalar:
        """Return how far it reaches from its centre along a unit vector."""
        own = direction @ self.axes
        across = np.sqrt(own[0] * own[0] + own[1] * own[1])
        return abs(own) @ self.half_sizes + self.disc * across + self.ball

    def nearest_in_core(self, point: Array) -> Array:
        """Return the point that is nearest to another, in the box grown by the disc alone."""
        own = (point - self.centre) @ self.axes
        in_box = np.minimum(np.maximum(own, -self.half_sizes), self.half_sizes)
        outward = (own - in_box) * np.array([1.0, 1.0, 0.0])
        share = np.minimum(self.disc / np.sqrt(outward @ outward + _TINY), 1.0)
        return self.centre + self.axes @ (in_box + share * outward)


def separation(first: RoundedBox, second: RoundedBox) -> Scalar:
    """Return a lower bound on the signed distance between two solids."""
    on_second = second.nearest_in_core(first.centre)
    for _ in range(_PROJECTIONS):
        on_first = first.nearest_in_core(on_second)
        on_second = second.nearest_in_core(on_first)
    apart = on_first - on_second
    squared = apart @ apart
    direction = apart / np.sqrt(squared + _TINY)
    between_centres = (first.centre - second.centre) @ direction
    gap = between_centres - first.extent(direction) - second.extent(direction)
    return np.where(squared > 1e-14, gap, _OVERLAPPING)
