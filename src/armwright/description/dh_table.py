"""A Denavit-Hartenberg table saved as CSV, turned into the arm file that says the same."""

from __future__ import annotations

import re
from dataclasses import replace

from armwright.description.joint_keys import JOINT_KEYS
from armwright.errors import Place, match, quoted, suggest
from armwright.parsing.entry import Entry
from armwright.parsing.table_file import Table, parse_table

_VECTORS = {
    "com": ("com_x", "com_y", "com_z"),
    "inertia": ("ixx", "iyy", "izz", "ixy", "ixz", "iyz"),
    "range": ("min", "max"),
}
_SCALARS = ("name", "type", "theta", "d", "a", "alpha", "reversed", "mass", "convention", "offset")
_COLUMNS = (
    *_SCALARS,
    *(key for key in JOINT_KEYS if key not in ("range", "follows")),
    *(column for columns in _VECTORS.values() for column in columns),
)
_REMARKS = (
    "",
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
_ALSO = {"θ": "theta", "α": "alpha", "joint": "name", "link": "name"}
_ALSO |= {"lower": "min", "upper": "max", "joint_name": "name", "joint_type": "type"}
_TYPES = {"r": "revolute", "p": "prismatic"}
_SUBSCRIPT = re.compile(r"(?<=.)[_ ]?[({]?i(\s*-\s*1)?[)}]?$")


def _column(name: str) -> str | None:
    for spelling in (name, _SUBSCRIPT.sub("", name)):
        if found := match(spelling, (*_COLUMNS, *_ALSO)):
            return _ALSO.get(found, found)
    return None


def as_arm_file(text: str, file: str) -> Entry:
    table = parse_table(
        text,
        file,
        is_header=lambda names: len({"theta", "d", "a", "alpha"} & set(map(_column, names))) >= 2,
        header_example="name,theta,d,a,alpha",
        is_name=lambda name: _column(name) is not None,
        max_rows=1000,
    )
    columns = _columns(table)
    rows = [
        {
            key: table.entry(row, i, plain=key in ("name", "type", "convention"))
            for key, i in columns.items()
        }
        for row in range(len(table.rows))
    ]
    document = _settings(table)
    named = [cell for row in rows if (cell := row.pop("convention", None))]
    named += [document["convention"]] if "convention" in document else []
    if not named:
        raise table.place.error(
            "the table does not name its convention, and it is another arm in the other one",
            "Above the header, add the row `convention,standard`, or "
            "`convention,modified` for Craig's.",
        )
    if len({cell.choice(("standard", "modified")) for cell in named}) > 1:
        raise named[0].error("the table names both conventions", "Keep one.")
    if named[0].choice(("standard", "modified")) == "standard" and any(
        re.search(r"(?i)i\s*-\s*1", name) for name in table.names
    ):
        raise table.place.error(
            "columns with i-1 belong to the modified convention", "Name that one, or rename them."
        )
    joints = [
        _joint(row, Place(file, line)) for row, (line, _) in zip(rows, table.rows, strict=True)
    ]
    document |= {"convention": named[0], "joints": Entry(joints, table.place)}
    return Entry({"version": Entry("1", table.place)} | document, table.place)


def _columns(table: Table) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, name in enumerate(table.names):
        key, cells = _column(name), [row[index] for _, row in table.rows]
        counts = any(cells == [str(n + i) for i in range(len(cells))] for n in (0, 1))
        if (key == "name" and counts) or (
            name.casefold() in _REMARKS and (name or counts or not any(cells))
        ):
            continue
        if key is None:
            raise table.place.error(f"unknown column {quoted(name)}", suggest(name, _COLUMNS))
        if key in columns:
            raise table.place.error(f"there are two columns for '{key}'", "Remove one.")
        columns[key] = index
    return columns


def _settings(table: Table) -> dict[str, Entry]:
    """The rows above the header that give a key its value. The others are titles."""
    found: dict[str, Entry] = {}
    for line, cells in table.preamble:
        text, place = " ".join(cells).strip("# "), Place(table.place.file, line)
        keyed = re.fullmatch(r"(?i)(?:dh )?(convention|version|name|gravity)[\s:=]+(.*)", text)
        titled = re.search(r"(?i)\b(standard|modified)\s+(d-?h|denavit|convention)\b", text)
        titled = titled or re.search(r"(?i)\bconvention[\s:=]+(standard|modified)\b", text)
        if titled and re.search(
            r"(?i)\b(non|not)\b|standard.*(modified|craig)|(modified|craig).*standard", text
        ):
            raise place.error(
                "this title leaves the convention in doubt",
                "Write `convention,standard` or `convention,modified`.",
            )
        if re.search(
            r"(?i)^units?\b|\b(in|are) (mm|cm|millimet|centimet|inch|deg)|[(\[](mm|cm|deg)", text
        ):
            raise place.error(
                "units above the header are not applied", "Move them into it, as in `a (mm)`."
            )
        if not keyed and len(cells) > 2 and all(re.match(r"[-+.]?\d", cell) for cell in cells[1:]):
            raise place.error(
                f"unknown key {quoted(cells[0])} above the header",
                "Only convention, name, gravity and version go here; an arm file with "
                "`from:` takes the rest.",
            )
        if titled:
            key, value = "convention", titled[1]
        elif keyed:
            key, value = keyed[1].casefold(), keyed[2]
        else:
            continue
        entry = Entry(value, replace(place, key=key))
        if key == "gravity":
            items = re.split(r"[,;]?\s+", value.strip("[]"))
            entry = replace(
                entry, value=[replace(entry, value=table.number(i, place)) for i in items]
            )
        if str(found.setdefault(key, entry)).casefold() != str(entry).casefold():
            raise entry.error(f"is given twice, first on line {found[key].place.line}", "Keep one.")
    return found


def _joint(cells: dict[str, Entry], place: Place) -> Entry:
    keys = {key: cell for key, cell in cells.items() if cell}
    if "name" in keys and keys["name"].text().casefold().rstrip(":") in ("total", "totals", "sum"):
        raise place.error("this row is a total, not a joint", "Remove it.")
    if "type" in keys:
        written = keys["type"].text()
        keys["type"] = replace(keys["type"], value=_TYPES.get(written.casefold(), written))
    if "offset" in keys:  # As in Robotics Toolbox, it adds to what the joint moves.
        moved = "d" if "type" in keys and keys["type"].text().casefold() == "prismatic" else "theta"
        if "d" not in cells and moved == "theta":
            raise place.error(
                "`offset` could be d, or an offset of theta", "Name the column d or theta."
            )
        if keys.get(moved, Entry("0", place)).text().partition(" ")[0].strip("0.-"):
            raise place.error(f"has both {moved} and offset", "Give their sum in one of the two.")
        keys[moved] = keys.pop("offset")
    for key, columns in _VECTORS.items():
        if any(column in keys for column in columns):
            at = replace(place, key=key)
            if key == "range" and not all(column in keys for column in columns):
                raise at.error("has only one of min and max", "Give both, or neither.")
            keys[key] = Entry([keys.pop(column, Entry("0", at)) for column in columns], at)
    return Entry(keys, place)
