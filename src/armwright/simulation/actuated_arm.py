"""An arm under its actuators, one step of the integrator at a time."""

from __future__ import annotations

from typing import NamedTuple

from armwright.compiler.program import Program
from armwright.simulation.actuators.actuator import ActuatorChain, MotorState
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.integrators import Integrator
from armwright.type_aliases import Array, Nest, Scalar


class ArmState(NamedTuple):
    """The positions and the velocities of the arm's `Dynamics`, and its actuators' states."""

    x: Array
    v: Array
    actuators: list[Nest]


class ActuatedArm:
    """The part of the loop from a command to the arm's motion, traced into a program.

    The closed loop, the simulated drivers and the lab all move their arms with it.
    """

    def __init__(
        self, program: Program, actuators: ActuatorChain, dynamics: Dynamics, integrator: Integrator
    ) -> None:
        self.dynamics = dynamics
        self._program = program
        self._actuators = actuators
        self._integrator = integrator

    def initial_state(self, x: Array, torque: Array) -> ArmState:
        """Return the state at rest at x, where the actuators have been giving this torque."""
        v = 0 * x
        return ArmState(x, v, self._actuators.initial_state(self._motors(x, v), torque))

    def torque(self, state: ArmState, command: Nest, h: Scalar) -> Array:
        """Return the motors' torque during the next step of h seconds."""
        torque, _ = self._actuators.step(
            state.actuators, command, self._motors(state.x, state.v), h
        )
        return torque

    def step(self, state: ArmState, command: Nest, h: Scalar) -> ArmState:
        """Return the state after a step of h seconds under a command."""
        torque, actuators = self._actuators.step(
            state.actuators, command, self._motors(state.x, state.v), h
        )
        x, v = self._integrator(self._program, self.dynamics, state.x, state.v, torque, h)
        return ArmState(x, v, actuators)

    def _motors(self, x: Array, v: Array) -> MotorState:
        return MotorState(self.dynamics.motors(x), self.dynamics.motors(v))
