"""An arm in 3D."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from nicegui import ui

from armwright.compiler import Array, FlatKernel
from armwright.description import Link, Shape, transforms
from armwright.lab.canvas import Canvas
from armwright.mechanics import Arm, description_of
from armwright.parsing import InputError


class Drawing:
    """An arm as the browser draws it. Making one reads its meshes, which may be slow."""

    def __init__(self, arm: Arm) -> None:
        self.arm, description = arm, description_of(arm)
        links, names = description.links, [link.name for link in description.links]
        self._poses = FlatKernel(
            lambda _, q: [arm.pose(q, name).T for name in names], len(arm.joint_names)
        )
        places = np.array([self.places(q) for q in description.sample_poses(30)])
        self.size = float(np.linalg.norm(places - places[:, :1], axis=-1).max()) or 1.0
        self.home = arm.poses.get("home", np.clip(0, *arm.range.T))
        self.scene: dict[str, Any] = {
            "size": self.size,
            "up": "y" if abs(description.gravity[1]) > abs(description.gravity[2]) else "z",
            "tool": names.index(arm.tool),
            "links": [{"shapes": _shapes(link), "joint": _joint(link)} for link in links],
            "sticks": [stick for i, link in enumerate(links) for stick in _sticks(i, link, names)],
        }

    def places(self, q: Array) -> Array:
        return np.nan_to_num(self._poses(q)).reshape(-1, 16)[:, 12:15]

    def poses(self, q: Array) -> list[float]:
        return np.nan_to_num(self._poses(q)).round(6).tolist()


class View(ui.element, component="view.js"):
    def __init__(self) -> None:
        super().__init__()
        self.drawing: Drawing | None = None
        self._last: Any = None
        self.classes("view")

    def show(
        self,
        drawing: Drawing,
        q: Array,
        canvas: Canvas | None = None,
        passing: Iterable[Array] = (),
    ) -> None:
        """The view is fitted to hold the arm at the joint values in `passing` too."""
        self.drawing, self._last = drawing, None
        self.props["passed"] = [
            place for each in passing for place in drawing.places(each).tolist()
        ]
        self.props.update(
            arm=drawing.scene, start=drawing.poses(q), canvas=canvas and _surface(canvas)
        )
        self.update()

    def pose(self, q: Array, spray: tuple[float, ...] | None = None) -> None:
        """`spray` is the cone's height, width and length, and whether the gun is on."""
        if self.drawing and (state := (self.drawing.poses(q), spray)) != self._last:
            self._last = state
            self.run_method("pose", *state)


def _shapes(link: Link) -> list[dict[str, Any]]:
    for shapes in (link.visual, link.collision or ()):
        if found := [drawn for shape in shapes if (drawn := _shape(shape))]:
            return found
    return []


def _shape(shape: Shape) -> dict[str, Any] | None:
    with contextlib.suppress(InputError):
        mesh = shape.mesh and [
            _packed(x, kind) for x, kind in zip(shape.mesh.triangles, ("<f4", "<u4"), strict=True)
        ]
        size, rgba = list(map(float, shape.size)), shape.rgba and list(map(float, shape.rgba))
        return {
            "type": shape.type,
            "size": size,
            "pose": _flat(shape.X_LS),
            "mesh": mesh,
            "rgba": rgba,
        }
    return None


def _joint(link: Link) -> dict[str, Any] | None:
    if link.joint is None:
        return None
    return {
        "type": link.joint.type,
        "pose": _flat(np.linalg.inv(link.after) @ transforms.z_onto(link.joint.axis)),
    }


def _sticks(i: int, link: Link, names: list[str]) -> list[Any]:
    """From its parent's origin through the joint to its own: pairs of a link and a point on it."""
    if link.parent is None:
        return []
    parent, X_LJ = names.index(link.parent), np.linalg.inv(link.after)
    corner = X_LJ @ [0, 0, link.after[2, 3], 1]  # A DH link goes along z first.
    points = [
        (parent, np.zeros(3)),
        (parent, link.before[:3, 3]),
        (i, X_LJ[:3, 3]),
        (i, corner[:3]),
        (i, np.zeros(3)),
    ]
    ends = [[frame, point.tolist()] for frame, point in points]
    return [ends[k : k + 2] for k in range(4) if ends[k] != ends[k + 1]]


def _surface(canvas: Canvas) -> list[list[float]]:
    """A grid of points, top row first."""
    count, (left, bottom), (width, height) = (
        2 if canvas.shape == "flat" else 25,
        canvas.position,
        canvas.size,
    )
    u, v = np.linspace(left, left + width, count), np.linspace(bottom + height, bottom, count)
    return canvas.point(u[None], v[:, None]).reshape(-1, 3).round(5).tolist()


def _flat(pose: Array) -> list[float]:
    return pose.T.ravel().tolist()


def _packed(array: Array, kind: str) -> str:
    return base64.b64encode(np.ascontiguousarray(array, kind).tobytes()).decode()
