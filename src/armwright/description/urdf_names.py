"""The names in a URDF file that the reader does not know: extensions, and misspellings."""

from __future__ import annotations

from collections.abc import Collection

from armwright.description.urdf_notes import Notes
from armwright.errors import InputError, nearest, quoted, suggest
from armwright.parsing.xml_file import Element

_CHILDREN = {
    "robot": ("link", "joint", "material"),
    "link": ("inertial", "visual", "collision"),
    "inertial": ("origin", "mass", "inertia"),
    "visual": ("origin", "geometry", "material"),
    "collision": ("origin", "geometry"),
    "geometry": ("box", "cylinder", "capsule", "sphere", "mesh"),
    "material": ("color",),
    "joint": ("parent", "child", "origin", "axis", "limit", "dynamics", "mimic"),
}
ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "link": ("name",),
    "joint": ("name", "type"),
    "origin": ("xyz", "rpy", "quat_xyzw"),
    "axis": ("xyz",),
    "inertial": (),
    "mass": ("value",),
    "inertia": ("ixx", "iyy", "izz", "ixy", "ixz", "iyz"),
    "limit": ("lower", "upper", "effort", "velocity", "acceleration"),
    "dynamics": ("damping", "friction"),
    "mesh": ("filename", "scale"),
    "mimic": ("joint", "multiplier", "offset"),
}
_NO_MISSPELLINGS = ("deceleration", "drake:acceleration")
_RARELY_EXTENDED = ("origin", "axis", "inertial", "mass", "inertia", "mimic")
_APPEARANCE = ("visual", "material", "color")


def note_unknown_names(element: Element, notes: Notes, is_appearance: bool = False) -> None:
    """List each unknown attribute and element, at any depth, as left out.

    A misspelling of something that is then missing is a flaw.
    With `is_appearance`, the element only says how the arm is drawn, and has no flaws.
    """
    _note_unknown_attributes(element, notes, is_appearance)
    _note_unknown_children(element, notes, is_appearance)


def _note_unknown_attributes(element: Element, notes: Notes, is_appearance: bool) -> None:
    known = ATTRIBUTES.get(element.tag)
    for name in element.attributes:
        if known is None or name in known or name.startswith("xmlns"):
            continue
        notes.left_out.append(f"{name} of <{element.tag}>")
        error = element.error(f"unknown attribute {quoted(name)}", suggest(name, known))
        if meant := _intended_name(name, known):
            _note_misspelling(error, meant, element.attributes, notes, is_appearance)
        elif element.tag in _RARELY_EXTENDED and not is_appearance:
            notes.warn(element, f"the attribute {quoted(name)} is no part of URDF, and is not read")


def _note_unknown_children(element: Element, notes: Notes, is_appearance: bool) -> None:
    tags = _CHILDREN.get(element.tag, ())
    present = {child.tag for child in element.children}
    for child in element.children:
        if child.tag in tags:
            note_unknown_names(child, notes, is_appearance or child.tag in _APPEARANCE)
            continue
        notes.left_out.append(f"<{child.tag}>")
        if child.tag.startswith("xacro:"):
            fix = "End the file's name in .xacro."
            notes.add_flaw(child.error("is xacro, which is not expanded here", fix))
            continue
        meant = _intended_name(child.tag, tags)
        if meant and element.tag != "geometry":  # An unknown shape is reported when it is read.
            error = child.error(f"unknown element {quoted(child.tag)}", suggest(child.tag, tags))
            # A misspelt <link> or <collision> is lost however many others there are.
            is_lost = child.children and meant in ("link", "joint", "collision")
            _note_misspelling(error, meant, () if is_lost else present, notes, is_appearance)


def _intended_name(name: str, known: tuple[str, ...]) -> str | None:
    """Return the known name that this one is a near miss of, if there is one."""
    if name in _NO_MISSPELLINGS:
        return None
    likeness = 0.66 if len(name) == 3 else 0.8  # One wrong letter of three is still near.
    return nearest(name, known, likeness=likeness)


def _note_misspelling(
    error: InputError, meant: str, present: Collection[str], notes: Notes, is_appearance: bool
) -> None:
    """Note a flaw if the misspelling leaves something missing that matters, else a warning."""
    if is_appearance or meant in _APPEARANCE or meant in present:
        notes.warnings.append(str(error).removesuffix("."))
    else:
        notes.add_flaw(error)
