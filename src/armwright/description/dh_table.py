"""A Denavit-Hartenberg table saved as CSV, turned into the equivalent arm file."""

from __future__ import annotations

import re
from dataclasses import replace

from armwright.description.joint_keys import JOINT_KEYS
from armwright.errors import Place, match, quoted, suggest
from armwright.parsing.entry import Entry
from armwright.parsing.table_file import Table, parse_table

_MAX_ROWS = 1000
_CONVENTIONS = ("standard", "modified")
_DH_PARAMETERS = ("theta", "d", "a", "alpha")
# Each of these keys of an arm file takes a column for each of its numbers.
_VECTOR_COLUMNS = {
    "com": ("com_x", "com_y", "com_z"),
    "inertia": ("ixx", "iyy", "izz", "ixy", "ixz", "iyz"),
    "range": ("min", "max"),
}
_KEYS_WITH_PARTS = ("range", "follows", "motor", "gear", "drive", "stribeck")
_COLUMNS = (
    "name",
    "type",
    *_DH_PARAMETERS,
    "reversed",
    "mass",
    "convention",
    "offset",
    *(key for key in JOINT_KEYS if key not in _KEYS_WITH_PARTS),
    *(column for columns in _VECTOR_COLUMNS.values() for column in columns),
)
_TEXT_COLUMNS = ("name", "type", "convention", "actuator")
_REMARK_COLUMNS = (
    "#",
    "i",
    "no",
    "note",
    "notes",
    "comment",
    "comments",
    "remark",
    "remarks",
    "description",
)
_SYNONYMS = {
    "θ": "theta",
    "α": "alpha",
    "joint": "name",
    "link": "name",
    "lower": "min",
    "upper": "max",
    "joint_name": "name",
    "joint_type": "type",
}
_TYPE_LETTERS = {"r": "revolute", "p": "prismatic"}
_TOTALS = ("total", "totals", "sum")

# Patterns for the names of columns, such as "a_i" and "alpha(i-1)".
_SUBSCRIPT = re.compile(r"(?<=.)[_ ]?[({]?i(\s*-\s*1)?[)}]?$")
_PREVIOUS_INDEX = r"(?i)i\s*-\s*1"

# Patterns for the rows above the header.
_KEY_AND_VALUE = r"(?i)(?:dh )?(convention|version|name|gravity)[\s:=]+(.*)"
_CONVENTION_BEFORE_WORD = r"(?i)\b(standard|modified)\s+(d-?h|denavit|convention)\b"
_CONVENTION_AFTER_WORD = r"(?i)\bconvention[\s:=]+(standard|modified)\b"
_DOUBTFUL_CONVENTION = r"(?i)\b(non|not)\b|standard.*(modified|craig)|(modified|craig).*standard"
_UNITS = r"(?i)^units?\b|\b(in|are) (mm|cm|millimet|centimet|inch|deg)|[(\[](mm|cm|deg)"
_NUMBER = r"[-+.]?\d"


def as_arm_file(text: str, file: str) -> Entry:
    """Parse a table, and return the document of the same arm. Its entries keep their lines."""
    table = parse_table(
        text,
        file,
        is_header=_is_header,
        header_example="name,theta,d,a,alpha",
        is_name=lambda name: _column_key(name) is not None,
        max_rows=_MAX_ROWS,
    )
    columns = _column_indices(table)
    rows = [
        {key: table.entry(row, index, plain=key in _TEXT_COLUMNS) for key, index in columns.items()}
        for row in range(len(table.rows))
    ]
    settings = _read_settings(table)
    convention_cells = [cells.pop("convention", None) for cells in rows]
    mentions = [cell for cell in convention_cells if cell]
    if "convention" in settings:
        mentions.append(settings["convention"])
    convention = _agreed_convention(table, mentions)
    joints = [
        _joint_entry(cells, Place(file, line))
        for cells, (line, _) in zip(rows, table.rows, strict=True)
    ]
    document = {
        "version": Entry("1", table.place),
        **settings,
        "convention": convention,
        "joints": Entry(joints, table.place),
    }
    return Entry(document, table.place)


def _column_key(name: str) -> str | None:
    """Return which of the known columns a heading names, if it names any."""
    for spelling in (name, _SUBSCRIPT.sub("", name)):
        if found := match(spelling, (*_COLUMNS, *_SYNONYMS)):
            return _SYNONYMS.get(found, found)
    return None


def _is_header(names: list[str]) -> bool:
    """Return whether a row names at least two of the four DH parameters."""
    return len(set(_DH_PARAMETERS) & set(map(_column_key, names))) >= 2


def _column_indices(table: Table) -> dict[str, int]:
    """Return the index of each column by its key, leaving out row numbers and remarks."""
    columns: dict[str, int] = {}
    for index, name in enumerate(table.names):
        key = _column_key(name)
        cells = [row[index] for _, row in table.rows]
        if name.casefold() in _REMARK_COLUMNS:
            continue
        if (key == "name" or not name) and _are_row_numbers(cells):
            continue
        if not name and not any(cells):
            continue
        if key is None:
            raise table.place.error(f"unknown column {quoted(name)}", suggest(name, _COLUMNS))
        if key in columns:
            raise table.place.error(f"there are two columns for '{key}'", "Remove one.")
        columns[key] = index
    return columns


def _are_row_numbers(cells: list[str]) -> bool:
    """Return whether the cells count up from 0 or from 1."""
    return any(cells == [str(first + i) for i in range(len(cells))] for first in (0, 1))


def _agreed_convention(table: Table, mentions: list[Entry]) -> Entry:
    """Return the first mention of the convention, if all of them and the headings agree."""
    if not mentions:
        raise table.place.error(
            "the table does not name its convention, and it is another arm in the other one",
            "Above the header, add the row `convention,standard`, or "
            "`convention,modified` for Craig's.",
        )
    conventions = {mention.choice(_CONVENTIONS) for mention in mentions}
    if len(conventions) > 1:
        raise mentions[0].error("the table names both conventions", "Keep one.")
    if "standard" in conventions and any(re.search(_PREVIOUS_INDEX, name) for name in table.names):
        raise table.place.error(
            "columns with i-1 belong to the modified convention", "Name that one, or rename them."
        )
    return mentions[0]


def _read_settings(table: Table) -> dict[str, Entry]:
    """Return the keys that the rows above the header give values to."""
    settings: dict[str, Entry] = {}
    for line, cells in table.preamble:
        place = Place(table.place.file, line)
        setting = _key_and_value(cells, place)
        if setting is None:
            continue
        key, value = setting
        entry = Entry(value, replace(place, key=key))
        if key == "gravity":
            items = re.split(r"[,;]?\s+", value.strip("[]"))
            components = [replace(entry, value=table.number(item, place)) for item in items]
            entry = replace(entry, value=components)
        first = settings.setdefault(key, entry)
        if str(first).casefold() != str(entry).casefold():
            raise entry.error(f"is given twice, first on line {first.place.line}", "Keep one.")
    return settings


def _key_and_value(cells: list[str], place: Place) -> tuple[str, str] | None:
    """Return what a row above the header sets, or None if it is only a title.

    A title such as "Standard DH parameters" sets the convention.
    """
    text = " ".join(cells).strip("# ")
    keyed = re.fullmatch(_KEY_AND_VALUE, text)
    titled = re.search(_CONVENTION_BEFORE_WORD, text) or re.search(_CONVENTION_AFTER_WORD, text)
    if titled and re.search(_DOUBTFUL_CONVENTION, text):
        raise place.error(
            "this title leaves the convention in doubt",
            "Write `convention,standard` or `convention,modified`.",
        )
    if re.search(_UNITS, text):
        raise place.error(
            "units above the header are not applied", "Move them into it, as in `a (mm)`."
        )
    if not keyed and len(cells) > 2 and all(re.match(_NUMBER, cell) for cell in cells[1:]):
        raise place.error(
            f"unknown key {quoted(cells[0])} above the header",
            "Only convention, name, gravity and version go here; an arm file with "
            "`from:` takes the rest.",
        )
    if titled:
        return "convention", titled[1]
    if keyed:
        return keyed[1].casefold(), keyed[2]
    return None


def _joint_entry(cells: dict[str, Entry], place: Place) -> Entry:
    """Return a row as an entry of an arm file's `joints`."""
    keys = {key: cell for key, cell in cells.items() if cell}
    if "name" in keys and keys["name"].text().casefold().rstrip(":") in _TOTALS:
        raise place.error("this row is a total, not a joint", "Remove it.")
    if "type" in keys:
        written = keys["type"].text()
        keys["type"] = replace(keys["type"], value=_TYPE_LETTERS.get(written.casefold(), written))
    if "offset" in keys:  # As in Robotics Toolbox, it adds to the joint variable.
        is_prismatic = "type" in keys and keys["type"].text().casefold() == "prismatic"
        moved = "d" if is_prismatic else "theta"
        if "d" not in cells and not is_prismatic:
            raise place.error(
                "`offset` could be d, or an offset of theta", "Name the column d or theta."
            )
        if moved in keys and not _is_zero(keys[moved]):
            raise place.error(f"has both {moved} and offset", "Give their sum in one of the two.")
        keys[moved] = keys.pop("offset")
    for key, columns in _VECTOR_COLUMNS.items():
        if any(column in keys for column in columns):
            key_place = replace(place, key=key)
            if key == "range" and not all(column in keys for column in columns):
                raise key_place.error("has only one of min and max", "Give both, or neither.")
            components = [keys.pop(column, Entry("0", key_place)) for column in columns]
            keys[key] = Entry(components, key_place)
    return Entry(keys, place)


def _is_zero(cell: Entry) -> bool:
    """Return whether a cell is written as zero, with or without a unit after it."""
    number, _, _ = cell.text().partition(" ")
    return not number.strip("0.-")
