"""The finite-horizon linear-quadratic regulator."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.linear.arrays import MAX_STEPS, Curve, finite, interpolant, transitions
from armwright.linear.model import Model
from armwright.linear.time_response import samples
from armwright.type_aliases import Array


@dataclass(frozen=True, eq=False)
class Design:
    """u = u0 - gain(t) (x - x0). The input of `closed_loop` is a disturbance that adds to u."""

    closed_loop: Model
    _gain: Curve = field(repr=False)

    def gain(self, t: ArrayLike) -> Array:
        return self._gain(finite("t", t))


def weight(name: str, value: Any, size: int, *, definite: bool = False) -> Array:
    array = finite(name, value, (), (size,), (size, size))
    matrix = array if array.ndim == 2 else array * np.eye(size)
    values = np.linalg.eigvalsh(matrix)
    if (
        not np.allclose(matrix, matrix.T)
        or values[0] < -1e-12 * values[-1]
        or (definite and values[0] <= 0)
    ):
        kind = "positive definite" if definite else "with no negative eigenvalue"
        raise InputError(f"{name} is not a weight", f"Give a symmetric matrix, {kind}.")
    return matrix


def design(model: Model, Q: Any, R: Any, Qf: Any) -> Design:
    n, m = model.B.shape[1:]
    Q, R = weight("Q", Q, n), weight("R", R, m, definite=True)
    final = weight("Qf", 0 if Qf is None else Qf, n)
    if model.t[-1] == model.t[0]:
        raise InputError("the model has one time, and so no horizon", "Give it a first and a last.")
    if model.dt is None:
        t, costs = _continuous(model, Q, R, final)
        s = model.at(t)
        gains = np.linalg.solve(R, s.B.mT @ costs)
    else:
        s = model.at(t := samples(model.t[0], model.t[-1], model.dt))
        gains = discrete_gains(s.A[:-1], s.B[:-1], Q, R, final)
        gains = np.concatenate([gains, gains[-1:]])
    kind = "cubic" if model.dt is None else "linear"
    closed = replace(
        model,
        t=t,
        A=s.A - s.B @ gains,
        B=s.B,
        C=s.C - s.D @ gains,
        D=s.D,
        dx0=s.dx0,
        x0=s.x0,
        u0=None,
        y0=s.y0,
        interpolation=kind,
    )
    return Design(closed, interpolant(t, gains, "cubic" if model.dt is None else "hold"))


def discrete_gains(A: Array, B: Array, Q: Array, R: Array, final: Array) -> Array:
    cost, gains = final, np.empty(B.mT.shape)
    for k in reversed(range(len(A))):
        gains[k] = gain = np.linalg.solve(R + B[k].T @ cost @ B[k], B[k].T @ cost @ A[k])
        closed = A[k] - B[k] @ gain
        cost = Q + gain.T @ R @ gain + closed.T @ cost @ closed
    return gains


def _continuous(model: Model, Q: Array, R: Array, final: Array) -> tuple[Array, Array]:
    """Riccati's equation backwards, through the transitions of its Hamiltonian system."""

    def hamiltonian(at: Array) -> Array:
        s = model.at(at)
        return np.block([[s.A, -s.B @ np.linalg.solve(R, s.B.mT)], [0 * s.A - Q, -s.A.mT]])

    span, n = model.t[-1] - model.t[0], len(Q)
    rate = np.abs(np.linalg.eigvals(hamiltonian(np.linspace(model.t[0], model.t[-1], 50)))).max()
    if rate * span > MAX_STEPS / 5:
        raise InputError(
            f"the loop would have poles at {rate:.3g} rad/s, too fast for this horizon",
            "Raise R, or discretize first.",
        )
    # A heavy final weight makes the cost fall steeply just before the end.
    steep = abs(hamiltonian(model.t[-1:])[0, :n, n:] @ final).sum(axis=1).max() + rate + 1 / span
    step = span / max(400, math.ceil(5 * rate * span))
    back = [0.0]
    while back[-1] < span:
        back.append(back[-1] + min(step, 0.02 * (back[-1] + 1 / steep)))
    t = model.t[-1] - np.array(back[::-1]) * (span / back[-1])
    costs = [final]
    for across in transitions(lambda at: -hamiltonian(-at), -t[::-1]):
        X, Y = np.split(across @ np.vstack([np.eye(n), costs[-1]]), 2)
        cost = np.linalg.solve(X.T, Y.T)
        costs.append((cost + cost.T) / 2)
    return t, np.array(costs[::-1])
