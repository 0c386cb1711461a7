"""A local search for each requirement's worst case and for the least stable run, made of batches.

Each round scans every dimension through each start, then tries the best of all scans together.
The first round spans the whole ranges, and the later ones close in.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from armwright.type_aliases import Array
from armwright.verification.campaign.cell import COSTLY, Outcome, joined
from armwright.verification.campaign.space import Space

Evaluate = Callable[[Array], Outcome]
_STARTS = 3
_SCANS = (129, 17, 17, 17)
_STABILITY_SCANS = (33, 9, 9)
_FEW = (9, 5, 5)


def scores(outcome: Outcome) -> Array:
    """The margins and then the nearness to instability, with what was not judged last."""
    values = np.hstack([outcome.margins, outcome.nearness])
    return np.where(np.isnan(values), np.inf, values)


def climb(
    space: Space, points: Array, outcome: Outcome, evaluate: Evaluate, *, costly: bool
) -> tuple[Array, Outcome]:
    """All the runs that it makes: for stability and the costly requirements, or for the others."""
    known = scores(outcome)
    starts = 1 if costly else _STARTS
    aims = [i for i, name in enumerate(space.requirements) if (name in COSTLY) == costly]
    if costly and not np.isnan(outcome.nearness).all():
        aims += range(len(space.requirements), known.shape[1])
    climbers = [(aim, row) for aim in aims if space.open for row in _lowest(known[:, aim], starts)]
    visited, outcomes = [points[:0]], [outcome.rows(slice(0))]
    if not climbers:
        return visited[0], outcomes[0]
    columns, rows = map(np.array, zip(*climbers, strict=True))
    here, score, each = points[rows], known[rows, columns], np.arange(len(rows))

    def tried(trials: Array) -> Array:
        """Each climber's score at its own trials."""
        fresh, back = np.unique(trials.reshape(-1, points.shape[1]), axis=0, return_inverse=True)
        visited.append(fresh)
        outcomes.append(evaluate(fresh))
        return scores(outcomes[-1])[back.reshape(len(rows), -1), columns[:, None]]

    reach = None
    scans = _FEW if space.is_costly else _STABILITY_SCANS
    for count in scans if costly else _SCANS:
        shares = here[:, space.open, None]
        line = np.linspace(0, 1, count) + 0 * shares
        line = line if reach is None else np.clip(shares + reach * (2 * line - 1), 0, 1)
        trials = np.tile(here[:, None, None], (1, len(space.open), count, 1))
        for i, dimension in enumerate(space.open):
            trials[:, i, :, dimension] = line[:, i]
        found = tried(trials).reshape(line.shape)
        best = np.take_along_axis(line, found.argmin(axis=2)[..., None], axis=2)[..., 0]
        together = here.copy()
        together[:, space.open] = np.where(found.min(axis=2) < score[:, None], best, shares[..., 0])
        options = np.hstack(
            [here[:, None], together[:, None], trials.reshape(len(rows), -1, here.shape[1])]
        )
        found = np.column_stack([score, tried(together), found.reshape(len(rows), -1)])
        here, score = options[each, found.argmin(axis=1)], found.min(axis=1)
        reach = (2 * reach if reach else 1) / (count - 1)
    return np.concatenate(visited), joined(outcomes)


def _lowest(values: Array, count: int) -> Array:
    near = np.flatnonzero(values <= np.partition(values, min(count, len(values)) - 1)[:count].max())
    return near[np.argsort(values[near], kind="stable")[:count]]
