"""Simulating a time-varying model, and making a discrete one of it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from armwright.errors import InputError, suggest
from armwright.linear.arrays import MAX_STEPS, apply, finite, input_curve, transitions, with_knots
from armwright.linear.model import Model, Response, Snapshot
from armwright.type_aliases import Array


def respond(model: Model, t: Array, u: Any, x0: Any, interpolation: str) -> Response:
    n, m = model.B.shape[1:]
    inputs = input_curve(t, u, m, interpolation)
    if model.dt is not None:
        first = (t[0] - model.t[0]) / model.dt
        if abs(first - round(first)) > 1e-6:
            raise InputError(f"t starts at {t[0]:g}, between two samples", "Start it on one.")
        t = samples(t[0], t[-1], model.dt)
    s, held = model.at(t), inputs(t)
    du, centre = held - s.u0, (s.x0 + s.dx0) / 2 if model._is_tustin else s.x0
    start = centre[0] if x0 is None else finite("x0", x0, (n,))
    if model.dt is None:
        edges = with_knots(t, model.t)

        def matrix(at: Array) -> Array:
            return _augmented(s := model.at(at), _drift(s, inputs(at))[..., None])

        steps = transitions(matrix, edges)[:, :n] if len(t) > 1 else np.empty((0, n, n + 1))
        state = physical = _run(steps[..., :n], steps[..., n], start)[np.searchsorted(edges, t)]
    elif model._is_tustin:  # x - centre = V (z - x0) + B du / 2, with V = (A + I) / 2.
        V, direct = (s.A + np.eye(n)) / 2, apply(s.B, du) / 2
        state = _run(
            s.A, _drift(s, held), s.x0[0] + np.linalg.solve(V[0], start - centre[0] - direct[0])
        )[:-1]
        physical = centre + apply(V, state - s.x0) + direct
    else:
        state = physical = _run(s.A, _drift(s, held), start)[:-1]
    y = s.y0 + apply(s.C, state - s.x0) + apply(s.D, du)
    return Response(t, physical, held, y, tuple(model.output_names))


def discretize(model: Model, dt: float, method: str) -> Model:
    if method not in ("tustin", "zoh"):
        raise InputError(f"unknown method {method!r}", suggest(str(method), ("tustin", "zoh")))
    if model.dt is not None or dt <= 0:
        raise InputError("discretize takes a continuous model and a positive dt", "Give those.")
    t = samples(model.t[0], model.t[-1], dt)
    s, n = model.at(t), model.A.shape[-1]
    kind = model.interpolation if len(t) >= 4 else "linear"
    common: dict[str, Any] = {"t": t, "dt": dt, "u0": s.u0, "y0": s.y0, "interpolation": kind}
    if method == "zoh":
        A, B, drift = held_steps(model, np.append(t, t[-1] + dt))
        return replace(
            model,
            A=A,
            B=B,
            C=s.C,
            D=s.D,
            x0=s.x0,
            dx0=apply(A, s.x0) + apply(B, s.u0) + drift,
            **common,
        )
    try:
        V = np.linalg.inv(np.eye(n) - dt / 2 * s.A)
    except np.linalg.LinAlgError:
        raise InputError(
            f"A has an eigenvalue at 2 / dt = {2 / dt:g}", "Take another dt."
        ) from None
    return replace(
        model,
        A=V @ (np.eye(n) + dt / 2 * s.A),
        B=dt * V @ s.B,
        C=s.C @ V,
        D=s.D + dt / 2 * s.C @ V @ s.B,
        x0=s.x0 - dt / 2 * s.dx0,
        dx0=s.x0 + dt / 2 * s.dx0,
        _is_tustin=True,
        **common,
    )


def held_steps(model: Model, t: Array) -> tuple[Array, Array, Array]:
    """Across each interval, x goes to A x + B u + drift under a held u."""
    n, edges = model.A.shape[-1], with_knots(t, model.t)

    def matrix(at: Array) -> Array:
        s = model.at(at)
        return _augmented(s, np.concatenate([s.B, _drift(s, 0 * s.u0)[..., None]], axis=-1))

    parts, firsts = transitions(matrix, edges), np.searchsorted(edges, t)
    steps = parts[firsts[:-1]]
    for i in np.flatnonzero(np.diff(firsts) > 1):
        for part in parts[firsts[i] + 1 : firsts[i + 1]]:
            steps[i] = part @ steps[i]
    return steps[:, :n, :n], steps[:, :n, n:-1], steps[:, :n, -1]


def samples(first: float, last: float, dt: float) -> Array:
    count = (last - first) / dt + 1e-6
    if count > MAX_STEPS:
        raise InputError(
            f"that makes {count:,.0f} samples, over the limit of {MAX_STEPS:,}", "Take a longer dt."
        )
    return first + dt * np.arange(int(count) + 1)


def _drift(s: Snapshot, u: Array) -> Array:
    """The right-hand side, less A x."""
    return s.dx0 - apply(s.A, s.x0) + apply(s.B, u - s.u0)


def _augmented(s: Snapshot, columns: Array) -> Array:
    """[A, columns] over rows of zeros: the columns multiply constants."""
    top = np.concatenate([s.A, columns], axis=-1)
    return np.concatenate([top, np.zeros((len(top), columns.shape[-1], top.shape[-1]))], axis=-2)


def _run(matrices: Array, drifts: Array, start: Array) -> Array:
    states = [start]
    for matrix, drift in zip(matrices, drifts, strict=True):
        states.append(matrix @ states[-1] + drift)
    return np.array(states)
