"""Which design is best, where to look next, and why none passes."""

from __future__ import annotations

import itertools

import numpy as np

from armwright.simulation.faults import FAULT_KINDS
from armwright.type_aliases import Array
from armwright.verification.campaign.outcome import PER_RUN_METRICS
from armwright.verification.campaign.space import SEED_COLUMN
from armwright.verification.tuning.trials import Trials, needs_full_judging

_FIRST_DESIGNS = 64  # For each dimension, to cover the ranges.
_LATER_DESIGNS = 24  # For each dimension, in each round that closes in.
_CORNERS = 64
_SPREADS = (0.15, 0.06, 0.02)  # The standard deviation in each round, as a fraction of the range.
_LEADERS = 2  # A round looks around this many of the best designs.
_JUDGED_AT_ONCE = 4


def explore(trials: Trials, seed: int) -> None:
    """Sample the whole ranges, and then refine around the best designs."""
    space = trials.space
    corners = space.corners(seed)
    dimensions = len(space.range_dimensions)
    if not dimensions:
        trials.add(corners[:, :SEED_COLUMN])
        return
    samples = space.samples(_FIRST_DESIGNS * dimensions + len(space.combinations), seed)
    trials.add(np.vstack([samples, corners[:_CORNERS]])[:, :SEED_COLUMN])
    random = np.random.default_rng(seed)
    for spread in _SPREADS:
        leaders = trials.designs[best_rows(trials, _LEADERS)]
        nearby = np.repeat(leaders, _LATER_DESIGNS * dimensions // _LEADERS, axis=0)
        nearby[:, space.range_dimensions] += random.normal(0, spread, (len(nearby), dimensions))
        trials.add(nearby.clip(0, 1))


def best_rows(trials: Trials, count: int) -> Array:
    """Return the rows of the best designs, each judged with stability.

    The stability checks can only lower a design's score, so only the leading designs need them.
    """
    while True:
        order = np.argsort(-_scores(trials), kind="stable")
        if trials.is_fully_judged[order[:count]].all():
            return order[:count]
        waiting = order[~trials.is_fully_judged[order]]
        trials.judge_with_stability(waiting[:_JUDGED_AT_ONCE])


def find_conflict(trials: Trials) -> tuple[str, ...]:
    """Return the smallest set of requirements and faults that no design satisfies together."""
    ever_failed = [name for name in trials.names if (trials.margins_of(name) < 0).any()]
    for size in range(1, len(ever_failed) + 1):
        cheapest_first = sorted(itertools.combinations(ever_failed, size), key=needs_full_judging)
        for group in cheapest_first:
            if not _is_met_by_any(trials, group):
                return group
    return ()


def _scores(trials: Trials) -> Array:
    """Return each design's least margin, plus a small multiple of its mean margin to break ties.

    A margin that passes and that no design changes, such as that of the move's time, is left out
    so that it does not hide the others. Every design that fails scores below those that pass.
    """
    margins = trials.margins.clip(None, 1.0)
    is_cheap = np.array([name not in (*PER_RUN_METRICS, *FAULT_KINDS) for name in trials.names])
    known = np.where(np.isfinite(trials.margins), margins, np.nan)
    is_constant = np.fmax.reduce(known) - np.fmin.reduce(known) < 1e-9
    always_passes = margins.min(axis=0) >= 0
    is_left_out = is_cheap & ((is_constant & always_passes) | (margins == 0))
    margins = np.where(is_left_out, 1.0, margins)
    least = margins.min(axis=1)
    return np.where(least < 0, least - 1, least) + 0.01 * margins.clip(-1, 1).mean(axis=1)


def _is_met_by_any(trials: Trials, names: tuple[str, ...]) -> bool:
    """Return whether some design meets all of these. A run that a fault cut short meets nothing."""
    columns = [trials.names.index(name) for name in names]
    requirements = [trials.names.index(name) for name in names if name not in FAULT_KINDS]
    while True:
        meets = (trials.margins[:, columns] >= 0).all(axis=1)
        if not needs_full_judging(names):
            has_values = np.isfinite(trials.margins[:, requirements]).all(axis=1)
            return bool((meets & has_values).any())
        if not meets.any():
            return False
        if (meets & trials.is_fully_judged).any():
            return True
        trials.judge_with_stability(np.flatnonzero(meets)[:_JUDGED_AT_ONCE])
