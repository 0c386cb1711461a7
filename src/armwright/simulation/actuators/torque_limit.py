"""Clipping torque at the motors' limits."""

from __future__ import annotations

import numpy as np

from armwright.simulation.actuators.actuation import MotorState
from armwright.simulation.actuators.actuator import Actuator
from armwright.type_aliases import Array, Scalar


class TorqueLimit(Actuator[Array, None]):
    """Passes on no more than each joint's limit, in either direction."""

    def __init__(self, limit: Array) -> None:
        self._limit = limit

    def initial_state(self, motors: MotorState, torque: Array) -> None:
        return None

    def step(
        self, state: None, command: Array, motors: MotorState, h: Scalar
    ) -> tuple[Array, None]:
        return np.clip(command, -self._limit, self._limit), None
