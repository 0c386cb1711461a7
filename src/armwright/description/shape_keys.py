"""The keys of an arm file that place things: a frame's offset, and collision shapes."""

from __future__ import annotations

import numpy as np

from armwright.description import transforms
from armwright.description.angles import read_angle
from armwright.description.shapes import Shape, shape_between
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.type_aliases import Array

SHAPE_KEYS = {
    "capsule": ("radius", "from", "to"),
    "cylinder": ("radius", "from", "to"),
    "sphere": ("radius", "xyz"),
    "box": ("size", "xyz", "rpy"),
}


def read_placement(xyz: Entry, rpy: Entry) -> Array:
    """Return the transform for a position and a roll, pitch and yaw. Either may be absent."""
    if rpy:
        rpy.vector(units.ANGLE, 3)  # This refuses anything but three angles.
    position = _read_point(xyz)
    angles = [read_angle(item) for item in rpy.items()] if rpy else [0.0, 0.0, 0.0]
    return transforms.from_xyz_rpy(position, angles)


def read_shapes(entry: Entry) -> tuple[Shape, ...] | None:
    """Return the shapes, or None if the key is absent. An empty list means nothing collides."""
    return tuple(map(read_shape, entry.items())) if entry else None


def read_shape(entry: Entry, other_keys: tuple[str, ...] = ()) -> Shape:
    """Read one shape, from a mapping that may hold some other keys too."""
    entry.mapping()  # This refuses anything but a mapping.
    kind = entry.child("type").required("capsule").choice(SHAPE_KEYS, what="shape")
    keys = entry.fields(("type", *SHAPE_KEYS[kind], *other_keys))
    if kind == "box":
        keys["size"].required("[0.1, 0.1, 0.1]").vector(units.LENGTH, 3)
        halves = tuple(edge.positive(units.LENGTH) / 2 for edge in keys["size"].items())
        return Shape(kind, halves, read_placement(keys["xyz"], keys["rpy"]))
    radius = keys["radius"].required("40 mm").positive(units.LENGTH)
    if kind == "sphere":
        return Shape(kind, (radius,), transforms.translation(_read_point(keys["xyz"])))
    if not keys["from"]:
        keys["to"].required("[0.3, 0, 0]")
    return shape_between(kind, _read_point(keys["from"]), _read_point(keys["to"]), radius)


def _read_point(entry: Entry) -> Array:
    return np.array(entry.vector(units.LENGTH, 3)) if entry else np.zeros(3)
