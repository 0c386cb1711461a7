"""The meshes that a description names, and where each missing one could be put."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from armwright.description.loose_xml import parse_loose_xml
from armwright.description.model import MAX_SIZE, Description
from armwright.description.package_paths import PathFinder
from armwright.description.reader import read_description
from armwright.errors import InputError
from armwright.files.reading import is_file, read_bytes


class NamedMesh(NamedTuple):
    """A mesh that a description names."""

    reference: str
    """As the description writes it, such as `package://kit/meshes/base.stl`."""
    collides: bool
    """False if it is known to be for drawing alone."""
    free_place: Path | None
    """If it is missing, a path at which the description would find it."""


def named_meshes(path: Path, folder: Path) -> list[NamedMesh]:
    """Return an arm's meshes, even those of an MJCF file that can't be loaded without them.

    Args:
        path: An arm's file, of any kind.
        folder: A folder above it. A mesh's free place is in the same entry of that folder as its
            description, so that no other arm finds it by chance.

    Raises:
        InputError: If the arm can't be loaded, and is not MJCF.
    """
    try:
        description = read_description(path)
    except InputError as error:
        source = Path(error.file or path)
        references = _mjcf_references(source)
        if not references:
            raise
    else:
        source = description.files[-1]
        references = _mjcf_references(source) or _link_references(description)
    source = source.resolve()
    if not source.is_relative_to(folder):  # A bundled arm.
        return []
    home = folder.joinpath(*source.parent.relative_to(folder).parts[:1])
    finder = PathFinder(source)
    return [
        NamedMesh(reference, collides, finder.free_place(reference, home))
        for reference, collides in references.items()
    ]


def _link_references(description: Description) -> dict[str, bool]:
    """Return whether each mesh of the links collides, by its reference."""
    visual = [shape for link in description.links for shape in link.visual]
    collision = [shape for link in description.links for shape in link.collision or ()]
    drawn = {shape.mesh.reference: False for shape in visual if shape.mesh}
    return drawn | {shape.mesh.reference: True for shape in collision if shape.mesh}


def _mjcf_references(path: Path) -> dict[str, bool]:
    """Return the same for an MJCF file, and nothing for a file of another kind.

    Every mesh counts as colliding, since any of them may give a body its mass.
    """
    if path.suffix.casefold() not in (".xml", ".mjcf", ".urdf") or not is_file(path):
        return {}
    root, _ = parse_loose_xml(read_bytes(path, MAX_SIZE), str(path))
    if root.tag != "mujoco":
        return {}
    from armwright.description.mjcf_compiler import mesh_references

    return dict.fromkeys(mesh_references(path, root), True)
