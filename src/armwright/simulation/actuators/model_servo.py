"""An ideal servo drive, which follows a motion by computed torque."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.mechanics import Arm
from armwright.motion import Reference
from armwright.simulation.actuators.actuation import MotorState
from armwright.simulation.actuators.actuator import Actuator, ActuatorChain
from armwright.simulation.actuators.torque_limit import TorqueLimit
from armwright.type_aliases import Array, Scalar


class ServoGains(NamedTuple):
    """The acceleration that a unit of each error asks for: in 1/s^2, 1/s and 1/s^3."""

    position: float = 0.0
    velocity: float = 0.0
    integral: float = 0.0


class ModelServo(Actuator[Reference, Array]):
    """torque = M(q) (qdd_ref + kv (qd_ref - qd) + kp (q_ref - q) + integral) + bias + friction

    The simulated drivers and the lab's dynamics both move their arms with it. Its state is the
    integral, as an acceleration. That stops growing while a joint is at its torque limit, and it
    is emptied where the limit is zero, as it is without power.

    Args:
        model: The arm that it believes it moves.
        gains: Its gains.
        limit: The torque at which a later stage clips each joint.
        feeds_friction_forward: Whether it expects the friction of the reference's velocity.
            Otherwise it cancels that of the true velocity.
    """

    def __init__(
        self, model: Arm, gains: ServoGains, limit: Array, *, feeds_friction_forward: bool
    ) -> None:
        self._model = model
        self._gains = gains
        self._limit = limit
        self._feeds_friction_forward = feeds_friction_forward

    def with_its_limit(self) -> ActuatorChain:
        """Return a chain of this servo, and then the clipping that it allows for."""
        actuators = ActuatorChain()
        actuators.add(self)
        actuators.add(TorqueLimit(self._limit))
        return actuators

    def initial_state(self, motors: MotorState, torque: Array) -> Array:
        unexplained = torque - self._model.gravity_torque(motors.q)
        return np.linalg.solve(self._model.mass_matrix(motors.q), unexplained)

    def step(
        self, state: Array, command: Reference, motors: MotorState, h: Scalar
    ) -> tuple[Array, Array]:
        gains = self._gains
        error = command.q - motors.q
        acceleration = (
            command.qdd + gains.velocity * (command.qd - motors.qd) + gains.position * error
        )
        torque = self._model.inverse_dynamics(
            motors.q, motors.qd, acceleration + state, friction=False
        )
        if self._feeds_friction_forward:
            torque = torque + self._model.friction_torque(command.qd + 0.5 * h * command.qdd)
        else:
            torque = torque + self._model.friction_torque(motors.qd)
        integral = np.where(abs(torque) < self._limit, state + gains.integral * h * error, state)
        return torque, np.where(self._limit > 0, integral, 0.0)
