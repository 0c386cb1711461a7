"""The scores of strokes that run in any direction, over a flat or a curved canvas."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwright.lab.canvas import Canvas
from armwright.lab.record import FLOW, NOZZLE
from armwright.lab.setup import LabSetup
from armwright.type_aliases import Array

MAX_STROKES = 500
"""A painting with more strokes than this gets no stroke scores."""
_POINTS = 4000  # Ticks are divided until the sprayed path has about this many points.
_STATIONS = 200  # The places along a stroke at which its coat is measured.
_SHORTEST = 3  # In diameters of the spot. Less is a dot.
_SECTION = np.linspace(-0.6, 0.6, 41)  # Where the coat is sampled across a stroke, in diameters.
_MOST_BACKWARD = 0.05  # The fraction of a stroke's length that may run against its direction.


@dataclass(frozen=True)
class Stroke:
    """The scores of one stroke, or the worst of several. Lengths are along the canvas's surface.

    Attributes:
        strokes: How many strokes there are.
        length: Their total length.
        straightness: The spread of the spot to both sides of the shortest line between the
            stroke's ends. For an arc, this is its sagitta.
        coat_variation: The coefficient of variation of the paint's level along the stroke.
        speed_variation: The coefficient of variation of the spot's speed over time.
    """

    strokes: int
    length: float
    straightness: float
    coat_variation: float
    speed_variation: float


class _Track(NamedTuple):
    """The spot's middle (u, v) and its diameter, at evenly spaced times."""

    middle: Array
    diameter: Array


def measure_strokes(setup: LabSetup, q: Array, guns: Array, levels: Array) -> Stroke | None:
    """Score what was sprayed, or return None unless it is made of strokes.

    A stroke is what the gun paints on the canvas between being switched on and off, if it does
    not double back.

    Args:
        setup: The lab's set-up.
        q: The joints at the start, and after each tick.
        guns: The flow and the nozzle's height and width, in the same rows.
        levels: The canvas, top row first.
    """
    ticks = np.flatnonzero(guns[:, FLOW] > 0)
    runs = np.split(ticks, np.flatnonzero(np.diff(ticks) > 1) + 1)
    if not len(ticks) or len(runs) > MAX_STROKES:
        return None
    divisions = math.ceil(_POINTS / len(ticks))
    strokes = []
    for run in runs:
        track = _part_on_canvas(_spot_track(setup, q, guns, run, divisions), setup.canvas)
        if track is None:
            continue
        stroke = _measure_stroke(track, setup.canvas, levels)
        if stroke is None:
            return None
        strokes.append(stroke)
    if not strokes:
        return None
    return Stroke(
        strokes=len(strokes),
        length=sum(stroke.length for stroke in strokes),
        straightness=max(stroke.straightness for stroke in strokes),
        coat_variation=max(stroke.coat_variation for stroke in strokes),
        speed_variation=max(stroke.speed_variation for stroke in strokes),
    )


def _spot_track(setup: LabSetup, q: Array, guns: Array, run: Array, divisions: int) -> _Track:
    """Follow the spot through a run of ticks, and within each tick as the paint does."""
    times = np.linspace(run[0] - 1, run[-1], len(run) * divisions + 1)
    rows = np.arange(run[0] - 1, run[-1] + 1)
    poses = setup.arm.pose(_interpolate_rows(times, rows, q[rows]))
    rays = poses[:, :3, :3] @ setup.gun.aim
    u, v, distance = setup.canvas.hit(poses[:, :3, 3].T, rays.T)
    nozzle = np.interp(times, run, guns[run, NOZZLE].max(axis=1))
    return _Track(np.column_stack([u, v]), nozzle * distance / setup.gun.stand_off)


def _part_on_canvas(track: _Track, canvas: Canvas) -> _Track | None:
    """Keep the part from where the spot first touches the canvas to where it last does."""
    touching = np.flatnonzero(_distance_outside(track.middle, canvas) < track.diameter / 2)
    if not len(touching):
        return None
    part = slice(touching[0], touching[-1] + 1)
    return _Track(track.middle[part], track.diameter[part])


def _distance_outside(points: Array, canvas: Canvas) -> Array:
    """Return how far each (u, v) is beyond the canvas's edge. It is negative inside."""
    return (abs(points - canvas.middle[:2]) - np.divide(canvas.size, 2)).max(axis=-1)


def _measure_stroke(track: _Track, canvas: Canvas, levels: Array) -> Stroke | None:
    """Score one track, or return None if it is a dot, a loop or doubles back."""
    steps = np.linalg.norm(np.diff(canvas.point(*track.middle.T), axis=0), axis=1)
    length = float(steps.sum())
    chord = track.middle[-1] - track.middle[0]
    # The length is NaN if the gun turned away from the surface on its way.
    if not length > _SHORTEST * np.median(track.diameter) or not chord.any():
        return None
    forward = np.diff(track.middle, axis=0) @ chord / np.linalg.norm(chord)
    backward = -forward[forward < 0].sum()
    if backward > _MOST_BACKWARD * length:
        return None
    travelled = np.append(0, steps.cumsum())
    coat = _coat_along(track, travelled, canvas, levels)
    return Stroke(
        strokes=1,
        length=length,
        straightness=float(np.ptp(_sideways_offsets(track.middle, canvas))),
        coat_variation=float(coat.std() / coat.mean()) if coat.any() else math.nan,
        speed_variation=float(steps.std() / steps.mean()),
    )


def _sideways_offsets(points: Array, canvas: Canvas) -> Array:
    """Return each point's distance to the left of the shortest line between the first and the last.

    On a dome, that line is a great circle. On other shapes it is straight in the picture.
    """
    if canvas.shape == "dome":
        radial = (canvas.point(*points.T) - canvas.middle) / canvas.radius + [0, 0, 1]
        normal = np.cross(radial[0], radial[-1])
        return canvas.radius * np.arcsin(radial @ normal / np.linalg.norm(normal))
    du, dv = points[-1] - points[0]
    return (points - points[0]) @ [-dv, du] / math.hypot(du, dv)


def _coat_along(track: _Track, travelled: Array, canvas: Canvas, levels: Array) -> Array:
    """Return the paint's level at evenly spaced points, excluding the ends, where a stroke fades.

    Each is the mean across the stroke, weighted by the paint. Unlike the level in the middle, this
    hardly depends on how the stroke lies on the pixels.
    """
    from scipy.ndimage import map_coordinates

    ends = [0, -1]
    is_off_canvas = _distance_outside(track.middle[ends], canvas) > 0
    start_fade, end_fade = np.where(is_off_canvas, 1, 0.5) * track.diameter[ends]
    stations = np.linspace(start_fade, travelled[-1] - end_fade, _STATIONS)
    middles = _interpolate_rows(stations, travelled, track.middle)
    du, dv = np.gradient(middles, axis=0).T
    heading = np.arctan2(dv, du)
    across = np.outer(_SECTION, np.interp(stations, travelled, track.diameter))
    u = middles[:, 0] - across * np.sin(heading)
    v = middles[:, 1] + across * np.cos(heading)
    rows, columns = levels.shape
    row = rows * (1 - (v - canvas.position[1]) / canvas.size[1]) - 0.5
    column = columns * (u - canvas.position[0]) / canvas.size[0] - 0.5
    samples = map_coordinates(levels, [row, column], order=1, mode="nearest")
    sections = np.where(canvas.holds(u, v), samples, 0.0)
    paint = sections.sum(axis=0)
    return np.divide((sections**2).sum(axis=0), paint, out=np.zeros(_STATIONS), where=paint > 0)


def _interpolate_rows(wanted: Array, known: Array, rows: Array) -> Array:
    """Interpolate linearly between rows, each of which belongs to a value of `known`."""
    return np.column_stack([np.interp(wanted, known, column) for column in rows.T])
