"""Curves in joint space: through via points, and along tool lines."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from armwright.errors import InputError
from armwright.mechanics import Arm, PathError
from armwright.motion import profiles
from armwright.motion.piecewise import Piecewise
from armwright.type_aliases import Array

_LINE_SAMPLES = 201


def distinct(poses: Array) -> Array:
    """Without the poses that repeat the one before."""
    return poses[np.append(True, np.diff(poses, axis=0).any(axis=1))]


def _knots(lengths: Array, pieces: int) -> Array:
    """Where each pose is between 0 and 1, on the pieces' ends, at least one piece apart."""
    shares = np.append(0, np.cumsum(lengths)) / lengths.sum()
    return (np.round(shares * (pieces - len(lengths))) + np.arange(len(shares))) / pieces


def through_poses(poses: Array) -> Piecewise:
    """A natural cubic spline. Spacing it by the roots of the distances keeps it from looping."""
    lengths, pieces = np.sqrt(np.linalg.norm(np.diff(poses, axis=0), axis=1)), 64 * len(poses)
    spline = make_interp_spline(_knots(lengths, pieces), poses, k=3, bc_type="natural")
    return Piecewise.of_spline(spline, pieces)


def tool_lines(arm: Arm, poses: Array) -> Piecewise:
    """Over the share of the time: a straight line from each pose to the next, each timed by a
    quintic, so that the tool stops at the corners."""
    lines = [_line(arm, a, b) for a, b in itertools.pairwise(poses)]
    pieces = 512 * len(lines)
    knots = _knots(np.sqrt(np.linalg.norm(np.diff(poses, axis=0), axis=1)), pieces)

    def curve(x: Array, order: int) -> Array:
        result = np.empty((len(x), poses.shape[1]))
        for line, (begin, end) in zip(lines, itertools.pairwise(knots), strict=True):
            within, rate = (x >= begin - 1e-12) & (x <= end + 1e-12), 1 / (end - begin)
            s, speed, acceleration = profiles.quintic(((x[within] - begin) * rate).clip(0, 1))
            slope, speed, acceleration = (
                line(s, 1),
                rate * speed[:, None],
                rate**2 * acceleration[:, None],
            )
            result[within] = (line(s), slope * speed, slope * acceleration + line(s, 2) * speed**2)[
                order
            ]
        return result

    return Piecewise.resembling(curve, pieces)


def _line(arm: Arm, start: Array, target: Array) -> Any:
    """A spline of joint values over the share of the line.

    The joints go evenly from start to target, and are then corrected onto the line. So a
    gripper or a redundant joint arrives where it was asked to.
    """
    s, (X_WA, X_WB) = np.linspace(0, 1, _LINE_SAMPLES), arm.pose([start, target])
    poses = np.tile(X_WA, (len(s), 1, 1))
    poses[:, :3, 3] += np.outer(s, X_WB[:3, 3] - X_WA[:3, 3])
    turn = Rotation.from_matrix(X_WA[:3, :3].T @ X_WB[:3, :3]).as_rotvec()
    poses[:, :3, :3] = X_WA[:3, :3] @ Rotation.from_rotvec(np.outer(s, turn)).as_matrix()
    # An arm with too few joints to choose its orientation follows the position alone.
    targets = poses if arm.inverse_kinematics(poses[::20]).solved.all() else poses[:, :3, 3]
    try:
        q = arm.inverse_kinematics_path(s, targets, guess=start).q
    except PathError as error:
        where = error.problem.replace(
            f"at {error.time:.6g} s", f"{100 * error.time:.3g} % of the way"
        )
        raise InputError(
            where, "Choose other ends, or another profile.", key="move.profile"
        ) from None
    miss = target - q[-1]
    for _ in range(30):
        if abs(miss).max() < 1e-10:
            break
        near = arm.inverse_kinematics(
            targets,
            guess=q + np.outer(s, miss),
            position_tolerance=1e-11,
            orientation_tolerance=1e-11,
        )
        q, miss = near.q, target - near.q[-1]
    if abs(miss).max() > 1e-6 or abs(np.diff(q, 2, axis=0)).max() > 0.02:
        raise InputError(
            "the straight line does not lead to the target's joint values: they are on "
            "another branch",
            "Give a target with the elbow and the wrist on the same side, or another profile.",
            key="move.profile",
        )
    q[0], q[-1] = start, target
    return make_interp_spline(s, q, k=5)
