"""Simulating a time-varying linear model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.linear.input_checks import finite_array
from armwright.linear.interpolation import Curve, input_curve, sample_times, with_knots
from armwright.linear.response import Response
from armwright.linear.snapshot import Snapshot
from armwright.linear.transitions import multiply_each, transition_matrices
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.linear.model import Model


def time_response(
    model: Model,
    t: Array,
    u: ArrayLike,
    x0: ArrayLike | None,
    interpolation: str,
    *,
    is_tustin: bool,
) -> Response:
    """Do the work of `Model.simulate`. With `is_tustin`, the model's state is Tustin's z."""
    _, states, inputs = model.B.shape
    u_at = input_curve(t, u, inputs, interpolation)
    if model.dt is not None:
        first_sample = (t[0] - model.t[0]) / model.dt
        if abs(first_sample - round(first_sample)) > 1e-6:
            raise InputError(f"t starts at {t[0]:g}, between two samples", "Start it on one.")
        t = sample_times(t[0], t[-1], model.dt)
    snapshots = model.at(t)
    u_values = u_at(t)
    du = u_values - snapshots.u0
    physical_offset = (snapshots.x0 + snapshots.dx0) / 2 if is_tustin else snapshots.x0
    start = physical_offset[0] if x0 is None else finite_array("x0", x0, (states,))

    if model.dt is None:
        state = _continuous_states(model, t, u_at, start)
        x = state
    elif is_tustin:
        # The physical state is x = physical_offset + V (z - x0) + B du / 2.
        V = (snapshots.A + np.eye(states)) / 2
        direct = multiply_each(snapshots.B, du) / 2
        first_z = snapshots.x0[0] + np.linalg.solve(V[0], start - physical_offset[0] - direct[0])
        state = _discrete_states(snapshots, u_values, first_z)
        x = physical_offset + multiply_each(V, state - snapshots.x0) + direct
    else:
        state = _discrete_states(snapshots, u_values, start)
        x = state

    dx = state - snapshots.x0
    y = snapshots.y0 + multiply_each(snapshots.C, dx) + multiply_each(snapshots.D, du)
    return Response(t, x, u_values, y, tuple(model.output_names))


def forcing(snapshots: Snapshot, u: Array) -> Array:
    """Return the right-hand side of the state equation, minus A x."""
    return (
        snapshots.dx0
        - multiply_each(snapshots.A, snapshots.x0)
        + multiply_each(snapshots.B, u - snapshots.u0)
    )


def augmented(A: Array, columns: Array) -> Array:
    """Return [A, columns] over rows of zeros, so that the columns multiply constant states."""
    top = np.concatenate([A, columns], axis=-1)
    zeros = np.zeros((len(top), columns.shape[-1], top.shape[-1]))
    return np.concatenate([top, zeros], axis=-2)


def _continuous_states(model: Model, t: Array, u_at: Curve, start: Array) -> Array:
    """Return a continuous model's state at each time."""
    size = len(start)
    edges = with_knots(t, model.t)

    def matrix(at: Array) -> Array:
        snapshots = model.at(at)
        return augmented(snapshots.A, forcing(snapshots, u_at(at))[..., None])

    if len(t) == 1:
        return np.array([start])
    steps = transition_matrices(matrix, edges)[:, :size]
    at_edges = _propagate(steps[..., :size], steps[..., size], start)
    return at_edges[np.searchsorted(edges, t)]


def _discrete_states(snapshots: Snapshot, u: Array, start: Array) -> Array:
    """Return a discrete model's state at each of the snapshots."""
    return _propagate(snapshots.A, forcing(snapshots, u), start)[:-1]


def _propagate(matrices: Array, constants: Array, start: Array) -> Array:
    """Return `start`, and the state after each step x' = matrix x + constant."""
    states = [start]
    for matrix, constant in zip(matrices, constants, strict=True):
        states.append(matrix @ states[-1] + constant)
    return np.array(states)
