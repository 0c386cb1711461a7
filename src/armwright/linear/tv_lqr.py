"""Inverse dynamics along the move, with the time-varying LQR of its linear model."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from armwright.compiler.program import lookup
from armwright.controllers import Context, Measured
from armwright.controllers.settings import Weight
from armwright.errors import InputError
from armwright.linear.arms import linearize
from armwright.linear.lqr import discrete_gains, weight
from armwright.mechanics.parts import idealised
from armwright.motion import Reference
from armwright.type_aliases import Array

MAX_TICKS = 50_000


class TimeVaryingLQR:
    """u = inverse dynamics(r, r', r'') + K(t) [r - q, r' - v].

    K minimises the integral of x' Q x + u' R u, plus x' Qf x at the end of the run, for the
    arm's linear model along the move, held over each tick. That model has no delay, no filter
    and no Coulomb friction. Without `Qf`, the end is weighted as if the run went on for ever.
    """

    SETTINGS: ClassVar = {
        "Q": Weight(2, "[1e4, 1e4, 10, 10]"),
        "R": Weight(1, "0.01"),
        "Qf": Weight(2, "0"),
    }
    NEEDS_NUMBERS: ClassVar = True
    """Its gains come from a Riccati equation, so nothing that they depend on can be traced."""

    def __init__(self, context: Context, Q: Any, R: Any, Qf: Any = None) -> None:
        from scipy.linalg import expm, solve_discrete_are

        self.arm, self.rate, n = context.arm, 1 / context.period, len(context.arm.joint_names)
        ticks = math.ceil(context.move.length * self.rate - 1e-6) + 1
        if ticks > MAX_TICKS:
            raise InputError(
                f"tv-lqr has a gain for each of at most {MAX_TICKS:,} ticks",
                "Shorten the run.",
                key="controller.law",
            )
        t, smooth = np.arange(ticks) * context.period, idealised(self.arm)
        r, rd, rdd = context.move.at(t)
        model = linearize(smooth, t, np.hstack([r, rd]), smooth.inverse_dynamics(r, rd, rdd))
        both = np.concatenate(
            [np.concatenate([model.A, model.B], axis=2), np.zeros((ticks, n, 3 * n))], axis=1
        )
        A, B = np.split(expm(both * context.period)[:, : 2 * n], [2 * n], axis=2)
        Q, R = (w * context.period for w in (_weight("Q", Q, 2 * n), _weight("R", R, n)))
        try:
            final = (
                solve_discrete_are(A[-1], B[-1], Q, R) if Qf is None else _weight("Qf", Qf, 2 * n)
            )
        except np.linalg.LinAlgError:
            raise InputError(
                "leaves a position free to drift",
                "Weight every position.",
                key="controller.settings.Q",
            ) from None
        self.table = discrete_gains(A, B, Q, R, final)

    def gains(self) -> dict[str, Array]:
        kp, kd = np.split(self.table[0], 2, axis=1)
        return {"kp": np.diag(kp), "kd": np.diag(kd)}

    def initial_state(self, measured: Measured) -> None:
        return None

    def step(self, state: None, measured: Measured, reference: Reference) -> tuple[Array, None]:
        gain = lookup(self.table, np.rint(measured.t * self.rate))
        error = np.concatenate([reference.q - measured.q, reference.qd - measured.qd])
        return self.arm.inverse_dynamics(*reference) + gain @ error, state


def _weight(name: str, value: Any, size: int) -> Array:
    try:
        return weight(name, value, size, definite=name == "R")
    except InputError as error:
        raise InputError(error.problem, error.fix, key=f"controller.settings.{name}") from None
