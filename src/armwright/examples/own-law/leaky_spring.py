"""A law is a class with these three methods. Use NumPy, and keep its memory in `state`."""

from typing import Any

import numpy as np

from armwright.controllers import Context, Measured
from armwright.motion import Reference


class LeakySpring:
    """u = gravity(q) + stiffness e + damping e' + integral z, where z' = e - z / memory."""

    def __init__(
        self, context: Context, stiffness: Any, damping: Any, integral: Any, memory: float
    ) -> None:
        self.arm, self.period = context.arm, context.period
        self.stiffness, self.damping, self.integral = stiffness, damping, integral
        self.kept = np.exp(-context.period / memory)

    def initial_state(self, measured: Measured) -> Any:
        return np.zeros(len(measured.q))

    def step(self, state: Any, measured: Measured, reference: Reference) -> tuple[Any, Any]:
        error = reference.q - measured.q
        torque = self.arm.gravity_torque(measured.q) + self.stiffness * error
        torque += self.damping * (reference.qd - measured.qd) + self.integral * state
        return torque, self.kept * state + self.period * error
