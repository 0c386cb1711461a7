"""An arm under its actuators, one step of the integrator at a time."""

from __future__ import annotations

from typing import NamedTuple

from armwright.compiler.program import Program
from armwright.simulation.actuators.actuation import Actuation, MotorState, StepTorque
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.force import Force
from armwright.simulation.integrators import Integrator
from armwright.type_aliases import Array, Nest, Scalar

_INSTANT = 1e-10  # A step so short that nothing moves in it, in seconds.


class ArmState(NamedTuple):
    """The positions and the velocities of the arm's `Dynamics`, and its actuators' states."""

    x: Array
    v: Array
    actuators: list[Nest]


class ArmStep(NamedTuple):
    """The state after one step, the means of the demand and the torque during it, and any slip."""

    state: ArmState
    demand: Array
    torque: Array
    slip: Array | None


class ActuatedArm:
    """The part of the loop from a command to the arm's motion, traced into a program.

    The closed loop, the simulated drivers and the lab all move their arms with it.
    """

    def __init__(
        self, program: Program, actuators: Actuation, dynamics: Dynamics, integrator: Integrator
    ) -> None:
        self.dynamics = dynamics
        self._program = program
        self._actuators = actuators
        self._integrator = integrator

    def under(self, force: Force) -> ActuatedArm:
        """Return the same arm with one more force on it."""
        dynamics = self.dynamics.with_force(force)
        return ActuatedArm(self._program, self._actuators, dynamics, self._integrator)

    def initial_state(self, x: Array, torque: Array) -> ArmState:
        """Return the state at rest at x, where the actuators have been giving this torque."""
        v = 0 * x
        return ArmState(
            x, v, self._actuators.initial_state(self.dynamics.motor_state(x, v), torque)
        )

    def demand_and_torque(self, state: ArmState, command: Nest) -> tuple[Array, Array]:
        """Return the drives' demand and the motors' torque at the moment that a command arrives."""
        motors = self.dynamics.motor_state(state.x, state.v)
        torque = self._start_step(state, command, _INSTANT)
        return torque.demand(motors), torque.at(motors)

    def step(self, state: ArmState, command: Nest, h: Scalar) -> ArmState:
        """Return the state after a step of h seconds under a command."""
        return self.measured_step(state, command, h).state

    def measured_step(self, state: ArmState, command: Nest, h: Scalar) -> ArmStep:
        """Take that step, and say what the actuators did during it."""
        torque = self._start_step(state, command, h)
        x, v = self._integrator(self._program, self.dynamics, state.x, state.v, torque, h)
        mean = self._mean_motion(state, x, v, h)
        return ArmStep(
            state=ArmState(x, v, torque.next_state(mean)),
            demand=torque.demand(mean),
            torque=torque.at(mean),
            slip=torque.slip(mean),
        )

    def _start_step(self, state: ArmState, command: Nest, h: Scalar) -> StepTorque:
        motors = self.dynamics.motor_state(state.x, state.v)
        return self._actuators.start_step(state.actuators, command, motors, h)

    def _mean_motion(self, before: ArmState, x: Array, v: Array, h: Scalar) -> MotorState:
        """Return the means along the cubic that joins the two ends of a step."""
        position = 0.5 * (before.x + x) + (h / 12) * (before.v - v)
        return self.dynamics.motor_state(position, (x - before.x) * (1 / h))
