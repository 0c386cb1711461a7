"""What a spreadsheet may have meant otherwise than a catalogue is read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from armwright.errors import Place, quoted
from armwright.parsing.entry import Entry
from armwright.parsing.table_file import Table

_WITH_POINT = re.compile(r"\d\.\d")
_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}\.\d{3}(?![\deE])")
_SEPARATOR = re.compile(r"[,;\t|]")
_SEPARATORS_IN_A_ROW = 5  # Between the required columns.


def points_for_thousands(
    rows: Sequence[Mapping[str, Entry]], table: Table, lines: Sequence[str]
) -> Iterator[str]:
    """Yield a notice if every point could mark thousands, as in a German 1.200 for 1200.

    With semicolons between the cells that is likely, and the file is refused.
    """
    numbers = [entry for row in rows for name, entry in row.items() if name != "name"]
    with_point = [entry for entry in numbers if _WITH_POINT.search(entry.text())]
    if table.decimal_comma or not with_point:
        return
    if not all(_THOUSANDS.search(entry.text()) for entry in with_point):
        return
    first = with_point[0]
    header = lines[(table.place.line or 1) - 1]
    if ";" in header:
        raise first.error(
            f"the point in {quoted(first.text())} could mark decimals or thousands",
            "Write a decimal comma, and no separator for thousands.",
        )
    yield f"{first.place}: the point in {quoted(first.text())} is taken to mark decimals"


def rows_taken_as_comments(table: Table, lines: Sequence[str]) -> Iterator[str]:
    """Yield a notice if a comment is shaped like a row, since a name may start with #."""
    kept = {line for line, _ in table.rows}
    header = table.place.line or 1
    for number, line in enumerate(lines[header:], start=header + 1):
        cells = [cell for cell in _SEPARATOR.split(line) if cell.strip()]
        is_comment = line.lstrip('" ').startswith("#") and number not in kept
        if is_comment and len(cells) > _SEPARATORS_IN_A_ROW:
            yield (
                f"{Place(table.place.file, number)}: rows that start with # are left out as "
                "comments; if this one is a motor, rename it"
            )
            return
