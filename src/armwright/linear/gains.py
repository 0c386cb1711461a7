"""The most that an input of unit energy can do to a model's outputs, and that input."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, splu, svds

from armwright.errors import InputError
from armwright.linear.model import Model, picked
from armwright.linear.time_response import held_steps, samples
from armwright.type_aliases import Array

_log = logging.getLogger(__name__)
_STEPS = (1000, 20_000)


def worst(
    model: Model, outputs: Sequence[int | str] | None, *, final: bool
) -> tuple[float, Array, Array]:
    """The model is one matrix from all inputs to all outputs; this is its largest singular value.

    A continuous model's input is held over short steps, and its output is read in their middles.
    """
    rows = picked("outputs", model.output_names if outputs is None else outputs, model.output_names)
    if model.t[-1] == model.t[0]:
        raise InputError("the model has one time, and so no horizon", "Give it a first and a last.")
    end = model.at(model.t[-1])
    if final and model.dt is None and end.D[rows].any():
        raise InputError(
            "D passes the input straight to these outputs, so their end has no bound",
            "Pick others.",
        )
    t, A, B, C, D = _stepped(model)
    if model.dt is None and final:  # One more step, which does nothing but show the end.
        A, B, C, D = (
            np.concatenate([x, y[None]])
            for x, y in zip((A, B, C, D), (end.A, 0 * end.B, end.C, end.D), strict=True)
        )
    count, n, m = B.shape

    def diagonal(blocks: Array) -> Any:
        return sparse.bsr_array((np.array(blocks), np.arange(count), np.arange(count + 1))).tocsr()

    shift = sparse.eye_array(count * n, k=-n)
    states = splu(
        sparse.csc_array(sparse.eye_array(count * n) - shift @ diagonal(A)), "NATURAL", 0.0
    )
    drive, read, direct = shift @ diagonal(B), diagonal(C[:, rows]), diagonal(D[:, rows])

    def forward(u: Array) -> Array:
        return read @ states.solve(drive @ u) + direct @ u

    def backward(y: Array) -> Array:
        return drive.T @ states.solve(read.T @ y, "T") + direct.T @ y

    size, step = count * len(rows), t[1] - t[0]
    if final or min(size, count * m) < 3:
        lasts = len(rows) if final else size
        _, values, vectors = np.linalg.svd(
            backward(np.eye(size, lasts, lasts - size)).T, full_matrices=False
        )
    elif not backward(np.random.default_rng(0).normal(size=size)).any():
        values, vectors = np.zeros(1), np.eye(1, count * m)
    else:
        operator = LinearOperator((size, count * m), forward, backward, dtype=float)
        _, values, vectors = svds(
            operator, 1, min(40, size - 1, count * m - 1), 1e-4, random_state=0
        )
    u = vectors[0].reshape(count, m) / np.sqrt(step)
    u = u if len(u) == len(t) else np.vstack([u, 0 * u[:1]])
    if final and model.dt is None:
        seen = end.C[rows] @ _gramian(model, t, A[:-1]) @ end.C[rows].T
        return float(np.sqrt(np.linalg.eigvalsh(seen)[-1])), t, u
    if model.dt is None and step * abs(np.linalg.eigvals(end.A).imag).max() > 0.2:
        _log.warning("the horizon holds too many swings to resolve, so the L2 gain is too low")
    return float(values[0] / (np.sqrt(step) if final else 1)), t, u


def _gramian(model: Model, t: Array, transitions: Array) -> Array:
    """Of reachability, at the end. Each step's share is doubled up from a sliver of it, so that
    modes much faster than the step count in full."""
    middle, step = model.at((t[1:] + t[:-1]) / 2), t[1] - t[0]
    doublings = int(np.log2(1 + step * abs(middle.A).sum(axis=2).max())) + 10
    sliver = step / 2**doublings
    half = np.eye(middle.A.shape[1]) + middle.A * sliver / 2
    moved, driven = np.linalg.solve(2 * np.eye(len(half[0])) - half, half), half @ middle.B
    shares = sliver * driven @ driven.mT
    for _ in range(doublings):
        shares, moved = shares + moved @ shares @ moved.mT, moved @ moved
    total = 0 * shares[0]
    for transition, share in zip(transitions, shares, strict=True):
        total = transition @ total @ transition.T + share
    return total


def _stepped(model: Model) -> tuple[Array, Array, Array, Array, Array]:
    if model.dt is not None:
        s = model.at(t := samples(model.t[0], model.t[-1], model.dt))
        return t, s.A, s.B, s.C, s.D
    span, rate = (
        model.t[-1] - model.t[0],
        np.abs(np.linalg.eigvals(model.A[:: len(model.t) // 50 + 1])).max(),
    )
    halves = np.linspace(model.t[0], model.t[-1], 2 * int(np.clip(50 * rate * span, *_STEPS)) + 1)
    A, B, _ = held_steps(model, halves)
    middle = model.at(halves[1::2])
    return (
        halves[::2],
        A[1::2] @ A[::2],
        A[1::2] @ B[::2] + B[1::2],
        middle.C @ A[::2],
        middle.C @ B[::2] + middle.D,
    )
