"""Paint on its way from the gun to the canvas.

The mask is a bundle of weighted rays, finer than the pixels where it lands. Each ray's paint is
shared among the four nearest pixels, so none is lost but what misses, on any surface and at any
slant. A tick is as many stamps of the mask as its path needs.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from armwright.lab.setup import LabSetup
from armwright.type_aliases import Array

PAINT_A_FLOW = 8.0
"""Colour levels times area, each second."""
_RAYS_A_PIXEL, _STAMPS_A_SPOT = 1.7, 6
_MOST_ACROSS, _MOST_STAMPS, _BLOCK, _PATTERNS = 256, 2000, 30_000, 8


class Sprayer:
    """`levels` has the canvas's top row first. `sprayed` is all paint, on the canvas or not."""

    def __init__(self, setup: LabSetup) -> None:
        self._setup, self._canvas = setup, setup.canvas
        self.levels, self.sprayed = np.zeros(setup.canvas.pixels[::-1]), 0.0
        self._pixel = np.divide(setup.canvas.size, setup.canvas.pixels)
        self._stamps = 0

    @property
    def landed(self) -> float:
        return float(self.levels.sum() * self._pixel.prod())

    def spray(self, starts: Array, ends: Array, guns: Array) -> None:
        """A tick in each row: the joints before it and after, and the flow, height and width."""
        starts, ends, guns = (x[guns[:, 0] > 0] for x in (starts, ends, guns))
        if not len(guns):
            return
        paint = PAINT_A_FLOW * self._setup.gun.strength * guns[:, 0] * self._setup.tick
        self.sprayed += float(paint.sum())
        counts = self._stamp_counts(starts, ends, guns[:, 1:].min(axis=1))
        for ticks in np.array_split(np.arange(len(counts)), 1 + counts.sum() // 50_000):
            rows = np.repeat(ticks, counts[ticks])
            along = (np.arange(len(rows)) - np.searchsorted(rows, rows) + 0.5) / counts[rows]
            q = starts[rows] + along[:, None] * (ends - starts)[rows]
            self._stamp(*self._aims(q), guns[rows, 1:], (paint / counts)[rows])

    def _aims(self, q: Array) -> tuple[Array, Array, Array]:
        """The gun's positions and directions, and the distances at which the paint lands."""
        poses = self._setup.arm.pose(q)
        tips = poses[:, :3, 3]
        directions = poses[:, :3, :3] @ self._setup.gun.aim
        farthest = (
            np.linalg.norm(tips - self._canvas.middle, axis=1) + math.hypot(*self._canvas.size) / 2
        )
        return tips, directions, np.fmin(self._canvas.hit(tips.T, directions.T)[2], farthest)

    def _stamp_counts(self, starts: Array, ends: Array, nozzles: Array) -> Array:
        aims = [self._aims(starts + share * (ends - starts)) for share in (0, 0.3, 0.7, 1)]
        nearest = np.min([distances for _, _, distances in aims], axis=0)
        spots = [tips + directions * nearest[:, None] for tips, directions, _ in aims]
        travel = np.linalg.norm(np.diff(spots, axis=0), axis=2).sum(axis=0)
        spacing = nozzles * nearest / self._setup.gun.stand_off / _STAMPS_A_SPOT
        counts = np.ceil(travel / np.maximum(spacing, self._pixel.min() / 2))
        return np.nan_to_num(counts).clip(1, _MOST_STAMPS).astype(int)

    def _stamp(
        self, tips: Array, directions: Array, distances: Array, nozzles: Array, paint: Array
    ) -> None:
        canvas, slopes = self._canvas, nozzles / (2 * self._setup.gun.stand_off)
        numbers = self._stamps + np.arange(len(tips))
        self._stamps += len(tips)
        ahead = ((canvas.middle - tips) * directions).sum(axis=1)
        aside = np.linalg.norm(canvas.middle - tips - ahead[:, None] * directions, axis=1)
        reach = math.hypot(*canvas.size) / 2
        may_land = aside < reach + slopes.max(axis=1) * (ahead + reach)
        slant = np.maximum(abs(directions[:, 2]), 0.25) * (1 if canvas.shape == "flat" else 0.7)
        across = _RAYS_A_PIXEL * 2 * slopes * (distances / slant / self._pixel.min())[:, None]
        grades = np.ceil(4 * np.log2(np.nan_to_num(across).clip(8, _MOST_ACROSS)) - 1e-6).astype(
            int
        )
        # The nozzle does not turn with the wrist: its width stays as near to x as it can.
        sideways = np.where(abs(directions[:, :1]) < 0.999, [1.0, 0, 0], [0, 1.0, 0])
        upward = np.cross(sideways, directions)
        upward /= np.linalg.norm(upward, axis=1, keepdims=True)
        axes = np.stack(
            [upward * slopes[:, :1], np.cross(directions, upward) * slopes[:, 1:], directions],
            axis=2,
        )
        for grade in np.unique(grades[may_land], axis=0):
            points, weights = _patterns(*grade.tolist())
            chosen = np.flatnonzero(may_land & (grades == grade).all(axis=1))
            for rows in np.array_split(
                chosen, min(1 + len(chosen) * weights.shape[1] // _BLOCK, len(chosen))
            ):
                pattern = numbers[rows] % _PATTERNS
                rays = (axes[rows] @ points[pattern]).swapaxes(0, 1)
                u, v, _ = canvas.hit(tips[rows].T[..., None], rays)
                self._deposit(u, v, weights[pattern] * paint[rows, None])

    def _deposit(self, u: Array, v: Array, paint: Array) -> None:
        canvas, (rows, columns) = self._canvas, self.levels.shape
        inside = canvas.holds(u, v)
        x = ((u[inside] - canvas.position[0]) / self._pixel[0] - 0.5).clip(0, columns - 1)
        y = (rows - 0.5 - (v[inside] - canvas.position[1]) / self._pixel[1]).clip(0, rows - 1)
        i, j = np.minimum(y.astype(int), rows - 2), np.minimum(x.astype(int), columns - 2)
        paint, index, flat = (
            paint[inside] / self._pixel.prod(),
            i * columns + j,
            self.levels.ravel(),
        )
        below, right = paint * (y - i), x - j
        for shift, share in ((0, paint - below), (columns, below)):
            np.add.at(flat[shift + 1 :], index, beside := share * right)
            np.add.at(flat[shift:], index, share - beside)


@functools.lru_cache(maxsize=32)
def _patterns(*grades: int) -> tuple[Array, Array]:
    """Rays (up, across, 1) in the unit disc, and their weights, which sum to 1.

    The lattice is turned and shifted anew in each pattern, so that it leaves no print of its own.
    """
    halves = 2 ** (np.array(grades) / 4) / 2
    steps = np.arange(-int(halves.max()) - 1, int(halves.max()) + 2)
    lattice, found = (steps[:, None] + 1j * steps).ravel(), []
    for k in range(_PATTERNS):
        turned = (lattice + (k * 0.7549) % 1 + 1j * ((k * 0.5698) % 1)) * np.exp(
            1j * (0.35 + 0.12 * k)
        )
        up, across = turned.imag / halves[0], turned.real / halves[1]
        t = 1 - np.hypot(up, across)
        found.append(np.array([up, across, t * t * (3 - 2 * t)])[:, t > 0])
    padded = np.zeros((_PATTERNS, 3, max(pattern.shape[1] for pattern in found)))
    for row, pattern in zip(padded, found, strict=True):
        row[:, : pattern.shape[1]] = pattern
    weights = padded[:, 2] / padded[:, 2].sum(axis=1, keepdims=True)
    padded[:, 2] = 1
    return padded, weights
