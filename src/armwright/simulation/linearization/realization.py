"""A state-space model from a measured pulse response, by Ho and Kalman's method."""

from __future__ import annotations

import math

import numpy as np

from armwright.compiler import Array
from armwright.simulation.linearization.systems import System

_ABOVE_NOISE = 3.0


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
    order = np.count_nonzero(sizes > _ABOVE_NOISE * blocks * math.sqrt(inputs))
    roots = np.sqrt(sizes[:order])
    U = U[:, :order]
    Vt = Vt[:order]
    return System(
        (U / roots).T @ hankel(1) @ (Vt.T / roots),
        roots[:, None] * Vt[:, :inputs],
        noise[:, None] * U[:outputs] * roots,
        response[0],
    )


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
