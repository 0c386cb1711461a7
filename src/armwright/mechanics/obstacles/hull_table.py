"""The corner of a convex hull that is farthest in a direction, found quickly in traced code.

Directions are sorted into the cells of a grid on a cube's faces. Each cell lists the few corners
that can be the farthest for some direction in it.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.program import Program
from armwright.type_aliases import Array, Scalar

_CELLS_PER_EDGE = 12
_CELLS = 6 * _CELLS_PER_EDGE**2
_CORNERS_PER_ROW = 5


class HullTable:
    """The corners of some hulls, by cell. Hulls count from 1, and hull 0 is just the origin."""

    def __init__(self, hulls: Sequence[Array]) -> None:
        self.is_empty = not hulls
        # A row holds some corners, and then the number of the cell's next row, or else 0.
        first_rows = [np.zeros(3 * _CORNERS_PER_ROW + 1)] * _CELLS
        later_rows: list[Array] = []
        first_later = _CELLS * (len(hulls) + 1)
        for corners in hulls:
            for directions in _cell_corners():
                candidates = _candidates(corners, directions)
                count = -(-len(candidates) // _CORNERS_PER_ROW)
                filled = np.resize(candidates, (count, 3 * _CORNERS_PER_ROW))
                following = first_later + len(later_rows) + np.arange(count)
                following[-1] = 0
                rows = np.column_stack([filled, following])
                first_rows.append(rows[0])
                later_rows.extend(rows[1:])
        self._rows = np.array(first_rows + later_rows)

    def farthest(self, program: Program, hull: Scalar, direction: Array) -> Array:
        """Trace the corner of this hull that is farthest along a direction."""

        def try_row(
            state: tuple[Scalar, Scalar, Array],
        ) -> tuple[tuple[Scalar, Scalar, Array], Scalar]:
            row, reach, best = state
            corners, (following,) = np.split(program.lookup(self._rows, row), [-1])
            for corner in corners.reshape(-1, 3):
                along = corner @ direction
                is_farther = along > reach
                best = np.where(is_farther, corner, best)
                reach = np.where(is_farther, along, reach)
            return (following, reach, best), ~(following > 0)

        def search(corner: Array) -> Array:
            start: tuple[Scalar, Scalar, Array] = (
                hull * _CELLS + _cell_of(direction),
                -np.inf,
                corner,
            )
            return program.until(try_row, start)[2]

        return program.when(hull > 0, search, traced(np.zeros(3)))


def _cell_of(direction: Array) -> Scalar:
    """Trace the number of a direction's cell, in the order of `_cell_corners`."""
    x, y, z = abs(direction)
    axis = np.where((x >= y) & (x >= z), 0.0, np.where(y >= z, 1.0, 2.0))
    rolled = np.where(axis == 1, direction[[1, 2, 0]], direction[[2, 0, 1]])
    rolled = np.where(axis == 0, direction, rolled)
    on_face = rolled[1:] / abs(rolled[0])
    row, column = np.clip(np.floor((on_face + 1) * (_CELLS_PER_EDGE / 2)), 0, _CELLS_PER_EDGE - 1)
    face = 2 * axis + np.where(rolled[0] > 0, 1.0, 0.0)
    return (face * _CELLS_PER_EDGE + row) * _CELLS_PER_EDGE + column


def _cell_corners() -> Array:
    """Return the directions of each cell's four corners."""
    spans = list(itertools.pairwise(np.linspace(-1, 1, _CELLS_PER_EDGE + 1)))
    cells = [
        [(sign, u, v) for u in rows for v in columns]
        for sign, rows, columns in itertools.product((-1, 1), spans, spans)
    ]
    return np.concatenate([np.roll(cells, axis, axis=-1) for axis in range(3)])


def _candidates(corners: Array, directions: Array) -> Array:
    """Return the corners that may be the farthest along some blend of these directions.

    A corner can't be, if one other corner is at least as far along all of them.
    """
    along = directions @ corners.T
    leaders = np.unique([*along.argmax(axis=1), along.sum(axis=0).argmax()])
    is_beaten = np.array((along <= along.T[leaders, :, None]).all(axis=1).any(axis=0))
    is_beaten[leaders] = False
    return corners[~is_beaten]
