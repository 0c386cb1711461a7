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
from armwright.description.package_paths import Finder
from armwright.description.urdf import read_urdf
from armwright.errors import InputError, Place, match, quoted, suggest
from armwright.files.reading import is_file, missing_file, read_bytes
from armwright.parsing.entry import Entry
from armwright.parsing.xml_file import Element
from armwright.parsing.yaml_file import decode, parse_yaml

_BUNDLED = Path(__file__).parent / "arms"
_YAML, _CSV, _XML = (
    (".yaml", ".yml", ".json"),
    (".csv", ".tsv"),
    (".urdf", ".xacro", ".xml", ".mjcf"),
)
_LONGEST_CHAIN = 20


def bundled_arms() -> list[str]:
    """The names that `load_arm` and a study's `arm` take in place of a path."""
    return sorted(path.stem for path in _BUNDLED.glob("*.yaml"))


def bundled_name(path: Path) -> str | None:
    return path.stem if path.parent == _BUNDLED else None


def locate(name: str, folder: Path, place: Place) -> Path:
    """The file of a bundled arm, or of a path relative to a folder."""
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
    return assemble(_draft(path, arguments or {}, ()))


def _draft(path: Path, arguments: Mapping[str, Entry], amenders: tuple[Path, ...]) -> Description:
    suffix, chain = path.suffix.casefold(), (*amenders, path)
    if suffix not in _YAML + _CSV + _XML:
        raise Place(str(path)).error(
            "is not a kind of arm file that Armwright reads",
            f"Give a file that ends in {', '.join(_YAML + _CSV + _XML)}.",
        )
    if arguments and suffix != ".xacro":
        raise next(iter(arguments.values())).error(
            f"{path.name} is not a xacro file, so it takes no arguments", "Remove them."
        )
    if suffix in _XML:
        return replace(_from_xml(path, arguments), files=chain)
    text = decode(read_bytes(path, MAX_SIZE), str(path))
    document = as_arm_file(text, str(path)) if suffix in _CSV else parse_yaml(text, str(path))
    if document.child("move") or document.child("controller"):
        raise document.error(
            "this is a study, not an arm", "Give the file that it names under `arm`."
        )

    def load(entry: Entry, arguments: Mapping[str, Entry]) -> Description:
        source = locate(entry.text(), path.parent, entry.place)
        if source.resolve() in map(Path.resolve, chain) or len(chain) >= _LONGEST_CHAIN:
            raise entry.error(
                "these arm files amend each other without end", "End at a description."
            )
        return _draft(source, arguments, chain)

    draft = read_arm_file(document, load)
    return replace(draft, files=draft.files or chain)


def _from_xml(path: Path, arguments: Mapping[str, Entry]) -> Description:
    if path.suffix.casefold() == ".xacro":
        return _from_xacro(path, arguments)
    root, warnings = parse_loose_xml(read_bytes(path, MAX_SIZE), str(path))
    if root.tag == "mujoco":
        from armwright.description.mjcf import read_mjcf

        draft = read_mjcf(path, root)
    else:
        draft = _from_urdf(path, root)
    return replace(draft, warnings=(*warnings, *draft.warnings))


def _from_xacro(path: Path, arguments: Mapping[str, Entry]) -> Description:
    """Whatever is wrong with the URDF that the file yields may be due to an argument."""
    from armwright.description.xacro_file import expand

    root, warnings, in_effect = expand(path, arguments)
    try:
        draft = _from_urdf(path, root)
    except InputError as error:
        raise in_effect.with_advice(error) from None
    flaws = [Flaw.from_error(in_effect.with_advice(f.error()), f.link) for f in draft.flaws]
    return replace(draft, warnings=(*warnings, *draft.warnings), flaws=tuple(flaws))


def _from_urdf(path: Path, root: Element) -> Description:
    if root.tag != "robot":
        raise root.error(
            f"this is a <{root.tag}> file, not an arm",
            "Give a URDF (<robot>) or an MJCF (<mujoco>).",
        )
    return read_urdf(root, Finder(path))
