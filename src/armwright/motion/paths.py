"""Curves in joint space: through via points, and along straight lines of the tool."""

from __future__ import annotations

import itertools

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline
from scipy.spatial.transform import Rotation

from armwright.errors import InputError
from armwright.mechanics import Arm, PathError
from armwright.mechanics.arm import model_of
from armwright.mechanics.joint_path import PathWording
from armwright.motion import profiles
from armwright.motion.piecewise import Piecewise
from armwright.type_aliases import Array

_PIECES_PER_POSE = 64
_PIECES_PER_LINE = 512
_LINE_SAMPLES = 201
_MOST_CORRECTIONS = 30
_KINK = 0.02  # A larger second difference of the samples indicates a change of IK branch.
_IN_PERCENT = PathWording(when=lambda fraction: f"{100 * fraction:.3g} % of the way")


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
    lines = [_tool_line(arm, start, target) for start, target in itertools.pairwise(poses)]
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


def _tool_line(arm: Arm, start: Array, target: Array) -> BSpline:
    """Return a spline of joint values over the path parameter of one straight line.

    Following the line need not bring a gripper or a redundant joint to its target. So the remaining
    joint motion is spread uniformly over the line, and the tool is then corrected back onto the
    line.
    """
    s = np.linspace(0, 1, _LINE_SAMPLES)
    X_WA, X_WB = arm.pose([start, target])
    poses = _poses_between(X_WA, X_WB, s)
    # An arm with too few joints to choose its orientation follows the position alone.
    can_orient = np.all(arm.inverse_kinematics(poses[::20]).solved)
    targets = poses if can_orient else poses[:, :3, 3]
    try:
        q = model_of(arm).follow_path(s, targets, guess=start, wording=_IN_PERCENT).q
    except PathError as error:
        raise InputError(
            error.problem, "Choose other ends, or another profile.", key="move.profile"
        ) from None
    miss = target - q[-1]
    for _ in range(_MOST_CORRECTIONS):
        if abs(miss).max() < 1e-10:
            break
        q = arm.inverse_kinematics(
            targets,
            guess=q + np.outer(s, miss),
            position_tolerance=1e-11,
            orientation_tolerance=1e-11,
        ).q
        miss = target - q[-1]
    if abs(miss).max() > 1e-6 or abs(np.diff(q, 2, axis=0)).max() > _KINK:
        raise InputError(
            "the straight line does not lead to the target's joint values: they are on "
            "another branch",
            "Give a target with the elbow and the wrist on the same side, or another profile.",
            key="move.profile",
        )
    q[0] = start
    q[-1] = target
    return make_interp_spline(s, q, k=5)


def _poses_between(X_WA: Array, X_WB: Array, s: Array) -> Array:
    """Return the poses at the fractions s of a straight line, with a uniform rotation (slerp)."""
    poses = np.tile(X_WA, (len(s), 1, 1))
    poses[:, :3, 3] += np.outer(s, X_WB[:3, 3] - X_WA[:3, 3])
    turn = Rotation.from_matrix(X_WA[:3, :3].T @ X_WB[:3, :3]).as_rotvec()
    poses[:, :3, :3] = X_WA[:3, :3] @ Rotation.from_rotvec(np.outer(s, turn)).as_matrix()
    return poses
