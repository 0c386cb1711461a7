"""The least distance and the first contact along straight lines through rows of q.

Both are searches by branch and bound. During a stretch of the path, a solid stays within its
`stray` of the hull of its first and last poses. A stretch is dropped if that is far enough from a
piece, and otherwise it is halved, or the piece is.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armwright.mechanics.obstacles.gjk import TOUCHING
from armwright.mechanics.obstacles.pair_distances import (
    PRECISION,
    PairDistances,
    Placed,
    Separations,
)
from armwright.mechanics.obstacles.pose_search import MOST_DEPTHS, MOST_PAIRS_AT_ONCE
from armwright.mechanics.obstacles.travel import Excursion, Levers
from armwright.type_aliases import Array, Scalar

TOLERANCE = 1.5e-5
"""The true least distance is at most this far below the one that is found, in metres."""

_FIRST_STRETCHES = 8


class Event(NamedTuple):
    """A solid's distance from an obstacle, at a row that may be fractional."""

    distance: float
    row: float
    solid: int
    obstacle: int


class _Stretches(NamedTuple):
    """Pairs of a solid and a piece, each during some rows. A width is a power of two, or zero."""

    starts: Array
    widths: Array
    solids: Array
    pieces: Array
    hints: Array

    def take(self, which: Array | slice) -> _Stretches:
        return _Stretches(*(field[which] for field in self))


class PathSearch:
    """The searches along one path. One thread may use it at a time."""

    def __init__(self, pairs: PairDistances, levers: Levers, q: Array, watched: Array) -> None:
        self._pairs = pairs
        self._columns = pairs.pieces.columns
        self._levers = levers
        self._q = q
        self._last_row = len(q) - 1
        self._watched = watched
        self._deviations, self._level_starts = _deviations(q)
        extension = np.max(levers.extension(q, np.zeros(q.shape[1])))
        self._lengths = levers.lengths + extension * levers.grows
        self._depths_left = MOST_DEPTHS

    def least(self) -> Event:
        """Return where the distance is least. Some pair must be watched."""
        best = Event(np.inf, 0.0, -1, -1)

        def examine(
            samples: Placed, rows: Array, stretches: _Stretches
        ) -> tuple[Separations, Scalar]:
            nonlocal best
            found = self._pairs.bounds(samples, best.distance, stretches.hints)
            lowest = int(found.lower.argmin())
            while found.lower[lowest] < best.distance - 2 * PRECISION:
                if self._settle(samples, found, lowest):
                    best = min(best, self._event(samples, found, rows, lowest))
                lowest = int(found.lower.argmin())
            return found, best.distance - TOLERANCE

        self._search(examine)
        return best

    def first_contact(self, known: Event | None) -> Event | None:
        """Return where an overlap first does more than touch, given any later such place."""
        first = known
        self._depths_left = MOST_DEPTHS

        def examine(
            samples: Placed, rows: Array, stretches: _Stretches
        ) -> tuple[Separations, Scalar]:
            nonlocal first
            found = self._pairs.bounds(samples, 0.0, stretches.hints)
            while True:
                is_suspect = (found.lower < TOUCHING) & (rows < (first.row if first else np.inf))
                if not is_suspect.any():
                    break
                earliest = int(np.lexsort((found.lower, rows, ~is_suspect))[0])
                self._settle(samples, found, earliest)
                if found.lower[earliest] < TOUCHING:
                    first = self._event(samples, found, rows, earliest)
            is_earlier = stretches.starts < (first.row if first else np.inf)
            return found, np.where(is_earlier, TOUCHING - 2 * PRECISION, -np.inf)

        self._search(examine)
        return first

    def _search(
        self, examine: Callable[[Placed, Array, _Stretches], tuple[Separations, Scalar]]
    ) -> None:
        """Halve stretches until none is left.

        `examine` takes the pairs at the middle rows of some stretches. It gives their bounds, and
        a distance that each stretch must be shown to keep.
        """
        pending = [self._first_stretches()]
        while pending:
            stretches = pending.pop()
            count = len(stretches.starts)
            if count > MOST_PAIRS_AT_ONCE:
                pending.append(stretches.take(slice(count // 2, None)))
                pending.append(stretches.take(slice(count // 2)))
                continue
            if not count:
                continue
            rows = stretches.starts + np.outer([0, 0.5, 1], stretches.widths)
            rows = np.minimum(rows, self._last_row)
            used, places = np.unique(rows.ravel(), return_inverse=True)
            places = places.reshape(rows.shape)
            q = self.at(used)
            at_start, at_middle, at_end = self._pairs.poses(q, places, stretches.solids)
            leaves = self._columns.sample[stretches.pieces].astype(int)
            found, needed = examine(Placed(stretches.solids, leaves, at_middle), rows[1], stretches)

            excursion = self._excursion(stretches, q[places[2]] - q[places[0]])
            enough = needed + excursion.stray
            placed = Placed(stretches.solids, stretches.pieces, at_start)
            swept = self._pairs.bounds(placed, enough, found.direction, at_end)
            is_branch = self._columns.is_branch[stretches.pieces] > 0
            is_open = (swept.lower < enough) & (is_branch | (excursion.travel > PRECISION))
            radii = self._columns.radius[stretches.pieces]
            splits_piece = is_branch & (excursion.travel <= radii + PRECISION)
            stretches = stretches._replace(hints=found.direction)
            pending.append(self._halves(stretches.take(is_open), splits_piece[is_open]))

    def at(self, rows: Array) -> Array:
        """Return q at rows that may be fractional."""
        before = rows.astype(int)
        after = np.minimum(before + 1, self._last_row)
        return self._q[before] + (rows - before)[:, None] * (self._q[after] - self._q[before])

    def _first_stretches(self) -> _Stretches:
        """Return a few stretches for each pair, and the path's ends, which are never middles."""
        width = 2.0 ** np.ceil(np.log2(max(self._last_row / _FIRST_STRETCHES, 1)))
        starts = np.arange(0, self._last_row, width)
        solids, obstacles = np.nonzero(self._watched)
        spans = len(starts) + 2
        return _Stretches(
            starts=np.repeat([0.0, *starts, self._last_row], len(solids)),
            widths=np.repeat([0.0, *np.full(len(starts), width), 0.0], len(solids)),
            solids=np.tile(solids, spans),
            pieces=np.tile(self._pairs.pieces.roots[obstacles], spans),
            hints=np.zeros((spans * len(solids), 3)),
        )

    def _halves(self, stretches: _Stretches, splits_piece: Array) -> _Stretches:
        """Return two for each stretch: its piece's children, or else the halves of its rows."""
        halves = stretches.take(np.repeat(np.arange(len(splits_piece)), 2))
        widths = np.where(splits_piece, stretches.widths, stretches.widths / 2)
        halves.widths[:] = np.repeat(widths, 2)
        halves.starts[1::2] += np.where(splits_piece, 0.0, widths)
        halves.pieces[0::2] += splits_piece
        second_children = self._columns.second_child[stretches.pieces]
        halves.pieces[1::2] = np.where(splits_piece, second_children, stretches.pieces)
        return halves.take((halves.starts < self._last_row) | (halves.widths == 0))

    def _excursion(self, stretches: _Stretches, change: Array) -> Excursion:
        widths = np.maximum(stretches.widths, 1.0)
        levels = np.rint(np.log2(widths)).astype(int)
        numbers = np.where(levels > 0, stretches.starts // widths, 0).astype(int)
        deviation = self._deviations[self._level_starts[levels] + numbers]
        return self._levers.excursion(self._lengths[stretches.solids], change, deviation)

    def _settle(self, samples: Placed, found: Separations, index: int) -> bool:
        """Make a pair's lower bound its distance. Return whether it already was."""
        if found.upper[index] - found.lower[index] <= PRECISION or not self._depths_left:
            return True
        self._depths_left -= 1
        self._pairs.settle(samples, found, index)
        return False

    def _event(self, samples: Placed, found: Separations, rows: Array, index: int) -> Event:
        return Event(
            distance=float(found.lower[index]),
            row=float(rows[index]),
            solid=int(samples.solids[index]),
            obstacle=int(self._columns.obstacle[samples.pieces[index]]),
        )


def _deviations(q: Array) -> tuple[Array, Array]:
    """Bound how far each coordinate differs from a uniform change, in stretches of 2, 4, 8... rows.

    Return the bounds of all levels in one table, and where each level starts in it. Level 0 is a
    single row of zeros. The path is taken to rest after its last row.
    """
    levels = [np.zeros((1, q.shape[1]))]
    within = np.zeros((len(q) - 1, q.shape[1]))
    while len(within) > 1:
        if len(within) % 2:
            q = np.vstack([q, q[-1]])
            within = np.vstack([within, np.zeros_like(within[0])])
        at_middles = abs(q[1::2] - (q[:-1:2] + q[2::2]) / 2)
        within = np.maximum(within[0::2], within[1::2]) + at_middles
        levels.append(within)
        q = q[::2]
    return np.concatenate(levels), np.cumsum([0, *map(len, levels)])
