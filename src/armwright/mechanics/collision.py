"""The least distance between an arm's own links, and which pairs of shapes it is taken over."""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwright.description.model import Link
from armwright.description.shapes import Shape
from armwright.description.tool import without_tip_ball
from armwright.errors import InputError
from armwright.mechanics import kinematics
from armwright.mechanics.collision_scene import CollisionScene
from armwright.mechanics.evaluation import Evaluator
from armwright.mechanics.tree import WORLD, Frame, Tree
from armwright.type_aliases import Array

LinkPair = tuple[str, str]

_SAMPLES = 200  # The number of poses at which a pair of bodies is tried.
# A pair is dropped if its distance varies by less than this fraction of the arm's size.
_LEAST_VARIATION = 0.01


@dataclass(frozen=True, eq=False)
class Clearance:
    """The least distance between an arm's own links, as `Arm.clearance` finds it.

    If a moving link has no shape, nothing is checked: `distance` is NaN, `is_clear` is false,
    and `not_checked` says why.

    Attributes:
        distance: The distance in m, which is negative if the links overlap. For a batch, it is
            an array with a distance for each pose.
        links: The names of the two closest links, or None if no pair was checked. For a batch,
            it is a list with an item for each pose.
        not_checked: Why nothing could be checked, or None if the check ran.
        omitted: What a check that did run could not cover, such as a base whose mesh is missing.

    Example:
        >>> import armwright as aw
        >>> clearance = aw.load_arm("seven-axis").clearance([0.3] * 7)
        >>> clearance.is_clear, round(clearance.distance, 3), clearance.links
        (True, 0.155, ('link4', 'link7'))
    """

    distance: float | Array
    links: LinkPair | list[LinkPair | None] | None
    not_checked: str | None
    omitted: tuple[str, ...]

    @property
    def is_clear(self) -> bool | Array:
        """Whether the links were checked and are apart. For a batch, this is an array."""
        return self.distance > 0


class _Selection(NamedTuple):
    """The pairs of shapes that are worth checking, and the links that always overlap."""

    pairs: Array
    always_overlapping: list[LinkPair]


class Collider:
    """An arm's collision shapes. It reads meshes and chooses pairs only when first asked."""

    def __init__(self, tree: Tree, evaluate: Evaluator) -> None:
        self._tree = tree
        self._evaluate = evaluate
        self._shapes: list[tuple[str, Shape]] = []
        for link in tree.description.links:
            present = [shape for shape in link.collision or () if not shape.is_missing]
            self._shapes += [(link.name, shape) for shape in present]
        self.link_names = [name for name, _ in self._shapes]
        """The link of each shape."""
        self._bodies = np.array([tree.frames[name].body for name in self.link_names], dtype=int)

    @functools.cached_property
    def scene(self) -> CollisionScene:
        return CollisionScene(self._tree, self._shapes)

    @property
    def pairs(self) -> Array:
        """The pairs of shapes to check, as rows of two indices."""
        return self._selection.pairs

    @property
    def always_overlapping(self) -> list[LinkPair]:
        """The pairs of links that are left out because they overlap in every pose."""
        return [] if self._unreadable_mesh else self._selection.always_overlapping

    @functools.cached_property
    def not_checked(self) -> str | None:
        """Why no clearance can be given, or None if one can."""
        reason = self._missing_shapes or self._unreadable_mesh
        return f"not checked: {reason}" if reason else None

    @functools.cached_property
    def can_check_some(self) -> bool:
        """Whether any pair of shapes can be checked, though some links may have none."""
        return len(set(self._bodies)) > 1 and not self._unreadable_mesh and len(self.pairs) > 0

    @functools.cached_property
    def omitted(self) -> tuple[str, ...]:
        """What a check that runs does not cover."""
        if self.not_checked:
            return ()
        links = self._tree.description.links
        shapeless = [link for link in links if _has_missing_mesh(link)]
        shapeless += [link for link in links if link.visual and link.collision is None]
        found = [f"link '{link.name}', which has no collision shape to hand" for link in shapeless]
        for first, second in self.always_overlapping:
            found.append(f"'{first}' with '{second}', which overlap in every pose")
        if not len(self.pairs):
            found.append("everything: no pair of links is left")
        return tuple(found)

    @functools.cached_property
    def coverage_gaps(self) -> tuple[str, ...]:
        """What is still not covered once all of the `pairs` are checked."""
        if len(self._tree.bodies) == 1 and WORLD not in self._bodies:
            return ()  # A single link has nothing to hit.
        if not self._shapes and not any(link.collision for link in self._tree.description.links):
            return ("the arm has no collision shapes; an arm file can give each joint some",)
        if self._missing_shapes:
            return (f"there is {self._missing_shapes}",)
        if self._unreadable_mesh:
            return (self._unreadable_mesh,)
        if not len(self.pairs) and len(self.omitted) == 1:
            return ()  # Its links are neighbours, or keep their distances.
        return tuple(f"it leaves out {what}" for what in self.omitted)

    @functools.cached_property
    def is_of_hulls(self) -> Array:
        """For each pair, whether a mesh's convex hull stands in for one of its shapes."""
        is_mesh = np.array([shape.mesh is not None for _, shape in self._shapes])
        return np.asarray(is_mesh[self.pairs].any(axis=1))

    def checked_links(self) -> list[LinkPair]:
        """Return each pair of links that has a pair of shapes to check."""
        names = self.link_names
        return list(dict.fromkeys((names[a], names[b]) for a, b in self.pairs))

    def clearance(self, q: Array) -> Clearance:
        """Return the clearance at one pose, or at each row of a batch."""
        rows = np.atleast_2d(q)
        distances = np.full(len(rows), math.nan)
        links: list[LinkPair | None] = [None] * len(rows)
        if self.not_checked is None:
            for row in np.flatnonzero(np.isfinite(rows).all(axis=1)):
                poses = self._geom_poses(rows[row])
                distances[row], pair = self.scene.closest_pair(poses, self.pairs)
                if pair:
                    a, b = pair
                    links[row] = (self.link_names[a], self.link_names[b])
        if q.ndim == 1:
            return Clearance(float(distances[0]), links[0], self.not_checked, self.omitted)
        return Clearance(distances, links, self.not_checked, self.omitted)

    @functools.cached_property
    def shapeless_links(self) -> list[str]:
        """The moving links that lack a shape, or whose mesh is missing."""
        tree = self._tree
        links = without_tip_ball(tree.description).links  # That ball is no link's shape.
        stated = {tree.frames[link.name].body for link in links if link.collision is not None}
        names = [body.link.name for index, body in enumerate(tree.bodies) if index not in stated]
        names += [
            link.name
            for link in links
            if tree.frames[link.name].body != WORLD and _has_missing_mesh(link)
        ]
        return names

    @functools.cached_property
    def _missing_shapes(self) -> str | None:
        """A message that names the `shapeless_links`, or None if there are none."""
        names = self.shapeless_links
        if not names:
            return None
        return (
            f"no shape, or a missing mesh, on {', '.join(names)}; an arm file can give each joint "
            "`collision` shapes"
        )

    @functools.cached_property
    def _unreadable_mesh(self) -> str | None:
        """What is wrong with a mesh that can't be read, or None if all can."""
        try:
            _ = self.scene
        except InputError as error:
            return str(error).rstrip(".")
        return None

    @functools.cached_property
    def _selection(self) -> _Selection:
        """Keep the pairs of bodies that are apart in some sampled pose, by a varying distance."""
        samples = self._geom_poses(self._tree.description.sample_poses(_SAMPLES))
        from_first_geom = samples[..., 3] - samples[:, :1, :, 3]
        arm_size = np.linalg.norm(from_first_geom, axis=-1).max(initial=0)
        kept = [np.empty((0, 2), dtype=int)]
        always_overlapping = []
        for pairs in self._candidate_pairs():
            least = math.inf
            most = -math.inf
            for poses in samples:
                distance, closest = self.scene.closest_pair(poses, pairs)
                least = min(least, distance)
                most = max(most, distance)
                if most > 0 and most - least > _LEAST_VARIATION * arm_size:
                    kept.append(pairs)
                    break
            if most <= 0 and closest:
                first, second = (self.link_names[shape] for shape in closest)
                always_overlapping.append((first, second))
        return _Selection(np.concatenate(kept), always_overlapping)

    def _candidate_pairs(self) -> list[Array]:
        """Return the shape pairs of each pair of bodies, except neighbours and ignored links."""
        ignored = set(map(frozenset, self._tree.description.ignore_collisions))
        names = self.link_names
        solid = set(self._bodies.tolist())
        neighbours = set()
        for body in solid - {WORLD}:  # Neighbours touch, across any links that have no solid.
            carriers = [carrier for carrier in self._tree.chain(body)[:-1] if carrier in solid]
            neighbours.add(frozenset((body, carriers[-1] if carriers else WORLD)))
        candidates = []
        for first, second in itertools.combinations(sorted(solid), 2):
            every_pair = itertools.product(
                np.flatnonzero(self._bodies == first), np.flatnonzero(self._bodies == second)
            )
            pairs = [(a, b) for a, b in every_pair if {names[a], names[b]} not in ignored]
            if pairs and frozenset((first, second)) not in neighbours:
                candidates.append(np.array(pairs))
        return candidates

    def _geom_poses(self, q: Array) -> Array:
        """Return the top three rows of each geom's pose in the world, for one q or a batch."""
        tree = self._tree

        def body_poses(_: object, q: Array) -> Array:
            frames = [Frame(body, np.eye(4)) for body in [*range(len(tree.bodies)), WORLD]]
            return np.array([kinematics.pose(tree, q, frame)[:3] for frame in frames])

        X_WB = self._evaluate("bodies", body_poses, (), q)
        return X_WB[..., self._bodies, :, :] @ self.scene.X_BG


def _has_missing_mesh(link: Link) -> bool:
    return any(shape.is_missing for shape in link.collision or ())
