"""Getting MuJoCo to compile a file whose meshes may be missing, or in a format that it lacks."""

from __future__ import annotations

import math
import re
import threading
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import mujoco

from armwright.description.assembly import refuse_too_many
from armwright.description.model import MAX_SIZE
from armwright.description.package_paths import Finder
from armwright.description.shapes import Mesh, Shape, read_mesh
from armwright.errors import InputError, Place
from armwright.files.reading import is_file, outside, read_bytes
from armwright.parsing.xml_file import Element, parse_xml

_MAX_COPIES = 1000
_LOCK = threading.Lock()  # All threads share the filters of `warnings`.

Absent = dict[str, list[tuple[bool, Shape]]]
"""By body: whether a geom that was left out would have collided, and its missing mesh."""


def compile_mjcf(path: Path, root: Element) -> tuple[Any, Absent]:
    _refuse_multitudes(root, 1)
    _refuse_outsiders(root, {path.parent}, {path})
    try:
        spec = _parse(path)
        refuse_too_many(len(spec.joints), root.place)
        for number, body in enumerate(spec.bodies):
            body.name = body.name or f"(body {number})"
        spec.compiler.fusestatic = False  # It would take the names of frames away.
        _drop_textures(spec)
        absent = _supply_meshes(spec, path, root)
        with _LOCK, warnings.catch_warnings():
            # MuJoCo still carries out what it calls deprecated, so the arm is as the file says.
            warnings.filterwarnings("ignore", message=".* is deprecated")
            return spec.compile(), absent
    except InputError:
        raise
    except (ValueError, mujoco.FatalError) as error:
        line = re.search(r"[Ll]ine[ :=]+(\d+)", str(error))
        problem = " ".join(str(error).split()).removeprefix("Error: ").rstrip(".")
        raise Place(str(path), int(line[1]) if line else None).error(
            f"MuJoCo can't read it: {problem}", "Mend the file so that MuJoCo loads it."
        ) from None


def mesh_references(path: Path, root: Element) -> list[str]:
    """The mesh files that an MJCF file and its includes name. None, if MuJoCo can't parse it."""
    _refuse_multitudes(root, 1)
    _refuse_outsiders(root, {path.parent}, {path})
    try:
        spec = _parse(path)
    except (ValueError, mujoco.FatalError):
        return []
    return [_reference(spec, mesh) for mesh in spec.meshes if mesh.file]


def _reference(spec: Any, mesh: Any) -> str:
    file = Path(mesh.file).name if spec.strippath else mesh.file
    return file if "://" in file else (Path(mesh.compiler.meshdir) / file).as_posix()


def _parse(path: Path) -> Any:
    """MuJoCo knows MJCF by the suffix .xml alone, so it gets any other file under such a name."""
    if path.suffix == ".xml":
        return mujoco.MjSpec.from_file(str(path))
    alias = f"{path}.xml"
    return mujoco.MjSpec.from_file(alias, include={alias: read_bytes(path, MAX_SIZE)})


def _refuse_outsiders(root: Element, folders: set[Path], seen: set[Path]) -> None:
    """MuJoCo opens these files itself, so `confine_reading` has to be applied to them first."""
    if not outside(Path(Path.cwd().anchor), root.place):
        return
    for element in root.descendants():
        if element.tag == "compiler":
            named = (element.attributes.get(key, "") for key in ("assetdir", "meshdir"))
            folders = folders | {folder / name for name in named for folder in folders}
    for element in (
        e for e in root.descendants() if e.tag in ("include", "model", "hfield", "flexcomp")
    ):
        for file in (folder / element.attributes.get("file", "") for folder in folders):
            if error := outside(file, element.place):
                raise error
            if element.tag in ("include", "model") and is_file(file) and file.resolve() not in seen:
                seen.add(file.resolve())
                inner = parse_xml(read_bytes(file, MAX_SIZE), str(file))
                _refuse_outsiders(inner, folders | {file.parent}, seen)


def _refuse_multitudes(element: Element, copies: float) -> None:
    if element.tag in ("composite", "flexcomp", "flex"):
        raise element.error("is a soft body, and an arm is rigid", "Remove it.")
    if element.tag == "replicate":
        copies *= element.number("count")
    if copies > _MAX_COPIES:
        raise element.error(f"makes more than {_MAX_COPIES} copies", "Describe the arm alone.")
    for child in element.children:
        _refuse_multitudes(child, copies)


def _drop_textures(spec: Any) -> None:
    """They are no part of an arm, and their files are as often missing as the meshes."""
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for item in (*spec.textures, *spec.skins):
        spec.delete(item)


def _supply_meshes(spec: Any, path: Path, root: Element) -> Absent:
    finder, missing = Finder(path), {}
    for mesh in spec.meshes:
        if not mesh.file:
            continue
        reference = _reference(spec, mesh)
        found = finder.mesh(reference)
        if found is None:
            missing[mesh.name] = Mesh(reference)
            spec.delete(mesh)
        elif found.suffix.casefold() == ".dae" or _is_text_stl(found):
            vertices, faces = read_mesh(found)
            mesh.file, mesh.uservert, mesh.userface = "", vertices.ravel(), faces.ravel()
        else:
            mesh.file = str(found)
    spec.strippath = False
    absent: Absent = defaultdict(list)
    for geom in [geom for geom in spec.geoms if geom.meshname in missing]:
        body, mesh = geom.parent, missing[geom.meshname]
        # With `settotalmass`, the mass of a fixed body scales all the others.
        if _gives_mass(geom, body) and (_moves(body) or spec.compiler.settotalmass > 0):
            places = (
                e.place for e in root.descendants() if e.attributes.get("mesh") == geom.meshname
            )
            raise next(places, root.place).error(
                f"the mass of body '{body.name}' comes from the mesh "
                f"'{mesh.reference}', which was not found",
                "Put the mesh there, or give the body an <inertial>.",
            )
        absent[body.name].append((bool(geom.contype or geom.conaffinity), Shape("mesh", mesh=mesh)))
        for pair in [pair for pair in spec.pairs if geom.name in (pair.geomname1, pair.geomname2)]:
            spec.delete(pair)
        spec.delete(geom)
    return absent


def _is_text_stl(path: Path) -> bool:
    """A binary STL has 84 bytes, and then 50 for each of the faces that it counts."""
    if path.suffix.casefold() != ".stl":
        return False
    with path.open("rb") as file:
        return path.stat().st_size != 84 + 50 * int.from_bytes(file.read(84)[80:], "little")


def _gives_mass(geom: Any, body: Any) -> bool:
    """Whether a geom is part of the mass of its body."""
    rule, (first, last) = body.compiler.inertiafromgeom, body.compiler.inertiagrouprange
    options = mujoco.mjtInertiaFromGeom
    inferred = rule == options.mjINERTIAFROMGEOM_TRUE or (
        rule == options.mjINERTIAFROMGEOM_AUTO and not body.explicitinertial
    )
    weighs = geom.density if math.isnan(geom.mass) else geom.mass
    is_world = body.parent is None
    return inferred and bool(weighs) and first <= geom.group <= last and not is_world


def _moves(body: Any) -> bool:
    while body is not None and not body.joints:
        body = body.parent
    return body is not None
