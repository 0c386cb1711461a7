"""The actuator file: the keys of a joint that belong to one servo or geared motor."""

from __future__ import annotations

from pathlib import Path

from armwright.errors import match, quoted, suggest
from armwright.files.reading import MEGABYTE, is_file, missing_file, read_bytes
from armwright.parsing.entry import Entry, versioned_fields
from armwright.parsing.yaml_file import decode, parse_yaml

VERSION = 1
ACTUATOR_KEYS = (
    "motor",
    "gear",
    "drive",
    "gear_ratio",
    "rotor_inertia",
    "armature",
    "damping",
    "friction",
    "stribeck",
    "load_friction",
    "max_torque",
    "max_velocity",
    "max_acceleration",
)
_BUNDLED = Path(__file__).parent / "actuators"


def bundled_actuators() -> list[str]:
    """Return the names of the actuators that come with Armwright."""
    return sorted(path.stem for path in _BUNDLED.glob("*.yaml"))


def read_actuator(entry: Entry, folder: Path) -> tuple[Entry, Path]:
    """Return the document of the actuator that an entry names, and the folder that it is in."""
    path = _locate(entry, folder)
    document = parse_yaml(decode(read_bytes(path, MEGABYTE), str(path)), str(path))
    if nested := document.child("actuator"):
        raise nested.error(
            "an actuator file can't name another actuator",
            "Name that actuator on the joint, and give the keys that differ beside it.",
        )
    if document.child("joints") or document.child("from") or document.child("controller"):
        raise entry.error(
            f"{quoted(entry.text())} is an arm or a study, not an actuator",
            "Name a file with `version: 1` and one joint's keys, such as `motor` and `drive`.",
        )
    keys = versioned_fields(document, ("version", *ACTUATOR_KEYS), VERSION)
    if not any(keys[key] for key in ACTUATOR_KEYS):
        raise document.error("describes no actuator", "Add keys such as `motor` and `drive`.")
    return document, path.parent


def _locate(entry: Entry, folder: Path) -> Path:
    """Return the file of a bundled actuator, or of a path relative to a folder."""
    if not isinstance(entry.value, str):
        raise entry.error(
            f"expected a name or a file, not {quoted(str(entry))}",
            "Write `actuator: sts3215` or `actuator: file.yaml`, with any other keys beside it.",
        )
    name = entry.value
    bundled_names = bundled_actuators()
    if bundled := match(name, bundled_names):
        return _BUNDLED / f"{bundled}.yaml"
    path = folder / name
    if is_file(path):
        return path
    if path.suffix or "/" in name or "\\" in name:
        raise missing_file(path, entry.place)
    raise entry.error(
        f"{quoted(name)} is neither a bundled actuator nor a file", suggest(name, bundled_names)
    )
