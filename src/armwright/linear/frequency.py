"""Frequency responses of linear systems, and the frequencies at which they are taken."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from armwright.simulation.linearization.systems import StateSpace
from armwright.type_aliases import Array

MAX_STABLE_RADIUS = 1 + 1e-9
"""A sampled loop with a larger spectral radius is unstable."""

_POINTS_PER_DECADE = 24
_SHARP_POLE = 6  # A pole is sharp if its imaginary part is over this multiple of its real part.
_AROUND_A_POLE = np.array([-3, -1.5, -0.6, 0, 0.6, 1.5, 3])  # In widths of its peak.
_MAX_CONDITION = 1e5  # Of the eigenvectors, for a sum of partial fractions to be accurate.


def frequency_grid(lowest: float, highest: float, poles: Array) -> Array:
    """Return logarithmically spaced frequencies, with more around sharp resonances.

    The frequencies are in rad/s, and the poles are in continuous time.
    """
    count = math.ceil(_POINTS_PER_DECADE * math.log10(highest / lowest))
    even = np.geomspace(lowest, highest, count)
    sharp = poles[poles.imag > _SHARP_POLE * abs(poles.real)]
    centres = sharp.imag * (1 + 1e-7)  # The response is infinite exactly at an undamped pole.
    widths = np.maximum(abs(sharp.real), 1e-6 * sharp.imag)
    extra = (centres[:, None] + widths[:, None] * _AROUND_A_POLE).ravel()
    return np.union1d(even, extra[(extra > lowest) & (extra < highest)])


def transfer_matrices(system: StateSpace, z: Array) -> Array:
    """Return a system's transfer matrix at each of these complex values of z, or of s."""
    return transfer_function(system)(z)


def transfer_function(system: StateSpace) -> Callable[[Array], Array]:
    """Return a function that gives a system's `transfer_matrices`, and is cheap to call again."""
    A, B, C, D = system

    def by_partial_fractions(z: Array) -> Array:
        sums = 1 / (z[:, None] - poles) @ residues.reshape(len(A), -1)
        return D + sums.reshape(-1, *D.shape)

    def by_solving(z: Array) -> Array:
        shifted = z[:, None, None] * np.eye(len(A)) - A
        return D + C @ np.linalg.solve(shifted, B[None].astype(complex))

    if len(A):  # Partial fractions are several times as fast, where the poles are distinct enough.
        poles, eigenvectors = np.linalg.eig(A)
        if np.linalg.cond(eigenvectors) < _MAX_CONDITION:
            residues = (C @ eigenvectors).T[:, :, None] * np.linalg.solve(eigenvectors, B)[:, None]
            return by_partial_fractions
    return by_solving
