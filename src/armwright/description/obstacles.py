"""Fixed solids that the arm must keep clear of, and how a study or an arm file lists them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from armwright.description.shape_keys import SHAPE_KEYS, read_placement, read_shape
from armwright.description.shapes import Mesh, Shape
from armwright.errors import Place, folded, match, quoted
from armwright.files.reading import is_file, missing_file
from armwright.parsing import units
from armwright.parsing.entry import Entry

MAX_OBSTACLES = 200
MAX_TRIANGLES = 200_000
"""The most that the meshes of one list of obstacles may have in all."""

_FARTHEST_VERTEX = 1e6  # In metres.
_OWN_KEYS = ("name", "ignore")
_KEYS_BY_TYPE = {**SHAPE_KEYS, "plane": ("xyz", "rpy"), "mesh": ("file", "scale", "xyz", "rpy")}


@dataclass(frozen=True, eq=False)
class Obstacle:
    """A solid that is fixed in the world."""

    name: str
    shape: Shape
    """Its `X_LS` is in the world. A "plane" has no size, and is solid on its side of -z."""
    ignored_links: tuple[str, ...] = ()
    """The links that may touch it at any time."""
    place: Place = field(default_factory=Place)


def read_obstacles(entry: Entry, links: Mapping[str, str], folder: Path) -> tuple[Obstacle, ...]:
    """Read a list of obstacles.

    Args:
        entry: The list, which may be absent.
        links: The name of each of the arm's links, by its own name and by its joint's.
        folder: Where the paths of meshes start.
    """
    items = entry.items()
    if len(items) > MAX_OBSTACLES:
        raise entry.error(f"lists {len(items)} obstacles", f"Keep to {MAX_OBSTACLES}.")
    obstacles: dict[str, Obstacle] = {}
    triangles = 0
    for item in items:
        obstacle = _read_obstacle(item, links, folder)
        if obstacle.shape.mesh is not None:
            triangles += len(obstacle.shape.mesh.triangles[1])
        if triangles > MAX_TRIANGLES:
            raise item.child("file").error(
                f"brings the obstacles' meshes to {triangles:,} triangles",
                f"Export them more coarsely, with at most {MAX_TRIANGLES:,} in all.",
            )
        if match(obstacle.name, obstacles):
            raise item.error(
                f"there is already an obstacle named {quoted(obstacle.name)}", "Rename one."
            )
        obstacles[obstacle.name] = obstacle
    return tuple(obstacles.values())


def merged_obstacles(
    earlier: Iterable[Obstacle], later: Iterable[Obstacle]
) -> tuple[Obstacle, ...]:
    """Return both lists as one. A later obstacle replaces an earlier one of the same name."""
    by_name = {folded(obstacle.name): obstacle for obstacle in (*earlier, *later)}
    return tuple(by_name.values())


def _read_obstacle(entry: Entry, links: Mapping[str, str], folder: Path) -> Obstacle:
    entry.mapping()  # This refuses anything but a mapping.
    kind = entry.child("type").required("box").choice(_KEYS_BY_TYPE, what="shape")
    keys = entry.fields((*_OWN_KEYS, "type", *_KEYS_BY_TYPE[kind]))
    if kind == "plane":
        shape = Shape(kind, X_LS=read_placement(keys["xyz"], keys["rpy"]))
    elif kind == "mesh":
        mesh = _read_mesh(keys["file"], keys["scale"], folder)
        shape = Shape(kind, X_LS=read_placement(keys["xyz"], keys["rpy"]), mesh=mesh)
    else:
        shape = read_shape(entry, other_keys=_OWN_KEYS)
    ignored = [links[item.choice(links, what="link")] for item in keys["ignore"].one_or_more()]
    return Obstacle(keys["name"].required("table").text(), shape, tuple(ignored), entry.place)


def _read_mesh(file: Entry, scale: Entry, folder: Path) -> Mesh:
    """Return a mesh that has been read, since an obstacle that is left out could be hit."""
    path = folder / file.required("fixture.stl").text()
    if not is_file(path):
        raise missing_file(path, file.place)
    if isinstance(scale.value, list):
        scale.vector(units.NUMBER, 3)  # This refuses anything but three numbers.
    factors = [item.positive(units.NUMBER) for item in scale.one_or_more()] or [1.0]
    mesh = Mesh(file.text(), path, scale=tuple(np.broadcast_to(factors, 3).tolist()))
    vertices, _ = mesh.triangles
    if not (abs(vertices) < _FARTHEST_VERTEX).all():
        raise file.error(
            f"has a vertex that is not a number, or is over {_FARTHEST_VERTEX:,.0f} m out",
            "Export it again, or give a `scale` that makes it metres.",
        )
    return mesh
