"""Joint PD, with gains from the arm's own inertia, and compensation."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from armwright.controllers.inherited_settings import check_choices
from armwright.controllers.interface import Context, Measured
from armwright.controllers.settings import OMEGA, ZETA, Choice, Flag, PerJoint
from armwright.errors import InputError
from armwright.motion import Reference
from armwright.type_aliases import Array


class PD:
    """u = kp e + kd (r' - v) + compensation, with e = r - q.

    From `omega` and `zeta`: kp = Mii ω² and kd = max(2 ζ ω Mii - damping, 0), which would give
    each joint that frequency and damping ratio if it were its diagonal inertia alone. M is taken
    at the start pose or, if `scheduled`, at q on every tick. Or give `kp` and `kd` themselves.

    `compensate` is "bias" (gravity and the velocity terms, at this tick's q and v), "gravity"
    or "none". Friction is not compensated.
    """

    SETTINGS: ClassVar = {
        "omega": OMEGA,
        "zeta": ZETA,
        "kp": PerJoint("stiffness", "400"),
        "kd": PerJoint("damping", "20", may_be_zero=True),
        "scheduled": Flag(),
        "compensate": Choice(("bias", "gravity", "none")),
    }

    def __init__(
        self,
        context: Context,
        omega: Any = None,
        zeta: Any = None,
        kp: Any = None,
        kd: Any = None,
        scheduled: bool = False,
        compensate: str = "bias",
    ) -> None:
        check_choices(PD, type(self), scheduled=scheduled, compensate=compensate)
        self.arm, self.scheduled, self.compensate = context.arm, scheduled, compensate
        self.omega, self.zeta = omega, 1.0 if zeta is None else zeta
        gains: tuple[Array, Array] = (
            (kp, kd) if omega is None else self._gains_at(context.move.start)
        )
        self.kp, self.kd = gains

    @staticmethod
    def check(settings: dict[str, Any]) -> None:
        direct: list[str] = [key for key in ("kp", "kd") if key in settings]
        derived = [key for key in ("omega", "zeta", "scheduled") if np.any(settings.get(key))]
        if direct and derived:
            problem, key = f"does not go with {derived[0]}", direct[0]
        elif len(direct) != 2 and "omega" not in settings:
            problem, key = "is missing", {"kp": "kd", "kd": "kp"}[direct[0]] if direct else "omega"
        else:
            return
        raise InputError(
            problem, "Give omega and zeta, or kp and kd.", key=f"controller.settings.{key}"
        )

    def gains(self) -> dict[str, Array]:
        return {"kp": self.kp, "kd": self.kd}

    def initial_state(self, measured: Measured) -> None:
        return None

    def step(self, state: None, measured: Measured, reference: Reference) -> tuple[Array, None]:
        kp, kd = self._gains_at(measured.q) if self.scheduled else (self.kp, self.kd)
        feedback = kp * (reference.q - measured.q) + kd * (reference.qd - measured.qd)
        return feedback + self.compensation(measured.q, measured.qd), state

    def stiffness_at(self, q: Array) -> Array:
        return self._gains_at(q)[0] if self.scheduled else self.kp

    def compensation(self, q: Array, qd: Array) -> Array:
        if self.compensate == "bias":
            return self.arm.inverse_dynamics(q, qd, 0 * q, friction=False)
        return self.arm.gravity_torque(q) if self.compensate == "gravity" else 0 * q

    def _gains_at(self, q: Array) -> tuple[Array, Array]:
        inertia = np.diag(self.arm.mass_matrix(q))
        damping = 2 * self.zeta * self.omega * inertia - self.arm.damping
        return self.omega**2 * inertia, np.maximum(0.0, damping)
