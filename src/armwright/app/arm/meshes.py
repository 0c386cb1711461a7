"""Copying uploaded meshes to where an arm's description looks for them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

from armwright.app.arm.uploads import Upload
from armwright.app.workspace import Workspace
from armwright.description.named_meshes import NamedMesh, named_meshes

_SUFFIXES = (".stl", ".obj", ".dae", ".msh")


def mesh_files(upload: Upload) -> list[PurePosixPath]:
    return [path for path in upload.paths if path.suffix.lower() in _SUFFIXES]


def add_meshes(workspace: Workspace, name: str, upload: Upload) -> tuple[int, list[str]]:
    """Copy in those of an arm's missing meshes that an upload has. No file is replaced.

    A wrong mesh could pass a collision check, so a file is used only where no other fits as well.

    Args:
        workspace: The working folder.
        name: The arm's file in it.
        upload: The files to choose from.

    Returns:
        How many meshes were added, and the missing ones whose file was ambiguous.
    """
    meshes = named_meshes(workspace.path(name), workspace.folder)
    candidates, ambiguous = _match_files(meshes, mesh_files(upload))
    added = set()
    for mesh, paths in candidates.items():
        longest = max(_match_length(mesh, path) for path in paths)
        best_paths = [path for path in paths if _match_length(mesh, path) == longest]
        if len(best_paths) > 1:
            ambiguous.add(mesh)
        elif mesh.free_place and not mesh.free_place.exists():
            workspace.add(str(mesh.free_place), (upload.folder / best_paths[0]).read_bytes())
            added.add(mesh)
    return len(added), sorted(mesh.reference for mesh in ambiguous - added if mesh.free_place)


def _match_files(
    meshes: Sequence[NamedMesh], paths: list[PurePosixPath]
) -> tuple[dict[NamedMesh, list[PurePosixPath]], set[NamedMesh]]:
    """Give each file to the mesh that it fits best.

    Returns:
        The files of each mesh, and the meshes that tied with another for a file.
    """
    candidates: dict[NamedMesh, list[PurePosixPath]] = defaultdict(list)
    ambiguous: set[NamedMesh] = set()
    for path in paths:
        fitting = [mesh for mesh in meshes if _match_length(mesh, path)]
        longest = max((_match_length(mesh, path) for mesh in fitting), default=0)
        best = [mesh for mesh in fitting if _match_length(mesh, path) == longest]
        if len(best) > 1:
            ambiguous.update(best)
            best = [mesh for mesh in best if not mesh.collides]  # A wrong visual mesh does no harm.
        if len(best) == 1:
            candidates[best[0]].append(path)
    return candidates, ambiguous


def _match_length(mesh: NamedMesh, path: PurePosixPath) -> int:
    """Return how many trailing parts two paths share, ignoring case, or 0 for another mesh.

    `meshes/ur3/base.stl` is not `meshes/ur5/base.stl`: the paths differ in the middle.
    """
    wanted = unquote(mesh.reference).replace("\\", "/").casefold().split("/")
    offered = str(path).casefold().split("/")
    shared = 0
    while wanted and offered and wanted[-1] == offered[-1]:
        wanted.pop()
        offered.pop()
        shared += 1
    return 0 if set(wanted[:-1]) & set(offered[:-1]) else shared
