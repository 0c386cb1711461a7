"""The greatest absolute value that a function takes along a reference.

The reference is sampled at each tick or finer. A recorded path can hold a flick between two ticks,
so each of its pieces is sampled too.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from armwright.compiler.program import Program, lookup, until
from armwright.motion import Move, Reference
from armwright.motion.job import job_plan
from armwright.motion.job_planner import JobPlan
from armwright.motion.peaks import piece_times
from armwright.motion.profiles import RECORDED
from armwright.simulation.job_steps import CurrentStep
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar

OfReference = Callable[[Reference], Array]

_LEAST_SAMPLES = 200.0  # Of a reference, however few ticks its move has.
_JUST_INSIDE = 1 - 1e-8  # Of a move. An acceleration that jumps at its end still acts there.


def peak_on_move(function: OfReference, move: Move, rate: float, program: Program | None) -> Array:
    """Return the peak on a move, both ways if it has cycles. A program makes the loop native."""

    def size_at(share: Scalar) -> Array:
        q, qd, qdd = move.at(share * move.duration)
        size = abs(function(Reference(q, qd, qdd)))
        if move.cycles:  # On the way back, the velocity is the other way round.
            size = np.maximum(size, abs(function(Reference(q, -qd, qdd))))
        return size

    shares = _piece_shares(move)
    even_count = _even_count(move.duration, rate)
    return _peak(size_at, len(move.start), even_count, (shares, 0.0, len(shares)), program)


def peak_on_step(
    function: OfReference, setup: Setup, step: CurrentStep, program: Program | None
) -> Array:
    """Return the peak on one step of a job."""

    def size_at(share: Scalar) -> Array:
        return abs(function(step.reference(step.start_time + share * step.duration)))

    assert setup.job is not None
    shares, spans = _piece_shares_by_step(job_plan(setup.job))
    first, count = lookup(spans, step.number)
    even_count = np.where(step.duration > 0, _even_count(step.duration, setup.loop.rate), 1.0)
    return _peak(size_at, len(step.band), even_count, (shares, first, count), program)


def _peak(
    size_at: Callable[[Scalar], Array],
    joints: int,
    even_count: Scalar,
    pieces: tuple[Array, Scalar, Scalar],
    program: Program | None,
) -> Array:
    """Sample evenly, and then at some rows of a table: `pieces` has it, the first and the count."""
    shares, first, count = pieces

    def take_sample(state: tuple[Scalar, Array]) -> tuple[tuple[Scalar, Array], Scalar]:
        index, peak = state
        share = index / even_count
        if len(shares):
            (of_piece,) = lookup(shares, first + index - even_count - 1)
            share = np.where(index > even_count, of_piece, share)
        peak = np.maximum(peak, size_at(np.minimum(share, _JUST_INSIDE)))
        return (index + 1, peak), index >= even_count + count

    start: tuple[Scalar, Array] = (0.0, np.zeros(joints))
    _, peak = until(program, take_sample, start)
    return peak


def _even_count(duration: Scalar, rate: float) -> Scalar:
    return np.maximum(_LEAST_SAMPLES, np.ceil(duration * rate - 1e-6))


def _piece_shares(move: Move) -> Array:
    """Return a column of the shares of a recorded move's duration at which its pieces lie."""
    if move.profile != RECORDED:
        return np.empty((0, 1))
    return piece_times(replace(move, duration=1.0))[:, None]


@functools.lru_cache(maxsize=4)
def _piece_shares_by_step(plan: JobPlan) -> tuple[Array, Array]:
    """Return the shares of all the moves, and a row for each with its first and their count."""
    by_move = [_piece_shares(move) for move in plan.moves]
    counts = np.array([len(shares) for shares in by_move], dtype=np.float64)
    return np.concatenate(by_move), np.column_stack([np.cumsum(counts) - counts, counts])
