"""Finding an arm's file, and handing it to the reader for its kind."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from armwright.description.arm_file import read_arm_file
from armwright.description.assembly import assemble
from armwright.description.caveats import Flaw
from armwright.description.dh_table import as_arm_file
from armwright.description.loose_xml import parse_loose_xml
from armwright.description.model import MAX_SIZE, Description
from armwright.description.package_paths import PathFinder
from armwright.description.urdf import read_urdf
from armwright.errors import InputError, Place, match, quoted, suggest
from armwright.files.reading import is_file, missing_file, read_bytes
from armwright.parsing.entry import Entry
from armwright.parsing.xml_file import Element
from armwright.parsing.yaml_file import decode, parse_yaml

_BUNDLED = Path(__file__).parent / "arms"
_YAML_SUFFIXES = (".yaml", ".yml", ".json")
_CSV_SUFFIXES = (".csv", ".tsv")
_XML_SUFFIXES = (".urdf", ".xacro", ".xml", ".mjcf")
_SUFFIXES = _YAML_SUFFIXES + _CSV_SUFFIXES + _XML_SUFFIXES
_MOST_AMENDING_FILES = 20


def bundled_arms() -> list[str]:
    """Return the names of the arms that come with Armwright.

    `load_arm` and a study's `arm` take any of them in place of a path.

    Returns:
        The names, in alphabetical order.

    Example:
        >>> from armwright.description import bundled_arms
        >>> "two-link" in bundled_arms()
        True
    """
    return sorted(path.stem for path in _BUNDLED.glob("*.yaml"))


def bundled_name(path: Path) -> str | None:
    """Return the name of the bundled arm that has this file, or None if it is another file."""
    return path.stem if path.parent == _BUNDLED else None


def locate(name: str, folder: Path, place: Place) -> Path:
    """Return the file of a bundled arm, or of a path relative to a folder."""
    if bundled := match(name, bundled_arms()):
        return _BUNDLED / f"{bundled}.yaml"
    path = folder / name
    if is_file(path):
        return path
    if path.suffix or "/" in name or "\\" in name:
        raise missing_file(path, place)
    raise place.error(
        f"{quoted(name)} is neither a bundled arm nor a file", suggest(name, bundled_arms())
    )


def read_description(path: Path, arguments: Mapping[str, Entry] | None = None) -> Description:
    """Read and check an arm's file of any kind. `arguments` are for a xacro file."""
    return assemble(_read_draft(path, arguments or {}, amended_by=()))


def _read_draft(
    path: Path, arguments: Mapping[str, Entry], amended_by: tuple[Path, ...]
) -> Description:
    """Read a file, and any that it amends. `amended_by` holds the files that led to it."""
    suffix = path.suffix.casefold()
    chain = (*amended_by, path)
    if suffix not in _SUFFIXES:
        raise Place(str(path)).error(
            "is not a kind of arm file that Armwright reads",
            f"Give a file that ends in {', '.join(_SUFFIXES)}.",
        )
    if arguments and suffix != ".xacro":
        raise next(iter(arguments.values())).error(
            f"{path.name} is not a xacro file, so it takes no arguments", "Remove them."
        )
    if suffix in _XML_SUFFIXES:
        return replace(_read_xml(path, arguments), files=chain)
    text = decode(read_bytes(path, MAX_SIZE), str(path))
    parse = as_arm_file if suffix in _CSV_SUFFIXES else parse_yaml
    document = parse(text, str(path))
    if document.child("move") or document.child("controller"):
        raise document.error(
            "this is a study, not an arm", "Give the file that it names under `arm`."
        )
    if not document.child("joints") and (document.child("motor") or document.child("drive")):
        raise document.error(
            "these are the keys of an actuator, not of an arm",
            "Put them on a joint under `joints`, or name this file in a joint's `actuator`.",
        )

    def load(entry: Entry, arguments: Mapping[str, Entry]) -> Description:
        source = locate(entry.text(), path.parent, entry.place)
        if source.resolve() in map(Path.resolve, chain) or len(chain) >= _MOST_AMENDING_FILES:
            raise entry.error(
                "these arm files amend each other without end", "End at a description."
            )
        return _read_draft(source, arguments, amended_by=chain)

    draft = read_arm_file(document, load)
    return replace(draft, files=draft.files or chain)


def _read_xml(path: Path, arguments: Mapping[str, Entry]) -> Description:
    """Read xacro, URDF or MJCF. The root element tells the last two apart."""
    if path.suffix.casefold() == ".xacro":
        return _read_xacro(path, arguments)
    root, warnings = parse_loose_xml(read_bytes(path, MAX_SIZE), str(path))
    if root.tag == "mujoco":
        # MuJoCo is slow to import, and most arms do not need it.
        from armwright.description.mjcf import read_mjcf

        draft = read_mjcf(path, root)
    else:
        draft = _read_robot_element(path, root)
    return replace(draft, warnings=(*warnings, *draft.warnings))


def _read_xacro(path: Path, arguments: Mapping[str, Entry]) -> Description:
    """Expand and read a xacro file. Any fault in the URDF may be due to an argument."""
    from armwright.description.xacro_file import expand

    root, warnings, in_effect = expand(path, arguments)
    try:
        draft = _read_robot_element(path, root)
    except InputError as error:
        raise in_effect.with_advice(error) from None
    flaws = [
        Flaw.from_error(in_effect.with_advice(flaw.error()), flaw.link) for flaw in draft.flaws
    ]
    return replace(draft, warnings=(*warnings, *draft.warnings), flaws=tuple(flaws))


def _read_robot_element(path: Path, root: Element) -> Description:
    if root.tag != "robot":
        raise root.error(
            f"this is a <{root.tag}> file, not an arm",
            "Give a URDF (<robot>) or an MJCF (<mujoco>).",
        )
    return read_urdf(root, PathFinder(path))
