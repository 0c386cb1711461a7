"""Computed-torque control, which is feedback linearisation."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from armwright.controllers.interface import Context, Measured
from armwright.controllers.settings import PerJoint
from armwright.motion import Reference
from armwright.type_aliases import Array, Scalar


class ComputedTorque:
    """u = M(q) (r'' + ω² e + 2 ζ ω (r' - v)) + C(q, v) v + G(q) + damping v + Coulomb(r').

    Here r is the reference, q and v are the measured position and velocity, and e = r - q.

    The law assumes a true model and no delay. Each joint's error then obeys
    e'' + 2 ζ ω e' + ω² e = 0 at every pose. It has no integral, so an unknown payload leaves a
    steady error. Coulomb friction is compensated at the reference's velocity, since at the
    measured one it would chatter.

    Args:
        context: The law's model of the arm, and the move. A simulation supplies it.
        omega: The natural frequency ω in rad/s, for all joints or for each.
        zeta: The damping ratio ζ, for all joints or for each.

    Attributes:
        SETTINGS: What each setting may be.

    Example:
        >>> import armwright as aw
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.0], duration=1.0, settle=0.5)
        >>> controller = aw.Controller(aw.ComputedTorque, {"omega": 30})
        >>> aw.simulate(aw.load_arm("two-link"), move, controller).q[-1].round(2)
        array([1., 1.])
    """

    SETTINGS: ClassVar = {
        "omega": PerJoint("frequency", "30 rad/s"),
        "zeta": PerJoint("number", "1", may_be_zero=True),
    }

    def __init__(self, context: Context, omega: Scalar, zeta: Scalar = 1.0) -> None:
        self.arm = context.arm
        self.start = context.move.start
        self.stiffness = omega**2
        self.damping = 2 * zeta * omega

    def gains(self) -> dict[str, Array]:
        """Return the law's equivalent joint gains at the start pose.

        Returns:
            "kp" in N m/rad and "kd" in N m s/rad, each of shape (n,).
        """
        inertia = np.diag(self.arm.mass_matrix(self.start))
        return {"kp": inertia * self.stiffness, "kd": inertia * self.damping}

    def initial_state(self, measured: Measured) -> None:
        """Return None, since the law remembers nothing.

        Args:
            measured: The first measurement.
        """
        return None

    def step(self, state: None, measured: Measured, reference: Reference) -> tuple[Array, None]:
        """Compute one tick's torque.

        Args:
            state: None.
            measured: What the sensors give at this tick.
            reference: What the move asks for at this tick.

        Returns:
            The torque to demand in N m, of shape (n,), and the state.
        """
        error = reference.q - measured.q
        velocity_error = reference.qd - measured.qd
        acceleration = reference.qdd + self.stiffness * error + self.damping * velocity_error
        # This leaves the Coulomb friction at r', and moves the viscous friction to v.
        friction = self.arm.friction_torque(reference.qd) - self.arm.damping * velocity_error
        rigid = self.arm.inverse_dynamics(measured.q, measured.qd, acceleration, friction=False)
        return rigid + friction, state
