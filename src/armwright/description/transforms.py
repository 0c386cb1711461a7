"""Constant rigid transforms, as 4x4 matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from armwright.type_aliases import Array

Vector: TypeAlias = Sequence[float] | Array
X = (1.0, 0.0, 0.0)
Y = (0.0, 1.0, 0.0)
Z = (0.0, 0.0, 1.0)


def identity() -> Array:
    return np.eye(4)


def translation(offset: Vector) -> Array:
    result = np.eye(4)
    result[:3, 3] = offset
    return result


def rotation(axis: Vector, angle: float) -> Array:
    """Return the rotation about a unit axis through the origin."""
    cross = np.cross(np.eye(3), axis)
    result = np.eye(4)
    result[:3, :3] += np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    return result


def from_xyz_rpy(xyz: Vector, rpy: Vector) -> Array:
    """Return the transform with this position, and this roll, pitch and yaw.

    The three rotations are about the fixed x, y and z axes in that order, as in URDF.
    """
    return translation(xyz) @ rotation(Z, rpy[2]) @ rotation(Y, rpy[1]) @ rotation(X, rpy[0])


def from_xyz_wxyz(xyz: Vector, wxyz: Vector) -> Array:
    """Return the transform with this position and this unit quaternion."""
    cross = np.cross(np.eye(3), wxyz[1:])
    result = translation(xyz)
    result[:3, :3] += 2 * wxyz[0] * cross + 2 * cross @ cross
    return result


def wxyz_of(X: Array) -> Array:
    """Return the unit quaternion of a transform's rotation."""
    R = X[:3, :3]
    trace = np.trace(R)
    skew = (R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1])
    products = np.empty((4, 4))  # Four times the quaternion's outer product with itself.
    products[0, 0] = 1 + trace
    products[0, 1:] = skew
    products[1:, 0] = skew
    products[1:, 1:] = R + R.T + (1 - trace) * np.eye(3)
    # Each row is a multiple of the quaternion, and the largest is the most accurate.
    row = products[np.argmax(np.diag(products))]
    return row / np.linalg.norm(row)


def rpy_of(X: Array) -> Array:
    """Return a roll, pitch and yaw that give a transform's rotation, at a pitch of 90° too."""
    cos_pitch = np.hypot(X[0, 0], X[1, 0])
    yaw = np.arctan2(X[1, 0], X[0, 0]) if cos_pitch > 1e-14 else 0.0
    without_yaw = rotation(Z, -yaw) @ X
    roll = np.arctan2(-without_yaw[1, 2], without_yaw[1, 1])
    pitch = np.arctan2(-without_yaw[2, 0], without_yaw[0, 0])
    return np.array([roll, pitch, yaw])


def z_onto(axis: Vector) -> Array:
    """Return a rotation that takes z to a unit axis. For a coordinate axis it only permutes."""
    least_aligned = np.eye(3)[np.argmin(np.abs(axis))]
    x = np.cross(least_aligned, axis)
    x /= np.linalg.norm(x)
    result = np.eye(4)
    result[:3, :3] = np.column_stack([x, np.cross(axis, x), axis])
    return result
