"""Poses and Jacobians, on plain or traced numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from armwright.mechanics.tree import Body, Frame, Tree, exact
from armwright.type_aliases import Array


def vector(x: Any = 0.0, y: Any = 0.0, z: Any = 0.0) -> Array:
    return np.array([x, y, z], dtype=object)


def cross(a: Array, b: Array) -> Array:
    return vector(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


class Placement:
    """Where a body B is in its parent P: p_P = origin + fixed @ turn @ p_B.

    The two rotations stay apart because each is sparse and their product is not.
    """

    def __init__(self, body: Body, q: Array) -> None:
        value = body.value(q)
        self.fixed, self.origin = body.X_PB[:3, :3], body.X_PB[:3, 3]
        self.cos: Any = 1.0 if body.slides else np.cos(value)
        self.sin: Any = 0.0 if body.slides else np.sin(value)
        if body.slides:
            self.origin = self.origin + self.fixed @ vector(z=value)
        self.turn = np.array(
            [vector(self.cos, -self.sin), vector(self.sin, self.cos), vector(z=1.0)]
        )

    def to_parent(self, v_B: Array) -> Array:
        return self.fixed @ (self.turn @ v_B)

    def to_body(self, v_P: Array) -> Array:
        return self.turn.T @ (self.fixed.T @ v_P)


def world_frames(tree: Tree, q: Array, frame: Frame) -> list[tuple[Array, Array]]:
    """Rotation and origin in the world of each body that carries the frame, then of the frame."""
    R, p, result = exact(np.eye(3)), vector(), []
    for index in tree.chain(frame.body):
        step = Placement(tree.bodies[index], q)
        R, p = R @ step.fixed @ step.turn, p + R @ step.origin
        result.append((R, p))
    X_BF = exact(frame.X_BF)
    return [*result, (R @ X_BF[:3, :3], p + R @ X_BF[:3, 3])]


def pose(tree: Tree, q: Array, frame: Frame) -> Array:
    X_WF = exact(np.eye(4))
    X_WF[:3, :3], X_WF[:3, 3] = world_frames(tree, q, frame)[-1]
    return X_WF


def jacobian(tree: Tree, q: Array, frame: Frame, *, in_frame: bool = False) -> Array:
    """Velocity of the frame's origin, then its angular velocity, in the world's axes or its own."""
    *carriers, (R_WF, p_WF) = world_frames(tree, q, frame)
    result = exact(np.zeros((6, tree.size)))
    for index, (R_WB, p_WB) in zip(tree.chain(frame.body), carriers, strict=True):
        body, axis = tree.bodies[index], R_WB[:, 2]
        twist = (axis, vector()) if body.slides else (cross(axis, p_WF - p_WB), axis)
        result[:, body.coordinate] += body.ratio * np.concatenate(twist)
    return np.vstack([R_WF.T @ result[:3], R_WF.T @ result[3:]]) if in_frame else result
