"""An arm as the 3D view draws it: shapes where it has them, and sticks where it does not."""

from __future__ import annotations

import base64
import itertools
from typing import Any, TypedDict

import numpy as np

from armwright.compiler.flat import FlatKernel
from armwright.description import transforms
from armwright.description.model import Description, Link
from armwright.description.shapes import Shape
from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.mechanics.parts import description_of
from armwright.type_aliases import Array


class _Stick(TypedDict):
    ends: list[tuple[int, list[float]]]
    """Each is a link's index and a point in that link's frame."""
    bare: bool
    """Whether it stands in for a body that its shapes do not show."""


class Drawing:
    """An arm as the browser draws it. Making one reads its meshes, which may be slow.

    Attributes:
        size: The arm's reach, in its unit of length.
        home: The joint values of its pose `home`, or else those nearest to zero.
        missing_meshes: The meshes that were not found, as the description names them.
        unreadable_meshes: What is wrong with each of the others that can't be drawn.
    """

    def __init__(self, arm: Arm) -> None:
        description = description_of(arm)
        links = description.links
        names = [link.name for link in links]
        self.arm = arm
        self._poses = FlatKernel(
            lambda _, q: [arm.pose(q, name).T for name in names], len(arm.joint_names)
        )
        link_origins = np.array([self.link_origins(q) for q in description.sample_poses(30)])
        self.size = float(np.linalg.norm(link_origins - link_origins[:, :1], axis=-1).max()) or 1.0
        self.home = arm.poses.get("home", np.clip(0, *arm.range.T))
        self.missing_meshes = _missing_meshes(links)
        self.unreadable_meshes: dict[str, InputError] = {}

        shapes: dict[str, list[Shape]] = {}
        incomplete: set[str] = set()
        for link in links:
            shapes[link.name], is_complete = self._drawable_shapes(link)
            if not is_complete:
                incomplete.add(link.name)
        solid_bodies = {description.body_of(name) for name in names if shapes[name]}
        solid_bodies -= {description.body_of(name) for name in incomplete}
        bare = {name for name in names if description.body_of(name) not in solid_bodies}
        self.scene: dict[str, Any] = {
            "size": self.size,
            "up": "y" if abs(description.gravity[1]) > abs(description.gravity[2]) else "z",
            "tool": names.index(arm.tool),
            "links": [
                {
                    "shapes": [_shape_data(shape) for shape in shapes[link.name]],
                    "joint": _joint_data(link),
                    "bare": link.name in bare,
                }
                for link in links
            ],
            "sticks": _sticks(description, bare) + _end_sticks(description, incomplete),
        }

    def link_origins(self, q: Array) -> Array:
        """The origin of each link in the world, one to a row."""
        return np.nan_to_num(self._poses(q)).reshape(-1, 16)[:, 12:15]

    def poses(self, q: Array) -> list[float]:
        """The 4x4 pose of each link in the world, column by column."""
        return np.nan_to_num(self._poses(q)).round(6).tolist()

    def _drawable_shapes(self, link: Link) -> tuple[list[Shape], bool]:
        """A link's visual shapes or else its collision shapes, and whether none is left out."""
        partial: list[list[Shape]] = []
        for shapes in filter(None, (link.visual, link.collision)):
            drawable = [shape for shape in shapes if self._can_draw(shape)]
            if len(drawable) == len(shapes):
                return drawable, True
            partial.append(drawable)
        return max(partial, key=len, default=[]), not partial

    def _can_draw(self, shape: Shape) -> bool:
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


def _shape_data(shape: Shape) -> dict[str, Any]:
    mesh = None
    if shape.mesh:
        vertices, faces = shape.mesh.triangles
        mesh = [_base64(vertices, "<f4"), _base64(faces, "<u4")]
    return {
        "type": shape.type,
        "size": list(map(float, shape.size)),
        "pose": _column_major(shape.X_LS),
        "mesh": mesh,
        "rgba": shape.rgba and list(map(float, shape.rgba)),
    }


def _joint_data(link: Link) -> dict[str, Any] | None:
    if link.joint is None:
        return None
    return {
        "type": link.joint.type,
        "pose": _column_major(np.linalg.inv(link.after) @ transforms.z_onto(link.joint.axis)),
    }


def _sticks(description: Description, bare: set[str]) -> list[_Stick]:
    """From the origin of each link's parent, through its joint, to its own origin."""
    names = [link.name for link in description.links]
    sticks = []
    for child, link in enumerate(description.links):
        if link.parent is None:
            continue
        parent = names.index(link.parent)
        X_LJ = np.linalg.inv(link.after)
        corner = X_LJ @ [0, 0, link.after[2, 3], 1]  # A DH link goes along z first.
        points = [
            (parent, [0.0, 0.0, 0.0]),
            (parent, link.before[:3, 3].tolist()),
            (child, X_LJ[:3, 3].tolist()),
            (child, corner[:3].tolist()),
            (child, [0.0, 0.0, 0.0]),
        ]
        for start, end in itertools.pairwise(points):
            if start != end:
                sticks.append(_Stick(ends=[start, end], bare=names[end[0]] in bare))
    return sticks


def _end_sticks(description: Description, incomplete: set[str]) -> list[_Stick]:
    """A last link has no next joint to reach for, so its stick is centred on its mass."""
    parents = {link.parent for link in description.links}
    sticks = []
    for i, link in enumerate(description.links):
        if link.name in incomplete and link.name not in parents and link.inertia:
            far_end = (2 * link.inertia.com).tolist()
            sticks.append(_Stick(ends=[(i, [0.0, 0.0, 0.0]), (i, far_end)], bare=True))
    return sticks


def _column_major(pose: Array) -> list[float]:
    return pose.T.ravel().tolist()


def _base64(array: Array, kind: str) -> str:
    return base64.b64encode(np.ascontiguousarray(array, kind).tobytes()).decode()
