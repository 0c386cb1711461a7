"""The integrator of the MuJoCo engine: the native loop calls back for each step of the plant."""

from __future__ import annotations

import numpy as np

from armwright.compiler.program import Program
from armwright.simulation.actuators.actuation import StepTorque
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.surroundings import WorldForce
from armwright.type_aliases import Array, Scalar


def call_mujoco(
    program: Program, dynamics: Dynamics, x: Array, v: Array, torque: StepTorque, h: Scalar
) -> tuple[Array, Array]:
    """Take the place of an integrator, and call back for a `MujocoPlant` to take the step.

    MuJoCo holds the torque, so it gets the one at the position halfway through the step. It also
    gets the `StepSurroundings`, if the world acts on the arm.
    """
    held = torque.at(dynamics.motor_state(x + 0.5 * h * v, v))
    world = [force.now for force in dynamics.forces if isinstance(force, WorldForce)]
    x_next, v_next = np.split(program.call([x, v, held, world], 2 * len(x)), 2)
    return x_next, v_next
