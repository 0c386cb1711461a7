"""Fixed solids that the arm must keep clear of, and how a study or an arm file lists them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from armwright.description.shape_keys import SHAPE_KEYS, read_placement, read_shape
from armwright.description.shapes import Mesh, Shape
from armwright.errors import Place, folded, match, quoted
from armwright.files.reading import is_file, missing_file
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.type_aliases import Array, Scalar

MAX_OBSTACLES = 200
MAX_TRIANGLES = 200_000
"""The most that the meshes of one list of obstacles may have in all."""

MAX_SURFACES = 16
"""The most obstacles that may have `contact`."""

_FARTHEST_VERTEX = 1e6  # In metres.
_OWN_KEYS = ("name", "ignore", "contact")
_KEYS_BY_TYPE = {**SHAPE_KEYS, "plane": ("xyz", "rpy"), "mesh": ("file", "scale", "xyz", "rpy")}


@dataclass(frozen=True, eq=False)
class Contact:
    """How an obstacle pushes back on the tool's tip. The numbers may be traced."""

    stiffness: Scalar
    """In N/m."""
    damping: Scalar = 0.0
    """In N s/m."""
    friction: Scalar = 0.0
    """Coulomb's coefficient."""


@dataclass(frozen=True, eq=False)
class Obstacle:
    """A solid that is fixed in the world."""

    name: str
    shape: Shape
    """Its `X_LS` is in the world. A "plane" has no size, and is solid on its side of -z."""
    ignored_links: tuple[str, ...] = ()
    """The links that may touch it at any time."""
    place: Place = field(default_factory=Place)
    contact: Contact | None = None
    """With this, it is a surface that the tool's tip may press on."""
    varied_position: Array | None = None
    """Its position in a batch that varies it: traced, or with a row for each run.

    The shape then stays where the setup's own run has it.
    """

    @property
    def position(self) -> Array:
        """Where its shape's own origin is in the world, in m."""
        return self.shape.X_LS[:3, 3] if self.varied_position is None else self.varied_position

    def moved_to(self, position: Array) -> Obstacle:
        """Return the obstacle at a position, which may be traced or have a row for each run."""
        if position.dtype.hasobject or position.ndim > 1:
            return replace(self, varied_position=position)
        X_LS = self.shape.X_LS.copy()
        X_LS[:3, 3] = position
        return replace(self, shape=replace(self.shape, X_LS=X_LS), varied_position=None)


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
    name = keys["name"].required("table").text()
    contact = _read_contact(keys["contact"], shape)
    return Obstacle(name, shape, tuple(ignored), entry.place, contact)


def _read_contact(entry: Entry, shape: Shape) -> Contact | None:
    if not entry:
        return None
    if shape.mesh is not None:
        raise entry.error(
            "a mesh can't have `contact`",
            "Describe the face that the tool presses on as a box, a cylinder, a capsule, a sphere "
            "or a plane.",
        )
    if not isinstance(entry.value, dict):
        raise entry.error(
            f"expected the keys of a contact, not {quoted(str(entry))}",
            "Write {stiffness: 2e4 N/m, damping: 20 N s/m, friction: 0.3}.",
        )
    keys = entry.fields(("stiffness", "damping", "friction"))
    return Contact(
        stiffness=keys["stiffness"].required("2e4 N/m").positive(units.STIFFNESS),
        damping=keys["damping"].non_negative(units.DAMPING),
        friction=keys["friction"].non_negative(units.NUMBER),
    )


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
