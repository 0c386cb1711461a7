"""A batched local search for each requirement's worst case, and for the least stable run.

Many searches run in parallel, each from its own start and for its own score. In a round, each
search scans along every dimension through its current point, and then tries the point that combines
the best value of each scan. The first round spans the whole ranges, and each later round narrows
the scans.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.type_aliases import Array
from armwright.verification.campaign.outcome import PER_RUN_METRICS, Outcome
from armwright.verification.campaign.space import Space

Evaluate = Callable[[Array], Outcome]

_STARTS = 3  # For each requirement that a batch can judge. The other scores have one start.
# How many points a scan has, in each round.
_BATCH_SCANS = (129, 17, 17, 17)
_STABILITY_SCANS = (33, 9, 9)
_PER_RUN_SCANS = (9, 5, 5)


def scores(outcome: Outcome) -> Array:
    """Return each run's requirement margins, its stability reserve, and its clearance.

    Lower is worse. A score that was not computed is infinite, and so is never the worst.
    """
    columns = [outcome.requirement_margins, outcome.stability_reserve, outcome.obstacle_clearance]
    values = np.column_stack(columns)
    return np.where(np.isnan(values), np.inf, values)


def search_for_worst(
    space: Space, points: Array, outcome: Outcome, evaluate: Evaluate, *, for_stability: bool
) -> tuple[Array, Outcome]:
    """Search from the worst of the known runs, and return the new points with their outcome.

    With `for_stability`, look for the least stable run, and for the worst case of each
    requirement in `PER_RUN_METRICS`. Otherwise, look for the worst case of each other requirement,
    and for the run that comes closest to an obstacle.
    """
    known = scores(outcome)
    clearance = known.shape[1] - 1
    aims = [
        i for i, name in enumerate(space.requirements) if (name in PER_RUN_METRICS) == for_stability
    ]
    if for_stability and not np.isnan(outcome.stability_reserve).all():
        aims += range(len(space.requirements), clearance)
    is_aimed_at = bool(space.cases[0].document.child("requirements").child(OBSTACLE_CLEARANCE))
    if not for_stability and not is_aimed_at and np.isfinite(known[:, clearance]).any():
        aims.append(clearance)
    no_points = points[:0]
    no_outcome = outcome.rows(slice(0))
    if not aims or not space.range_dimensions:
        return no_points, no_outcome

    start_count = 1 if for_stability else _STARTS
    starts = [(aim, row) for aim in aims for row in _lowest(known[:, aim], start_count)]
    columns = np.array([aim for aim, _ in starts])
    rows = np.array([row for _, row in starts])
    searches = _Searches(space, evaluate, columns, points[rows], known[rows, columns])
    reach = None
    for count in _scan_sizes(space, for_stability):
        searches.make_round(count, reach)
        reach = (1 if reach is None else 2 * reach) / (count - 1)  # The spacing of that scan.
    visited = np.concatenate([no_points, *searches.visited])
    return visited, Outcome.concatenate([no_outcome, *searches.outcomes])


class _Searches:
    """Parallel searches. Each has a column of `scores`, its best point so far and that score."""

    def __init__(
        self, space: Space, evaluate: Evaluate, columns: Array, points: Array, start_scores: Array
    ) -> None:
        self._dimensions = space.range_dimensions
        self._evaluate = evaluate
        self._columns = columns
        self._points = points
        self._scores = start_scores
        self.visited: list[Array] = []
        self.outcomes: list[Outcome] = []

    def make_round(self, count: int, reach: float | None) -> None:
        """Scan each dimension at `count` values, and move each search to its best point.

        The values lie within `reach` of the search's point or, if it is None, span the whole range.
        """
        searches, width = self._points.shape
        unit_coordinates = self._points[:, self._dimensions]
        # The axes of a scan are the search, the dimension that it scans, and the step along that.
        scans = np.broadcast_to(np.linspace(0, 1, count), (*unit_coordinates.shape, count))
        if reach is not None:
            scans = np.clip(unit_coordinates[..., None] + reach * (2 * scans - 1), 0, 1)
        scanned = np.tile(self._points[:, None, None], (1, len(self._dimensions), count, 1))
        for i, dimension in enumerate(self._dimensions):
            scanned[:, i, :, dimension] = scans[:, i]
        scan_scores = self._score(scanned).reshape(scans.shape)

        best_steps = scan_scores.argmin(axis=2)[..., None]
        best_coordinates = np.take_along_axis(scans, best_steps, axis=2)[..., 0]
        improves = scan_scores.min(axis=2) < self._scores[:, None]
        combined = self._points.copy()
        combined[:, self._dimensions] = np.where(improves, best_coordinates, unit_coordinates)

        candidates = np.hstack(
            [self._points[:, None], combined[:, None], scanned.reshape(searches, -1, width)]
        )
        candidate_scores = np.column_stack(
            [self._scores, self._score(combined), scan_scores.reshape(searches, -1)]
        )
        self._points = candidates[np.arange(searches), candidate_scores.argmin(axis=1)]
        self._scores = candidate_scores.min(axis=1)

    def _score(self, trials: Array) -> Array:
        """Run each distinct point once, and return each search's scores at its own trials."""
        searches, width = self._points.shape
        distinct, rows = np.unique(trials.reshape(-1, width), axis=0, return_inverse=True)
        outcome = self._evaluate(distinct)
        self.visited.append(distinct)
        self.outcomes.append(outcome)
        return scores(outcome)[rows.reshape(searches, -1), self._columns[:, None]]


def _scan_sizes(space: Space, for_stability: bool) -> tuple[int, ...]:
    if not for_stability:
        return _BATCH_SCANS
    return _PER_RUN_SCANS if space.needs_per_run_analysis else _STABILITY_SCANS


def _lowest(values: Array, count: int) -> Array:
    """Return the indices of the lowest values, the earlier first in a tie, without a full sort."""
    threshold = np.partition(values, min(count, len(values)) - 1)[:count].max()
    candidates = np.flatnonzero(values <= threshold)
    return candidates[np.argsort(values[candidates], kind="stable")[:count]]
