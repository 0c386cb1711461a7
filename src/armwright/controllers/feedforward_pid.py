"""Inverse-dynamics feedforward with a PID that places three poles together."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from armwright.controllers.inherited_settings import check_choices
from armwright.controllers.interface import Context, Measured
from armwright.controllers.settings import OMEGA, Choice, PerJoint
from armwright.motion import Reference
from armwright.parsing import units
from armwright.type_aliases import Array


class FeedforwardPID:
    """u = M(r) r'' + C(r, r') r' + G(q) + F(r') + M0 (3ω² e + 3ω (r' - v) + ω³ z), e = r - q.

    M0 is the diagonal of the mass matrix halfway between start and target. If each joint were
    that inertia alone, with no delay, its error would have a triple pole at -ω. The loop
    crosses over near 3ω, and higher where the true inertia is lower.
    With `inertia="full"`, M(r) takes its place, which undoes the coupling between the joints.

    After each tick z += dt (e + (clip(u) - u) / (M0 ω³ anti_windup)), which unwinds the
    integral with that time constant while the demand is past the limit. `integral_limit`
    bounds the integral's torque, M0 ω³ z.
    """

    SETTINGS: ClassVar = {
        "omega": OMEGA,
        "anti_windup": PerJoint(units.TIME, "50 ms"),
        "integral_limit": PerJoint("torque", "5 Nm", may_be_zero=True),
        "inertia": Choice(("diagonal", "full")),
    }

    def __init__(
        self,
        context: Context,
        omega: Any,
        anti_windup: Any = 0.05,
        integral_limit: Any = None,
        inertia: str = "diagonal",
    ) -> None:
        check_choices(FeedforwardPID, type(self), inertia=inertia)
        self.arm, self.period, move = context.arm, context.period, context.move
        self.omega, self.is_full = omega, inertia == "full"
        self.inertia = np.diag(self.arm.mass_matrix((move.start + move.target) / 2))
        ki = self.gains()["ki"]
        self.unwinding = 1 / (ki * anti_windup)
        self.most = np.inf if integral_limit is None else integral_limit / ki

    def gains(self) -> dict[str, Array]:
        omega, inertia = self.omega, self.inertia
        return {"kp": 3 * omega**2 * inertia, "kd": 3 * omega * inertia, "ki": omega**3 * inertia}

    def initial_state(self, measured: Measured) -> Array:
        return np.zeros(len(measured.q))

    def step(self, state: Array, measured: Measured, reference: Reference) -> tuple[Array, Array]:
        arm, omega, (r, rd, rdd), error = self.arm, self.omega, reference, reference.q - measured.q
        feedback = 3 * omega**2 * error + 3 * omega * (rd - measured.qd) + omega**3 * state
        if self.is_full:
            torque = arm.inverse_dynamics(r, rd, rdd + feedback)
        else:
            torque = arm.inverse_dynamics(r, rd, rdd) + self.inertia * feedback
        torque = torque - arm.gravity_torque(r) + arm.gravity_torque(measured.q)
        excess = np.clip(torque, -arm.max_torque, arm.max_torque) - torque
        state = state + self.period * (error + excess * self.unwinding)
        return torque, np.clip(state, -self.most, self.most)
