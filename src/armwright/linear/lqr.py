"""The finite-horizon linear-quadratic regulator."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.linear.input_checks import check_horizon, finite_array
from armwright.linear.interpolation import MAX_STEPS, Curve, interpolant, sample_times
from armwright.linear.transitions import transition_matrices
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.linear.model import Model

_MIN_STEPS = 400
_STEPS_PER_TIME_CONSTANT = 5
_STEP_GROWTH = 0.02  # Near the end, a step is this fraction of the time that is left.
_RATE_SAMPLES = 50  # At how many times the closed loop's fastest pole is looked for.


@dataclass(frozen=True, eq=False)
class Design:
    """The state feedback u = u0 - gain(t) (x - x0), as `Model.lqr` gives it.

    Attributes:
        closed_loop: The model under this feedback. Its input is a disturbance that adds to u.

    Example:
        >>> from armwright.linear import Model
        >>> integrator = Model([0, 10], A=[[0]], B=[[1]])
        >>> design = integrator.lqr(Q=4, R=1)
        >>> design.gain(0).round(3), design.closed_loop.at(0).A.round(3)
        (array([[2.]]), array([[-2.]]))
    """

    closed_loop: Model
    _gain: Curve = field(repr=False)

    def gain(self, t: ArrayLike) -> Array:
        """Return the feedback gain.

        Args:
            t: One time or an array of times, in seconds.

        Returns:
            A matrix of the shape (inputs, states) for each time.
        """
        return self._gain(finite_array("t", t))


def weight_matrix(name: str, value: ArrayLike, size: int, *, definite: bool = False) -> Array:
    """Check a weight that is given as a matrix, a diagonal or a number, and return the matrix."""
    array = finite_array(name, value, (), (size,), (size, size))
    matrix = array if array.ndim == 2 else array * np.eye(size)
    eigenvalues = np.linalg.eigvalsh(matrix)
    least = eigenvalues[0]
    is_indefinite = least < -1e-12 * eigenvalues[-1]
    if not np.allclose(matrix, matrix.T) or is_indefinite or (definite and least <= 0):
        kind = "positive definite" if definite else "with no negative eigenvalue"
        raise InputError(f"{name} is not a weight", f"Give a symmetric matrix, {kind}.")
    return matrix


def design_lqr(model: Model, Q: ArrayLike, R: ArrayLike, Qf: ArrayLike | None) -> Design:
    """Do the work of `Model.lqr`."""
    _, states, inputs = model.B.shape
    Q = weight_matrix("Q", Q, states)
    R = weight_matrix("R", R, inputs, definite=True)
    Qf = weight_matrix("Qf", 0 if Qf is None else Qf, states)
    check_horizon(model.t)
    if model.dt is None:
        t, costs = _continuous_riccati(model, Q, R, Qf)
        snapshots = model.at(t)
        gains = np.linalg.solve(R, snapshots.B.mT @ costs)
    else:
        t = sample_times(model.t[0], model.t[-1], model.dt)
        snapshots = model.at(t)
        gains = discrete_gains(snapshots.A[:-1], snapshots.B[:-1], Q, R, Qf)
        gains = np.concatenate([gains, gains[-1:]])  # The last sample starts no step of its own.
    closed_loop = replace(
        model,
        t=t,
        A=snapshots.A - snapshots.B @ gains,
        B=snapshots.B,
        C=snapshots.C - snapshots.D @ gains,
        D=snapshots.D,
        dx0=snapshots.dx0,
        x0=snapshots.x0,
        u0=np.zeros(inputs),
        y0=snapshots.y0,
        interpolation="cubic" if model.dt is None else "linear",
    )
    return Design(closed_loop, interpolant(t, gains, "cubic" if model.dt is None else "hold"))


def discrete_gains(A: Array, B: Array, Q: Array, R: Array, Qf: Array) -> Array:
    """Return the optimal gain for each step of x' = A[k] x + B[k] u, by the Riccati recursion."""
    cost = Qf
    gains = np.empty(B.mT.shape)
    for k in reversed(range(len(A))):
        gain = np.linalg.solve(R + B[k].T @ cost @ B[k], B[k].T @ cost @ A[k])
        closed = A[k] - B[k] @ gain
        cost = Q + gain.T @ R @ gain + closed.T @ cost @ closed
        gains[k] = gain
    return gains


def _continuous_riccati(model: Model, Q: Array, R: Array, Qf: Array) -> tuple[Array, Array]:
    """Return times, and the cost-to-go matrix at each.

    Riccati's equation is solved backward, through the transitions of its Hamiltonian system.
    """

    def hamiltonian(at: Array) -> Array:
        snapshots = model.at(at)
        A = snapshots.A
        B = snapshots.B
        return np.block([[A, -B @ np.linalg.solve(R, B.mT)], [0 * A - Q, -A.mT]])

    t = _riccati_times(hamiltonian, model.t, Qf)
    costs = [Qf]
    for transition in transition_matrices(lambda at: -hamiltonian(-at), -t[::-1]):
        X, Y = np.split(transition @ np.vstack([np.eye(len(Q)), costs[-1]]), 2)
        cost = np.linalg.solve(X.T, Y.T)
        costs.append((cost + cost.T) / 2)
    return t, np.array(costs[::-1])


def _riccati_times(hamiltonian: Curve, model_times: Array, Qf: Array) -> Array:
    """Return times that resolve the closed loop's fastest pole, and are closer near the end."""
    size = len(Qf)
    horizon = model_times[-1] - model_times[0]
    even_times = np.linspace(model_times[0], model_times[-1], _RATE_SAMPLES)
    rate = np.abs(np.linalg.eigvals(hamiltonian(even_times))).max()
    if rate * horizon > MAX_STEPS / _STEPS_PER_TIME_CONSTANT:
        raise InputError(
            f"the loop would have poles at {rate:.3g} rad/s, too fast for this horizon",
            "Raise R, or discretize first.",
        )
    # A heavy final weight makes the cost fall steeply just before the end.
    (at_the_end,) = hamiltonian(model_times[-1:])
    final_rate = abs(at_the_end[:size, size:] @ Qf).sum(axis=1).max() + rate + 1 / horizon
    longest_step = horizon / max(_MIN_STEPS, math.ceil(_STEPS_PER_TIME_CONSTANT * rate * horizon))
    time_left = [0.0]
    while time_left[-1] < horizon:
        step = min(longest_step, _STEP_GROWTH * (time_left[-1] + 1 / final_rate))
        time_left.append(time_left[-1] + step)
    return model_times[-1] - np.array(time_left[::-1]) * (horizon / time_left[-1])
