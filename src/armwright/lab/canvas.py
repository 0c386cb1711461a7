"""The surface that is painted: flat, or part of a cylinder or a dome."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwright.type_aliases import Array

SHAPES = ("flat", "cylinder", "dome")
_FARTHEST_HIT = 1e9  # A ray that meets a flat canvas farther away than this has missed it.


class Hit(NamedTuple):
    """Where rays meet the canvas's surface. All three are NaN for a ray that misses it.

    Attributes:
        u: The first coordinate on the canvas.
        v: The second coordinate on the canvas.
        distance: The multiple of the ray that reaches the surface.
    """

    u: Array
    v: Array
    distance: Array


@dataclass(frozen=True)
class Canvas:
    """The canvas's shape, size and place. Lengths are in the unit of the arm's file.

    The canvas has coordinates of its own, u and v. On a flat canvas they are the world's x and y.
    On a curved one they preserve areas.

    Attributes:
        size: The lengths in u and in v.
        position: The corner with the least u and v.
        offset: The z of the canvas's middle.
        resolution: Pixels for each unit of length.
        shape: "flat", "cylinder" or "dome".
        radius: The radius of a curved canvas. If it is positive, the canvas bulges toward +z.
        axis: A cylinder's axis, "x" or "y".
    """

    size: tuple[float, ...] = (20.0, 10.0)
    position: tuple[float, ...] = (30.0, 10.0)
    offset: float = -2.0
    resolution: float = 20.0
    shape: str = "flat"
    radius: float = 20.0
    axis: str = "y"

    @property
    def pixels(self) -> tuple[int, int]:
        """The number of pixels across the picture, and down it."""
        across, down = (max(round(length * self.resolution), 1) for length in self.size)
        return across, down

    @property
    def middle(self) -> Array:
        """The world's x, y and z at the middle of the canvas."""
        x, y = np.add(self.position, np.divide(self.size, 2))
        return np.array([x, y, self.offset])

    def hit(self, origin: Array, ray: Array) -> Hit:
        """Find where rays meet the surface, which continues past the canvas's edges.

        Args:
            origin: Where the rays start in the world, with x, y, z on the first axis.
            ray: The rays' directions, with x, y, z on the first axis.

        Returns:
            u, v, and the multiple of the ray that reaches the surface. They are NaN for a miss.
        """
        with np.errstate(all="ignore"):
            if self.shape == "flat":
                return self._hit_flat(origin, ray)
            return self._hit_curved(origin, ray)

    def holds(self, u: Array, v: Array) -> Array:
        """Return whether each point is on the canvas, and not past its edges.

        Args:
            u: The points' first coordinates.
            v: The points' second coordinates.
        """
        left, bottom = self.position
        width, height = self.size
        return (u >= left) & (u <= left + width) & (v >= bottom) & (v <= bottom + height)

    def point(self, u: Array, v: Array) -> Array:
        """Return points of the canvas in the world, with x, y, z on the last axis.

        Args:
            u: The points' first coordinates.
            v: The points' second coordinates.
        """
        x, y = np.broadcast_arrays(u - self.middle[0], v - self.middle[1])
        radius = self.radius
        if self.shape == "dome":
            drop = (x**2 + y**2) / (2 * radius)
            x, y = np.array([x, y]) * np.sqrt(1 - drop / (2 * radius))
        elif self.shape == "cylinder" and self.axis == "y":
            drop = radius * (1 - np.cos(x / radius))
            x = radius * np.sin(x / radius)
        elif self.shape == "cylinder":
            drop = radius * (1 - np.cos(y / radius))
            y = radius * np.sin(y / radius)
        else:
            drop = 0 * x
        return self.middle + np.stack([x, y, -drop], axis=-1)

    def _hit_flat(self, origin: Array, ray: Array) -> Hit:
        distance = (self.middle[2] - origin[2]) / ray[2]
        distance = np.where((distance > 0) & (distance < _FARTHEST_HIT), distance, np.nan)
        return Hit(origin[0] + distance * ray[0], origin[1] + distance * ray[1], distance)

    def _hit_curved(self, origin: Array, ray: Array) -> Hit:
        """Solve |start + distance * ray| = radius, and prefer the root that is on the canvas."""
        x, y, z = self.middle
        start = [origin[0] - x, origin[1] - y, origin[2] - z + self.radius]  # From the centre.
        axes = self._curved_axes
        quadratic = sum(ray[i] ** 2 for i in axes)
        half_linear = sum(start[i] * ray[i] for i in axes)
        constant = sum(start[i] ** 2 for i in axes) - self.radius**2
        root = np.sqrt(half_linear**2 - quadratic * constant)
        near = self._unroll(start, ray, (-root - half_linear) / quadratic)
        far = self._unroll(start, ray, (root - half_linear) / quadratic)
        is_near = self.holds(near.u, near.v) | (~self.holds(far.u, far.v) & (near.distance > 0))
        return Hit(*np.where(is_near, near, far))

    @property
    def _curved_axes(self) -> tuple[int, ...]:
        """The world's axes that count toward the distance from the centre of curvature."""
        if self.shape == "dome":
            return (0, 1, 2)
        return (0, 2) if self.axis == "y" else (1, 2)

    def _unroll(self, start: list[Array], ray: Array, distance: Array) -> Hit:
        """Give u and v to points on the curved surface, if they are ahead and on its near half."""
        x, y, z = (start[i] + distance * ray[i] for i in range(3))
        radius = self.radius
        nan_if_missed = np.where((distance > 0) & (z / radius > 0), 0.0, np.nan)
        if self.shape == "dome":  # Lambert's equal-area projection.
            x, y = np.array([x, y]) * np.sqrt(2 / (1 + z / radius))
        elif self.axis == "y":
            x = radius * np.arctan(x / z)
        else:
            y = radius * np.arctan(y / z)
        return Hit(
            u=self.middle[0] + x + nan_if_missed,
            v=self.middle[1] + y + nan_if_missed,
            distance=distance + nan_if_missed,
        )
