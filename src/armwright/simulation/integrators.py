"""The integrators. Each takes the positions x and the velocities v through one step of h seconds,
under the motors' torque.

Stages are loops of the program, not copies of the dynamics, which keeps compiles short.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armwright.compiler.linear_systems import solve_positive
from armwright.compiler.program import Program
from armwright.simulation.actuators.actuation import StepTorque
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.newton import TOLERANCE, solve_for_velocity
from armwright.simulation.stage_equations import Balance, StagePoint, stage_balance
from armwright.type_aliases import Array, Scalar

Integrator = Callable[[Program, Dynamics, Array, Array, StepTorque, Scalar], tuple[Array, Array]]

GAMMA = 1 - 1 / math.sqrt(2)
"""The fraction of a step that each stage of the implicit method solves for."""

_ACCELERATION_TOLERANCE = 1e-3


def semi_implicit(
    program: Program, dynamics: Dynamics, x: Array, v: Array, torque: StepTorque, h: Scalar
) -> tuple[Array, Array]:
    """MuJoCo's Euler method: the velocity first, with viscous damping implicit. First order."""
    motors = dynamics.motor_state(x, v)
    mass = dynamics.mass_matrix(x) + h * dynamics.damping
    drive_slope = torque.slope(motors, 0.0)
    if drive_slope is not None:
        mass = mass + np.diag(dynamics.on_motors(h * drive_slope))
    force = dynamics.force(x, v, torque.later(-h / 2).at(motors))

    def balance_at(velocity: Array) -> Balance:
        levels = h * dynamics.holding_levels(velocity)
        return Balance(h * force - mass @ (velocity - v), mass, levels)

    if dynamics.sticks:
        v_next = solve_for_velocity(program, balance_at, guess=v, sticks=True)
    else:
        v_next = v + h * solve_positive(mass, force)
    return x + h * v_next, v_next


class _RungeKuttaStage(NamedTuple):
    number: Scalar
    point: Array
    """Where the slope is taken: x and then v."""
    weighted_slopes: Array


def rk4(
    program: Program, dynamics: Dynamics, x: Array, v: Array, torque: StepTorque, h: Scalar
) -> tuple[Array, Array]:
    """The classic Runge-Kutta method. Fourth order."""
    start = np.concatenate([x, v])

    def next_stage(stage: _RungeKuttaStage) -> _RungeKuttaStage:
        position, velocity = np.split(stage.point, 2)
        mass = dynamics.mass_matrix(position)
        is_in_the_middle = np.abs(stage.number - 1.5) < 1
        after_the_middle = np.where(is_in_the_middle, 0.0, (stage.number - 1.5) * (h / 3))
        applied = torque.later(after_the_middle).at(dynamics.motor_state(position, velocity))
        acceleration = solve_positive(mass, dynamics.force(position, velocity, applied))
        slope = np.concatenate([velocity, acceleration])
        weight = np.where(is_in_the_middle, 2.0, 1.0)
        reach = np.where(stage.number < 2, h / 2, h)
        return _RungeKuttaStage(
            stage.number + 1, start + reach * slope, stage.weighted_slopes + weight * slope
        )

    last = program.repeat(4, next_stage, _RungeKuttaStage(0.0, start, np.zeros(len(start))))
    x_next, v_next = np.split(start + (h / 6) * last.weighted_slopes, 2)
    return x_next, v_next


class _ImplicitStage(NamedTuple):
    end: Scalar
    """How long after the middle of the step the stage ends."""
    x_base: Array
    v_base: Array
    """Where the stage starts from."""
    x: Array
    v: Array
    """The solution of the stage before it."""


def implicit(
    program: Program, dynamics: Dynamics, x: Array, v: Array, torque: StepTorque, h: Scalar
) -> tuple[Array, Array]:
    """Two-stage SDIRK with γ = 1 - 1/√2. Second order, and stable however stiff friction is.

    It alone can solve for the losses of gears.
    """
    k = GAMMA * h
    tolerance: Scalar = TOLERANCE
    if dynamics.losses is not None:  # Their kinks are in the acceleration, however short the step.
        tolerance = np.minimum(TOLERANCE, _ACCELERATION_TOLERANCE * h)

    def next_stage(stage: _ImplicitStage) -> _ImplicitStage:
        applied = torque.later(stage.end)

        def balance_at(velocity: Array) -> Balance:
            """The stage solves M (velocity - v_base) = k force, at x_base + k velocity."""
            position = stage.x_base + k * velocity
            acceleration = (velocity - stage.v_base) * (1 / k)
            return stage_balance(dynamics, applied, StagePoint(position, velocity, acceleration), k)

        velocity = solve_for_velocity(
            program, balance_at, guess=stage.v, sticks=dynamics.sticks, tolerance=tolerance
        )
        # The bases are those of the second stage. After that one, only its solution is read.
        v_base = v + ((h - k) / k) * (velocity - stage.v_base)
        if dynamics.sticks:  # A joint that has come to rest does not rebound.
            v_base = np.where(velocity == 0, 0.0, v_base)
        x_base = x + (h - k) * velocity
        return _ImplicitStage(h / 2, x_base, v_base, stage.x_base + k * velocity, velocity)

    last = program.repeat(2, next_stage, _ImplicitStage(k - h / 2, x, v, x, v))
    return last.x, last.v


INTEGRATORS: dict[str, Integrator] = {
    "rk4": rk4,
    "implicit": implicit,
    "semi-implicit": semi_implicit,
}
