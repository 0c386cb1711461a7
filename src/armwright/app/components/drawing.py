"""An arm as the 3D view draws it: shapes where it has them, and sticks where it does not."""

from __future__ import annotations

import base64
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from armwright.app.components.stand_in_shapes import obstacle_shape, part_shapes
from armwright.compiler.flat import FlatKernel
from armwright.description import transforms
from armwright.description.model import Description, Link
from armwright.description.obstacles import Obstacle
from armwright.description.shapes import Shape
from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.motion import Part
from armwright.type_aliases import Array, Json

_SAMPLE_POSES = 30  # How many poses are tried, to estimate the arm's reach.


class _Point(NamedTuple):
    """A link's index, and a position in that link's frame."""

    link: int
    position: list[float]


class Drawing:
    """An arm as the browser draws it. Making one reads its meshes, which may be slow.

    Args:
        arm: The arm.
        obstacles: What stands around it. The default is the arm's own obstacles.
        parts: The parts that its tool may hold, by name.

    Attributes:
        size: The arm's reach, in its unit of length.
        home: The joint values of its pose `home`, or else those nearest to zero.
        missing_meshes: The meshes that were not found, as the description names them.
        unreadable_meshes: What is wrong with each of the others that can't be drawn.
        scene: The links, the sticks, the obstacles and the parts, as `view.js` takes them.
    """

    def __init__(
        self,
        arm: Arm,
        obstacles: Sequence[Obstacle] | None = None,
        parts: Mapping[str, Part] | None = None,
    ) -> None:
        description = description_of(arm)
        names = [link.name for link in description.links]
        self.arm = arm

        def transposed_poses(_program: object, q: Array) -> list[Array]:
            return [arm.pose(q, name).T for name in names]

        self._poses = FlatKernel(transposed_poses, len(arm.joint_names))
        origins = np.array([self.link_origins(q) for q in description.sample_poses(_SAMPLE_POSES)])
        distances_from_base = np.linalg.norm(origins - origins[:, :1], axis=-1)
        self.size = float(distances_from_base.max()) or 1.0
        self.home = arm.poses.get("home", np.clip(0, *arm.range.T))
        self.missing_meshes = _missing_meshes(description.links)
        self.unreadable_meshes: dict[str, InputError] = {}
        self.scene = self._build_scene(description)
        self.scene["obstacles"] = [
            _obstacle_data(obstacle, base=origins[0, 0], reach=self.size)
            for obstacle in (description.obstacles if obstacles is None else obstacles)
        ]
        self.scene["parts"] = [
            {"name": name, "shapes": [_shape_data(shape) for shape in part_shapes(part, self.size)]}
            for name, part in (parts or {}).items()
        ]

    def link_origins(self, q: Array) -> Array:
        """Return the origin of each link in the world, one to a row."""
        return np.nan_to_num(self._poses(q)).reshape(-1, 16)[:, 12:15]

    def poses(self, q: Array) -> list[float]:
        """Return the 4x4 pose of each link in the world, column by column."""
        return np.nan_to_num(self._poses(q)).round(6).tolist()

    def _build_scene(self, description: Description) -> dict[str, Json]:
        """Return the data from which `view.js` builds the arm.

        A link is "bare" if its shapes do not show its body, which is then drawn as sticks.
        """
        names = [link.name for link in description.links]
        shapes: dict[str, list[Shape]] = {}
        incomplete: set[str] = set()
        for link in description.links:
            shapes[link.name], is_complete = self._drawable_shapes(link)
            if not is_complete:
                incomplete.add(link.name)
        with_shapes = {name for name in names if shapes[name]}
        tool = description.link(description.tool)
        if tool.joint is None and not tool.visual:  # It does not show the link that it is on.
            with_shapes.discard(tool.name)
        solid_bodies = {description.body_of(name) for name in with_shapes}
        solid_bodies -= {description.body_of(name) for name in incomplete}
        bare = {name for name in names if description.body_of(name) not in solid_bodies}
        _, gravity_y, gravity_z = description.gravity
        return {
            "size": self.size,
            "up": "y" if abs(gravity_y) > abs(gravity_z) else "z",
            "tool": names.index(self.arm.tool),
            "links": [
                {
                    "name": link.name,
                    "shapes": [_shape_data(shape) for shape in shapes[link.name]],
                    "joint": _joint_data(link),
                    "bare": link.name in bare,
                }
                for link in description.links
            ],
            "sticks": _sticks(description, bare) + _end_sticks(description, incomplete),
        }

    def _drawable_shapes(self, link: Link) -> tuple[list[Shape], bool]:
        """Return a link's visual or else its collision shapes, and whether that is all of them."""
        partial: list[list[Shape]] = []
        for shapes in filter(None, (link.visual, link.collision)):
            drawable = [shape for shape in shapes if self._can_draw(shape)]
            if len(drawable) == len(shapes):
                return drawable, True
            partial.append(drawable)
        return max(partial, key=len, default=[]), not partial

    def _can_draw(self, shape: Shape) -> bool:
        """Return whether a shape can be drawn, and note its mesh's error if it has one."""
        if shape.mesh is None:
            return True
        if shape.is_missing:
            return False
        try:
            shape.mesh.triangles  # noqa: B018
        except InputError as error:
            self.unreadable_meshes[shape.mesh.reference] = error
            return False
        return True


def _missing_meshes(links: tuple[Link, ...]) -> list[str]:
    shapes = [shape for link in links for shape in (*link.visual, *(link.collision or ()))]
    references = [shape.mesh.reference for shape in shapes if shape.mesh and shape.is_missing]
    return list(dict.fromkeys(references))


def _shape_data(shape: Shape) -> Json:
    mesh = None
    if shape.mesh:
        vertices, faces = shape.mesh.triangles
        mesh = [_base64(vertices, "<f4"), _base64(faces, "<u4")]
    return {
        "type": shape.type,
        "size": list(map(float, shape.size)),
        "pose": _column_major(shape.X_LS),
        "mesh": mesh,
        "rgba": list(map(float, shape.rgba)) if shape.rgba else None,
    }


def _obstacle_data(obstacle: Obstacle, base: Array, reach: float) -> Json:
    return {
        "name": obstacle.name,
        "shape": _shape_data(obstacle_shape(obstacle.shape, base, reach)),
        "endless": obstacle.shape.type == "plane",
    }


def _joint_data(link: Link) -> Json:
    if link.joint is None:
        return None
    return {
        "type": link.joint.type,
        "pose": _column_major(np.linalg.inv(link.after) @ transforms.z_onto(link.joint.axis)),
    }


def _sticks(description: Description, bare: set[str]) -> list[Json]:
    """Return sticks from the origin of each link's parent, through its joint, to its origin."""
    names = [link.name for link in description.links]
    sticks: list[Json] = []
    for child, link in enumerate(description.links):
        if link.parent is None:
            continue
        parent = names.index(link.parent)
        X_LJ = np.linalg.inv(link.after)
        corner = X_LJ @ [0, 0, link.after[2, 3], 1]  # A DH link goes along z first.
        points = [
            _Point(parent, [0.0, 0.0, 0.0]),
            _Point(parent, link.before[:3, 3].tolist()),
            _Point(child, X_LJ[:3, 3].tolist()),
            _Point(child, corner[:3].tolist()),
            _Point(child, [0.0, 0.0, 0.0]),
        ]
        for start, end in itertools.pairwise(points):
            if start != end:
                sticks.append(_stick(start, end, is_bare=names[end.link] in bare))
    return sticks


def _end_sticks(description: Description, incomplete: set[str]) -> list[Json]:
    """Return a stick for each end link that lacks a shape.

    Such a link has no next joint, so its stick is centred on its centre of mass.
    """
    parents = {link.parent for link in description.links}
    sticks: list[Json] = []
    for i, link in enumerate(description.links):
        if link.name in incomplete and link.name not in parents and link.inertia:
            origin = _Point(i, [0.0, 0.0, 0.0])
            far_end = _Point(i, (2 * link.inertia.com).tolist())
            sticks.append(_stick(origin, far_end, is_bare=True))
    return sticks


def _stick(start: _Point, end: _Point, *, is_bare: bool) -> Json:
    """Return one stick's data. A bare stick stands in for a body that its shapes do not show."""
    return {"ends": [(start.link, start.position), (end.link, end.position)], "bare": is_bare}


def _column_major(pose: Array) -> list[float]:
    return pose.T.ravel().tolist()


def _base64(array: Array, kind: str) -> str:
    return base64.b64encode(np.ascontiguousarray(array, kind).tobytes()).decode()
