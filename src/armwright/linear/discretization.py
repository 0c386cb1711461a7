"""Making a discrete model of a continuous one."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from armwright.errors import InputError, suggest
from armwright.linear.input_checks import MIN_CUBIC_POINTS
from armwright.linear.interpolation import sample_times, with_knots
from armwright.linear.snapshot import Snapshot
from armwright.linear.time_response import augmented, forcing
from armwright.linear.transitions import multiply_each, transition_matrices
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.linear.model import Model

_METHODS = ("tustin", "zoh")


class HeldSteps(NamedTuple):
    """Across each of some intervals, x goes to A x + B u + constant under a held input u."""

    A: Array
    B: Array
    constant: Array


def discretize(model: Model, dt: float, method: str) -> Model:
    """Do the work of `Model.discretize`."""
    if method not in _METHODS:
        raise InputError(f"unknown method {method!r}", suggest(str(method), _METHODS))
    if model.dt is not None or dt <= 0:
        raise InputError("discretize takes a continuous model and a positive dt", "Give those.")
    t = sample_times(model.t[0], model.t[-1], dt)
    continuous = model.at(t)
    if method == "zoh":
        discrete = _zero_order_hold(continuous, held_steps(model, np.append(t, t[-1] + dt)))
    else:
        discrete = _tustin(continuous, dt)
    return replace(
        model,
        t=t,
        A=discrete.A,
        B=discrete.B,
        C=discrete.C,
        D=discrete.D,
        dx0=discrete.dx0,
        x0=discrete.x0,
        u0=discrete.u0,
        y0=discrete.y0,
        interpolation=model.interpolation if len(t) >= MIN_CUBIC_POINTS else "linear",
        dt=dt,
        _is_tustin=method == "tustin",
    )


def held_steps(model: Model, t: Array) -> HeldSteps:
    """Return the exact steps of a continuous model across the intervals between these times."""
    size = model.A.shape[-1]
    edges = with_knots(t, model.t)

    def matrix(at: Array) -> Array:
        snapshots = model.at(at)
        constant = forcing(snapshots, 0 * snapshots.u0)[..., None]
        return augmented(snapshots.A, np.concatenate([snapshots.B, constant], axis=-1))

    pieces = transition_matrices(matrix, edges)
    # An interval that holds knots of the model is the product of several pieces.
    first_piece = np.searchsorted(edges, t)
    steps = pieces[first_piece[:-1]]
    for i in np.flatnonzero(np.diff(first_piece) > 1):
        for piece in pieces[first_piece[i] + 1 : first_piece[i + 1]]:
            steps[i] = piece @ steps[i]
    top = steps[:, :size]
    return HeldSteps(A=top[..., :size], B=top[..., size:-1], constant=top[..., -1])


def _zero_order_hold(continuous: Snapshot, steps: HeldSteps) -> Snapshot:
    from_state = multiply_each(steps.A, continuous.x0)
    from_input = multiply_each(steps.B, continuous.u0)
    return replace(continuous, A=steps.A, B=steps.B, dx0=from_state + from_input + steps.constant)


def _tustin(continuous: Snapshot, dt: float) -> Snapshot:
    """Return the matrices and offsets for the state z = x - dt x' / 2."""
    identity = np.eye(continuous.A.shape[-1])
    try:
        V = np.linalg.inv(identity - dt / 2 * continuous.A)
    except np.linalg.LinAlgError:
        raise InputError(
            f"A has an eigenvalue at 2 / dt = {2 / dt:g}", "Take another dt."
        ) from None
    return replace(
        continuous,
        A=V @ (identity + dt / 2 * continuous.A),
        B=dt * V @ continuous.B,
        C=continuous.C @ V,
        D=continuous.D + dt / 2 * continuous.C @ V @ continuous.B,
        x0=continuous.x0 - dt / 2 * continuous.dx0,
        dx0=continuous.x0 + dt / 2 * continuous.dx0,
    )
