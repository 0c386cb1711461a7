"""Least squares on a log's equations: for the payload, for the base parameters, for a whole arm."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from armwright.identification.parameters import BODY_NAMES, Parameters, parameter_vector
from armwright.type_aliases import Array

# The prior's weight: a factor of e² from the file's value costs one standard deviation.
_PULL = 0.5
_MOST_CHANGE = 30.0  # The bound on each of a body's unknowns, some of which are logarithms.
_REWEIGHTINGS = 3
_LOWER_TRIANGLE = np.tril_indices(4)
_DIAGONAL = np.arange(4)
_LEAD = -1  # The last column is the torque's rate, whose coefficient is the torque's lead.


class LinearFit(NamedTuple):
    """Steps along some directions in the parameters, with their standard deviations."""

    steps: Array
    deviations: Array
    misfit: float
    """The ratio of the residual to the noise, but at least 1."""


class Equations:
    """A @ values = b, for the values of an arm's parameters.

    Each joint's rows are weighted by its own noise, and the torque's lead is eliminated. The rows
    are then reduced to a triangular system, so that later fits take no longer for a longer log.
    """

    def __init__(self, parameters: Parameters, columns: Array, torque: Array) -> None:
        """Take what `Log.equations` gives."""
        self._inertial_count = parameters.inertial_count
        self._row_count = torque.size
        torque_rms = rms(torque)
        self.torque_size = np.maximum(torque_rms, max(1e-3 * torque_rms.max(), 1e-9))
        """The RMS of each joint's torque, kept away from zero."""
        fitted = [*parameters.base, _LEAD]
        noise = self.torque_size
        for _ in range(_REWEIGHTINGS):
            A, b = _weighted(columns, torque, noise)
            solution, _, rank, _ = np.linalg.lstsq(A[:, fitted], b, rcond=1e-9)
            residual = torque - columns[..., fitted] @ solution
            variance = np.mean(residual**2, axis=0) / max(1 - rank / b.size, 0.05)
            noise = np.maximum(np.sqrt(variance), 1e-5 * self.torque_size)
        self.torque_lead = float(solution[_LEAD])
        A, b = _weighted(columns, torque, noise)
        # With the lead's column first, dropping the first row and column eliminates the lead.
        augmented = np.column_stack([A[:, _LEAD], A[:, :_LEAD], b])
        triangle = np.asarray(np.linalg.qr(augmented, mode="r"))[1:, 1:]
        self._A = triangle[:, :-1]
        self._b = triangle[:, -1]
        effect = rms(parameters.typical_regressor) / self.torque_size[:, None]
        self.scales = 1 / np.maximum(effect.max(axis=0), 1e-12)
        """The value at which each parameter alone explains a joint's torque in vigorous motion."""

    def fit_linear(self, directions: Array, scales: Array, start: Array) -> LinearFit:
        """Fit a step from `start` along each column of `directions`.

        The standard deviations grow with the misfit, and are at most a thousand times the scales.
        """
        A = np.vstack([self._A @ directions * scales, 1e-3 * np.eye(len(scales))])
        b = np.append(self._b - self._A @ start, np.zeros(len(scales)))
        inverse = np.linalg.pinv(A)
        misfit = max(1.0, float(np.linalg.norm(b - A @ inverse @ b) / np.sqrt(self._row_count)))
        return LinearFit(
            steps=scales * (inverse @ b),
            deviations=misfit * scales * np.linalg.norm(inverse, axis=1),
            misfit=misfit,
        )

    def fit_physical(
        self, start: Array, start_moments: list[Array], fixed: Array
    ) -> tuple[list[Array], Array]:
        """Fit physically consistent bodies and non-negative drives, near their starting values.

        A body's moments are L U U' L', which is positive definite for any U, and L L' is the
        starting value. Parameters that the log does not excite therefore keep their values. The
        drives start as in `start`, and the values in `fixed` are added to the whole.

        Returns:
            Each body's 4x4 moments, and the drives' parameters in one row.
        """
        of_bodies = slice(None, self._inertial_count)
        of_drives = slice(self._inertial_count, None)
        L = np.linalg.cholesky(start_moments)
        drive_scales = self.scales[of_drives]

        def bodies_and_drives(unknowns: Array) -> tuple[Array, Array]:
            U = np.zeros(L.shape)
            U[:, *_LOWER_TRIANGLE] = unknowns[of_bodies].reshape(-1, len(BODY_NAMES))
            U[:, _DIAGONAL, _DIAGONAL] = np.exp(U[:, _DIAGONAL, _DIAGONAL])
            return L @ U @ U.mT @ L.mT, start[of_drives] + drive_scales * unknowns[of_drives]

        def residual(unknowns: Array) -> Array:
            values = parameter_vector(*bodies_and_drives(unknowns)) + fixed
            return np.append(self._A @ values - self._b, 2 * _PULL * unknowns)

        lower = np.full(len(start), -_MOST_CHANGE)
        upper = np.full(len(start), _MOST_CHANGE)
        lower[of_drives] = -start[of_drives] / drive_scales - 1e-12
        upper[of_drives] = np.inf
        found = least_squares(
            residual, np.zeros(len(start)), bounds=(lower, upper), x_scale="jac", max_nfev=300
        )
        bodies, drives = bodies_and_drives(found.x)
        return list(bodies), np.where(drives < 1e-9 * drive_scales, 0.0, drives)


def rms(samples: Array) -> Array:
    """Return the root mean square along the first axis."""
    return np.sqrt(np.mean(samples**2, axis=0))


def _weighted(columns: Array, torque: Array, noise: Array) -> tuple[Array, Array]:
    """Return A and b, with a row for each joint at each sample, in units of the joint's noise."""
    return (columns / noise[:, None]).reshape(torque.size, -1), (torque / noise).ravel()
