"""Least squares on a log's equations: for the payload, for the base parameters, for a whole arm."""

from __future__ import annotations

import numpy as np
from scipy.optimize import least_squares

from armwright.identification.parameters import Parameters, numbers_of
from armwright.type_aliases import Array

_PULL = 0.5  # Of the file's values: a change by a factor of e² costs one standard deviation.
_LOWER = np.tril_indices(4)


class Equations:
    """Each joint's rows are weighted by its own noise, and the torque's lead is taken out."""

    def __init__(self, parameters: Parameters, columns: Array, torque: Array) -> None:
        self.parameters, base = parameters, [*parameters.base, -1]
        size = np.sqrt(np.mean(torque**2, axis=0))
        self.size = noise = np.maximum(size, max(1e-3 * size.max(), 1e-9))
        for _ in range(3):
            A, b = (columns / noise[:, None]).reshape(torque.size, -1), (torque / noise).ravel()
            solution, _, rank, _ = np.linalg.lstsq(A[:, base], b, rcond=1e-9)
            left = np.mean((torque - columns[..., base] @ solution) ** 2, axis=0) / max(
                1 - rank / b.size, 0.05
            )
            noise = np.maximum(np.sqrt(left), 1e-5 * self.size)
        A, b = (columns / noise[:, None]).reshape(torque.size, -1), (torque / noise).ravel()
        self.lead, self._count = float(solution[-1]), b.size
        triangle = np.asarray(np.linalg.qr(np.column_stack([A[:, -1], A[:, :-1], b]), mode="r"))[
            1:, 1:
        ]
        self.A, self.b = triangle[:, :-1], triangle[:, -1]
        # The value at which a parameter would explain all of a joint's torque in lively motion.
        effect = np.sqrt(np.mean(parameters.typical**2, axis=0)) / self.size[:, None]
        self.scale = 1 / np.maximum(effect.max(axis=0), 1e-12)

    def linear(self, directions: Array, scales: Array, start: Array) -> tuple[Array, Array, float]:
        """Steps along these columns from `start`, their standard deviations, and the misfit.

        The misfit is the residual over the noise. The deviations grow with it, and are at most a
        thousand times the scale.
        """
        A = np.vstack([self.A @ directions * scales, 1e-3 * np.eye(len(scales))])
        b = np.append(self.b - self.A @ start, np.zeros(len(scales)))
        inverse = np.linalg.pinv(A)
        misfit = max(1.0, float(np.linalg.norm(b - A @ inverse @ b) / np.sqrt(self._count)))
        return scales * (inverse @ b), misfit * scales * np.linalg.norm(inverse, axis=1), misfit

    def physical(
        self, start: Array, moments: list[Array], fixed: Array
    ) -> tuple[list[Array], Array]:
        """Bodies that could exist, and drives that are not negative, near these starting ones.

        A body's moments are L U U' L', which is positive definite for any U, and L L' is where it
        starts. What the log does not show therefore stays as it was. `fixed` is added to it all.
        """
        inertial, count = self.parameters.inertial, len(moments)
        roots, drives = np.linalg.cholesky(moments), self.scale[inertial:]

        def arm(x: Array) -> tuple[Array, Array]:
            U = np.zeros((count, 4, 4))
            U[:, _LOWER[0], _LOWER[1]] = x[:inertial].reshape(count, 10)
            U[:, range(4), range(4)] = np.exp(U[:, range(4), range(4)])
            return roots @ U @ U.mT @ roots.mT, start[inertial:] + drives * x[inertial:]

        def residual(x: Array) -> Array:
            bodies, joints = arm(x)
            return np.append(
                self.A @ (np.append(numbers_of(bodies), joints) + fixed) - self.b, 2 * _PULL * x
            )

        lower = np.append(np.full(inertial, -30.0), -start[inertial:] / drives - 1e-12)
        upper = np.append(np.full(inertial, 30.0), np.full(len(drives), np.inf))
        found = least_squares(
            residual, np.zeros(len(start)), bounds=(lower, upper), x_scale="jac", max_nfev=300
        )
        bodies, joints = arm(found.x)
        return list(bodies), np.where(joints < 1e-9 * drives, 0.0, joints)
