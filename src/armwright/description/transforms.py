"""Constant rigid transforms, as 4x4 matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from armwright.type_aliases import Array

Vector: TypeAlias = Sequence[float] | Array
X, Y, Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


def identity() -> Array:
    return np.eye(4)


def translation(offset: Vector) -> Array:
    result = np.eye(4)
    result[:3, 3] = offset
    return result


def rotation(axis: Vector, angle: float) -> Array:
    """About a unit axis through the origin."""
    cross = np.cross(np.eye(3), axis)
    result = np.eye(4)
    result[:3, :3] += np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    return result


def from_xyz_rpy(xyz: Vector, rpy: Vector) -> Array:
    """Roll, pitch and yaw about the fixed x, y and z axes in that order, as in URDF."""
    return translation(xyz) @ rotation(Z, rpy[2]) @ rotation(Y, rpy[1]) @ rotation(X, rpy[0])


def from_xyz_wxyz(xyz: Vector, wxyz: Vector) -> Array:
    """From a position and a unit quaternion."""
    cross = np.cross(np.eye(3), wxyz[1:])
    result = translation(xyz)
    result[:3, :3] += 2 * wxyz[0] * cross + 2 * cross @ cross
    return result


def wxyz_of(X: Array) -> Array:
    """The unit quaternion of a transform's rotation."""
    R, trace = X[:3, :3], np.trace(X[:3, :3])
    products = np.empty((4, 4))  # Four times the quaternion's outer product with itself.
    products[0, 0], products[1:, 1:] = 1 + trace, R + R.T + (1 - trace) * np.eye(3)
    products[0, 1:] = products[1:, 0] = R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1]
    row = products[np.argmax(np.diag(products))]
    return row / np.linalg.norm(row)


def rpy_of(X: Array) -> Array:
    """Roll, pitch and yaw that give a transform's rotation, at a pitch of 90° too."""
    yaw = np.arctan2(X[1, 0], X[0, 0]) if np.hypot(X[0, 0], X[1, 0]) > 1e-14 else 0.0
    rest = rotation(Z, -yaw) @ X
    return np.array([np.arctan2(-rest[1, 2], rest[1, 1]), np.arctan2(-rest[2, 0], rest[0, 0]), yaw])


def z_onto(axis: Vector) -> Array:
    """A rotation that takes z to a unit axis. For a coordinate axis it only permutes."""
    x = np.cross(np.eye(3)[np.argmin(np.abs(axis))], axis)
    x /= np.linalg.norm(x)
    result = np.eye(4)
    result[:3, :3] = np.column_stack([x, np.cross(axis, x), axis])
    return result
