"""Poses and Jacobians, on plain or traced numbers."""

from __future__ import annotations

import numpy as np

from armwright.mechanics.tree import Body, Frame, Tree, as_constants
from armwright.type_aliases import Array, Scalar


def vector(x: Scalar = 0.0, y: Scalar = 0.0, z: Scalar = 0.0) -> Array:
    """Return a 3-vector that can hold traced values."""
    return np.array([x, y, z], dtype=object)


def cross(a: Array, b: Array) -> Array:
    return vector(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


class Placement:
    """Where a body B is in its parent P at some q: p_P = origin + R_fixed @ R_joint @ p_B.

    The two rotations are kept separate because each is sparse and their product is not.
    """

    def __init__(self, body: Body, q: Array) -> None:
        position = body.position(q)
        self.R_fixed = body.X_PB[:3, :3]
        self.origin = body.X_PB[:3, 3]
        self.cos: Scalar = 1.0
        self.sin: Scalar = 0.0
        if body.is_prismatic:
            self.origin = self.origin + self.R_fixed @ vector(z=position)
        else:
            self.cos = np.cos(position)
            self.sin = np.sin(position)
        self.R_joint = np.array(
            [vector(self.cos, -self.sin), vector(self.sin, self.cos), vector(z=1.0)]
        )

    def to_parent(self, v_B: Array) -> Array:
        """Express a vector in the parent's axes."""
        return self.R_fixed @ (self.R_joint @ v_B)

    def to_body(self, v_P: Array) -> Array:
        """Express a vector in the body's axes."""
        return self.R_joint.T @ (self.R_fixed.T @ v_P)


def pose(tree: Tree, q: Array, frame: Frame) -> Array:
    """Return X_WF, the 4x4 pose of a frame in the world."""
    *_, (R_WF, p_WF) = _poses_along_chain(tree, q, frame)
    X_WF = as_constants(np.eye(4))
    X_WF[:3, :3] = R_WF
    X_WF[:3, 3] = p_WF
    return X_WF


def jacobian(tree: Tree, q: Array, frame: Frame, *, in_own_axes: bool = False) -> Array:
    """Return the 6 x n Jacobian: the velocity of the frame's origin, then its angular velocity.

    Both are in the world's axes, unless `in_own_axes` asks for the frame's.
    """
    *body_poses, (R_WF, p_WF) = _poses_along_chain(tree, q, frame)
    result = as_constants(np.zeros((6, tree.size)))
    for index, (R_WB, p_WB) in zip(tree.chain(frame.body), body_poses, strict=True):
        body = tree.bodies[index]
        axis = R_WB[:, 2]
        twist = (axis, vector()) if body.is_prismatic else (cross(axis, p_WF - p_WB), axis)
        result[:, body.coordinate] += body.ratio * np.concatenate(twist)
    if in_own_axes:
        return np.vstack([R_WF.T @ result[:3], R_WF.T @ result[3:]])
    return result


def _poses_along_chain(tree: Tree, q: Array, frame: Frame) -> list[tuple[Array, Array]]:
    """Return R and p in the world for each body that carries a frame, and then for the frame."""
    R = as_constants(np.eye(3))
    p = vector()
    poses = []
    for index in tree.chain(frame.body):
        placement = Placement(tree.bodies[index], q)
        p = p + R @ placement.origin
        R = R @ placement.R_fixed @ placement.R_joint
        poses.append((R, p))
    X_BF = as_constants(frame.X_BF)
    poses.append((R @ X_BF[:3, :3], p + R @ X_BF[:3, 3]))
    return poses
