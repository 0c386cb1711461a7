"""Distances between many solids and pieces at once, by a kernel that serves any arm."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from armwright.compiler.kernel import Kernel, native_lanes
from armwright.compiler.program import Program
from armwright.mechanics.arm import Arm, model_of
from armwright.mechanics.obstacles.containment import is_inside
from armwright.mechanics.obstacles.convex import Convex, SolidTable
from armwright.mechanics.obstacles.gjk import Pair, Separation, rough_gap, skin
from armwright.mechanics.obstacles.hull_table import HullTable
from armwright.mechanics.obstacles.penetration import widest_gap
from armwright.mechanics.obstacles.pieces import PIECE_WIDTH, Piece, PieceTable
from armwright.mechanics.obstacles.travel import body_poses
from armwright.type_aliases import Array, Scalar

PRECISION = 1e-6
"""Bounds that are this near each other, in metres, are taken as the distance."""

_CONVEX_WIDTH = 13
_MOST_PASSES = 100
_LIFT = 1e-4  # Overlapping cores are moved this far apart, in metres, to find a better direction.
_LIFTS = 3
_AXES = np.vstack([np.eye(3), -np.eye(3)])


class Placed(NamedTuple):
    """Pairs of a solid and a piece, with the top three rows of each solid's pose in the world."""

    solids: Array
    pieces: Array
    X_WS: Array

    def take(self, which: Array) -> Placed:
        """Return some of the pairs."""
        return Placed(*(field[which] for field in self))


class Separations(NamedTuple):
    """The fields of a `Separation`, with a row for each of some pairs."""

    lower: Array
    upper: Array
    direction: Array


class PairDistances:
    """Measures the solids of one arm against the pieces of its obstacles. Threads may share it."""

    def __init__(self, arm: Arm, solids: SolidTable, pieces: PieceTable) -> None:
        self.solids = solids
        self.pieces = pieces
        self.hulls = _hull_table(tuple(corners.tobytes() for corners in solids.hulls))
        self._tree = model_of(arm).tree
        self._evaluate = model_of(arm).evaluate

    def poses(self, q: Array, rows: Array, solids: Array) -> Array:
        """Return the top three rows of X_WS for each of these solids, at its own row of q."""
        tree = self._tree
        X_WB = self._evaluate("body poses", lambda _, q: body_poses(tree, q), (), q)
        return X_WB[rows, self.solids.bodies[solids]] @ self.solids.X_BS[solids]

    def bounds(
        self, pairs: Placed, enough: Scalar, hints: Array | None = None, ends: Array | None = None
    ) -> Separations:
        """Return bounds on each pair's distance, which meet unless the cores overlap.

        Args:
            pairs: The pairs.
            enough: A lower bound that is high enough, for all pairs or for each.
            hints: A direction to try for each pair, in its piece's frame.
            ends: A second pose for each solid. The distance is then from the hull of both.
        """
        inputs = [
            self.solids.rows[pairs.solids],
            pairs.X_WS,
            pairs.X_WS if ends is None else ends,
            self.pieces.rows[pairs.pieces],
            np.zeros(3) if hints is None else hints,
            enough,
        ]
        return Separations(*_kernel(self.hulls).run_batch(inputs, len(pairs.solids)))

    def settle(self, pairs: Placed, found: Separations, index: int) -> None:
        """Make one pair's bounds meet, though its cores overlap. This changes `found`.

        Its direction is then tried on the same solid and piece at their other poses.
        """
        solid = pairs.solids[index]
        convex = self.solids.convex(solid)
        piece = Piece.from_row(self.pieces.rows[pairs.pieces[index]])
        R_PS = piece.X_WP[:, :3].T @ pairs.X_WS[index, :, :3]
        origin = piece.to_own_frame(pairs.X_WS[index, :, 3])

        def nearest(directions: Array) -> Array:
            on_solid = origin + self.solids.farthest(solid, -directions @ R_PS) @ R_PS.T
            return on_solid - piece.farthest(directions)

        gap, direction = widest_gap(nearest, found.direction[index])
        distance = gap - convex.margin - piece.margin - skin(convex.thickness, piece.thickness)
        if distance > found.lower[index]:
            found.lower[index] = distance
            found.direction[index] = direction
        found.upper[index] = found.lower[index]

        is_same = (pairs.solids == solid) & (pairs.pieces == pairs.pieces[index])
        others = np.flatnonzero(is_same & (found.upper - found.lower > PRECISION))
        if len(others):
            again = self.bounds(pairs.take(others), np.inf, hints=direction)
            is_better = again.lower > found.lower[others]
            found.lower[others[is_better]] = again.lower[is_better]
            found.direction[others[is_better]] = again.direction[is_better]

    def are_inside(self, pairs: Placed) -> Array:
        """Return whether each solid's origin is inside the closed mesh whose root is its piece."""
        ends = self.pieces.columns.after[pairs.pieces]
        inputs = [pairs.pieces, ends, pairs.X_WS[:, :, 3]]
        (inside,) = self._containment_kernel.run_batch(inputs, len(ends))
        return inside > 0

    @functools.cached_property
    def _containment_kernel(self) -> Kernel:
        with Program() as program:
            root = program.input()
            end = program.input()
            program.output(is_inside(program, self.pieces, root, end, program.input(3)))
            return Kernel(program, native_lanes())


@functools.lru_cache(maxsize=8)
def _hull_table(hulls: tuple[bytes, ...]) -> HullTable:
    """Return one table for all scenes with the same hulls, which then share their kernel too."""
    return HullTable([np.frombuffer(corners).reshape(-1, 3) for corners in hulls])


@functools.lru_cache(maxsize=8)
def _kernel(hulls: HullTable) -> Kernel:
    with Program() as program:
        solid = Convex.from_row(program.input(_CONVEX_WIDTH))
        poses = [program.input(3, 4), program.input(3, 4)]
        piece = Piece.from_row(program.input(PIECE_WIDTH))
        hint = program.input(3)
        thinness = skin(solid.thickness, piece.thickness)
        enough = program.input() + thinness
        pair = Pair(program, hulls, solid, poses, piece)
        _, direction = rough_gap(solid, poses[:1], piece)
        found = pair.separation(
            direction, tolerance=PRECISION, enough=enough, most_passes=_MOST_PASSES, hint=hint
        )
        is_open = (found.upper - found.lower > PRECISION) & (found.lower < enough)
        is_wanted = is_open & (piece.is_branch == 0)
        found = program.when(is_wanted, lambda old: _widen(program, pair, old, is_wanted), found)
        program.output(found.lower - thinness)
        program.output(found.upper - thinness)
        program.output(found.direction)
        return Kernel(program, native_lanes())


def _widen(program: Program, pair: Pair, found: Separation, is_wanted: Scalar) -> Separation:
    """Trace a better lower bound for cores that overlap, which is most often the exact depth.

    It tries the piece's axes. Then it lifts the solid clear along the best direction so far, where
    the direction between the nearest points is at least as good.
    """

    def better(old: Separation, gap: Scalar, direction: Array) -> Separation:
        direction = np.where(gap > old.lower, direction, old.direction)
        return Separation(np.maximum(old.lower, gap), old.upper, direction)

    def try_axis(state: tuple[Scalar, Separation]) -> tuple[Scalar, Separation]:
        number, old = state
        axis = program.lookup(_AXES, number)
        return number + 1, better(old, pair.gap(axis), axis)

    def lift(old: Separation) -> Separation:
        shift = (_LIFT - old.lower - pair.margins) * old.direction
        passes = np.where(is_wanted, _MOST_PASSES, 0.0)
        lifted = pair.separation(
            old.direction, tolerance=PRECISION, enough=np.inf, most_passes=passes, shift=shift
        )
        return better(old, lifted.lower - shift @ lifted.direction, lifted.direction)

    start: tuple[Scalar, Separation] = (0.0, found)
    _, found = program.repeat(len(_AXES), try_axis, start)
    return program.repeat(_LIFTS, lift, found)
