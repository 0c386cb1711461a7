"""Paint on its way from the gun to the canvas.

The spray is a bundle of weighted rays, finer than the pixels where it lands. Each ray's paint is
shared among the four nearest pixels, so no paint is lost unless it misses the canvas, on any
surface and at any slant. A stamp is that bundle at one pose of the gun, and a tick gets as many
stamps as its path needs.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from armwright.lab.record import FLOW, NOZZLE
from armwright.lab.setup import LabSetup
from armwright.type_aliases import Array

PAINT_PER_FLOW = 8.0
"""The paint that a flow of 1 gives each second, in colour levels times area."""
_RAYS_PER_PIXEL = 1.7  # Along each axis of the spot.
_MIN_RAYS_ACROSS = 8
_MAX_RAYS_ACROSS = 256
_GRADES_PER_DOUBLING = 4  # A bundle of grade g has 2 ** (g / 4) rays across.
_STAMPS_PER_SPOT = 6  # While the spot travels its own size.
_MAX_STAMPS_PER_TICK = 2000
_STAMPS_PER_BATCH = 50_000
_RAYS_PER_BATCH = 30_000
_PATTERNS = 8  # Successive stamps take these patterns of rays in turn.


class _Aims(NamedTuple):
    """The gun's positions and directions, and the distances at which its paint lands."""

    tips: Array
    directions: Array
    distances: Array


class Sprayer:
    """Puts the paint of each tick on the canvas.

    Attributes:
        levels: The paint's level in each pixel, top row first.
        sprayed: All the paint that has left the gun, whether it landed on the canvas or not.
    """

    def __init__(self, setup: LabSetup) -> None:
        columns, rows = setup.canvas.pixels
        self.levels = np.zeros((rows, columns))
        self.sprayed = 0.0
        self._setup = setup
        self._canvas = setup.canvas
        self._pixel_size = np.divide(setup.canvas.size, setup.canvas.pixels)
        self._stamps_made = 0

    @property
    def landed(self) -> float:
        """The paint that is on the canvas, in the unit of `sprayed`."""
        return float(self.levels.sum() * self._pixel_size.prod())

    def spray(self, starts: Array, ends: Array, guns: Array) -> None:
        """Paint some ticks, each of which is a row of the arguments.

        Args:
            starts: The joint positions before each tick.
            ends: The joint positions after it.
            guns: The flow, and the nozzle's height and width, during it.
        """
        is_spraying = guns[:, FLOW] > 0
        if not is_spraying.any():
            return
        starts = starts[is_spraying]
        moves = ends[is_spraying] - starts
        flows = guns[is_spraying, FLOW]
        nozzles = guns[is_spraying, NOZZLE]
        paint = PAINT_PER_FLOW * self._setup.gun.strength * flows * self._setup.tick
        self.sprayed += float(paint.sum())
        counts = self._stamp_counts(starts, moves, nozzles.min(axis=1))
        paint_per_stamp = paint / counts
        batches = 1 + counts.sum() // _STAMPS_PER_BATCH
        for batch in np.array_split(np.arange(len(counts)), batches):
            ticks = np.repeat(batch, counts[batch])  # The tick of each stamp.
            number_in_tick = np.arange(len(ticks)) - np.searchsorted(ticks, ticks)
            progress = (number_in_tick + 0.5) / counts[ticks]
            q = starts[ticks] + progress[:, None] * moves[ticks]
            self._stamp(self._aims(q), nozzles[ticks], paint_per_stamp[ticks])

    def _aims(self, q: Array) -> _Aims:
        """Aim the gun from joint positions. No distance is more than that to the far corner."""
        canvas = self._canvas
        poses = self._setup.arm.pose(q)
        tips = poses[:, :3, 3]
        directions = poses[:, :3, :3] @ self._setup.gun.aim
        farthest = np.linalg.norm(tips - canvas.middle, axis=1) + math.hypot(*canvas.size) / 2
        distances = np.fmin(canvas.hit(tips.T, directions.T).distance, farthest)
        return _Aims(tips, directions, distances)

    def _stamp_counts(self, starts: Array, moves: Array, nozzle_sizes: Array) -> Array:
        """Return how many stamps each tick needs, for the travel of its spot to look smooth."""
        samples = [self._aims(starts + progress * moves) for progress in (0, 0.3, 0.7, 1)]
        nearest = np.min([aims.distances for aims in samples], axis=0)
        spots = [aims.tips + aims.directions * nearest[:, None] for aims in samples]
        travel = np.linalg.norm(np.diff(spots, axis=0), axis=2).sum(axis=0)
        spacing = nozzle_sizes * nearest / self._setup.gun.stand_off / _STAMPS_PER_SPOT
        counts = np.ceil(travel / np.maximum(spacing, self._pixel_size.min() / 2))
        return np.nan_to_num(counts).clip(1, _MAX_STAMPS_PER_TICK).astype(int)

    def _stamp(self, aims: _Aims, nozzles: Array, paint: Array) -> None:
        """Cast the rays of some stamps, in batches that have bundles of the same grades."""
        slopes = nozzles / (2 * self._setup.gun.stand_off)  # Of the cone's sides, up and across.
        stamp_numbers = self._stamps_made + np.arange(len(paint))
        self._stamps_made += len(paint)
        may_land = self._may_land(aims, slopes)
        grades = self._grades(aims, slopes)
        axes = _cone_axes(aims.directions, slopes)
        for grade in np.unique(grades[may_land], axis=0):
            unit_rays, weights = _ray_patterns(*grade.tolist())
            stamps = np.flatnonzero(may_land & (grades == grade).all(axis=1))
            ray_count = len(stamps) * weights.shape[1]
            batches = min(1 + ray_count // _RAYS_PER_BATCH, len(stamps))
            for batch in np.array_split(stamps, batches):
                patterns = stamp_numbers[batch] % _PATTERNS
                rays = (axes[batch] @ unit_rays[patterns]).swapaxes(0, 1)
                hit = self._canvas.hit(aims.tips[batch].T[..., None], rays)
                self._deposit(hit.u, hit.v, weights[patterns] * paint[batch, None])

    def _may_land(self, aims: _Aims, slopes: Array) -> Array:
        """Return whether each stamp's cone comes near the sphere that holds the canvas."""
        to_middle = self._canvas.middle - aims.tips
        ahead = (to_middle * aims.directions).sum(axis=1)
        aside = np.linalg.norm(to_middle - ahead[:, None] * aims.directions, axis=1)
        radius = math.hypot(*self._canvas.size) / 2
        return aside < radius + slopes.max(axis=1) * (ahead + radius)

    def _grades(self, aims: _Aims, slopes: Array) -> Array:
        """Return the grades, up and across, at which each stamp's rays are finer than the pixels.

        A slanted spot is stretched, and a curved canvas adds a slant of its own.
        """
        slant_cosines = np.maximum(abs(aims.directions[:, 2]), 0.25)
        if self._canvas.shape != "flat":
            slant_cosines = slant_cosines * 0.7
        pixels_per_slope = aims.distances / slant_cosines / self._pixel_size.min()
        rays_across = _RAYS_PER_PIXEL * 2 * slopes * pixels_per_slope[:, None]
        rays_across = np.nan_to_num(rays_across).clip(_MIN_RAYS_ACROSS, _MAX_RAYS_ACROSS)
        return np.ceil(_GRADES_PER_DOUBLING * np.log2(rays_across) - 1e-6).astype(int)

    def _deposit(self, u: Array, v: Array, paint: Array) -> None:
        """Share the paint that lands at each point among the four pixels around it."""
        left, bottom = self._canvas.position
        pixel_width, pixel_height = self._pixel_size
        rows, columns = self.levels.shape
        inside = self._canvas.holds(u, v)
        x = ((u[inside] - left) / pixel_width - 0.5).clip(0, columns - 1)
        y = (rows - 0.5 - (v[inside] - bottom) / pixel_height).clip(0, rows - 1)
        # The top left pixel of the four.
        row = np.minimum(y.astype(int), rows - 2)
        column = np.minimum(x.astype(int), columns - 2)
        index = row * columns + column
        level = paint[inside] / self._pixel_size.prod()
        in_lower_row = level * (y - row)
        right_weight = x - column
        pixels = self.levels.ravel()
        for offset, in_row in ((0, level - in_lower_row), (columns, in_lower_row)):
            on_the_right = in_row * right_weight
            np.add.at(pixels[offset + 1 :], index, on_the_right)
            np.add.at(pixels[offset:], index, in_row - on_the_right)


def _cone_axes(directions: Array, slopes: Array) -> Array:
    """Return, for each stamp, the matrix that takes a ray (up, across, 1) into the world.

    The nozzle does not turn with the wrist: its width stays as near to x as it can.
    """
    sideways = np.where(abs(directions[:, :1]) < 0.999, [1.0, 0, 0], [0, 1.0, 0])
    up = np.cross(sideways, directions)
    up /= np.linalg.norm(up, axis=1, keepdims=True)
    across = np.cross(directions, up)
    return np.stack([up * slopes[:, :1], across * slopes[:, 1:], directions], axis=2)


@functools.lru_cache(maxsize=32)
def _ray_patterns(grade_up: int, grade_across: int) -> tuple[Array, Array]:
    """Return the patterns of a bundle. Those with fewer rays are padded with rays of no weight.

    Returns:
        Rays (up, across, 1) in the unit disc, of shape (patterns, 3, rays), and their weights,
        of shape (patterns, rays), which sum to 1 in each pattern.
    """
    rays_per_radius = 2 ** (np.array([grade_up, grade_across]) / _GRADES_PER_DOUBLING) / 2
    patterns = [_ray_pattern(number, rays_per_radius) for number in range(_PATTERNS)]
    most_rays = max(pattern.shape[1] for pattern in patterns)
    padded = np.zeros((_PATTERNS, 3, most_rays))
    for row, pattern in zip(padded, patterns, strict=True):
        row[:, : pattern.shape[1]] = pattern
    weights = padded[:, 2] / padded[:, 2].sum(axis=1, keepdims=True)
    padded[:, 2] = 1
    return padded, weights


def _ray_pattern(number: int, rays_per_radius: Array) -> Array:
    """Return the rows up, across and weight, for the points of a square lattice in the unit disc.

    Each pattern rotates and shifts the lattice differently, so that the lattice leaves no visible
    texture. The weight falls smoothly from the middle to the rim.
    """
    extent = int(rays_per_radius.max()) + 1
    steps = np.arange(-extent, extent + 1)
    lattice = (steps[:, None] + 1j * steps).ravel()  # Points of the plane, as complex numbers.
    # These shifts are those of the R2 sequence, which spreads them evenly over a cell.
    shifted = lattice + (number * 0.7549) % 1 + 1j * ((number * 0.5698) % 1)
    turned = shifted * np.exp(1j * (0.35 + 0.12 * number))
    up = turned.imag / rays_per_radius[0]
    across = turned.real / rays_per_radius[1]
    from_rim = 1 - np.hypot(up, across)
    weight = from_rim * from_rim * (3 - 2 * from_rim)
    return np.array([up, across, weight])[:, from_rim > 0]
