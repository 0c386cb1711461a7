"""Which design is best, where to look next, and why none passes."""

from __future__ import annotations

import itertools

import numpy as np

from armwright.simulation.faults import FAULT_KINDS
from armwright.type_aliases import Array
from armwright.verification.campaign.cell import COSTLY
from armwright.verification.tuning.trials import Trials

_FIRST, _LATER = 64, 24  # Designs for each dimension.
_REACHES = (0.15, 0.06, 0.02)
_AT_ONCE, _LEADERS = 4, 2


def explore(trials: Trials, seed: int) -> None:
    """Cover the ranges, and then close in on the best designs."""
    space, random = trials.space, np.random.default_rng(seed)
    size = len(space.open)
    cover = space.samples(_FIRST * size + len(space.cells), seed) if size else space.corners(seed)
    trials.add(np.vstack([cover, space.corners(seed)[: 64 * bool(size)]])[:, :-1])
    for reach in _REACHES if size else ():
        near = np.repeat(trials.designs[best(trials, _LEADERS)], _LATER * size // _LEADERS, axis=0)
        near[:, space.open] += random.normal(0, reach, (len(near), size))
        trials.add(near.clip(0, 1))


def best(trials: Trials, count: int) -> Array:
    """Examining a design can only lower its score, so only those in the lead are examined."""
    while True:
        order = np.argsort(-_scores(trials), kind="stable")
        if trials.is_examined[order[:count]].all():
            return order[:count]
        trials.examine(order[~trials.is_examined[order]][:_AT_ONCE])


def _scores(trials: Trials) -> Array:
    """The least margin. One that passes and that no design changes, such as the move's time, must
    not hide the others; and a little of their mean breaks ties."""
    margins = trials.margins.clip(None, 1.0)
    is_cheap = np.array([name not in (*COSTLY, *FAULT_KINDS) for name in trials.names])
    known = np.where(np.isfinite(trials.margins), margins, np.nan)
    fixed = (
        is_cheap
        & (np.fmax.reduce(known) - np.fmin.reduce(known) < 1e-9)
        & (margins.min(axis=0) >= 0)
    )
    margins = np.where(fixed | ((margins == 0) & is_cheap), 1.0, margins)
    least = margins.min(axis=1)
    return np.where(least < 0, least - 1, least) + 0.01 * margins.clip(-1, 1).mean(axis=1)


def conflict(trials: Trials) -> tuple[str, ...]:
    """The fewest requirements that no design meets together, faults among them."""
    names = tuple(
        name
        for name, column in zip(trials.names, trials.margins.T, strict=True)
        if (column < 0).any()
    )
    for size in range(1, len(names) + 1):
        groups = sorted(itertools.combinations(names, size), key=trials.needs_examining)
        for group in groups:
            if not _is_met(trials, group):
                return group
    return ()


def _is_met(trials: Trials, names: tuple[str, ...]) -> bool:
    """A run that a fault cut short has met nothing."""
    columns = [trials.names.index(name) for name in names]
    judged = [i for i in columns if trials.names[i] not in FAULT_KINDS]
    while True:
        meets = (trials.margins[:, columns] >= 0).all(axis=1)
        if not trials.needs_examining(names):
            return bool((meets & np.isfinite(trials.margins[:, judged]).all(axis=1)).any())
        if (meets & trials.is_examined).any() or not meets.any():
            return bool(meets.any())
        trials.examine(np.flatnonzero(meets)[:_AT_ONCE])
