"""The solids that stand for a link, in drawings and in collision checks."""

from __future__ import annotations

import contextlib
import functools
import io
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from armwright.description import transforms
from armwright.errors import InputError, Place
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.type_aliases import Array

MAX_MESH_SIZE = 200 * MEGABYTE
_FORMATS = ("stl", "obj", "dae")


@dataclass(frozen=True, eq=False)
class Mesh:
    """A surface that a description names. It is read when first needed."""

    reference: str
    """Its name, as the description writes it."""
    path: Path | None = None
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    given: tuple[Array, Array] | None = None
    """Its vertices and faces, if they come from MuJoCo instead of from a file."""
    is_stand_in: bool = False
    """Whether the file was found by its name alone, in a package other than the one named."""

    @property
    def is_missing(self) -> bool:
        return self.path is None and self.given is None

    def __getstate__(self) -> dict[str, object]:
        """Include the triangles in a pickle, for a process that can't see the file."""
        with contextlib.suppress(InputError):
            self.triangles  # noqa: B018
        return vars(self)

    @functools.cached_property
    def triangles(self) -> tuple[Array, Array]:
        """The vertices in metres, and three of their indices for each face."""
        if self.given is not None:
            return self.given
        if self.path is None:
            raise Place().error(
                f"the mesh '{self.reference}' was not found", "Put it beside the arm."
            )
        vertices, faces = read_mesh(self.path)
        if np.prod(self.scale) < 0:  # A mirror image would have its faces inside out.
            faces = faces[:, ::-1]
        return vertices * self.scale, faces


def read_mesh(path: Path) -> tuple[Array, Array]:
    """Return the vertices and the faces of an STL, OBJ or DAE file.

    As in RViz, a DAE's unit counts and its up axis does not.
    """
    import trimesh

    kind = path.suffix.casefold().lstrip(".")
    place = Place(str(path))
    if kind not in _FORMATS:
        raise place.error(
            "is not a kind of mesh that Armwright reads", "Save it as STL, OBJ or DAE."
        )
    content = read_bytes(path, MAX_MESH_SIZE)
    if kind == "dae" and b"<!ENTITY" in content:
        raise place.error("declares an XML entity", "Export it again.")
    try:
        scene = trimesh.load_scene(io.BytesIO(content), kind, skip_materials=True)
        metres = trimesh.units.unit_conversion(scene.units, "meters") if scene.units else 1.0
        mesh = scene.to_mesh()
        vertices = metres * np.array(mesh.vertices)
        faces = np.array(mesh.faces)
    except Exception as error:  # trimesh passes on whatever its parsers raise.
        raise place.error(
            f"is not a sound {kind.upper()} file ({error})", "Export it again."
        ) from None
    if not len(faces):
        raise place.error("holds no triangles", "Export it again, or fetch it if it is in Git LFS.")
    return vertices, faces


@dataclass(frozen=True, eq=False)
class Shape:
    """A solid centred on X_LS in its link.

    `size` is as in MuJoCo: a sphere's radius; the radius and half the length along z of a
    capsule or cylinder; three half sizes of a box or ellipsoid; nothing for a mesh.
    """

    type: str
    size: tuple[float, ...] = ()
    X_LS: Array = field(default_factory=transforms.identity)
    mesh: Mesh | None = None
    rgba: tuple[float, ...] | None = None

    @property
    def is_missing(self) -> bool:
        return self.mesh is not None and self.mesh.is_missing


def shape_between(kind: str, start: Array, end: Array, radius: float) -> Shape:
    """Return a capsule or a cylinder between two points, or a sphere if the points coincide."""
    middle = transforms.translation((start + end) / 2)
    length = float(np.linalg.norm(end - start))
    if length == 0:
        return Shape("sphere", (radius,), middle)
    return Shape(kind, (radius, length / 2), middle @ transforms.z_onto((end - start) / length))
