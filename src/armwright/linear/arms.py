"""An arm's exact linear model along a trajectory, and the nonlinear response to compare it with."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.arrays import traced
from armwright.compiler.derivatives import jacobian
from armwright.compiler.linear_systems import solve_positive
from armwright.errors import InputError
from armwright.linear.arrays import check_interpolation, finite, input_curve, times, with_knots
from armwright.linear.model import Model, Response
from armwright.mechanics import Arm
from armwright.mechanics.parts import compiled_dynamics
from armwright.type_aliases import Array


def linearize(
    arm: Arm, t: ArrayLike, x: ArrayLike, u: ArrayLike, interpolation: str = "linear"
) -> Model:
    """A snapshot at each time, of the state x = y = [q, qd] under the joint torques u.

    Friction is included; near rest its Coulomb part acts as a very strong damper.
    """
    t, n = times(t), _joints(arm)
    check_interpolation(interpolation, len(t))
    x, u = finite("x", x, (len(t), 2 * n)).copy(), finite("u", u, (len(t), n)).copy()
    A, B, dx0 = compiled_dynamics(arm, "snapshot", _snapshot, x, u)
    names = _state_names(arm)
    return Model(
        t,
        A,
        B,
        dx0=dx0,
        x0=x,
        u0=u,
        y0=x,
        interpolation=interpolation,
        state_names=names,
        input_names=[f"{name} torque" for name in arm.joint_names],
        output_names=names,
    )


def _snapshot(arm: Arm, x: Array, u: Array) -> tuple[Array, Array, Array]:
    """Inverse dynamics is differentiated at the actual acceleration, and solved with M. That is
    half the work of differentiating forward dynamics."""
    (q, qd), n = np.split(x, 2), len(u)
    qdd, mass = arm.forward_dynamics(q, qd, u), arm.mass_matrix(q)
    slopes = jacobian(lambda x: arm.inverse_dynamics(x[:n], x[n:], qdd), x)
    solved = traced(
        [solve_positive(mass, column) for column in np.hstack([-slopes, np.eye(n)]).T]
    ).T
    A, B = (
        np.vstack([np.eye(n, 2 * n, n), solved[:, : 2 * n]]),
        np.vstack([np.zeros((n, n)), solved[:, 2 * n :]]),
    )
    return A, B, np.concatenate([qd, qdd])


def nonlinear_response(
    arm: Arm,
    t: ArrayLike,
    u: ArrayLike,
    x0: ArrayLike,
    interpolation: str = "linear",
    *,
    at: ArrayLike | None = None,
) -> Response:
    """The arm itself under these torques, with no feedback and no clipping, to about 1e-10.

    The arguments are those of `Model.simulate`. `at` asks for the result at other times.
    """
    from scipy.integrate import solve_ivp

    t, n = times(t), _joints(arm)
    torque, wanted = input_curve(t, u, n, interpolation), t if at is None else times(at, "at")
    if wanted[0] < t[0] or wanted[-1] > t[-1]:
        raise InputError("`at` goes past t", f"Keep it from {t[0]:g} to {t[-1]:g}.")
    edges, states = with_knots(t, wanted), [finite("x0", x0, (2 * n,))]

    def slope(time: Any, x: Array, last: float) -> Array:
        return np.append(x[n:], arm.forward_dynamics(x[:n], x[n:], torque(np.minimum(time, last))))

    for begin, end in itertools.pairwise(edges):
        inside = (end - 1e-10,)  # A held torque jumps at the end.
        found = solve_ivp(
            slope,
            (begin, end),
            states[-1],
            "DOP853",
            args=inside,
            rtol=1e-11,
            atol=1e-12,
            first_step=end - begin,
        )
        if not found.success:
            raise InputError(
                f"the arm's motion can't be followed past {found.t[-1]:g} s", "Check u."
            )
        states.append(found.y[:, -1])
    x = np.array(states)[np.searchsorted(edges, wanted)]
    return Response(wanted, x, torque(wanted), x, _state_names(arm))


def _joints(arm: Arm) -> int:
    if not isinstance(arm, Arm):
        raise InputError(f"arm is a {type(arm).__name__}", "Make it with load_arm(...).")
    return len(arm.joint_names)


def _state_names(arm: Arm) -> tuple[str, ...]:
    return tuple(f"{name} {what}" for what in ("position", "velocity") for name in arm.joint_names)
