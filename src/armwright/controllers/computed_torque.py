"""Feedback linearisation."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from armwright.controllers.interface import Context, Measured
from armwright.controllers.settings import OMEGA, ZETA
from armwright.motion import Reference
from armwright.type_aliases import Array


class ComputedTorque:
    """u = M(q) (r'' + ω² e + 2 ζ ω (r' - v)) + bias(q, v) + damping v + Coulomb(r').

    With a true model and no delay, each joint's error obeys e'' + 2 ζ ω e' + ω² e = 0 at every
    pose. Coulomb friction follows the reference, since at the measured velocity it would chatter.
    """

    SETTINGS: ClassVar = {"omega": OMEGA, "zeta": ZETA}

    def __init__(self, context: Context, omega: Any, zeta: Any = 1.0) -> None:
        self.arm, self.start = context.arm, context.move.start
        self.stiffness, self.damping = omega**2, 2 * zeta * omega

    def gains(self) -> dict[str, Array]:
        inertia = np.diag(self.arm.mass_matrix(self.start))
        return {"kp": inertia * self.stiffness, "kd": inertia * self.damping}

    def initial_state(self, measured: Measured) -> None:
        return None

    def step(self, state: None, measured: Measured, reference: Reference) -> tuple[Array, None]:
        arm, slower = self.arm, reference.qd - measured.qd
        wanted = reference.qdd + self.stiffness * (reference.q - measured.q) + self.damping * slower
        friction = arm.friction_torque(reference.qd) - arm.damping * slower
        return arm.inverse_dynamics(
            measured.q, measured.qd, wanted, friction=False
        ) + friction, state
