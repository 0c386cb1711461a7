"""The numbers that an arm's torque is linear in.

Each moving body has the ten distinct entries of its 4x4 moments, in its link's frame. Then each
free joint has an armature, a damping and a Coulomb friction.
"""

from __future__ import annotations

import functools

import numpy as np

from armwright.description.model import Inertia, tensor_of
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.mechanics.passive import coulomb_levels, passive_torque
from armwright.mechanics.regressors import (
    body_moments,
    inertia_regressor,
    joint_regressor,
    payload_moments,
)
from armwright.type_aliases import Array

BODY_NAMES = ("mass", "mass·x", "mass·y", "mass·z", "Ixx", "Iyy", "Izz", "Ixy", "Ixz", "Iyz")
JOINT_NAMES = ("armature", "damping", "friction")


def _basis() -> Array:
    basis = np.zeros((10, 4, 4))
    basis[0, 3, 3] = 1
    for axis in range(3):
        basis[1 + axis, axis, 3] = basis[1 + axis, 3, axis] = 1
    basis[4:] = [Inertia(0.0, tensor=tensor_of(unit)).moments() for unit in np.eye(6).tolist()]
    return basis


BASIS = _basis()
_TO_NUMBERS = np.linalg.pinv(BASIS.reshape(10, 16))


def numbers_of(moments: Array) -> Array:
    """The ten parameters of each 4x4, in one row."""
    return (np.reshape(moments, (-1, 16)) @ _TO_NUMBERS).ravel()


class Parameters:
    def __init__(self, arm: Arm) -> None:
        self.arm, self.description = arm, description_of(arm)
        self.links = [link for link in self.description.links if link.joint]
        self.names = [f"{link.name} {name}" for link in self.links for name in BODY_NAMES]
        self.inertial = len(self.names)
        self.names += [f"{joint} {name}" for joint in arm.joint_names for name in JOINT_NAMES]
        self.moments, carried = body_moments(arm), payload_moments(arm)
        """The file's, by body; None where it gives no mass."""
        drives = np.column_stack([arm.armature, arm.damping, np.mean(coulomb_levels(arm), axis=0)])
        known = [np.zeros((4, 4)) if J is None else J for J in self.moments]
        self.given = np.append(numbers_of(np.array(known)), drives)
        self.payload = np.append(numbers_of(carried), 0 * drives)
        """What a kilogram at the tool adds."""

    def regressor(self, q: Array, qd: Array, qdd: Array) -> Array:
        """Samples x joints x parameters."""
        parts = [(link.name, J) for link in self.links for J in BASIS]
        own = joint_regressor(qd, qdd)[:, :, None, :] * np.eye(q.shape[1])[:, :, None]
        rigid = inertia_regressor(self.arm, parts, q, qd, qdd)
        return np.concatenate([rigid, own.reshape(*q.shape, -1)], axis=2)

    def known_torque(self, q: Array, qd: Array, qdd: Array) -> Array:
        """What is not fitted: springs, counterbalances, and a payload that the file states."""
        torque = passive_torque(self.arm, q)
        if mass := self.description.payload:
            point = [(self.arm.tool, Inertia(mass).moments())]
            torque = torque + inertia_regressor(self.arm, point, q, qd, qdd)[..., 0]
        return torque

    @functools.cached_property
    def typical(self) -> Array:
        """The regressor over lively motion all over the workspace."""
        q = self.description.sample_poses(40 + 20 * len(self.links))
        qd, qdd = np.random.default_rng(0).normal(size=(2, *q.shape))
        return self.regressor(q, qd, 3 * qdd)

    @functools.cached_property
    def base(self) -> list[int]:
        """Parameters that motion can tell apart. Each of the others acts only as a sum of these.

        Friction comes first, and inner bodies before outer, so those are the ones that are kept.
        """
        columns = self.typical.reshape(-1, len(self.names))
        drives = np.arange(self.inertial, len(self.names)).reshape(-1, 3)
        bodies = np.arange(self.inertial).reshape(-1, 10)[:, [6, 4, 7, 8, 9, 1, 2, 5, 3, 0]]
        kept, spanned = [], np.empty((len(columns), 0))
        for i in (*drives[:, 1:].flat, *bodies.flat, *drives[:, 0]):
            new = columns[:, i] - spanned @ (spanned.T @ columns[:, i])
            new -= spanned @ (spanned.T @ new)
            if np.linalg.norm(new) > 1e-7 * max(1.0, float(np.linalg.norm(columns[:, i]))):
                kept.append(int(i))
                spanned = np.column_stack([spanned, new / np.linalg.norm(new)])
        return sorted(kept)
