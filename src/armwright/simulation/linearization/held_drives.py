"""The part of a held loop from the law's command to the arm's motion, where that has drives."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.program import Program
from armwright.simulation.actuated_arm import ActuatedArm, ArmState
from armwright.simulation.command_link import CommandLink, LinkState
from armwright.simulation.forces.force import Force
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.linearization.resting_drive import joints_at, resting_drives
from armwright.simulation.parts import dynamics_of
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array, Nest, Scalar


class DrivesState(NamedTuple):
    """The states of the actuators, and of the commands on their way to them."""

    actuators: list[Nest]
    link: LinkState


class DrivenTick(NamedTuple):
    """The arm and its drives after a tick, and the motors' mean torque during it."""

    x: Array
    v: Array
    torque: Array
    drives: DrivesState


class _Substep(NamedTuple):
    number: Scalar
    arm: ArmState
    torque_sum: Array


class _Push(Force):
    """A torque on the motors from outside."""

    acts_on = "motors"

    def __init__(self, torque: Array) -> None:
        self._torque = torque

    def load(self, position: Array, velocity: Array) -> Array:
        return -self._torque

    def stiffness(self) -> Array:
        return np.zeros((len(self._torque), len(self._torque)))

    def viscous_damping(self) -> Array:
        return np.zeros((len(self._torque), len(self._torque)))


class HeldDrives:
    """The drives of an arm that starts at `rest`, at the time t, under the `holding` torque.

    Attributes:
        resting: Each joint's drive there.
        command: The command that keeps the arm there.
    """

    def __init__(
        self,
        program: Program,
        setup: Setup,
        stepping: Stepping,
        *,
        t: Scalar,
        rest: Array,
        holding: Array,
    ) -> None:
        self._program = program
        self._stepping = stepping
        self._dynamics = dynamics_of(setup)
        self._joints = joints_at(setup, t)
        self._rest = rest
        self._holding = holding
        self.resting = resting_drives(setup, self._joints, self._dynamics, rest, holding)
        self.command = traced([drive.command for drive in self.resting])
        self._link = CommandLink(program, setup, self.command)

    def initial_state(self) -> DrivesState:
        """Return the state in which they have been holding the arm."""
        motors = self._dynamics.motor_state(self._rest, 0 * self._rest)
        actuators = self._joints.initial_state(motors, self._holding)
        return DrivesState(actuators, self._link.initial_state())

    def step(
        self, x: Array, v: Array, state: DrivesState, command: Array, push: Array
    ) -> DrivenTick:
        """Send a command, and take the arm through a tick under a torque from outside."""
        stepping = self._stepping
        pushed = self._dynamics.with_force(_Push(push))
        arm = ActuatedArm(self._program, self._joints, pushed, INTEGRATORS[stepping.integrator])
        arrived, link = self._link.step(state.link, command)

        def substep(now: _Substep) -> _Substep:
            given = self._link.for_actuators(state.link, arrived, now.number * stepping.step)
            step = arm.measured_step(now.arm, given, stepping.step)
            return _Substep(now.number + 1, step.state, now.torque_sum + step.torque)

        first = _Substep(0.0, ArmState(x, v, state.actuators), np.zeros(len(command)))
        _, after, torque_sum = self._program.repeat(stepping.substeps, substep, first)
        torque = torque_sum * (1 / stepping.substeps)
        return DrivenTick(after.x, after.v, torque, DrivesState(after.actuators, link))
