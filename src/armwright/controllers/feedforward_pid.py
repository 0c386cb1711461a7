"""Inverse-dynamics feedforward with a PID that places a triple pole."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from armwright.controllers.inherited_settings import check_choices
from armwright.controllers.interface import Context, Measured
from armwright.controllers.settings import Choice, PerJoint
from armwright.motion import Reference
from armwright.type_aliases import Array, Scalar


class FeedforwardPID:
    """u = M(r) r'' + C(r, r') r' + G(q) + F(r') + M0 (3ω² e + 3ω (r' - v) + ω³ z).

    Here r is the reference, q and v are the measured position and velocity, e = r - q, and z is
    the integral of e. M0 is the diagonal of the mass matrix halfway between start and target.

    The gains assume that each joint is that inertia alone, with no delay. Its error then has a
    triple pole at -ω. The loop crosses over near 3ω, and higher where the true inertia is lower.

    After each tick z += dt (e + (clip(u) - u) / (M0 ω³ anti_windup)), which unwinds the integral
    while the demand is past the torque limit.

    Args:
        context: The law's model of the arm, its period and the move. A simulation supplies it.
        omega: The frequency ω of the poles in rad/s, for all joints or for each.
        anti_windup: The time constant with which the integral unwinds, in s.
        integral_limit: A bound on the integral's torque, M0 ω³ z, in N m. None sets no bound.
        inertia: "diagonal" for M0. With "full", M(r) takes its place in u, which decouples the
            joints.

    Attributes:
        SETTINGS: What each setting may be.

    Example:
        The integral takes up a payload that the law does not know of.

        >>> import armwright as aw
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.0], duration=1.0, settle=0.5)
        >>> controller = aw.Controller(aw.FeedforwardPID, {"omega": 30})
        >>> arm = aw.load_arm("two-link")
        >>> run = aw.simulate(arm, move, controller, plant=aw.Plant(payload=0.3))
        >>> run.q[-1].round(2)
        array([1., 1.])
    """

    SETTINGS: ClassVar = {
        "omega": PerJoint("frequency", "30 rad/s"),
        "anti_windup": PerJoint("time", "50 ms"),
        "integral_limit": PerJoint("torque", "5 Nm", may_be_zero=True),
        "inertia": Choice(("diagonal", "full")),
    }

    def __init__(
        self,
        context: Context,
        omega: Scalar,
        anti_windup: Scalar = 0.05,
        integral_limit: Scalar | None = None,
        inertia: str = "diagonal",
    ) -> None:
        check_choices(FeedforwardPID, type(self), inertia=inertia)
        self.arm = context.arm
        self.period = context.period
        self.omega = omega
        self.is_full = inertia == "full"
        halfway = (context.move.start + context.move.target) / 2
        self.inertia = np.diag(self.arm.mass_matrix(halfway))
        ki = self.gains()["ki"]
        self.unwinding = 1 / (ki * anti_windup)
        self.most = np.inf if integral_limit is None else integral_limit / ki
        """The bound on the integral z."""

    def gains(self) -> dict[str, Array]:
        """Return the PID's gains.

        Returns:
            "kp" in N m/rad, "kd" in N m s/rad and "ki" in N m/(rad s), each of shape (n,).
        """
        return {
            "kp": 3 * self.omega**2 * self.inertia,
            "kd": 3 * self.omega * self.inertia,
            "ki": self.omega**3 * self.inertia,
        }

    def initial_state(self, measured: Measured) -> Array:
        """Start the integral at zero.

        Args:
            measured: The first measurement.

        Returns:
            The integral z in rad s, of shape (n,).
        """
        return np.zeros(len(measured.q))

    def step(self, state: Array, measured: Measured, reference: Reference) -> tuple[Array, Array]:
        """Compute one tick's torque, and advance the integral.

        Args:
            state: The integral z in rad s, of shape (n,).
            measured: What the sensors give at this tick.
            reference: What the move asks for at this tick.

        Returns:
            The torque to demand in N m, of shape (n,), and the integral for the next tick.
        """
        arm = self.arm
        omega = self.omega
        r, rd, rdd = reference
        error = r - measured.q
        feedback = 3 * omega**2 * error + 3 * omega * (rd - measured.qd) + omega**3 * state
        if self.is_full:
            torque = arm.inverse_dynamics(r, rd, rdd + feedback)
        else:
            torque = arm.inverse_dynamics(r, rd, rdd) + self.inertia * feedback
        torque = torque - arm.gravity_torque(r) + arm.gravity_torque(measured.q)
        lost_to_clipping = np.clip(torque, -arm.max_torque, arm.max_torque) - torque
        integral = state + self.period * (error + lost_to_clipping * self.unwinding)
        return torque, np.clip(integral, -self.most, self.most)
