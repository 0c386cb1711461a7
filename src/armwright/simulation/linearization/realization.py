"""A state-space model from a measured pulse response, by Ho and Kalman's method."""

from __future__ import annotations

import math

import numpy as np

from armwright.simulation.linearization.systems import System
from armwright.type_aliases import Array

_ABOVE_NOISE = 3.0
_ABOVE_ONE = 1 + 1e-6


def realized(response: Array, noise: Array) -> System:
    """The smallest system that explains a response of the shape (ticks, outputs, inputs).

    `noise` is the standard deviation of the error on each output. What it could have caused is
    left out of the model.
    """
    ticks, outputs, inputs = response.shape
    blocks = (ticks - 1) // 2
    scaled = response / noise[:, None]
    later = 1 + np.add.outer(np.arange(blocks), np.arange(blocks))

    def hankel(shift: int) -> Array:
        return scaled[later + shift].transpose(0, 2, 1, 3).reshape(blocks * outputs, -1)

    U, sizes, Vt = np.linalg.svd(hankel(0), full_matrices=False)
    # The same error can recur on every tick, which is the worst that noise does to this matrix.
    worst_noise = blocks * math.sqrt(inputs)
    order = np.count_nonzero(sizes > _ABOVE_NOISE * worst_noise)
    roots = np.sqrt(sizes[:order])
    U = U[:, :order]
    Vt = Vt[:order]
    A = (U / roots).T @ hankel(1) @ (Vt.T / roots)
    return System(
        _with_integrators_restored(A, math.sqrt(worst_noise) / roots),
        roots[:, None] * Vt[:, :inputs],
        noise[:, None] * U[:outputs] * roots,
        response[0],
    )


def _with_integrators_restored(A: Array, doubt: Array) -> Array:
    """A real pole that noise alone could have moved from 1 to above it is put back.

    The error of A[i, j] is up to doubt[i] * doubt[j]. A weak integral is barely above the noise,
    and its pole would otherwise make a sound loop look unstable.
    """
    from scipy.linalg import eig

    if not len(A):
        return A
    poles, left, right = eig(A, left=True)
    for i in np.flatnonzero((poles.imag == 0) & (poles.real > _ABOVE_ONE)):
        w = left[:, i].real
        v = right[:, i].real
        excess = poles[i].real - 1
        if excess * abs(w @ v) < np.linalg.norm(doubt * w) * np.linalg.norm(doubt * v):
            A = A - excess * np.outer(v, w) / (w @ v)
    return A


def simulated(system: System, inputs: Array) -> Array:
    """The outputs for a row of inputs on each tick, from rest."""
    state = np.zeros(len(system.A))
    outputs = []
    for row in inputs:
        outputs.append(system.C @ state + system.D @ row)
        state = system.A @ state + system.B @ row
    return np.array(outputs)


def stacked(systems: list[System], outputs: int, inputs: int) -> System:
    """One stack, in which the smaller systems have idle states."""
    order = max((len(system.A) for system in systems), default=0)
    shapes = ((order, order), (order, inputs), (outputs, order), (outputs, inputs))
    stack = System(*(np.zeros((len(systems), *shape)) for shape in shapes))
    for i, system in enumerate(systems):
        for matrices, matrix in zip(stack, system, strict=True):
            matrices[i, : matrix.shape[0], : matrix.shape[1]] = matrix
    return stack
