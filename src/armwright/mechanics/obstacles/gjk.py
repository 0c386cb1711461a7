"""Bounds on the signed distance between a solid and a piece of an obstacle, in traced code.

The gap between two convex sets along any direction is a lower bound on their signed distance, and
the distance between any two of their points is an upper bound. The method of Gilbert, Johnson and
Keerthi (GJK) improves both in turn, so both hold wherever it is stopped.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.program import Program
from armwright.mechanics.kinematics import cross
from armwright.mechanics.obstacles.convex import TINY, Convex
from armwright.mechanics.obstacles.hull_table import HullTable
from armwright.mechanics.obstacles.pieces import Piece
from armwright.type_aliases import Array, Scalar

TOUCHING = -1e-5
"""Solids that overlap by no more than this, in metres, only touch."""

_NO_DISTANCE = 1e-10  # Cores that are nearer than this, in metres, give no direction.
_LEAST_SINE = 1e-4  # The normal of a face with a sharper corner is spoilt by rounding.


class Separation(NamedTuple):
    """Bounds on a signed distance, and the direction in the piece's frame of the lower one."""

    lower: Scalar
    upper: Scalar
    direction: Array


class _Search(NamedTuple):
    passes: Scalar
    simplex: Array
    """Three points of the cores' difference, which may repeat."""
    heading: Array
    found: Separation


def skin(solid_thickness: Scalar, piece_thickness: Scalar) -> Scalar:
    """Return what to take from the distance of a pair that is too thin to overlap.

    A point that passes through a sheet then does more than touch it.
    """
    return np.maximum(-2 * TOUCHING - solid_thickness - piece_thickness, 0.0)


class Pair:
    """A piece, and the convex hull of a solid at one or more poses.

    Args:
        program: The program that is being traced.
        hulls: The table that the solid's hull is in.
        solid: The solid.
        poses: The top three rows of each X_WS.
        piece: The piece.
    """

    def __init__(
        self,
        program: Program,
        hulls: HullTable,
        solid: Convex,
        poses: Sequence[Array],
        piece: Piece,
    ) -> None:
        self._program = program
        self._hulls = hulls
        self._solid = solid
        self._piece = piece
        self._rotations = [piece.X_WP[:, :3].T @ X_WS[:, :3] for X_WS in poses]
        self._origins = [piece.to_own_frame(X_WS[:, 3]) for X_WS in poses]
        self.margins = solid.margin + piece.margin

    def separation(
        self,
        first_direction: Array,
        *,
        tolerance: Scalar,
        enough: Scalar,
        most_passes: Scalar,
        hint: Array | None = None,
        shift: Array | float = 0.0,
    ) -> Separation:
        """Trace a search that ends when the bounds meet, or the cores are found to overlap.

        Args:
            first_direction: The direction to try first, from the piece towards the solid.
            tolerance: How near the bounds must come to each other.
            enough: A lower bound that is high enough to end the search.
            most_passes: The number of passes after which it ends in any case.
            hint: The direction to try second, unless it is zero.
            shift: How far to move the solid first, in the piece's frame.
        """

        def improve(search: _Search) -> tuple[_Search, Scalar]:
            direction = unit(search.heading)
            on_solid = self._nearest_on_solid(direction) + shift
            point = on_solid - self._piece.farthest(direction)
            gap = direction @ point - self.margins
            is_first = search.passes == 0
            simplex = np.where(is_first, point, search.simplex)
            depth = _depth_in_tetrahedron(point, simplex)
            nearest, simplex = _nearest_to_origin(point, simplex)
            distance = np.where(depth > 0, -depth, np.linalg.norm(nearest))
            at_most = np.minimum(distance, self._piece.distance_at_most(on_solid)) - self.margins
            found = Separation(
                lower=np.maximum(search.found.lower, gap),
                upper=np.minimum(search.found.upper, at_most),
                direction=np.where(gap > search.found.lower, direction, search.found.direction),
            )
            is_apart = distance > _NO_DISTANCE
            if hint is not None:
                takes_hint = is_first & (hint @ hint > 0)
                nearest = np.where(takes_hint, hint, nearest)
                is_apart = is_apart | takes_hint
            passes = search.passes + 1
            is_open = (found.upper - found.lower > tolerance) & (found.lower < enough)
            goes_on = is_open & is_apart & (passes < most_passes)  # It is false for any NaN.
            return _Search(passes, simplex, nearest, found), ~goes_on

        unknown = Separation(-np.inf, np.inf, first_direction)
        start = _Search(0.0, np.zeros((3, 3)), first_direction, unknown)
        return self._program.until(improve, start).found

    def gap(self, direction: Array) -> Scalar:
        """Trace the gap along a unit direction."""
        point = self._nearest_on_solid(direction) - self._piece.farthest(direction)
        return direction @ point - self.margins

    def _nearest_on_solid(self, direction: Array) -> Array:
        """Trace the point of the solid's core that is least far along a direction."""
        points = []
        for R_PS, origin in zip(self._rotations, self._origins, strict=True):
            against = -(direction @ R_PS)
            point_S = self._solid.farthest(against)
            if not self._hulls.is_empty:
                point_S = point_S + self._hulls.farthest(self._program, self._solid.hull, against)
            points.append(origin + R_PS @ point_S)
        nearest = points[0]
        for point in points[1:]:
            nearest = np.where(direction @ (point - nearest) < 0, point, nearest)
        return nearest


def rough_gap(solid: Convex, poses: Sequence[Array], piece: Piece) -> tuple[Scalar, Array]:
    """Trace a quick lower bound, from the capsule around the solid and the box around the piece.

    It holds for the hull of all the poses. Return it with its direction in the piece's frame.
    """
    axes = [
        (piece.to_own_frame(X_WS[:, 3]), (X_WS[:, :3] @ solid.half_axis) @ piece.X_WP[:, :3])
        for X_WS in poses
    ]
    centre, half_axis = axes[-1]
    inverse_square = 1 / (solid.half_axis @ solid.half_axis + TINY)
    half_sizes = piece.half_sizes
    on_box = np.clip(centre, -half_sizes, half_sizes)
    along = np.clip((on_box - centre) @ half_axis * inverse_square, -1.0, 1.0)
    on_axis = centre + along * half_axis
    beyond = abs(on_axis) - half_sizes
    farthest_beyond = np.max(beyond)
    nearest_face = np.where(beyond == farthest_beyond, 1.0, 0.0)
    outward = np.where(farthest_beyond > _NO_DISTANCE, np.maximum(beyond, 0.0), nearest_face)
    direction = np.copysign(outward, on_axis) * (1 / np.linalg.norm(outward))
    of_axes = [direction @ middle - abs(direction @ half) for middle, half in axes]
    of_solid = np.min(traced(of_axes)) - solid.cover_radius
    return of_solid - abs(direction) @ half_sizes - piece.margin, direction


def unit(vector: Array) -> Array:
    """Trace a unit vector along this one, or along z if it has no length."""
    length = np.linalg.norm(vector)
    return np.where(length > TINY, vector * (1 / length), np.array([0.0, 0.0, 1.0]))


def _nearest_to_origin(new: Array, simplex: Array) -> tuple[Array, Array]:
    """Trace the nearest point on the edges and faces that join a new point to a simplex.

    Return it with the simplex that it is on. It is made as a blend of the corners, so it is a
    point of their hull however flat they are.
    """
    edges = simplex - new
    candidates = []
    for corner, edge in zip(simplex, edges, strict=True):
        share = np.clip(-(new @ edge) / (edge @ edge + TINY), 0.0, 1.0)
        point = new + share * edge
        candidates.append((point @ point, point, corner, corner))
    for i, j in itertools.combinations(range(3), 2):
        normal = cross(edges[i], edges[j])
        across = traced(cross(new, normal)) * (1 / (normal @ normal + TINY))
        first_share = across @ edges[j]
        second_share = -(across @ edges[i])
        point = new + first_share * edges[i] + second_share * edges[j]
        is_within = (first_share > 0) & (second_share > 0) & (first_share + second_share < 1)
        square = np.where(is_within, point @ point, np.inf)
        candidates.append((square, point, simplex[i], simplex[j]))
    best, *others = (traced([square, *np.concatenate(rest)]) for square, *rest in candidates)
    for other in others:
        best = np.where(other[0] < best[0], other, best)
    nearest, first, second = best[1:].reshape(3, 3)
    return nearest, np.stack([new, first, second])


def _depth_in_tetrahedron(new: Array, simplex: Array) -> Scalar:
    """Trace how far the origin is inside a tetrahedron. It is not positive if it is outside."""
    a, b, c = simplex
    heights = []
    for first, second, third in ((a, b, c), (new, b, a), (new, c, b), (new, a, c)):
        u = second - first
        v = third - first
        normal = traced(cross(u, v))
        has_normal = normal @ normal > _LEAST_SINE**2 * (u @ u) * (v @ v)
        heights.append(np.where(has_normal, normal @ first / np.linalg.norm(normal), 0.0))
    depth = np.maximum(np.min(traced(heights)), -np.max(traced(heights)))
    return np.where(depth > _NO_DISTANCE, depth, 0.0)
