"""Getting MuJoCo to compile a file whose meshes may be missing, or in a format that it lacks."""

from __future__ import annotations

import math
import re
import threading
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple  # noqa: TID251  (MuJoCo has no types.)

import mujoco

from armwright.description.assembly import refuse_too_many_joints
from armwright.description.model import MAX_SIZE
from armwright.description.package_paths import PathFinder
from armwright.description.shapes import Mesh, Shape, read_mesh
from armwright.errors import InputError, Place
from armwright.files.reading import is_file, outside_folder_error, read_bytes
from armwright.parsing.xml_file import Element, parse_xml

_MAX_COPIES = 1000
_LOCK = threading.Lock()  # All threads share the filters of `warnings`.
_TAGS_THAT_OPEN_FILES = ("include", "model", "hfield", "flexcomp")

# A binary STL has a header, a count of its faces, and then the faces.
_STL_HEADER_BYTES = 80
_STL_COUNT_BYTES = 4
_STL_FACE_BYTES = 50


class Geom(NamedTuple):
    """A shape of a body, and whether it collides or is only drawn."""

    shape: Shape
    collides: bool


def compile_mjcf(path: Path, root: Element) -> tuple[Any, dict[str, list[Geom]]]:
    """Return the `MjModel`, and each body's geoms that it lacks since their meshes are missing."""
    _refuse_soft_bodies_and_copies(root, copies=1)
    _refuse_files_outside(root, folders={path.parent}, seen={path})
    try:
        spec = _parse(path)
        refuse_too_many_joints(len(spec.joints), root.place)
        for number, body in enumerate(spec.bodies):
            body.name = body.name or f"(body {number})"
        spec.compiler.fusestatic = False  # Fusing would remove the names of frames.
        _drop_textures(spec)
        missing_meshes = _resolve_meshes(spec, path)
        missing_geoms = _remove_geoms(spec, missing_meshes, root)
        with _LOCK, warnings.catch_warnings():
            # MuJoCo still applies deprecated features, so the arm is as the file says.
            warnings.filterwarnings("ignore", message=".* is deprecated")
            return spec.compile(), missing_geoms
    except InputError:
        raise
    except (ValueError, mujoco.FatalError) as error:
        line = re.search(r"[Ll]ine[ :=]+(\d+)", str(error))
        problem = " ".join(str(error).split()).removeprefix("Error: ").rstrip(".")
        raise Place(str(path), int(line[1]) if line else None).error(
            f"MuJoCo can't read it: {problem}", "Mend the file so that MuJoCo loads it."
        ) from None


def mesh_references(path: Path, root: Element) -> list[str]:
    """Return the mesh files that a file and its includes name, or none if it can't be parsed."""
    _refuse_soft_bodies_and_copies(root, copies=1)
    _refuse_files_outside(root, folders={path.parent}, seen={path})
    try:
        spec = _parse(path)
    except (ValueError, mujoco.FatalError):
        return []
    return [_mesh_reference(spec, mesh) for mesh in spec.meshes if mesh.file]


def _mesh_reference(spec: Any, mesh: Any) -> str:
    """Return the path of a mesh's file, as the compiler's settings change it."""
    file = Path(mesh.file).name if spec.strippath else mesh.file
    return file if "://" in file else (Path(mesh.compiler.meshdir) / file).as_posix()


def _parse(path: Path) -> Any:
    """Return the file's `MjSpec`.

    MuJoCo recognises MJCF only by the suffix .xml, so any other file is passed under such a name.
    """
    if path.suffix == ".xml":
        return mujoco.MjSpec.from_file(str(path))
    alias = f"{path}.xml"
    return mujoco.MjSpec.from_file(alias, include={alias: read_bytes(path, MAX_SIZE)})


def _refuse_files_outside(root: Element, folders: set[Path], seen: set[Path]) -> None:
    """Apply `confine_reading` to the files that MuJoCo would open itself, before it does."""
    is_confined = outside_folder_error(Path(Path.cwd().anchor), root.place)
    if not is_confined:
        return
    for element in root.descendants():
        if element.tag == "compiler":
            named = (element.attributes.get(key, "") for key in ("assetdir", "meshdir"))
            folders = folders | {folder / name for name in named for folder in folders}
    for element in root.descendants():
        if element.tag not in _TAGS_THAT_OPEN_FILES:
            continue
        for folder in folders:
            file = folder / element.attributes.get("file", "")
            if error := outside_folder_error(file, element.place):
                raise error
            if element.tag in ("include", "model") and is_file(file) and file.resolve() not in seen:
                seen.add(file.resolve())
                inner = parse_xml(read_bytes(file, MAX_SIZE), str(file))
                _refuse_files_outside(inner, folders | {file.parent}, seen)


def _refuse_soft_bodies_and_copies(element: Element, copies: float) -> None:
    """Refuse soft bodies and too many copies. `copies` counts those of the element's parent."""
    if element.tag in ("composite", "flexcomp", "flex"):
        raise element.error("is a soft body, and an arm is rigid", "Remove it.")
    if element.tag == "replicate":
        copies *= element.number("count")
    if copies > _MAX_COPIES:
        raise element.error(f"makes more than {_MAX_COPIES} copies", "Describe the arm alone.")
    for child in element.children:
        _refuse_soft_bodies_and_copies(child, copies)


def _drop_textures(spec: Any) -> None:
    """Remove textures and skins, which are no part of an arm and whose files may be missing."""
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for item in (*spec.textures, *spec.skins):
        spec.delete(item)


def _resolve_meshes(spec: Any, path: Path) -> dict[str, Mesh]:
    """Give MuJoCo each mesh in a form that it reads. Remove and return those that are missing."""
    finder = PathFinder(path)
    missing = {}
    for mesh in spec.meshes:
        if not mesh.file:
            continue
        reference = _mesh_reference(spec, mesh)
        found = finder.mesh(reference)
        if found is None:
            missing[mesh.name] = Mesh(reference)
            spec.delete(mesh)
        elif found.suffix.casefold() == ".dae" or _is_text_stl(found):
            vertices, faces = read_mesh(found)
            mesh.file = ""
            mesh.uservert = vertices.ravel()
            mesh.userface = faces.ravel()
        else:
            mesh.file = str(found)
    spec.strippath = False
    return missing


def _remove_geoms(spec: Any, missing: dict[str, Mesh], root: Element) -> dict[str, list[Geom]]:
    """Remove the geoms of missing meshes, and return them by the names of their bodies.

    Raises:
        InputError: If one of them would have given mass to a body where that matters.
    """
    removed = defaultdict(list)
    for geom in [geom for geom in spec.geoms if geom.meshname in missing]:
        body = geom.parent
        mesh = missing[geom.meshname]
        # With `settotalmass`, the mass of a fixed body scales all the others.
        if _gives_mass(geom, body) and (_moves(body) or spec.compiler.settotalmass > 0):
            places = (
                element.place
                for element in root.descendants()
                if element.attributes.get("mesh") == geom.meshname
            )
            raise next(places, root.place).error(
                f"the mass of body '{body.name}' comes from the mesh "
                f"'{mesh.reference}', which was not found",
                "Put the mesh there, or give the body an <inertial>.",
            )
        collides = bool(geom.contype or geom.conaffinity)
        removed[body.name].append(Geom(Shape("mesh", mesh=mesh), collides))
        for pair in [pair for pair in spec.pairs if geom.name in (pair.geomname1, pair.geomname2)]:
            spec.delete(pair)
        spec.delete(geom)
    return removed


def _is_text_stl(path: Path) -> bool:
    """Return whether a file is an STL whose size is not that of a binary one."""
    if path.suffix.casefold() != ".stl":
        return False
    with path.open("rb") as file:
        file.seek(_STL_HEADER_BYTES)
        faces = int.from_bytes(file.read(_STL_COUNT_BYTES), "little")
    return path.stat().st_size != _STL_HEADER_BYTES + _STL_COUNT_BYTES + _STL_FACE_BYTES * faces


def _gives_mass(geom: Any, body: Any) -> bool:
    """Return whether a geom is part of the mass of its body."""
    rule = body.compiler.inertiafromgeom
    first_group, last_group = body.compiler.inertiagrouprange
    options = mujoco.mjtInertiaFromGeom
    is_inferred = rule == options.mjINERTIAFROMGEOM_TRUE or (
        rule == options.mjINERTIAFROMGEOM_AUTO and not body.explicitinertial
    )
    has_mass = bool(geom.density if math.isnan(geom.mass) else geom.mass)
    is_world = body.parent is None
    return is_inferred and has_mass and first_group <= geom.group <= last_group and not is_world


def _moves(body: Any) -> bool:
    """Return whether a body, or any that carries it, has a joint."""
    while body is not None and not body.joints:
        body = body.parent
    return body is not None
