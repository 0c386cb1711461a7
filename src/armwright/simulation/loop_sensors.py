"""All the sensors of the closed loop: from the true arm to what the law is given."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.controllers import Measured
from armwright.simulation.actuated_arm import ArmState
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.surroundings import Surroundings
from armwright.simulation.forces.tip_contact import ContactState
from armwright.simulation.parts import sensors_of
from armwright.simulation.sensors.force_sensor import ForceSensor, ForceSensorState
from armwright.simulation.sensors.sensor import SensorReading
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Nest, Scalar


class SensorStates(NamedTuple):
    of_joints: list[Nest]
    of_force: ForceSensorState


class LoopSensors:
    """The joints' sensors, and the force sensor at the tool.

    Args:
        setup: The loop.
        dynamics: The true arm. Only its coordinates count, which are the same under any load.
        surroundings: What the force sensor feels.
    """

    def __init__(self, setup: Setup, dynamics: Dynamics, surroundings: Surroundings) -> None:
        self._of_joints = sensors_of(setup)
        self._of_force = ForceSensor(setup)
        self._dynamics = dynamics
        self._surroundings = surroundings
        self._rate = setup.loop.rate

    def initial_state(self, arm: ArmState, contact: ContactState | None) -> SensorStates:
        """Return the states after the arm has long been at rest, before any external force."""
        wrench = np.zeros(6) if contact is None else contact.wrench
        return SensorStates(
            of_joints=self._of_joints.initial_state(self._dynamics.sensed(arm.x)),
            of_force=self._of_force.initial_state(wrench),
        )

    def step(
        self,
        states: SensorStates,
        tick: Scalar,
        arm: ArmState,
        contact: ContactState | None,
        last_torque: Array,
    ) -> tuple[Measured, SensorStates]:
        """Return what the law is given at a tick, and the states for the next tick."""
        dynamics = self._dynamics
        t = tick / self._rate
        true = SensorReading(dynamics.sensed(arm.x), dynamics.sensed(arm.v))
        reading, of_joints = self._of_joints.step(states.of_joints, true)
        wrench = self._surroundings.wrench_at_the_tool(t, dynamics.links(arm.x), contact)
        wrench, of_force = self._of_force.step(states.of_force, wrench)
        measured = Measured(t, reading.q, reading.qd, last_torque, wrench=wrench)
        return measured, SensorStates(of_joints, of_force)
