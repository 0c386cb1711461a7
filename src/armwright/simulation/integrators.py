"""One step of length h under a held torque.

Stages are loops of the program, not copies of the dynamics, which keeps compiles short.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.linear_systems import solve_positive
from armwright.compiler.program import Program
from armwright.simulation.plant import Dynamics
from armwright.type_aliases import Array

Integrator = Callable[[Program, Dynamics, Array, Array, Array, float], tuple[Array, Array]]

GAMMA = 1 - 1 / math.sqrt(2)
_NEWTON_TOLERANCE = 1e-6  # On a velocity's correction. What remains after it is far smaller.
_NEWTON_LIMIT = 30


def semi_implicit(
    program: Program, plant: Dynamics, q: Array, v: Array, torque: Array, h: float
) -> tuple[Array, Array]:
    """MuJoCo's Euler: the velocity first, with viscous damping implicit. First order."""
    mass, force = plant.mass_matrix(q) + h * plant.damping, plant.force(q, v, torque)
    if plant.sticks:
        before = v
        v = _newton(program, plant, lambda V: (h * force - mass @ (V - before), mass), h, v)
    else:
        v = v + h * solve_positive(mass, force)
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
    k = GAMMA * h

    def stage(state: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        q_base, v_base, _, guess = state

        def linearised(V: Array) -> tuple[Array, Array]:
            """Of M(Q) (V - v_base) = k force(Q, V), where Q = q_base + k V."""
            Q = q_base + k * V
            slope = plant.mass_matrix(Q) + k * plant.resistance(V) + k * k * plant.stiffness
            return k * plant.surplus(Q, V, (V - v_base) * (1 / k), torque), slope

        V = _newton(program, plant, linearised, k, guess)
        # Where the second stage starts from. After the second, only Q and V are read.
        onward = v + ((h - k) / k) * (V - v_base)
        if plant.sticks:  # A joint that has come to rest does not rebound.
            onward = np.where(V == 0, 0.0, onward)
        return q + (h - k) * V, onward, q_base + k * V, V

    _, _, q_next, v_next = program.repeat(2, stage, (q, v, q, v))
    return q_next, v_next


def _newton(
    program: Program,
    plant: Dynamics,
    linearised: Callable[[Array], tuple[Array, Array]],
    k: float,
    guess: Array,
) -> Array:
    """The velocity at which an impulse over the time k is zero, with sticking friction's added."""

    def iterate(state: tuple[Any, Array, Any]) -> tuple[tuple[Any, Array, Any], Any]:
        count, V, held = state
        residual, slope = linearised(V)
        if plant.sticks:
            correction, held, unsettled = _sticking(residual, slope, k * plant.levels, V, held)
            reversed_ = V * (V + correction) < 0
        else:
            correction, unsettled = solve_positive(slope, residual), False
            reversed_ = V * (V + correction) < -(_NEWTON_TOLERANCE**2)
        # From the flat part of friction Newton jumps across the steep part, and back, for ever.
        # So a velocity that would change sign goes on from zero, where the slope is steepest.
        V_next = np.where(reversed_, 0.0, V + correction)
        unsettled = np.any(abs(correction) > _NEWTON_TOLERANCE) | unsettled
        return (count + 1, V_next, held), ~unsettled | (count + 1 >= _NEWTON_LIMIT)

    return program.until(
        iterate, (0.0, traced(guess), 0 * traced(guess) if plant.sticks else None)
    )[1]


def _sticking(
    residual: Array, slope: Array, levels: Array, V: Array, held: Array
) -> tuple[Array, Array, Any]:
    """Newton's correction with the joints at rest that friction can hold there.

    A joint that is let go, and is then dragged the other way by its neighbours, is `held` for
    the next pass. Gives the correction, those joints, and whether there are any.
    """
    direction = np.where(V == 0, residual, V)
    friction = np.where(direction > 0, levels[0], -levels[1])
    moves = np.where((V == 0) & ((abs(residual) < abs(friction)) | (held > 0)), 0.0, 1.0)
    matrix = slope * np.outer(moves, moves) + np.diag(1 - moves)
    correction = moves * solve_positive(matrix, moves * (residual - friction))
    dragged = (V == 0) & (friction * correction < 0)
    return np.where(dragged, 0.0, correction), dragged * 1.0, np.any(dragged)


INTEGRATORS: dict[str, Integrator] = {
    "rk4": rk4,
    "implicit": implicit,
    "semi-implicit": semi_implicit,
}
