"""The keys of an arm file that place things: a frame's offset, and collision shapes."""

from __future__ import annotations

import numpy as np

from armwright.description import transforms
from armwright.description.joint_keys import angle
from armwright.description.shapes import Shape, between
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.type_aliases import Array

_KEYS = {
    "capsule": ("radius", "from", "to"),
    "cylinder": ("radius", "from", "to"),
    "sphere": ("radius", "xyz"),
    "box": ("size", "xyz", "rpy"),
}


def placement(xyz: Entry, rpy: Entry) -> Array:
    if rpy:
        rpy.vector(units.ANGLE, 3)
    return transforms.from_xyz_rpy(
        _point(xyz), [angle(item) for item in rpy.items()] or np.zeros(3)
    )


def read_shapes(entry: Entry) -> tuple[Shape, ...] | None:
    """None if the key is absent. An empty list says that there is nothing to collide."""
    return tuple(map(_shape, entry.items())) if entry else None


def _shape(entry: Entry) -> Shape:
    entry.mapping()
    kind = entry.child("type").required("capsule").choice(_KEYS, what="shape")
    keys = entry.fields(("type", *_KEYS[kind]))
    if kind == "box":
        keys["size"].required("[0.1, 0.1, 0.1]").vector(units.LENGTH, 3)
        halves = tuple(edge.size(units.LENGTH, zero=False) / 2 for edge in keys["size"].items())
        return Shape(kind, halves, placement(keys["xyz"], keys["rpy"]))
    radius = keys["radius"].required("40 mm").size(units.LENGTH, zero=False)
    if kind == "sphere":
        return Shape(kind, (radius,), transforms.translation(_point(keys["xyz"])))
    if not keys["from"]:
        keys["to"].required("[0.3, 0, 0]")
    return between(kind, _point(keys["from"]), _point(keys["to"]), radius)


def _point(entry: Entry) -> Array:
    return np.array(entry.vector(units.LENGTH, 3)) if entry else np.zeros(3)
