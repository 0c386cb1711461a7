"""A model's induced L2 gains, and the worst-case inputs that attain them.

Over its horizon, a model is one matrix from all its inputs to all its outputs. The induced gain is
that matrix's largest singular value.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, splu, svds

from armwright.errors import InputError
from armwright.linear.discretization import held_steps
from armwright.linear.input_checks import check_horizon, indices_of
from armwright.linear.interpolation import sample_times
from armwright.simulation.linearization.systems import StateSpace
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.linear.model import Model

_log = logging.getLogger(__name__)

_MIN_STEPS = 1000
_MAX_STEPS = 20_000
_STEPS_PER_TIME_CONSTANT = 50
_RATE_SAMPLES = 50  # At about how many snapshots the fastest pole is looked for.
_MAX_PHASE_PER_STEP = 0.2  # In rad. A faster oscillation is not resolved.
_MIN_ITERATIVE_SIZE = 3  # ARPACK can't take a matrix with fewer rows or columns.
_LANCZOS_VECTORS = 40
_EXTRA_DOUBLINGS = 10


class InducedGain(NamedTuple):
    """An induced gain, and the held input of unit norm that attains it at the times `t`."""

    gain: float
    t: Array
    u: Array


class _LiftedSystem:
    """The matrix from a system's inputs on all steps to some of its outputs on all steps.

    It is never formed. A product with it solves the sparse equations of all steps at once.
    """

    def __init__(self, steps: StateSpace, outputs: list[int]) -> None:
        count, states, inputs = steps.B.shape
        self.shape = (count * len(outputs), count * inputs)
        delay = sparse.eye_array(count * states, k=-states)
        state_equations = sparse.eye_array(count * states) - delay @ _block_diagonal(steps.A)
        self._factors = splu(
            sparse.csc_array(state_equations), permc_spec="NATURAL", diag_pivot_thresh=0.0
        )
        self._B = delay @ _block_diagonal(steps.B)
        self._C = _block_diagonal(steps.C[:, outputs])
        self._D = _block_diagonal(steps.D[:, outputs])

    def times(self, u: Array) -> Array:
        """Return the product of the matrix with the inputs."""
        return self._C @ self._factors.solve(self._B @ u) + self._D @ u

    def transpose_times(self, y: Array) -> Array:
        """Return the product of the matrix's transpose with the outputs."""
        return self._B.T @ self._factors.solve(self._C.T @ y, "T") + self._D.T @ y


def worst_case(model: Model, outputs: Sequence[int | str] | None, *, final: bool) -> InducedGain:
    """Return the gain to the outputs' L2 norm or, with `final`, to their size at the end.

    A continuous model's input is held over short steps, and its output is read in their middles.
    """
    names = model.output_names
    rows = indices_of("outputs", names if outputs is None else outputs, names)
    check_horizon(model.t)
    is_continuous = model.dt is None
    end = model.at(model.t[-1])
    if final and is_continuous and end.D[rows].any():
        raise InputError(
            "D passes the input straight to these outputs, so their end has no bound",
            "Pick others.",
        )
    t, steps = _as_steps(model)
    dt = t[1] - t[0]

    if final and is_continuous:
        # One extra step serves only to output the final state.
        lifted = _LiftedSystem(_appended(steps, StateSpace(end.A, 0 * end.B, end.C, end.D)), rows)
    else:
        lifted = _LiftedSystem(steps, rows)
    if final:
        gain, direction = _largest_of_last_rows(lifted, len(rows))
    else:
        gain, direction = _largest_singular_value(lifted)
    u = direction.reshape(-1, model.B.shape[-1]) / np.sqrt(dt)
    if len(u) < len(t):
        u = np.vstack([u, 0 * u[:1]])

    if final and is_continuous:
        output_gramian = end.C[rows] @ _reachability_gramian(model, t, steps.A) @ end.C[rows].T
        gain = np.sqrt(np.linalg.eigvalsh(output_gramian)[-1])
    elif final:
        gain = gain / np.sqrt(dt)
    elif is_continuous and dt * abs(np.linalg.eigvals(end.A).imag).max() > _MAX_PHASE_PER_STEP:
        _log.warning("the horizon holds too many swings to resolve, so the L2 gain is too low")
    return InducedGain(float(gain), t, u)


def _largest_singular_value(lifted: _LiftedSystem) -> tuple[float, Array]:
    """Return the matrix's largest singular value, and its right singular vector."""
    rows, columns = lifted.shape
    if min(rows, columns) < _MIN_ITERATIVE_SIZE:
        return _largest_of_last_rows(lifted, rows)
    is_zero = not lifted.transpose_times(np.random.default_rng(0).normal(size=rows)).any()
    if is_zero:
        return 0.0, np.eye(1, columns)[0]
    operator = LinearOperator(lifted.shape, lifted.times, lifted.transpose_times, dtype=float)
    vector_count = min(_LANCZOS_VECTORS, rows - 1, columns - 1)
    _, values, vectors = svds(operator, k=1, ncv=vector_count, tol=1e-4, random_state=0)
    return values[0], vectors[0]


def _largest_of_last_rows(lifted: _LiftedSystem, count: int) -> tuple[float, Array]:
    """Return the largest singular value of a few last rows, and its right singular vector."""
    rows, _ = lifted.shape
    last_rows = lifted.transpose_times(np.eye(rows, count, count - rows)).T
    _, values, vectors = np.linalg.svd(last_rows, full_matrices=False)
    return values[0], vectors[0]


def _reachability_gramian(model: Model, t: Array, transitions: Array) -> Array:
    """Return a continuous model's reachability Gramian at the end.

    Each step's contribution is built by repeated doubling from a very short interval, so that modes
    much faster than the step are integrated accurately.
    """
    middle = model.at((t[1:] + t[:-1]) / 2)
    dt = t[1] - t[0]
    identity = np.eye(middle.A.shape[1])
    doublings = int(np.log2(1 + dt * abs(middle.A).sum(axis=2).max())) + _EXTRA_DOUBLINGS
    sliver = dt / 2**doublings
    half_sliver = identity + middle.A * sliver / 2
    across = np.linalg.solve(2 * identity - half_sliver, half_sliver)
    driven = half_sliver @ middle.B
    contributions = sliver * driven @ driven.mT
    for _ in range(doublings):
        contributions = contributions + across @ contributions @ across.mT
        across = across @ across
    gramian = 0 * contributions[0]
    for transition, contribution in zip(transitions, contributions, strict=True):
        gramian = transition @ gramian @ transition.T + contribution
    return gramian


def _as_steps(model: Model) -> tuple[Array, StateSpace]:
    """Return evenly spaced times, and a discrete system for each step from them."""
    if model.dt is not None:
        t = sample_times(model.t[0], model.t[-1], model.dt)
        snapshots = model.at(t)
        return t, StateSpace(snapshots.A, snapshots.B, snapshots.C, snapshots.D)
    horizon = model.t[-1] - model.t[0]
    rate = np.abs(np.linalg.eigvals(model.A[:: len(model.t) // _RATE_SAMPLES + 1])).max()
    count = int(np.clip(_STEPS_PER_TIME_CONSTANT * rate * horizon, _MIN_STEPS, _MAX_STEPS))
    half_times = np.linspace(model.t[0], model.t[-1], 2 * count + 1)
    A, B, _ = held_steps(model, half_times)
    first = slice(0, None, 2)
    second = slice(1, None, 2)
    middle = model.at(half_times[second])
    return half_times[first], StateSpace(
        A=A[second] @ A[first],
        B=A[second] @ B[first] + B[second],
        C=middle.C @ A[first],
        D=middle.C @ B[first] + middle.D,
    )


def _appended(stack: StateSpace, last: StateSpace) -> StateSpace:
    pairs = zip(stack, last, strict=True)
    return StateSpace(*(np.concatenate([matrices, matrix[None]]) for matrices, matrix in pairs))


def _block_diagonal(blocks: Array) -> sparse.csr_array:
    count = len(blocks)
    return sparse.bsr_array((np.array(blocks), np.arange(count), np.arange(count + 1))).tocsr()
