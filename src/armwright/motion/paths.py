"""Curves in joint space: through via points, and along straight lines of the tool."""

from __future__ import annotations

import itertools

import numpy as np
from scipy.interpolate import make_interp_spline

from armwright.cache import Cache
from armwright.mechanics import Arm
from armwright.mechanics.arm import model_of
from armwright.motion import profiles
from armwright.motion.piecewise import Piecewise
from armwright.motion.tool_line import tool_line
from armwright.type_aliases import Array

_PIECES_PER_POSE = 64
_PIECES_PER_LINE = 512

_single_lines: Cache[Piecewise] = Cache(capacity=256)
"""A curve keeps its extremes, so a job that is planned again need not find them again."""


def without_repeats(poses: Array) -> Array:
    """Return the poses without those that repeat the one before."""
    return poses[np.append(True, np.diff(poses, axis=0).any(axis=1))]


def through_poses(poses: Array) -> Piecewise:
    """Return a natural cubic spline through the poses, as a function of the path parameter."""
    pieces = _PIECES_PER_POSE * len(poses)
    spline = make_interp_spline(_knots(poses, pieces), poses, k=3, bc_type="natural")
    return Piecewise.of_spline(spline, pieces)


def tool_lines(arm: Arm, poses: Array) -> Piecewise:
    """Return the joint values that take the tool straight from each pose to the next.

    The curve is a function of normalised time. Each line is timed by a quintic, so that the tool
    stops at the corners.
    """
    if len(poses) > 2:
        return _timed_lines(arm, poses)
    key = (model_of(arm).solver_for, poses.tobytes())
    return _single_lines.get(key, lambda: _timed_lines(arm, poses))


def peak_tool_speed(arm: Arm, poses: Array) -> float:
    """Return the tool's highest speed in m/s, if the lines through the poses take 1 s in all."""
    poses = without_repeats(poses)
    if len(poses) == 1:
        return 0.0
    lengths = np.linalg.norm(np.diff(arm.pose(poses)[:, :3, 3], axis=0), axis=1)
    times = np.diff(_knots(poses, _PIECES_PER_LINE * len(lengths)))
    _, speed_at_the_middle, _ = profiles.quintic(np.array(0.5))
    return float(speed_at_the_middle * (lengths / times).max())


def _timed_lines(arm: Arm, poses: Array) -> Piecewise:
    lines = [tool_line(arm, start, target) for start, target in itertools.pairwise(poses)]
    pieces = _PIECES_PER_LINE * len(lines)
    x = np.linspace(0, 1, pieces + 1)
    q, slope, curvature = np.empty((3, len(x), poses.shape[1]))
    for line, (begin, end) in zip(lines, itertools.pairwise(_knots(poses, pieces)), strict=True):
        within = (x >= begin - 1e-12) & (x <= end + 1e-12)
        rate = 1 / (end - begin)
        s, speed, acceleration = profiles.quintic(((x[within] - begin) * rate).clip(0, 1))
        speed = rate * speed[:, None]
        acceleration = rate**2 * acceleration[:, None]
        direction = line(s, 1)
        q[within] = line(s)
        slope[within] = direction * speed
        curvature[within] = direction * acceleration + line(s, 2) * speed**2
    return Piecewise.quintic_hermite(q, slope, curvature)


def _knots(poses: Array, pieces: int) -> Array:
    """Place each pose between 0 and 1, on the pieces' ends and at least one piece from the next.

    Spacing the knots by the square roots of their distances (centripetal parameterisation) keeps a
    spline from looping.
    """
    lengths = np.sqrt(np.linalg.norm(np.diff(poses, axis=0), axis=1))
    fractions = np.append(0, np.cumsum(lengths)) / lengths.sum()
    return (np.round(fractions * (pieces - len(lengths))) + np.arange(len(fractions))) / pieces
