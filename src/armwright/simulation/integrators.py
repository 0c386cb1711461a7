"""One step of length h under a held torque.

Stages are loops of the program, not copies of the dynamics, which keeps compiles short.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from armwright.compiler import Array, Program, solve_positive, traced
from armwright.simulation.plant import Dynamics

Integrator = Callable[[Program, Dynamics, Array, Array, Array, float], tuple[Array, Array]]

_GAMMA = 1 - 1 / math.sqrt(2)
_NEWTON_TOLERANCE = 1e-6  # On a velocity's correction. What remains after it is far smaller.
_NEWTON_LIMIT = 30


def semi_implicit(
    program: Program, plant: Dynamics, q: Array, v: Array, torque: Array, h: float
) -> tuple[Array, Array]:
    """MuJoCo's Euler: the velocity first, with viscous damping implicit. First order."""
    v = v + h * solve_positive(plant.mass_matrix(q) + h * plant.damping, plant.force(q, v, torque))
    return q + h * v, v


def rk4(
    program: Program, plant: Dynamics, q: Array, v: Array, torque: Array, h: float
) -> tuple[Array, Array]:
    """The classic Runge-Kutta method. Fourth order."""
    start = np.concatenate([q, v])

    def stage(state: tuple[Any, Array, Array]) -> tuple[Any, Array, Array]:
        index, x, total = state
        Q, V = np.split(x, 2)
        slope = np.concatenate([V, solve_positive(plant.mass_matrix(Q), plant.force(Q, V, torque))])
        weight = np.where(abs(index - 1.5) < 1, 2.0, 1.0)
        return index + 1, start + np.where(index < 2, h / 2, h) * slope, total + weight * slope

    _, _, total = program.repeat(4, stage, (0.0, start, np.zeros(len(start))))
    q, v = np.split(start + (h / 6) * total, 2)
    return q, v


def implicit(
    program: Program, plant: Dynamics, q: Array, v: Array, torque: Array, h: float
) -> tuple[Array, Array]:
    """Two-stage SDIRK with γ = 1 - 1/√2. Second order, and stable however stiff friction is."""
    k = _GAMMA * h

    def stage(state: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        q_base, v_base, _, guess = state
        V = _solve_stage(program, plant, q_base, v_base, torque, k, guess)
        # Where the second stage starts from. After the second, only Q and V are read.
        return q + (h - k) * V, v + ((h - k) / k) * (V - v_base), q_base + k * V, V

    _, _, q_next, v_next = program.repeat(2, stage, (q, v, q, v))
    return q_next, v_next


def _solve_stage(
    program: Program, plant: Dynamics, q: Array, v: Array, torque: Array, k: float, guess: Array
) -> Array:
    """The V with M(Q) (V - v) = k force(Q, V), where Q = q + k V, by Newton's method."""

    def iterate(state: tuple[Any, Array]) -> tuple[tuple[Any, Array], Any]:
        count, V = state
        Q = q + k * V
        residual = k * (torque - plant.load(Q, V, (V - v) * (1 / k)))
        slope = plant.mass_matrix(Q) + k * plant.resistance(V) + k * k * plant.stiffness
        correction = solve_positive(slope, residual)
        # From the flat part of tanh Newton jumps across the steep part, and back, for ever.
        # So a velocity that would change sign goes on from zero, where the slope is steepest.
        V_next = np.where(V * (V + correction) < -(_NEWTON_TOLERANCE**2), 0.0, V + correction)
        unsettled = np.any(abs(correction) > _NEWTON_TOLERANCE)
        return (count + 1, V_next), ~unsettled | (count + 1 >= _NEWTON_LIMIT)

    return program.until(iterate, (0.0, traced(guess)))[1]


INTEGRATORS: dict[str, Integrator] = {
    "rk4": rk4,
    "implicit": implicit,
    "semi-implicit": semi_implicit,
}
