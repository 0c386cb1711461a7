"""A state-space model from a measured pulse response, by Ho and Kalman's method."""

from __future__ import annotations

import math

import numpy as np

from armwright.simulation.linearization.systems import StateSpace
from armwright.type_aliases import Array

_ABOVE_NOISE = 3.0  # A singular value is real from this multiple of the noise.
_ABOVE_ONE = 1 + 1e-6


def realize(response: Array, noise: Array) -> StateSpace:
    """Return the smallest system that explains a response of the shape (ticks, outputs, inputs).

    `noise` is the standard deviation of the error on each output. What it could have caused is
    left out of the model.
    """
    ticks, outputs, inputs = response.shape
    blocks = (ticks - 1) // 2
    scaled = response / noise[:, None]
    tick_of_block = 1 + np.add.outer(np.arange(blocks), np.arange(blocks))

    def hankel(shift: int) -> Array:
        return scaled[tick_of_block + shift].transpose(0, 2, 1, 3).reshape(blocks * outputs, -1)

    U, singular_values, Vt = np.linalg.svd(hankel(0), full_matrices=False)
    # The same error can recur on every tick, which is the worst that noise does to this matrix.
    worst_noise = blocks * math.sqrt(inputs)
    order = np.count_nonzero(singular_values > _ABOVE_NOISE * worst_noise)
    roots = np.sqrt(singular_values[:order])
    U = U[:, :order]
    Vt = Vt[:order]
    A = (U / roots).T @ hankel(1) @ (Vt.T / roots)
    return StateSpace(
        A=_with_integrators_restored(A, uncertainty=math.sqrt(worst_noise) / roots),
        B=roots[:, None] * Vt[:, :inputs],
        C=noise[:, None] * U[:outputs] * roots,
        D=response[0],
    )


def _with_integrators_restored(A: Array, uncertainty: Array) -> Array:
    """Return A with each real pole put back at 1, if noise alone could have moved it above 1.

    The error of A[i, j] is up to uncertainty[i] * uncertainty[j]. A weak integral is barely above
    the noise, and its pole would otherwise make a stable loop look unstable.
    """
    from scipy.linalg import eig

    if not len(A):
        return A
    poles, left_vectors, right_vectors = eig(A, left=True)
    for i in np.flatnonzero((poles.imag == 0) & (poles.real > _ABOVE_ONE)):
        left = left_vectors[:, i].real
        right = right_vectors[:, i].real
        excess = poles[i].real - 1
        explicable = np.linalg.norm(uncertainty * left) * np.linalg.norm(uncertainty * right)
        if excess * abs(left @ right) < explicable:
            A = A - excess * np.outer(right, left) / (left @ right)
    return A


def simulate_from_rest(system: StateSpace, inputs: Array) -> Array:
    """Return a system's outputs for a row of inputs on each tick."""
    state = np.zeros(len(system.A))
    outputs = []
    for row in inputs:
        outputs.append(system.C @ state + system.D @ row)
        state = system.A @ state + system.B @ row
    return np.array(outputs)


def stack_systems(systems: list[StateSpace], *, outputs: int, inputs: int) -> StateSpace:
    """Return the systems as one stack, in which the smaller ones are padded with idle states."""
    count = len(systems)
    order = max((len(system.A) for system in systems), default=0)
    stack = StateSpace(
        A=np.zeros((count, order, order)),
        B=np.zeros((count, order, inputs)),
        C=np.zeros((count, outputs, order)),
        D=np.zeros((count, outputs, inputs)),
    )
    for i, system in enumerate(systems):
        for matrices, matrix in zip(stack, system, strict=True):
            rows, columns = matrix.shape
            matrices[i, :rows, :columns] = matrix
    return stack
