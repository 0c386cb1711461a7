"""Bounds on one moving solid's distance from all the obstacles that it watches, in traced code."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from armwright.compiler.program import Program
from armwright.mechanics.obstacles.containment import is_inside
from armwright.mechanics.obstacles.convex import Convex
from armwright.mechanics.obstacles.gjk import TOUCHING, Pair, rough_gap, skin
from armwright.mechanics.obstacles.pair_distances import PairDistances
from armwright.mechanics.obstacles.pieces import Piece
from armwright.type_aliases import Array, Scalar

# A pair's bounds are refined until they are within this, in metres, or this share of the distance.
_TOLERANCE = 1e-4
_SHARE_OF_DISTANCE = 0.005
_MOST_PASSES = 32
_LARGE = 0.5  # A branch above this share of a solid's radius is quicker to open than to measure.
_LOOK_AHEAD = 0.1  # A branch is opened when it is within this share of its radius of mattering.


class SolidMotion(NamedTuple):
    """How a body moves during a window."""

    X_WB: Array
    """The top three rows of its first and its last pose."""
    stray: Array
    is_afresh: Array
    """Whether the pairs that are watched have changed, so that one may start inside a mesh."""
    excuses: Scalar | None
    """The sum of the flags of the pairs that are excused, or None if no pair ever is."""


class Bounds(NamedTuple):
    """Bounds on a least distance, in metres."""

    clearance: Scalar
    """A lower bound on the distance from the obstacles' pieces, throughout the window."""
    upper: Scalar
    inside: Scalar
    """A lower bound for a solid that may be inside a closed mesh, and otherwise inf."""


class _MovingSolid(NamedTuple):
    solid: Convex
    poses: list[Array]
    """The top three rows of its first and its last X_WS."""
    stray: Array


class SolidBounds:
    """Traces the search through the pieces, whose code has one size however many there are.

    Args:
        program: The program that is being traced.
        pairs: The solids and the pieces.
        watched_table: For each row, solid and obstacle: 0 if the pair is not watched, 1 if it is,
            or a flag, which is a higher power of two, if it is watched unless it is excused.
        offsets: How far some obstacles that are no meshes are from their pieces, by their numbers.
    """

    def __init__(
        self,
        program: Program,
        pairs: PairDistances,
        watched_table: Array,
        offsets: Mapping[int, Array],
    ) -> None:
        self._program = program
        self._offsets = offsets
        self._hulls = pairs.hulls
        self._pieces = pairs.pieces
        solids = pairs.solids
        self._solids = solids.rows
        self._X_BS = solids.X_BS[:, :3]
        _, self._solid_count, self._obstacle_count = watched_table.shape
        # Most solids watch the same obstacles in most rows, so each such list is kept once.
        each_list = watched_table.reshape(len(watched_table) * solids.count, self._obstacle_count)
        numbers: dict[bytes, int] = {}
        of_solids = [numbers.setdefault(item.tobytes(), len(numbers)) for item in each_list]
        self._list_numbers = np.array(of_solids, dtype=float)[:, None]
        self._is_watched = np.frombuffer(b"".join(numbers), watched_table.dtype)[:, None] * 1.0

    def is_far_enough(self, lower: Scalar, upper: Scalar) -> Array:
        """Trace whether a lower bound leaves nothing to gain, given the least distance so far."""
        return np.greater_equal(lower, self._enough(upper))

    def with_solid(
        self, bounds: Bounds, row: Scalar, number: Scalar, motion: SolidMotion, is_wanted: Array
    ) -> Bounds:
        """Trace the bounds with one more solid in them, under a row of the watched table."""
        program = self._program
        solid = Convex.from_row(program.lookup(self._solids, number))
        X_BS = np.vstack([program.lookup(self._X_BS, number), np.eye(4)[3]])
        poses = [X_WB @ X_BS for X_WB in motion.X_WB]
        moving = _MovingSolid(solid, poses, motion.stray)
        (list_number,) = program.lookup(self._list_numbers, row * self._solid_count + number)
        list_start = list_number * self._obstacle_count

        def next_piece(now: tuple[Scalar, Bounds]) -> tuple[tuple[Scalar, Bounds], Scalar]:
            place, bounds = now
            piece = self._piece(place)
            (is_listed,) = program.lookup(self._is_watched, list_start + piece.obstacle)
            counts = is_wanted & (is_listed > 0)
            if motion.excuses is not None:
                counts = counts & ~_has_flag(motion.excuses, np.maximum(is_listed, 1.0))
            bounds, opens = self._with_piece(bounds, moving, place, piece, counts)
            following = np.where(opens, place + 1, piece.after)
            return (following, bounds), ~(is_wanted & (following < len(self._pieces.rows)))

        start: tuple[Scalar, Bounds] = (0.0, bounds)
        _, bounds = program.until(next_piece, start)
        if self._pieces.has_closed_mesh:
            is_afresh = is_wanted & motion.is_afresh
            bounds = program.when(
                is_afresh,
                lambda old: self._with_interiors(old, solid, poses[0], list_start),
                bounds,
            )
        return bounds

    def _with_piece(
        self, bounds: Bounds, moving: _MovingSolid, place: Scalar, piece: Piece, counts: Array
    ) -> tuple[Bounds, Array]:
        """Trace the bounds with a piece in them, or else that it is a branch to look inside."""
        solid, poses, stray = moving
        allowance = stray + skin(solid.thickness, piece.thickness)
        gap, direction = rough_gap(solid, poses, piece)
        enough = self._enough(bounds.upper)
        is_near = counts & (gap - allowance < enough)
        is_large = piece.is_branch * piece.radius > _LARGE * solid.cover_radius
        needs_refining = is_near & ~is_large

        def refine(inner: tuple[Scalar, Scalar, Scalar]) -> tuple[Scalar, Scalar, Scalar]:
            place, gap, upper = inner
            piece = self._piece(place)  # It is read again so that all this is skipped together.
            swept = Pair(self._program, self._hulls, solid, poses, piece).separation(
                direction,
                tolerance=_tolerance(gap),
                enough=enough + allowance,
                most_passes=np.where(needs_refining, _MOST_PASSES, 0.0),
            )
            may_be_least = needs_refining & (piece.is_branch == 0) & (swept.lower < enough)
            upper = self._with_last_pose(upper, moving, place, swept.direction, may_be_least)
            return place, np.maximum(gap, swept.lower), upper

        _, gap, upper = self._program.when(needs_refining, refine, (place, gap, bounds.upper))
        lower = gap - allowance
        # Looking inside a large branch early lets the body be passed over for longer. Nothing is
        # gained inside one that is smaller than the stray, or once a closed mesh is hit.
        is_close = lower < enough + _LOOK_AHEAD * piece.radius
        has_hit = (bounds.inside < np.inf) & (upper < TOUCHING)
        opens = counts & (piece.is_branch * piece.radius > stray) & is_close & ~has_hit
        is_final = counts & ~opens
        may_enter = is_final & (piece.interior > 0) & (lower <= 0)
        bounds = Bounds(
            clearance=np.where(is_final, np.minimum(bounds.clearance, lower), bounds.clearance),
            upper=upper,
            inside=np.where(may_enter, _deepest(bounds, solid, piece), bounds.inside),
        )
        return bounds, opens

    def _piece(self, place: Scalar) -> Piece:
        piece = Piece.from_row(self._program.lookup(self._pieces.rows, place))
        for obstacle, offset in self._offsets.items():
            piece.X_WP[:, 3] += np.where(piece.obstacle == obstacle, offset, 0.0)
        return piece

    def _enough(self, upper: Scalar) -> Scalar:
        """Trace a distance beyond which a pair changes neither bound by more than the tolerance.

        Among closed meshes it is positive, since a solid that touches one may go inside.
        """
        enough = np.where(upper < np.inf, upper - _tolerance(upper), np.inf)
        return np.maximum(enough, -TOUCHING) if self._pieces.has_closed_mesh else enough

    def _with_last_pose(
        self,
        upper: Scalar,
        moving: _MovingSolid,
        place: Scalar,
        direction: Array,
        is_wanted: Array,
    ) -> Scalar:
        """Trace the upper bound, with the solid's distance from a piece at its last pose in it."""
        program = self._program

        def measure(inner: tuple[Scalar, Scalar]) -> tuple[Scalar, Scalar]:
            place, upper = inner
            piece = self._piece(place)
            found = Pair(program, self._hulls, moving.solid, moving.poses[1:], piece).separation(
                direction,
                tolerance=_TOLERANCE,
                enough=self._enough(upper),
                most_passes=np.where(is_wanted, _MOST_PASSES, 0.0),
            )
            return place, np.where(found.upper < upper, found.upper, upper)

        return program.when(is_wanted, measure, (place, upper))[1]

    def _with_interiors(
        self, bounds: Bounds, solid: Convex, X_WS: Array, list_start: Scalar
    ) -> Bounds:
        """Trace the bounds, given whether the solid's origin is inside any watched closed mesh."""
        program = self._program

        def next_obstacle(now: tuple[Scalar, Bounds]) -> tuple[tuple[Scalar, Bounds], Scalar]:
            root, old = now
            piece = self._piece(root)
            (is_listed,) = program.lookup(self._is_watched, list_start + piece.obstacle)
            end = np.where((is_listed > 0) & (piece.interior > 0), piece.after, root)
            is_within = is_inside(program, self._pieces, root, end, X_WS[:, 3])
            new = old._replace(
                upper=np.where(is_within, np.minimum(old.upper, -solid.thickness), old.upper),
                inside=np.where(is_within, _deepest(old, solid, piece), old.inside),
            )
            return (piece.after, new), ~(piece.after < len(self._pieces.rows))

        start: tuple[Scalar, Bounds] = (0.0, bounds)
        return program.until(next_obstacle, start)[1]


def _has_flag(flags: Scalar, flag: Scalar) -> Array:
    """Trace whether a power of two is among those that a whole number is the sum of."""
    return np.not_equal(np.floor(flags / flag), 2 * np.floor(flags / (2 * flag)))


def _deepest(bounds: Bounds, solid: Convex, piece: Piece) -> Scalar:
    """Trace the bound for a solid that may be anywhere inside a piece's closed mesh."""
    return np.minimum(bounds.inside, -piece.interior - solid.thickness)


def _tolerance(distance: Scalar) -> Scalar:
    return np.maximum(_TOLERANCE, _SHARE_OF_DISTANCE * distance)
