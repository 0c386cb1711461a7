"""How far a point is from an obstacle's surface, on plain or traced numbers."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.description.obstacles import Obstacle
from armwright.mechanics.tree import as_constants
from armwright.type_aliases import Array, Scalar

_TINY = 1e-30  # Under a square root, it keeps a direction finite where there is none.
_Z = np.array([0.0, 0.0, 1.0])


class SurfacePoint(NamedTuple):
    """A signed distance in m, negative inside, and the unit vector along which it grows."""

    distance: Scalar
    normal: Array


def nearest_on(obstacle: Obstacle, point_W: Array) -> SurfacePoint:
    """Return how a point lies to an obstacle that is no mesh. The normal is in the world's axes."""
    shape = obstacle.shape
    R_WS = as_constants(shape.X_LS[:3, :3]).astype(np.float64)
    point = (point_W - obstacle.position) @ R_WS
    if shape.type == "plane":
        found = SurfacePoint(point[2], _Z)
    elif shape.type == "box":
        found = _on_a_box(point, np.array(shape.size))
    elif shape.type == "cylinder":
        found = _on_a_cylinder(point, *shape.size)
    else:
        found = _on_a_capsule(point, *shape.size)
    return SurfacePoint(found.distance, R_WS @ found.normal)


def half_thickness(obstacle: Obstacle) -> float:
    """Return how deep inside an obstacle a point can be, in m."""
    shape = obstacle.shape
    if shape.type == "plane":
        return math.inf
    return shape.size[0] if shape.type == "capsule" else min(shape.size)


def _on_a_box(point: Array, half_sizes: Array) -> SurfacePoint:
    """The box may have two dimensions or three. Inside it, the nearest face counts."""
    beyond = abs(point) - half_sizes
    axes = np.eye(len(half_sizes))
    to_face = beyond[0]
    face = axes[0]
    for distance, axis in zip(beyond[1:], axes[1:], strict=True):
        face = np.where(distance > to_face, axis, face)
        to_face = np.maximum(distance, to_face)
    outside = _from_the_origin(np.maximum(beyond, 0.0))
    is_outside = to_face > 0
    side = np.where(point < 0, -1.0, 1.0)
    return SurfacePoint(
        np.where(is_outside, outside.distance, to_face),
        side * np.where(is_outside, outside.normal, face),
    )


def _on_a_cylinder(point: Array, radius: float, half_length: float) -> SurfacePoint:
    """In the plane through the point and the axis, a cylinder is a rectangle."""
    from_axis = _from_the_origin(point * [1.0, 1.0, 0.0])
    in_the_plane = from_axis.distance * np.array([1.0, 0.0]) + point[2] * np.array([0.0, 1.0])
    distance, (outward, along) = _on_a_box(in_the_plane, np.array([radius, half_length]))
    return SurfacePoint(distance, outward * from_axis.normal + along * _Z)


def _on_a_capsule(point: Array, radius: float, half_length: float = 0.0) -> SurfacePoint:
    """A sphere is a capsule with no length."""
    from_core = _from_the_origin(point - np.clip(point[2], -half_length, half_length) * _Z)
    return SurfacePoint(from_core.distance - radius, from_core.normal)


def _from_the_origin(point: Array) -> SurfacePoint:
    distance = np.sqrt(np.sum(point * point) + _TINY)
    return SurfacePoint(distance, point / distance)
