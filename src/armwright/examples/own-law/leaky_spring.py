"""A law is a class with these three methods. Use NumPy, and keep its memory in `state`."""

import numpy as np

from armwright.controllers import Context, Measured
from armwright.motion import Reference


class LeakySpring:
    """u = gravity(q) + stiffness e + damping e' + integral z, where z' = e - z / memory."""

    def __init__(
        self,
        context: Context,
        stiffness: np.ndarray,
        damping: np.ndarray,
        integral: np.ndarray,
        memory: float,
    ) -> None:
        self.arm = context.arm
        self.period = context.period
        self.stiffness = stiffness
        self.damping = damping
        self.integral = integral
        self.kept = np.exp(-context.period / memory)

    def initial_state(self, measured: Measured) -> np.ndarray:
        return np.zeros(len(measured.q))

    def step(
        self, state: np.ndarray, measured: Measured, reference: Reference
    ) -> tuple[np.ndarray, np.ndarray]:
        error = reference.q - measured.q
        torque = self.arm.gravity_torque(measured.q) + self.stiffness * error
        torque += self.damping * (reference.qd - measured.qd) + self.integral * state
        return torque, self.kept * state + self.period * error
