"""Joint PD, with gains from the arm's own inertia, and compensation."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from armwright.controllers.inherited_settings import check_choices
from armwright.controllers.interface import Context, Measured
from armwright.controllers.settings import Choice, Flag, PerJoint
from armwright.errors import InputError
from armwright.motion import Reference
from armwright.type_aliases import Array, Scalar


class PD:
    """u = kp e + kd (r' - v) + compensation.

    Here r is the reference, q and v are the measured position and velocity, and e = r - q.

    Give `kp` and `kd` themselves, or give `omega` and `zeta` for kp = Mii ω² and
    kd = max(2 ζ ω Mii - damping, 0). Those gains assume that each joint is its diagonal inertia
    Mii alone, with no delay. It then has that frequency and that damping ratio.

    The law has no integral and does not compensate friction. So friction, and any load that the
    model lacks, leave a steady error.

    Args:
        context: The law's model of the arm, and the move. A simulation supplies it.
        omega: The natural frequency ω in rad/s, for all joints or for each.
        zeta: The damping ratio ζ, for all joints or for each. The default is 1.
        kp: The stiffness in N m/rad, for all joints or for each.
        kd: The damping in N m s/rad, for all joints or for each.
        scheduled: Whether to take M at q on every tick, and not once at the start pose.
        compensate: "bias" for C(q, v) v + G(q) at this tick, "gravity" for G(q), or "none".

    Attributes:
        SETTINGS: What each setting may be.

    Example:
        Without compensation, the arm sags below its target.

        >>> import armwright as aw
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.0], duration=1.0, settle=0.5)
        >>> controller = aw.Controller(aw.PD, {"kp": 100, "kd": 10, "compensate": "none"})
        >>> aw.simulate(aw.load_arm("two-link"), move, controller).q[-1].round(2)
        array([0.94, 1.01])
    """

    SETTINGS: ClassVar = {
        "omega": PerJoint("frequency", "30 rad/s"),
        "zeta": PerJoint("number", "1", may_be_zero=True),
        "kp": PerJoint("stiffness", "400"),
        "kd": PerJoint("damping", "20", may_be_zero=True),
        "scheduled": Flag(),
        "compensate": Choice(("bias", "gravity", "none")),
    }

    def __init__(
        self,
        context: Context,
        omega: Scalar | None = None,
        zeta: Scalar | None = None,
        kp: Scalar | None = None,
        kd: Scalar | None = None,
        scheduled: bool = False,
        compensate: str = "bias",
    ) -> None:
        check_choices(PD, type(self), scheduled=scheduled, compensate=compensate)
        self.arm = context.arm
        self.scheduled = scheduled
        self.compensate = compensate
        self.zeta = 1.0 if zeta is None else zeta
        # `check` has made sure of either omega or both gains, so what is used is never None.
        self.omega = cast("Scalar", omega)
        self.kp = cast("Array", kp)
        self.kd = cast("Array", kd)
        if omega is not None:
            self.kp, self.kd = self._gains_at(context.move.start)

    @staticmethod
    def check(settings: Mapping[str, ArrayLike]) -> None:
        """Refuse settings that give neither `omega` nor both gains, or that mix the two ways.

        Args:
            settings: The settings that were given, by name.

        Raises:
            InputError: A setting is missing, or does not go with another.
        """
        gains = [name for name in ("kp", "kd") if name in settings]
        tuning = [name for name in ("omega", "zeta", "scheduled") if np.any(settings.get(name, 0))]
        fix = "Give omega and zeta, or kp and kd."
        if gains and tuning:
            problem = f"does not go with {tuning[0]}"
            raise InputError(problem, fix, key=f"controller.settings.{gains[0]}")
        if len(gains) == 2 or "omega" in settings:
            return
        missing = "omega"
        if gains:
            missing = "kd" if "kp" in gains else "kp"
        raise InputError("is missing", fix, key=f"controller.settings.{missing}")

    def gains(self) -> dict[str, Array]:
        """Return the gains. If they are scheduled, these are the ones at the start pose.

        Returns:
            "kp" in N m/rad and "kd" in N m s/rad, each of shape (n,).
        """
        return {"kp": self.kp, "kd": self.kd}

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
        kp, kd = self._gains_at(measured.q) if self.scheduled else (self.kp, self.kd)
        feedback = kp * (reference.q - measured.q) + kd * (reference.qd - measured.qd)
        return feedback + self.compensation(measured.q, measured.qd), state

    def stiffness_at(self, q: Array) -> Array:
        """Return kp at a pose. It depends on the pose only if the gains are scheduled.

        Args:
            q: The joint positions in rad, of shape (n,).

        Returns:
            The stiffness in N m/rad, of shape (n,).
        """
        if not self.scheduled:
            return self.kp
        kp, _ = self._gains_at(q)
        return kp

    def compensation(self, q: Array, qd: Array) -> Array:
        """Return the torque that the law adds to its feedback, as `compensate` chooses.

        Args:
            q: The joint positions in rad, of shape (n,).
            qd: The joint velocities in rad/s, of shape (n,).

        Returns:
            The torque in N m, of shape (n,).
        """
        if self.compensate == "bias":
            return self.arm.inverse_dynamics(q, qd, 0 * q, friction=False)
        if self.compensate == "gravity":
            return self.arm.gravity_torque(q)
        return 0 * q

    def _gains_at(self, q: Array) -> tuple[Array, Array]:
        """Return the kp and kd that omega and zeta give at a pose."""
        inertia = np.diag(self.arm.mass_matrix(q))
        damping = 2 * self.zeta * self.omega * inertia - self.arm.damping
        return self.omega**2 * inertia, np.maximum(0.0, damping)
