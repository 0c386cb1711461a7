"""Exact distances from an arm, its tool and its parts to the obstacles around it."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armwright.description.obstacles import Obstacle
from armwright.mechanics.arm import Arm, model_of
from armwright.mechanics.obstacles.convex import SolidTable
from armwright.mechanics.obstacles.gjk import TOUCHING
from armwright.mechanics.obstacles.pair_distances import PairDistances, Placed
from armwright.mechanics.obstacles.path_search import TOLERANCE, Event, PathSearch
from armwright.mechanics.obstacles.pieces import PieceTable
from armwright.mechanics.obstacles.pose_search import Nearest, nearest_at, normal_at
from armwright.mechanics.obstacles.solids import PartShapes, list_solids
from armwright.mechanics.obstacles.tip import Tip
from armwright.mechanics.obstacles.travel import Levers
from armwright.mechanics.tree import WORLD
from armwright.type_aliases import Array

_STANDS_ON = 1e-3  # A fixed solid that is this near an obstacle, in metres, stands on it.
_NO_LEVER = 1e-12  # In metres.
_DEPTH_SAMPLES = 200  # The depth inside a closed mesh is measured at this many rows.


class Approach(NamedTuple):
    """How near a solid is to an obstacle. With no pair to watch, it is inf and has no names."""

    distance: float
    """In metres. It is negative if they overlap."""
    solid: str | None
    """Words such as "the link 'forearm'", "the tool" or "the part 'blank'"."""
    obstacle: str | None
    """The obstacle's name."""


class Passage(NamedTuple):
    """What a motion comes nearest to, and what it hits first. Rows may be fractional."""

    least: Approach
    row: float
    first_contact: tuple[Approach, float] | None


class ObstacleScene:
    """An arm among obstacles. Threads may share it, and a pickle of it is built afresh.

    A link's mesh counts as its convex hull, and an obstacle's as its triangles. A solid that
    overlaps a mesh is as deep as it is in any one triangle or, if that is more, as the largest ball
    about its centre is inside a closed mesh. A pair that is too thin to overlap, such as a point
    and a triangle, has up to 0.02 mm taken from its distance, so that passing through is a contact.

    The tool's tip is never watched against a surface, which is an obstacle that has `contact`.

    Args:
        arm: The arm.
        obstacles: All the obstacles. The arm's own are not added.
        parts: Each part's shapes in the tool's frame, or else a point of shape (3,), by its name.

    Attributes:
        solids: What is checked against the obstacles.
        gaps: A sentence for each thing that is not checked, or is checked only as a point.
        is_surface: Whether each obstacle has `contact`.
    """

    def __init__(self, arm: Arm, obstacles: Sequence[Obstacle], parts: PartShapes) -> None:
        self.arm = arm
        self.obstacles = tuple(obstacles)
        self.is_surface = np.array([each.contact is not None for each in obstacles], dtype=bool)
        self.parts = dict(parts)
        self.tree = model_of(arm).tree
        solids, gaps = list_solids(self.tree, parts)
        self.solids = tuple(solids)
        self.pairs = PairDistances(arm, SolidTable(solids), PieceTable(self.obstacles))
        self.levers = Levers(self.tree, self.pairs.solids)
        for number in self.pairs.pieces.open_meshes():
            name = self.obstacles[number].name
            gaps.append(f"the mesh of '{name}' is not closed, so only its surface is an obstacle")
        self.gaps = tuple(gaps)
        self._of_parts = {
            name: np.array([solid.part == name for solid in solids]) for name in self.parts
        }
        self._numbers = {obstacle.name: number for number, obstacle in enumerate(self.obstacles)}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return ObstacleScene, (self.arm, self.obstacles, self.parts)

    @functools.cached_property
    def tip(self) -> Tip:
        """What presses on the surfaces."""
        return Tip(self.arm, self.solids, self.pairs.solids)

    @functools.cached_property
    def at_the_tip(self) -> Array:
        """The pairs of a surface and a shape at the tip, which a run may excuse pose by pose."""
        if not self.is_surface.any():
            return np.zeros((len(self.solids), len(self.obstacles)), dtype=bool)
        return np.outer(self.tip.is_at_tip, self.is_surface)

    @functools.cached_property
    def is_fixed(self) -> Array:
        """Whether each solid is of a link that no joint moves."""
        # The origin of the first joint stands in for a link, and is as fixed as the base.
        is_on_first_axis = self.levers.lengths.max(axis=1) < _NO_LEVER
        is_of_base = np.array([solid.frame.body == WORLD for solid in self.solids])
        is_of_arm = np.array([solid.part is None and not solid.is_tool for solid in self.solids])
        return np.asarray(is_of_arm & (is_of_base | is_on_first_axis))

    def watched(self, held: Collection[str], touch: Collection[str] = ()) -> Array:
        """Return which pairs count, with a row for each solid and a column for each obstacle.

        Args:
            held: The names of the parts that the tool holds.
            touch: The names of obstacles that the tool and those parts may meet.
        """
        watched = self._ever_watched.copy()
        is_present = np.array([solid.part is None for solid in self.solids])
        for name in held:
            is_present |= self._of_parts[name]
        watched[~is_present] = False
        is_carried = np.array([solid.is_tool or solid.part is not None for solid in self.solids])
        for name in touch:
            watched[is_carried, self._numbers[name]] = False
        return watched

    def excused(self, held: Collection[str], touch: Collection[str]) -> Array:
        """Return the pairs that do not count, for no other reason than `touch`."""
        return self.watched(held) & ~self.watched(held, touch)

    def resting(self, held: Collection[str], touch: Collection[str]) -> Array:
        """Return those `excused` pairs that can be lifted off. What is at the tip needs no lift."""
        return self.excused(held, touch) & ~self.at_the_tip

    def fixed_clearance(self, obstacle: int, offsets: Array) -> Array:
        """Return the least distance of the fixed solids from an obstacle that is no mesh.

        There is one for each row of offsets by which the obstacle is moved. It leaves out what
        would then stand on the obstacle.
        """
        is_checked = self.is_fixed & self._not_ignored[:, obstacle]
        distances = np.full((len(self.solids), len(offsets)), np.inf)
        pieces = np.full(len(offsets), self.pairs.pieces.roots[obstacle])
        anywhere = np.zeros((1, self.tree.size))
        for solid in np.flatnonzero(is_checked):
            solids = np.full(len(offsets), solid)
            X_WS = self.pairs.poses(anywhere, np.zeros_like(solids), solids)
            X_WS[:, :, 3] -= offsets
            distances[solid] = self.pairs.bounds(Placed(solids, pieces, X_WS), np.inf).lower
        return np.where(self._stands(distances), np.inf, distances).min(axis=0)

    def nearest(self, q: ArrayLike, watched: Array) -> Approach:
        """Return the nearest of the watched pairs at a pose. If q is not finite, it is NaN."""
        rows = self._rows(q)
        if not np.isfinite(rows).all():
            return Approach(math.nan, None, None)
        return self._approach(self._event_at(nearest_at(self.pairs, rows, watched), 0, 0.0))

    def normal(self, q: Array, watched: Array) -> Array:
        """Return the world's direction in which the nearest pair parts, if it does not overlap."""
        return normal_at(self.pairs, q, watched)

    def least_if_moved(self, q_rows: Array, watched: Array, offset: Array) -> float:
        """Return the least distance at some poses, with the obstacles moved by an offset."""
        moved = PairDistances(self.arm, self.pairs.solids, self.pairs.pieces.moved(offset))
        return float(nearest_at(moved, q_rows, watched).distances.min())

    def profile(self, q_rows: ArrayLike, watched: Array) -> Array:
        """Return the least distance of the watched pairs at each row, or NaN if it is not finite.

        If solids overlap at hundreds of rows, the shallower overlaps may be overstated.
        """
        rows = self._rows(q_rows)
        is_finite = np.isfinite(rows).all(axis=1)
        distances = np.full(len(rows), math.nan)
        distances[is_finite] = nearest_at(self.pairs, rows[is_finite], watched).distances
        return distances

    def sweep(self, q_rows: ArrayLike, watched: Array) -> Passage:
        """Search the straight lines in joint space through some rows, and all that is between them.

        The least distance is at most 0.015 mm above the true one. A contact is an overlap of more
        than 0.01 mm. The path ends before any row that is not finite, and if that is the first,
        the distance is NaN.
        """
        rows = self._rows(q_rows)
        rows = rows[np.logical_and.accumulate(np.isfinite(rows).all(axis=1))]
        if not len(rows):
            return Passage(Approach(math.nan, None, None), 0.0, None)
        if not watched.any():
            return Passage(Approach(math.inf, None, None), 0.0, None)
        search = PathSearch(self.pairs, self.levers, rows, watched)
        least = search.least()
        contact = None
        if least.distance - TOLERANCE < TOUCHING:
            contact = search.first_contact(least if least.distance < TOUCHING else None)
        if contact is not None:
            least = min(least, contact)
        if self.pairs.pieces.has_closed_mesh:
            # A solid gets inside a mesh only by a contact, unless it starts there.
            at_start = self._event_at(nearest_at(self.pairs, rows[:1], watched), 0, 0.0)
            if at_start.distance < TOUCHING:
                contact = at_start
            if contact is not None:
                least = min(least, self._deepest_inside(search, contact.row, len(rows), watched))
        first_contact = None if contact is None else (self._approach(contact), contact.row)
        return Passage(self._approach(least), least.row, first_contact)

    def _deepest_inside(
        self, search: PathSearch, first: float, count: int, watched: Array
    ) -> Event:
        """Return the least distance from the closed meshes, at samples from a row on."""
        is_closed = self.pairs.pieces.is_closed
        samples = np.linspace(first, count - 1, _DEPTH_SAMPLES)
        nearest = nearest_at(self.pairs, search.at(samples), watched & is_closed)
        deepest = int(nearest.distances.argmin())
        return self._event_at(nearest, deepest, float(samples[deepest]))

    @functools.cached_property
    def _not_ignored(self) -> Array:
        """All pairs, except the ignored links, and the tip with a surface."""
        ignored = [item.ignored_links for item in self.obstacles]
        rows = [[solid.link not in links for links in ignored] for solid in self.solids]
        pairs = np.array(rows, dtype=bool)
        if self.is_surface.any():
            pairs &= ~np.outer(self.tip.is_tip, self.is_surface)
        return pairs

    @functools.cached_property
    def _ever_watched(self) -> Array:
        """Those pairs, except the fixed solids that stand on their obstacle."""
        distances = np.full(self._not_ignored.shape, np.inf)
        anywhere = np.zeros((1, self.tree.size))
        for solid, obstacle in np.argwhere(self._not_ignored & self.is_fixed[:, None]):
            only = np.zeros_like(self._not_ignored)
            only[solid, obstacle] = True
            (distances[solid, obstacle],) = nearest_at(self.pairs, anywhere, only).distances
        return self._not_ignored & ~self._stands(distances)

    def _stands(self, distances: Array) -> Array:
        """Return whether solids stand on obstacles, given a row of distances for each solid."""
        stands = distances <= _STANDS_ON
        # A link stands on an obstacle as a whole, if any of its shapes does.
        for link in {solid.link for solid in self.solids if solid.frame.body == WORLD} - {None}:
            of_link = np.array([solid.link == link for solid in self.solids])
            stands[of_link] = stands[of_link].any(axis=0)
        return stands

    def _rows(self, q: ArrayLike) -> Array:
        return np.atleast_2d(np.asarray(q, dtype=float))

    def _approach(self, event: Event) -> Approach:
        if event.solid < 0:
            return Approach(math.inf, None, None)
        words = self.solids[event.solid].words
        return Approach(event.distance, words, self.obstacles[event.obstacle].name)

    def _event_at(self, nearest: Nearest, index: int, row: float) -> Event:
        piece = nearest.pieces[index]
        return Event(
            distance=float(nearest.distances[index]),
            row=row,
            solid=int(nearest.solids[index]),
            obstacle=int(self.pairs.pieces.columns.obstacle[piece]) if piece >= 0 else -1,
        )
