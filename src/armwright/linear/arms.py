"""An arm's exact linear model along a trajectory, and the nonlinear response to compare it with."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.arrays import traced
from armwright.compiler.derivatives import jacobian
from armwright.compiler.linear_systems import solve_positive
from armwright.errors import InputError
from armwright.linear.input_checks import check_interpolation, finite_array, rising_times
from armwright.linear.interpolation import Curve, input_curve, with_knots
from armwright.linear.model import Model
from armwright.linear.response import Response
from armwright.mechanics import Arm
from armwright.mechanics.payloads import compiled_dynamics
from armwright.mechanics.variants import idealised
from armwright.type_aliases import Array


def linearize(
    arm: Arm,
    t: ArrayLike,
    x: ArrayLike,
    u: ArrayLike,
    interpolation: str = "linear",
    *,
    coulomb_friction: bool = True,
) -> Model:
    """Linearise an arm along a trajectory, with exact derivatives.

    Friction is included. Near rest, its Coulomb part acts as a very strong damper. The model is of
    the rigid arm under the torques at its joints. It has the motors' inertia, but no drive, current
    lag, or gear's spring, backlash or losses. `margins` analyses a loop with its drives.

    Args:
        arm: The arm, with n joints.
        t: The rising times of the snapshots, in seconds.
        x: The state [q, qd] at each time, (times, 2n), in SI.
        u: The joint torques at each time, (times, n), in N m or N.
        interpolation: How the model is interpolated between its snapshots: "linear" or "cubic".
        coulomb_friction: False to leave the Coulomb and Stribeck parts of the friction out.

    Returns:
        A continuous model whose input is the torque, and whose state and output are [q, qd].

    Raises:
        InputError: A shape does not fit, a number is not finite, or the times do not rise.

    Example:
        >>> import armwright as aw
        >>> from armwright.linear import linearize
        >>> arm = aw.load_arm("two-link")
        >>> q = [0.3, 0.8]
        >>> model = linearize(arm, [0], x=[[*q, 0, 0]], u=[arm.gravity_torque(q)])
        >>> model.A.shape, model.input_names
        ((1, 4, 4), ('shoulder torque', 'elbow torque'))
    """
    t = rising_times("t", t)
    n = _joint_count(arm)
    check_interpolation(interpolation, len(t))
    x = finite_array("x", x, (len(t), 2 * n)).copy()
    u = finite_array("u", u, (len(t), n)).copy()
    if not coulomb_friction:
        arm = idealised(arm)
    A, B, dx0 = compiled_dynamics(arm, "snapshot", _snapshot, x, u)
    state_names = _state_names(arm)
    return Model(
        t,
        A,
        B,
        dx0=dx0,
        x0=x,
        u0=u,
        y0=x,
        interpolation=interpolation,
        state_names=state_names,
        input_names=[f"{name} torque" for name in arm.joint_names],
        output_names=state_names,
    )


def _snapshot(arm: Arm, x: Array, u: Array) -> tuple[Array, Array, Array]:
    """Return A, B and dx0 at one traced state and torque.

    Inverse dynamics is differentiated at the actual acceleration, and solved with the mass matrix.
    That is half the work of differentiating forward dynamics.
    """
    n = len(u)
    q, qd = np.split(x, 2)
    qdd = arm.forward_dynamics(q, qd, u)
    mass = arm.mass_matrix(q)
    torque_by_state = jacobian(lambda state: arm.inverse_dynamics(state[:n], state[n:], qdd), x)
    right_sides = np.hstack([-torque_by_state, np.eye(n)])
    solved = traced([solve_positive(mass, column) for column in right_sides.T]).T
    qdd_by_state, qdd_by_torque = np.split(solved, [2 * n], axis=1)
    A = np.vstack([np.eye(n, 2 * n, n), qdd_by_state])
    B = np.vstack([np.zeros((n, n)), qdd_by_torque])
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
    """Simulate the arm itself under given torques, with no feedback or clipping, to about 1e-10.

    As in `linearize`, the arm is rigid, and has no drives or losses in its gears.

    Args:
        arm: The arm, with n joints.
        t: The rising times of the torques, in seconds.
        u: The joint torques, (times, n), or one row if they are constant.
        x0: The state [q, qd] at t[0], (2n,), in SI.
        interpolation: How the torques are interpolated between the times: "linear", "cubic" or
            "hold".
        at: The times of the result, from t[0] to t[-1]. The default is `t`.

    Returns:
        A response whose state and output are [q, qd].

    Raises:
        InputError: A shape does not fit, `at` goes past `t`, or the motion can't be integrated.

    Example:
        >>> import armwright as aw
        >>> from armwright.linear import nonlinear_response
        >>> arm = aw.load_arm("two-link")
        >>> holding = arm.gravity_torque([0.3, 0.8])
        >>> response = nonlinear_response(arm, [0, 0.1], holding, x0=[0.3, 0.8, 0, 0])
        >>> response.x[-1, :2].round(6)
        array([0.3, 0.8])
    """
    t = rising_times("t", t)
    n = _joint_count(arm)
    torque = input_curve(t, u, n, interpolation)
    wanted = t if at is None else rising_times("at", at)
    if wanted[0] < t[0] or wanted[-1] > t[-1]:
        raise InputError("`at` goes past t", f"Keep it from {t[0]:g} to {t[-1]:g}.")
    edges = with_knots(t, wanted)
    states = [finite_array("x0", x0, (2 * n,))]
    for begin, end in itertools.pairwise(edges):
        states.append(_integrate(arm, torque, states[-1], begin, end))
    x = np.array(states)[np.searchsorted(edges, wanted)]
    return Response(t=wanted, x=x, u=torque(wanted), y=x, output_names=_state_names(arm))


def _integrate(arm: Arm, torque: Curve, start: Array, begin: float, end: float) -> Array:
    """Return the state at the end of an interval within which the torque is smooth."""
    from scipy.integrate import solve_ivp

    n = len(start) // 2
    just_before_end = end - 1e-10  # A held torque jumps at the end.

    def derivative(time: float, x: Array) -> Array:
        q = x[:n]
        qd = x[n:]
        return np.append(qd, arm.forward_dynamics(q, qd, torque(np.minimum(time, just_before_end))))

    solution = solve_ivp(
        derivative, (begin, end), start, "DOP853", rtol=1e-11, atol=1e-12, first_step=end - begin
    )
    if not solution.success:
        raise InputError(
            f"the arm's motion can't be followed past {solution.t[-1]:g} s", "Check u."
        )
    return solution.y[:, -1]


def _joint_count(arm: Arm) -> int:
    if not isinstance(arm, Arm):
        raise InputError(f"arm is a {type(arm).__name__}", "Make it with load_arm(...).")
    return len(arm.joint_names)


def _state_names(arm: Arm) -> tuple[str, ...]:
    positions = [f"{name} position" for name in arm.joint_names]
    velocities = [f"{name} velocity" for name in arm.joint_names]
    return (*positions, *velocities)
