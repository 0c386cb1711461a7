"""The integrators. Each takes the positions x and the velocities v through one step of h seconds,
under a torque that is held.

Stages are loops of the program, not copies of the dynamics, which keeps compiles short.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.linear_systems import solve_positive
from armwright.compiler.program import Program
from armwright.simulation.dynamics import Dynamics
from armwright.type_aliases import Array, Scalar

Integrator = Callable[[Program, Dynamics, Array, Array, Array, Scalar], tuple[Array, Array]]

GAMMA = 1 - 1 / math.sqrt(2)
"""The fraction of a step that each stage of the implicit method solves for."""

_NEWTON_TOLERANCE = 1e-6  # On a velocity's correction. What remains after it is far smaller.
_NEWTON_LIMIT = 30


def semi_implicit(
    program: Program, dynamics: Dynamics, x: Array, v: Array, torque: Array, h: Scalar
) -> tuple[Array, Array]:
    """MuJoCo's Euler method: the velocity first, with viscous damping implicit. First order."""
    mass = dynamics.mass_matrix(x) + h * dynamics.damping
    force = dynamics.force(x, v, torque)

    def impulse_and_slope(velocity: Array) -> tuple[Array, Array]:
        return h * force - mass @ (velocity - v), mass

    if dynamics.sticks:
        v_next = _solve_for_velocity(program, dynamics, impulse_and_slope, h, guess=v)
    else:
        v_next = v + h * solve_positive(mass, force)
    return x + h * v_next, v_next


class _RungeKuttaStage(NamedTuple):
    number: Scalar
    point: Array
    """Where the slope is taken: x and then v."""
    weighted_slopes: Array


def rk4(
    program: Program, dynamics: Dynamics, x: Array, v: Array, torque: Array, h: Scalar
) -> tuple[Array, Array]:
    """The classic Runge-Kutta method. Fourth order."""
    start = np.concatenate([x, v])

    def next_stage(stage: _RungeKuttaStage) -> _RungeKuttaStage:
        position, velocity = np.split(stage.point, 2)
        mass = dynamics.mass_matrix(position)
        acceleration = solve_positive(mass, dynamics.force(position, velocity, torque))
        slope = np.concatenate([velocity, acceleration])
        is_in_the_middle = np.abs(stage.number - 1.5) < 1
        weight = np.where(is_in_the_middle, 2.0, 1.0)
        reach = np.where(stage.number < 2, h / 2, h)
        return _RungeKuttaStage(
            stage.number + 1, start + reach * slope, stage.weighted_slopes + weight * slope
        )

    last = program.repeat(4, next_stage, _RungeKuttaStage(0.0, start, np.zeros(len(start))))
    x_next, v_next = np.split(start + (h / 6) * last.weighted_slopes, 2)
    return x_next, v_next


class _ImplicitStage(NamedTuple):
    x_base: Array
    v_base: Array
    """Where the stage starts from."""
    x: Array
    v: Array
    """The solution of the stage before it."""


def implicit(
    program: Program, dynamics: Dynamics, x: Array, v: Array, torque: Array, h: Scalar
) -> tuple[Array, Array]:
    """Two-stage SDIRK with γ = 1 - 1/√2. Second order, and stable however stiff friction is."""
    k = GAMMA * h

    def next_stage(stage: _ImplicitStage) -> _ImplicitStage:
        def impulse_and_slope(velocity: Array) -> tuple[Array, Array]:
            """The stage solves M (velocity - v_base) = k force, at x_base + k velocity."""
            position = stage.x_base + k * velocity
            acceleration = (velocity - stage.v_base) * (1 / k)
            slope = (
                dynamics.mass_matrix(position)
                + k * dynamics.velocity_slope(velocity)
                + k * k * dynamics.stiffness
            )
            return k * dynamics.residual(position, velocity, acceleration, torque), slope

        velocity = _solve_for_velocity(program, dynamics, impulse_and_slope, k, guess=stage.v)
        # The bases are those of the second stage. After that one, only its solution is read.
        v_base = v + ((h - k) / k) * (velocity - stage.v_base)
        if dynamics.sticks:  # A joint that has come to rest does not rebound.
            v_base = np.where(velocity == 0, 0.0, v_base)
        return _ImplicitStage(x + (h - k) * velocity, v_base, stage.x_base + k * velocity, velocity)

    last = program.repeat(2, next_stage, _ImplicitStage(x, v, x, v))
    return last.x, last.v


class _NewtonPass(NamedTuple):
    passes: Scalar
    velocity: Array
    held: Array | None
    """1 for each joint that friction is to hold still in this pass, if friction sticks."""


def _solve_for_velocity(
    program: Program,
    dynamics: Dynamics,
    impulse_and_slope: Callable[[Array], tuple[Array, Array]],
    duration: Scalar,
    guess: Array,
) -> Array:
    """Return the velocity at which an impulse is zero, by Newton's method.

    The impulse of friction that sticks, over the `duration`, is added to the given one.
    """

    def next_pass(now: _NewtonPass) -> tuple[_NewtonPass, Scalar]:
        impulse, slope = impulse_and_slope(now.velocity)
        if now.held is None:
            correction = solve_positive(slope, impulse)
            held = None
            reverses = now.velocity * (now.velocity + correction) < -(_NEWTON_TOLERANCE**2)
        else:
            levels = duration * dynamics.holding_levels
            correction, held = _sticking_correction(impulse, slope, levels, now.velocity, now.held)
            reverses = now.velocity * (now.velocity + correction) < 0
        # From the flat part of friction Newton jumps across the steep part, and back, for ever.
        # So a velocity that would change sign goes on from zero, where the slope is steepest.
        velocity = np.where(reverses, 0.0, now.velocity + correction)
        goes_on = np.any(abs(correction) > _NEWTON_TOLERANCE)
        if held is not None:
            goes_on = goes_on | np.any(held > 0)
        passes = now.passes + 1
        is_done = np.logical_or(~goes_on, passes >= _NEWTON_LIMIT)
        return _NewtonPass(passes, velocity, held), is_done

    none_held = 0 * traced(guess) if dynamics.sticks else None
    return program.until(next_pass, _NewtonPass(0.0, traced(guess), none_held)).velocity


def _sticking_correction(
    impulse: Array, slope: Array, levels: Array, velocity: Array, held: Array
) -> tuple[Array, Array]:
    """Return Newton's correction, with the joints at rest that friction can hold there.

    A joint that is let go, and is then dragged the other way by its neighbours, must be held in
    the next pass. The second result is 1 for those joints.
    """
    is_at_rest = velocity == 0
    direction = np.where(is_at_rest, impulse, velocity)
    friction = np.where(direction > 0, levels[0], -levels[1])
    stays = is_at_rest & ((abs(impulse) < abs(friction)) | (held > 0))
    moves = np.where(stays, 0.0, 1.0)
    matrix = slope * np.outer(moves, moves) + np.diag(1 - moves)
    correction = moves * solve_positive(matrix, moves * (impulse - friction))
    is_dragged = is_at_rest & (friction * correction < 0)
    return np.where(is_dragged, 0.0, correction), np.where(is_dragged, 1.0, 0.0)


INTEGRATORS: dict[str, Integrator] = {
    "rk4": rk4,
    "implicit": implicit,
    "semi-implicit": semi_implicit,
}
