"""Inverse-dynamics feedforward with a PID that places three poles together."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from armwright.compiler import Array
from armwright.controllers.interface import Context, Measured
from armwright.controllers.settings import PerJoint
from armwright.motion import Reference
from armwright.parsing import units


class FeedforwardPID:
    """u = M(r) r'' + C(r, r') r' + G(q) + F(r') + M0 (3ω² e + 3ω (r' - v) + ω³ z), e = r - q.

    M0 is the diagonal of the mass matrix halfway between start and target. If each joint were
    that inertia alone, with no delay, its error would have a triple pole at -ω. The loop
    crosses over near 3ω, and higher where the true inertia is lower.

    After each tick z += dt (e + (clip(u) - u) / (M0 ω³ anti_windup)), which unwinds the
    integral with that time constant while the demand is past the limit.
    """

    SETTINGS: ClassVar = {
        "omega": PerJoint(units.FREQUENCY, "30 rad/s"),
        "anti_windup": PerJoint(units.TIME, "50 ms"),
    }

    def __init__(self, context: Context, omega: Any, anti_windup: Any = 0.05) -> None:
        self.arm, self.period, move = context.arm, context.period, context.move
        inertia = np.diag(self.arm.mass_matrix((move.start + move.target) / 2))
        self.kp, self.kd, self.ki = 3 * omega**2 * inertia, 3 * omega * inertia, omega**3 * inertia
        self.unwinding = 1 / (self.ki * anti_windup)

    def initial_state(self, measured: Measured) -> Array:
        return np.zeros(len(measured.q))

    def step(self, state: Array, measured: Measured, reference: Reference) -> tuple[Array, Array]:
        arm, error = self.arm, reference.q - measured.q
        moving = arm.inverse_dynamics(*reference) - arm.gravity_torque(reference.q)
        feedback = self.kp * error + self.kd * (reference.qd - measured.qd) + self.ki * state
        torque = moving + arm.gravity_torque(measured.q) + feedback
        excess = np.clip(torque, -arm.max_torque, arm.max_torque) - torque
        return torque, state + self.period * (error + excess * self.unwinding)
