"""The surface that is painted: flat, or part of a cylinder or a dome."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from armwright.type_aliases import Array

SHAPES = ("flat", "cylinder", "dome")
RED, BLACK = 255, 510


@dataclass(frozen=True)
class Canvas:
    """Its own coordinates, u and v, are x and y where it is flat, and keep areas where it is not.

    `position` is the corner with the least u and v, and `offset` the z of its middle. A positive
    `radius` bulges toward +Z. A cylinder's `axis` is "x" or "y".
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
        """Across, and down."""
        across, down = (max(round(length * self.resolution), 1) for length in self.size)
        return across, down

    @property
    def middle(self) -> Array:
        return np.array([*(np.add(self.position, np.divide(self.size, 2))), self.offset])

    def hit(self, origin: Array, ray: Array) -> tuple[Array, Array, Array]:
        """u, v, and the multiple of the ray at which it meets the surface, which goes on past the
        canvas's edges. They are NaN for a miss. The first axis of both arguments is x, y, z."""
        x0, y0, z0 = self.middle
        with np.errstate(all="ignore"):
            if self.shape == "flat":
                t = (z0 - origin[2]) / ray[2]
                t = np.where((t > 0) & (t < 1e9), t, np.nan)
                return origin[0] + t * ray[0], origin[1] + t * ray[1], t
            start = [origin[0] - x0, origin[1] - y0, origin[2] - z0 + self.radius]
            bent = (0, 1, 2) if self.shape == "dome" else (0, 2) if self.axis == "y" else (1, 2)
            a, b = sum(ray[i] ** 2 for i in bent), sum(start[i] * ray[i] for i in bent)
            root = np.sqrt(b**2 - a * (sum(start[i] ** 2 for i in bent) - self.radius**2))
            near, far = (self._unrolled(start, ray, (sign * root - b) / a) for sign in (-1, 1))
            is_near = self.holds(*near[:2]) | (~self.holds(*far[:2]) & (near[2] > 0))
            u, v, t = np.where(is_near, near, far)
            return u, v, t

    def holds(self, u: Array, v: Array) -> Array:
        (left, bottom), (width, height) = self.position, self.size
        return (u >= left) & (u <= left + width) & (v >= bottom) & (v <= bottom + height)

    def point(self, u: Array, v: Array) -> Array:
        """In the world, with x, y, z on the last axis."""
        x, y = np.broadcast_arrays(u - self.middle[0], v - self.middle[1])
        drop, R = 0 * x, self.radius
        if self.shape == "dome":
            drop = (x**2 + y**2) / (2 * R)
            x, y = np.array([x, y]) * np.sqrt(1 - drop / (2 * R))
        elif self.shape == "cylinder":
            angle = (x if self.axis == "y" else y) / R
            drop = R * (1 - np.cos(angle))
            x, y = (R * np.sin(angle), y) if self.axis == "y" else (x, R * np.sin(angle))
        return self.middle + np.stack([x, y, -drop], axis=-1)

    def _unrolled(self, start: list[Array], ray: Array, t: Array) -> tuple[Array, Array, Array]:
        x, y, z = (start[i] + t * ray[i] for i in range(3))
        R, missed = self.radius, np.where((t > 0) & (z / self.radius > 0), 0.0, np.nan)
        if self.shape == "dome":  # Lambert's equal-area projection.
            x, y = np.array([x, y]) * np.sqrt(2 / (1 + z / R))
        elif self.axis == "y":
            x = R * np.arctan(x / z)
        else:
            y = R * np.arctan(y / z)
        return self.middle[0] + x + missed, self.middle[1] + y + missed, t + missed


def colours(levels: Array) -> Array:
    """White, through pure red, to black, as RGB bytes."""
    pale = (RED - levels).clip(0, RED)
    return np.stack([(BLACK - levels).clip(0, RED), pale, pale], axis=-1).round().astype(np.uint8)
