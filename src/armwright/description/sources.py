"""The files of a description that Armwright does not open itself, or opens only when needed."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from armwright.description.model import MAX_SIZE, Description
from armwright.description.package_paths import PathFinder
from armwright.errors import InputError, Place
from armwright.files.input_record import InputFiles, record_file
from armwright.files.reading import is_file, read_bytes
from armwright.parsing.xml_file import Element, parse_xml


def record_sources(description: Description, inputs: InputFiles) -> None:
    """Record the description's own files, and all that they name."""
    with inputs.recording():
        for path in description.files:
            for file in (path, *_mjcf_files(path)):
                record_file(file)
        for file in _mesh_files(description):
            record_file(file)


def _mesh_files(description: Description) -> Iterator[Path]:
    """Yield the meshes that the links' shapes will read."""
    for link in description.links:
        for shape in link.shapes:
            if shape.mesh is not None and shape.mesh.path is not None:
                yield shape.mesh.path


def _mjcf_files(path: Path) -> list[Path]:
    """Return the includes, models, meshes and height fields that MuJoCo opens for a file."""
    if path.suffix.casefold() not in (".xml", ".mjcf", ".urdf"):
        return []
    documents: dict[Path, Element] = {}
    _read_documents(path, path.parent, documents)
    folders = [""]
    for root in documents.values():
        for compiler in root.all("compiler"):
            given = compiler.attributes
            folders += [given[key] for key in ("meshdir", "assetdir") if key in given]
    found = list(documents)
    for document, root in documents.items():
        for element in root.descendants():
            if element.tag in ("mesh", "hfield") and "file" in element.attributes:
                found += _asset_files(element.attributes["file"], folders, [path, document])
    return found


def _read_documents(path: Path, main_folder: Path, documents: dict[Path, Element]) -> None:
    """Add a file's root element to `documents`, and those of all the files that it includes."""
    if not is_file(path) or path.resolve() in map(Path.resolve, documents):
        return
    try:
        documents[path] = parse_xml(read_bytes(path, MAX_SIZE), str(path))
    except InputError:  # A model may be binary.
        documents[path] = Element("", {}, Place(str(path)))
    for element in documents[path].descendants():
        name = element.attributes.get("file")
        if name and element.tag in ("include", "model"):
            for folder in (main_folder, path.parent):
                _read_documents(folder / name, main_folder, documents)


def _asset_files(name: str, folders: list[str], documents: list[Path]) -> Iterator[Path]:
    """Yield each file that the name can stand for, in the asset folders of these documents."""
    for document in documents:
        for folder in folders:
            reference = name if "://" in name else Path(folder, name).as_posix()
            if file := PathFinder(document).mesh(reference):
                yield file
