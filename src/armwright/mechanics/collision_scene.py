"""An arm's collision shapes as MuJoCo geoms, whose distances `mj_geomDistance` gives."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple  # noqa: TID251  (MuJoCo has no types.)

import numpy as np

from armwright.description.shapes import Shape
from armwright.mechanics.tree import Frame, Tree
from armwright.type_aliases import Array

_WORKING_MEMORY = 2**20  # Bytes. A distance needs 17 kB, and MuJoCo's default is 13 MB an arm.
_FLAT = 1e-5  # A mesh that is thinner than about this, in metres, has no volume.
_PADDING = 1e-4  # A flat mesh grows by this much in each direction, in metres.


class Capsules(NamedTuple):
    """A capsule around each geom."""

    ends: Array
    """The two ends of each axis, homogeneous in the geom's frame, of shape (geoms, 2, 4)."""
    radii: Array


class CollisionScene:
    """A MuJoCo model with a geom for each shape. Threads may share it.

    The model has no joints. Each query sets the geoms' poses itself.
    """

    def __init__(self, tree: Tree, shapes: Sequence[tuple[str, Shape]]) -> None:
        """Take each shape with the name of its link. A damaged mesh raises `InputError`."""
        import mujoco

        self._shapes = [shape for _, shape in shapes]
        self._bodies = [tree.frames[link].body for link, _ in shapes]
        self._lock = threading.Lock()
        self.model = _compile_geoms(self._shapes)
        self._data = mujoco.MjData(self.model)
        mujoco.mj_kinematics(self.model, self._data)
        X_SG = np.tile(np.eye(4), (self.model.ngeom, 1, 1))  # MuJoCo moves a mesh to its centre.
        X_SG[:, :3, :3] = self._data.geom_xmat.reshape(-1, 3, 3)
        X_SG[:, :3, 3] = self._data.geom_xpos
        X_BS = [tree.frames[link].X_BF @ shape.X_LS for link, shape in shapes]
        self.X_BG: Array = np.reshape(X_BS, (-1, 4, 4)) @ X_SG
        """Each geom's frame in its body's."""

    def frames(self) -> list[Frame]:
        """Return each geom's frame."""
        return list(map(Frame, self._bodies, self.X_BG))

    def capsules(self) -> Capsules:
        """Return a capsule that encloses each geom."""
        ends = np.ones((len(self._shapes), 2, 4))
        radii = np.zeros(len(self._shapes))
        for i, shape in enumerate(self._shapes):
            centre, half_sizes = self.model.geom_aabb[i].reshape(2, 3)
            if shape.type in ("sphere", "capsule", "cylinder"):
                axis = 2
                radii[i] = half_sizes[0]
            else:
                axis = int(half_sizes.argmax())
                radii[i] = math.hypot(*np.delete(half_sizes, axis))
            half_length = half_sizes[axis]
            if shape.type in ("sphere", "capsule"):
                half_length = half_length - radii[i]
            ends[i, :, :3] = centre + np.outer([-half_length, half_length], np.eye(3)[axis])
        return Capsules(ends, radii)

    def closest_pair(self, poses: Array, pairs: Array) -> tuple[float, tuple[int, int] | None]:
        """Return the least distance within any of the pairs of geoms, and that pair.

        `poses` holds the top three rows of each geom's pose in the world. Pairs are tried in the
        order of their bounding spheres' distances, until no other can be closer.
        """
        import mujoco

        between_centres = np.linalg.norm(np.subtract(*poses[pairs.T, :, 3]), axis=-1)
        both_radii = self.model.geom_rbound[pairs].sum(axis=1)
        at_least = between_centres - both_radii
        at_most = between_centres + both_radii
        least = math.inf
        closest = None
        with self._lock:
            self._data.geom_xpos = poses[..., 3]
            self._data.geom_xmat = poses[..., :3].reshape(-1, 9)
            for i in np.argsort(at_least).tolist():
                if at_least[i] >= least:
                    break
                a, b = pairs[i].tolist()
                distance = mujoco.mj_geomDistance(self.model, self._data, a, b, at_most[i], None)
                if distance < least:
                    least = distance
                    closest = (a, b)
        return least, closest


def _compile_geoms(shapes: Sequence[Shape]) -> Any:
    """Return an `MjModel` that has each shape at the origin."""
    import mujoco

    spec = mujoco.MjSpec()
    spec.memory = _WORKING_MEMORY
    for number, shape in enumerate(shapes):
        geom_type = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.type.upper()}")
        geom = spec.worldbody.add_geom(type=geom_type, mass=0)
        if shape.mesh:
            mesh = spec.add_mesh(name=str(number), uservert=hull_corners(shape).ravel())
            geom.meshname = mesh.name
        else:
            geom.size[: len(shape.size)] = shape.size
    return spec.compile()


def hull_corners(shape: Shape) -> Array:
    """Return the corners of a mesh's convex hull.

    A flat mesh gets a thickness, since MuJoCo needs a volume.
    """
    from scipy.spatial import ConvexHull

    vertices = shape.mesh.triangles[0] if shape.mesh else np.zeros((1, 3))
    if len(vertices) < 4 or _least_extent(vertices) < _FLAT:
        offsets = _PADDING * np.vstack([np.eye(3), -np.eye(3)])
        vertices = (vertices[:, None] + offsets).reshape(-1, 3)
    return vertices[ConvexHull(vertices).vertices]


def _least_extent(vertices: Array) -> float:
    return float(np.linalg.svd(vertices - vertices.mean(axis=0), compute_uv=False).min())
