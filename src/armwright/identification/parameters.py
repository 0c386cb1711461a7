"""The numbers that an arm's torque is linear in.

Each moving body has the ten distinct entries of its 4x4 moments, in its link's frame. Then the
drive of each free joint has an armature, a damping and a Coulomb friction.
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
DRIVE_NAMES = ("armature", "damping", "friction")
# Of a body's linearly dependent parameters, the one that comes first here is kept.
_PREFERRED = ("Izz", "Ixx", "Ixy", "Ixz", "Iyz", "mass·x", "mass·y", "Iyy", "mass·z", "mass")
_INDEPENDENT = 1e-7  # A column is dependent if less than this fraction is outside the others' span.


def _unit_moments() -> Array:
    """Return the 4x4 moments of one unit of each of the `BODY_NAMES`."""
    moments = np.zeros((len(BODY_NAMES), 4, 4))
    moments[0, 3, 3] = 1
    for axis in range(3):
        moments[1 + axis, axis, 3] = 1
        moments[1 + axis, 3, axis] = 1
    moments[4:] = [Inertia(0.0, tensor=tensor_of(unit)).moments() for unit in np.eye(6).tolist()]
    return moments


_UNIT_MOMENTS = _unit_moments()
_MOMENTS_TO_PARAMETERS = np.linalg.pinv(_UNIT_MOMENTS.reshape(len(BODY_NAMES), 16))


def parameter_vector(moments: Array | list[Array], drives: Array) -> Array:
    """Return the values of all parameters, from each body's 4x4 moments and each drive's three."""
    return np.append(np.reshape(moments, (-1, 16)) @ _MOMENTS_TO_PARAMETERS, drives)


class Parameters:
    """An arm's parameters: their names, their values in its file, and their effect on torque."""

    def __init__(self, arm: Arm) -> None:
        self.arm = arm
        self.description = description_of(arm)
        self.links = [link for link in self.description.links if link.joint]
        body_names = [f"{link.name} {name}" for link in self.links for name in BODY_NAMES]
        drive_names = [f"{joint} {name}" for joint in arm.joint_names for name in DRIVE_NAMES]
        self.names = body_names + drive_names
        self.inertial_count = len(body_names)
        """How many parameters belong to the bodies. Those of the drives follow them."""
        self.moments = body_moments(arm)
        """Each body's moments in the file, or None where it gives no mass."""
        drives = np.column_stack([arm.armature, arm.damping, np.mean(coulomb_levels(arm), axis=0)])
        known = [np.zeros((4, 4)) if moments is None else moments for moments in self.moments]
        self.given = parameter_vector(known, drives)
        """The values in the arm's file."""
        self.per_kilogram = parameter_vector(payload_moments(arm), 0 * drives)
        """What a kilogram at the tool adds to the values."""

    def regressor(self, q: Array, qd: Array, qdd: Array) -> Array:
        """Return the torque of one unit of each parameter, of shape (samples, n, parameters)."""
        masses = [(link.name, moments) for link in self.links for moments in _UNIT_MOMENTS]
        of_bodies = inertia_regressor(self.arm, masses, q, qd, qdd)
        # A drive acts on its own joint alone.
        of_drives = joint_regressor(qd, qdd)[:, :, None, :] * np.eye(q.shape[1])[:, :, None]
        return np.concatenate([of_bodies, of_drives.reshape(*q.shape, -1)], axis=2)

    def known_torque(self, q: Array, qd: Array, qdd: Array) -> Array:
        """Return the unfitted torque: that of springs, counterbalances and a stated payload."""
        torque = passive_torque(self.arm, q)
        if mass := self.description.payload:
            payload = (self.arm.tool, Inertia(mass).moments())
            torque = torque + inertia_regressor(self.arm, [payload], q, qd, qdd)[..., 0]
        return torque

    @functools.cached_property
    def typical_regressor(self) -> Array:
        """The regressor for vigorous motion across the workspace."""
        q = self.description.sample_poses(40 + 20 * len(self.links))
        qd, qdd = np.random.default_rng(0).normal(size=(2, *q.shape))
        return self.regressor(q, qd, 3 * qdd)

    @functools.cached_property
    def base(self) -> list[int]:
        """The indices of the base parameters, which motion can identify.

        Every other parameter's column is a linear combination of theirs. They are found by
        Gram-Schmidt.
        """
        columns = self.typical_regressor.reshape(-1, len(self.names))
        kept = []
        basis = np.empty((len(columns), 0))
        for index in self._by_preference():
            column = columns[:, index]
            remainder = column - basis @ (basis.T @ column)
            remainder -= basis @ (basis.T @ remainder)  # Reorthogonalise, against rounding error.
            if np.linalg.norm(remainder) > _INDEPENDENT * max(1.0, float(np.linalg.norm(column))):
                kept.append(index)
                basis = np.column_stack([basis, remainder / np.linalg.norm(remainder)])
        return sorted(kept)

    @property
    def frictions(self) -> list[int]:
        """The indices of each joint's damping and Coulomb friction."""
        drives = range(self.inertial_count, len(self.names))
        return [index for index in drives if index not in self._armatures]

    @property
    def _armatures(self) -> range:
        return range(self.inertial_count, len(self.names), len(DRIVE_NAMES))

    def _by_preference(self) -> list[int]:
        """Return all indices: friction first, then inner bodies before outer, then armatures."""
        indices = self.frictions
        for first in range(0, self.inertial_count, len(BODY_NAMES)):
            indices += [first + BODY_NAMES.index(name) for name in _PREFERRED]
        return [*indices, *self._armatures]
