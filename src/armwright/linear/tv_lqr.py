"""Inverse dynamics along the move, with the time-varying LQR of its linear model."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from armwright.controllers import Context, Measured, Weight, lookup
from armwright.errors import InputError
from armwright.linear.arms import linearize
from armwright.linear.lqr import discrete_gains, weight_matrix
from armwright.linear.time_response import augmented
from armwright.motion import Reference
from armwright.type_aliases import Array

MAX_TICKS = 50_000


class TimeVaryingLQR:
    """u = inverse dynamics(r, r', r'') + K(t) [r - q, r' - v].

    K minimises the integral of x' Q x + u' R u, plus x' Qf x at the end of the run, for the
    arm's linear model along the move, held over each tick. That model is rigid, and has no delay,
    filter, current lag, losses in its gears, or Coulomb or Stribeck friction. Each weight is a
    matrix, a diagonal or one number.

    Args:
        context: The arm's model with its n joints, the move and the period. The simulator gives it.
        Q: The weight on the 2n errors, those of the positions first.
        R: The weight on the n torques, which must be positive definite.
        Qf: The weight on the errors at the end. Without it, the end is weighted as if the run went
            on for ever.

    Attributes:
        SETTINGS: How a study gives each weight.
        NEEDS_NUMBERS: True, since the gains can't be computed from traced values.
        arm: The law's model of the arm.
        rate: The loop's rate, in Hz.
        table: K for each tick of the run, (ticks, n, 2n).

    Raises:
        InputError: A weight is not valid, or the run has over 50,000 ticks.

    Example:
        >>> import armwright as aw
        >>> from armwright.linear import TimeVaryingLQR
        >>> controller = aw.Controller(TimeVaryingLQR, {"Q": [1e4, 1e4, 10, 10], "R": 0.01})
        >>> move = aw.Move([0, 0.5], [0.2, 0.7], duration=0.5, settle=0.2)
        >>> run = aw.simulate(aw.load_arm("two-link"), move, controller)
        >>> run.q[-1].round(3)
        array([0.2, 0.7])
    """

    SETTINGS: ClassVar = {
        "Q": Weight(2, "[1e4, 1e4, 10, 10]"),
        "R": Weight(1, "0.01"),
        "Qf": Weight(2, "0"),
    }
    NEEDS_NUMBERS: ClassVar = True
    """Its gains come from a Riccati equation, so nothing that they depend on can be traced."""

    def __init__(
        self, context: Context, Q: ArrayLike, R: ArrayLike, Qf: ArrayLike | None = None
    ) -> None:
        self.arm = context.arm
        self.rate = 1 / context.period
        n = len(context.arm.joint_names)
        ticks = math.ceil(context.move.length * self.rate - 1e-6) + 1
        if ticks > MAX_TICKS:
            raise InputError(
                f"tv-lqr has a gain for each of at most {MAX_TICKS:,} ticks",
                "Shorten the run.",
                key="controller.law",
            )
        A, B = _sampled_model(context, ticks)
        Q = _weight("Q", Q, 2 * n) * context.period
        R = _weight("R", R, n) * context.period
        try:
            Qf = _endless_cost(A[-1], B[-1], Q, R) if Qf is None else _weight("Qf", Qf, 2 * n)
        except np.linalg.LinAlgError:
            raise InputError(
                "leaves a position free to drift",
                "Weight every position.",
                key="controller.settings.Q",
            ) from None
        self.table = discrete_gains(A, B, Q, R, Qf)

    def gains(self) -> dict[str, Array]:
        """Return `kp` and `kd`, each joint's gains on its own errors on the first tick."""
        kp, kd = np.split(self.table[0], 2, axis=1)
        return {"kp": np.diag(kp), "kd": np.diag(kd)}

    def initial_state(self, measured: Measured) -> None:
        """Return None, since the law remembers nothing.

        Args:
            measured: What the sensors give on the first tick.
        """
        return None

    def step(self, state: None, measured: Measured, reference: Reference) -> tuple[Array, None]:
        """Compute the torque for one tick.

        Args:
            state: None.
            measured: What the sensors give. Its time chooses the gain.
            reference: Where the joints should be.

        Returns:
            The demanded torque, (n,), and the state.
        """
        gain = lookup(self.table, np.rint(measured.t * self.rate))
        error = np.concatenate([reference.q - measured.q, reference.qd - measured.qd])
        return self.arm.inverse_dynamics(*reference) + gain @ error, state


def _sampled_model(context: Context, ticks: int) -> tuple[Array, Array]:
    """Return A and B for each tick of the move, for a torque that is held over the tick."""
    from scipy.linalg import expm

    t = np.arange(ticks) * context.period
    arm = context.arm
    q, qd, qdd = context.move.at(t)
    torque = arm.inverse_dynamics(q, qd, qdd, friction=False) + arm.damping * qd
    model = linearize(arm, t, np.hstack([q, qd]), torque, coulomb_friction=False)
    states = model.A.shape[-1]
    steps = expm(augmented(model.A, model.B) * context.period)
    A, B = np.split(steps[:, :states], [states], axis=2)
    return A, B


def _endless_cost(A: Array, B: Array, Q: Array, R: Array) -> Array:
    """Return the infinite-horizon cost-to-go matrix."""
    from scipy.linalg import solve_discrete_are

    return solve_discrete_are(A, B, Q, R)


def _weight(name: str, value: ArrayLike, size: int) -> Array:
    """Return a weight's matrix. An error in it names the controller's setting."""
    try:
        return weight_matrix(name, value, size, definite=name == "R")
    except InputError as error:
        raise InputError(error.problem, error.fix, key=f"controller.settings.{name}") from None
