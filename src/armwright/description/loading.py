"""Finding an arm's file, and handing it to the reader for its kind."""

from __future__ import annotations

from pathlib import Path

from armwright.description.arm_file import read_arm_file
from armwright.description.assembly import assemble
from armwright.description.model import Description
from armwright.description.urdf import read_urdf
from armwright.parsing import (
    MEGABYTE,
    Place,
    decode,
    is_file,
    match,
    missing_file,
    parse_xml,
    parse_yaml,
    quoted,
    read_bytes,
    suggest,
)

MAX_SIZE = 16 * MEGABYTE
_BUNDLED = Path(__file__).parent / "arms"
_YAML, _XML = (".yaml", ".yml", ".json"), (".urdf", ".xml", ".mjcf")


def bundled_arms() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.yaml"))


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


def read_description(path: Path) -> Description:
    content, suffix = read_bytes(path, MAX_SIZE), path.suffix.casefold()
    if suffix in _YAML:
        document = parse_yaml(decode(content, str(path)), str(path))
        if document.child("move") or document.child("controller"):
            raise document.error(
                "this is a study, not an arm", "Give the file that it names under `arm`."
            )
        return read_arm_file(document)
    if suffix not in _XML:
        raise Place(str(path)).error(
            "is not a kind of arm file that Armwright reads",
            f"Give a file that ends in {', '.join(_YAML + _XML)}.",
        )
    root = parse_xml(content, str(path))
    if root.tag == "robot":
        return assemble(read_urdf(root))
    if root.tag == "mujoco":
        from armwright.description.mjcf import read_mjcf

        return assemble(read_mjcf(path, root))
    raise root.error(
        f"this is a <{root.tag}> file, not an arm", "Give a URDF (<robot>) or an MJCF (<mujoco>)."
    )
