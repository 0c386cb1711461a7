"""The least distance between an arm's own links, from MuJoCo's `mj_geomDistance`."""

from __future__ import annotations

import functools
import itertools
import math
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwright.description.shapes import Shape
from armwright.errors import InputError
from armwright.mechanics import kinematics
from armwright.mechanics.evaluation import Evaluator
from armwright.mechanics.tree import WORLD, Frame, Tree
from armwright.type_aliases import Array

_SAMPLES = 200
_LITTLE = 0.01  # A distance that varies by less than this share of the arm's size says nothing.
_WORKING_MEMORY = 2**20  # Bytes. A distance needs 17 kB, and MuJoCo's default is 13 MB an arm.


@dataclass(frozen=True, eq=False)
class Clearance:
    """The least distance between two links, negative if they overlap, and those two links.

    For a batch, each has an item for each pose. If a moving link has no shape, nothing was
    checked: `distance` is NaN, `is_clear` is false, and `not_checked` says why. `omitted` names
    what a check that did run could not cover, such as a base whose mesh is missing.
    """

    distance: Any
    links: Any
    not_checked: str | None
    omitted: tuple[str, ...]

    @property
    def is_clear(self) -> Any:
        return self.distance > 0


class Collider:
    def __init__(self, tree: Tree, evaluate: Evaluator) -> None:
        self._tree, self._evaluate, self._lock = tree, evaluate, threading.Lock()
        self._shapes = [
            (link.name, shape)
            for link in tree.description.links
            for shape in link.collision or ()
            if not shape.is_missing
        ]
        self._bodies = np.array([tree.frames[name].body for name, _ in self._shapes], dtype=int)

    @functools.cached_property
    def obstacle(self) -> str | None:
        """Why no clearance can be given, if that is so."""
        if self._bare:
            return f"not checked: {self._bare}"
        return self._unreadable and f"not checked: {self._unreadable}"

    @functools.cached_property
    def can_check_some(self) -> bool:
        """Whether any pair of shapes can be checked, though some links may have none."""
        return len(set(self._bodies)) > 1 and not self._unreadable and bool(len(self.pairs))

    @functools.cached_property
    def gaps_in_cover(self) -> tuple[str, ...]:
        """What a check of all the pairs that there are does not cover."""
        if len(self._tree.bodies) == 1 and WORLD not in self._bodies:
            return ()  # A single link has nothing to hit.
        if not self._shapes and not any(link.collision for link in self._tree.description.links):
            return ("the arm has no collision shapes; an arm file can give each joint some",)
        if reason := self._bare or self._unreadable:
            return (f"there is {reason}" if self._bare else reason,)
        if not len(self.pairs) and len(self.omitted) == 1:
            return ()  # Its links are neighbours, or keep their distances.
        return tuple(f"it leaves out {what}" for what in self.omitted)

    @functools.cached_property
    def is_of_hulls(self) -> Array:
        """For each pair, whether a mesh's convex hull stands in for one of its shapes."""
        is_mesh = np.array([shape.mesh is not None for _, shape in self._shapes])
        return np.asarray(is_mesh[self.pairs].any(axis=1))

    @functools.cached_property
    def _bare(self) -> str | None:
        tree = self._tree
        links = tree.description.links
        known = {tree.frames[link.name].body for link in links if link.collision is not None}
        bare = [body.link.name for index, body in enumerate(tree.bodies) if index not in known]
        bare += [
            link.name
            for link in links
            if tree.frames[link.name].body != WORLD
            and any(s.is_missing for s in link.collision or ())
        ]
        if not bare:
            return None
        return (
            f"no shape, or a missing mesh, on {', '.join(bare)}; an arm file can give each joint "
            "`collision` shapes"
        )

    @functools.cached_property
    def _unreadable(self) -> str | None:
        try:
            self._scene  # noqa: B018
        except InputError as error:
            return str(error).rstrip(".")
        return None

    @functools.cached_property
    def pairs(self) -> Array:
        """The pairs of shapes to check, by their indices."""
        return self._chosen[0]

    @functools.cached_property
    def omitted(self) -> tuple[str, ...]:
        """What a check that runs does not cover."""
        if self.obstacle:
            return ()
        links = self._tree.description.links
        unseen = [x for x in links if any(s.is_missing for s in x.collision or ())]
        unseen += [x for x in links if x.visual and x.collision is None]
        found = [f"link '{link.name}', which has no collision shape to hand" for link in unseen]
        found += self._chosen[1]
        if not len(self.pairs):
            found.append("everything: no pair of links is left")
        return tuple(found)

    @functools.cached_property
    def _chosen(self) -> tuple[Array, list[str]]:
        tree, bodies, names = self._tree, self._bodies, [name for name, _ in self._shapes]
        excused, ignored = set(map(frozenset, tree.description.ignore_collisions)), set()
        solid = set(bodies.tolist())
        for body in solid - {WORLD}:  # Neighbours touch, across any links that have no solid.
            carriers = [carrier for carrier in tree.chain(body)[:-1] if carrier in solid]
            ignored.add(frozenset((body, carriers[-1] if carriers else WORLD)))
        samples = self._placements(tree.description.sample_poses(_SAMPLES))
        little = _LITTLE * np.linalg.norm(samples[..., 3] - samples[:, :1, :, 3], axis=-1).max(
            initial=0
        )
        kept, overlapping = [np.empty((0, 2), dtype=int)], []
        for a, b in itertools.combinations(sorted(solid), 2):
            every = itertools.product(np.flatnonzero(bodies == a), np.flatnonzero(bodies == b))
            pairs = np.array([(i, j) for i, j in every if {names[i], names[j]} not in excused])
            if frozenset((a, b)) in ignored or not len(pairs):
                continue
            least, most = math.inf, -math.inf
            for sample in samples:
                distance, (i, j) = self._least(sample, pairs)
                least, most = min(least, distance), max(most, distance)
                if most > 0 and most - least > little:
                    kept.append(pairs)
                    break
            if most <= 0:
                overlapping.append(f"'{names[i]}' with '{names[j]}', which overlap in every pose")
        return np.concatenate(kept), overlapping

    def checked_links(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((self._shapes[a][0], self._shapes[b][0]) for a, b in self.pairs))

    def clearance(self, q: Array) -> Clearance:
        rows = np.atleast_2d(q)
        distances = np.full(len(rows), math.nan)
        links: list[tuple[str, str] | None] = [None] * len(rows)
        if self.obstacle is None:
            for row in np.flatnonzero(np.isfinite(rows).all(axis=1)):
                distances[row], pair = self._least(self._placements(rows[row]), self.pairs)
                links[row] = pair and (self._shapes[pair[0]][0], self._shapes[pair[1]][0])
        if q.ndim == 1:
            return Clearance(float(distances[0]), links[0], self.obstacle, self.omitted)
        return Clearance(distances, links, self.obstacle, self.omitted)

    def geoms(self) -> tuple[Any, list[str]]:
        """MuJoCo's model of the shapes, and each one's link."""
        return self._scene[0], [name for name, _ in self._shapes]

    def frames(self) -> list[Frame]:
        """Each geom's."""
        return list(map(Frame, self._bodies.tolist(), self._scene[2]))

    def capsules(self) -> tuple[Array, Array]:
        """One around each geom: the ends of its axis, homogeneous in its frame, and its radius."""
        ends, radii = np.ones((len(self._shapes), 2, 4)), np.zeros(len(self._shapes))
        for i, (_, shape) in enumerate(self._shapes):
            centre, half = self._scene[0].geom_aabb[i].reshape(2, 3)
            is_round = shape.type in ("sphere", "capsule", "cylinder")
            axis = 2 if is_round else int(half.argmax())
            radii[i] = half[0] if is_round else math.hypot(*np.delete(half, axis))
            length = half[axis] - radii[i] * (shape.type in ("sphere", "capsule"))
            ends[i, :, :3] = centre + np.outer([-length, length], np.eye(3)[axis])
        return ends, radii

    @functools.cached_property
    def _scene(self) -> tuple[Any, Any, Array]:
        """A model with each shape at the origin, and each geom's frame in its body."""
        import mujoco

        spec = mujoco.MjSpec()
        spec.memory = _WORKING_MEMORY
        for number, (_, shape) in enumerate(self._shapes):
            geom = spec.worldbody.add_geom(
                type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.type.upper()}"), mass=0
            )
            if shape.mesh:
                geom.meshname = spec.add_mesh(
                    name=str(number), uservert=hull_corners(shape).ravel()
                ).name
            else:
                geom.size[: len(shape.size)] = shape.size
        model = spec.compile()
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        X_SG = np.tile(np.eye(4), (model.ngeom, 1, 1))  # MuJoCo moves a mesh to its own centre.
        X_SG[:, :3, :3], X_SG[:, :3, 3] = data.geom_xmat.reshape(-1, 3, 3), data.geom_xpos
        X_BS = [self._tree.frames[name].X_BF @ shape.X_LS for name, shape in self._shapes]
        return model, data, np.reshape(X_BS, (-1, 4, 4)) @ X_SG

    def _placements(self, q: Array) -> Array:
        """The top three rows of each geom's pose in the world."""
        tree = self._tree

        def bodies(_: Any, q: Array) -> Array:
            frames = (Frame(body, np.eye(4)) for body in (*range(len(tree.bodies)), WORLD))
            return np.array([kinematics.pose(tree, q, frame)[:3] for frame in frames])

        return self._evaluate("bodies", bodies, (), q)[..., self._bodies, :, :] @ self._scene[2]

    def _least(self, placements: Array, pairs: Array) -> tuple[float, Any]:
        """Pairs go in the order of their bounding spheres, until no other can be closer."""
        import mujoco

        model, data, _ = self._scene
        gaps = np.linalg.norm(np.subtract(*placements[pairs.T, :, 3]), axis=-1)
        reach = model.geom_rbound[pairs].sum(axis=1)
        least, closest = math.inf, None
        with self._lock:
            data.geom_xpos, data.geom_xmat = placements[..., 3], placements[..., :3].reshape(-1, 9)
            for i in np.argsort(gaps - reach).tolist():
                if gaps[i] - reach[i] >= least:
                    break
                a, b = pairs[i].tolist()
                distance = mujoco.mj_geomDistance(model, data, a, b, gaps[i] + reach[i], None)
                least, closest = min((least, closest), (distance, (a, b)), key=lambda x: x[0])
        return least, closest


def hull_corners(shape: Shape) -> Array:
    """A mesh's convex hull. One that is flat gets a thickness, since MuJoCo needs a volume."""
    from scipy.spatial import ConvexHull

    vertices = shape.mesh.triangles[0] if shape.mesh else np.zeros((1, 3))
    if (
        len(vertices) < 4
        or np.linalg.svd(vertices - vertices.mean(axis=0), compute_uv=False)[-1] < 1e-5
    ):
        vertices = (vertices[:, None] + 1e-4 * np.vstack([np.eye(3), -np.eye(3)])).reshape(-1, 3)
    return vertices[ConvexHull(vertices).vertices]
