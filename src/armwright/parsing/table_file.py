"""CSV as spreadsheets save it: any separator, decimal commas, titles, units in the header."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from armwright.errors import Place, quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.parsing.units import Kind

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_MAX_HEADING = 200  # Characters.
_BRACKETED_UNIT = re.compile(r"(.*?)\s*[\[(]\s*([^\[\]()]*?)\s*[\])]")
_BEFORE_UNIT = re.compile(r"\s*[/,]\s*|\s+in\s+|[\s_]+")
_WITH_COMMA = re.compile(r"[-+−]?\d*,\d")
_WITH_POINT = re.compile(r"[-+−]?\d*\.\d")
_BARE_WITH_POINT = re.compile(r"[-+]?[0-9]{1,20}(\.[0-9]*)?([eE](-[0-9]+|\+?0?[0-9]))?")
_BARE_WITH_COMMA = re.compile(r"[-+]?[0-9]{1,20}(,[0-9]*)?([eE](-[0-9]+|\+?0?[0-9]))?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}(?!\d)")
_VALUE_WITH_HASH = re.compile(r"#(\d+|[A-Z][^a-z ]*|#+)")

Row = tuple[int, list[str]]
"""A line's number and its cells."""


class _Heading(NamedTuple):
    name: str
    unit: str = ""


@dataclass(frozen=True)
class Table:
    """A table whose cells are still text.

    Attributes:
        place: Where the header is.
        preamble: The rows above the header, without their empty cells.
        names: Each column's name.
        units: Each column's unit, or "" if it has none.
        rows: The rows below the header, each with a cell for every column.
        decimal_comma: Whether the numbers are written with a decimal comma.
    """

    place: Place
    preamble: list[Row]
    names: list[str]
    units: list[str]
    rows: list[Row]
    decimal_comma: bool

    def number(self, cell: str, place: Place) -> str:
        """Return a cell's text with a decimal point, whichever mark the file uses."""
        if not self.decimal_comma:
            return cell
        if _WITH_POINT.match(cell):
            raise place.error(
                f"{quoted(cell)} has a point, where other numbers have a decimal comma",
                "Use one decimal mark throughout, and no separator for thousands.",
            )
        return cell.replace(",", ".", 1) if _WITH_COMMA.match(cell) else cell

    def entry(self, row: int, column: int, *, plain: bool = False) -> Entry:
        """Return a cell. Unless it is `plain` text, a bare number takes its column's unit."""
        line, cells = self.rows[row]
        place = Place(self.place.file, line, self.names[column])
        cell = cells[column]
        if not plain:
            cell = self.number(cell, place)
            if units.bare_number(cell) is not None:
                cell = f"{cell} {self.units[column]}".strip()
        return Entry(cell or None, place)

    def column(self, index: int, kind: Kind) -> list[float]:
        """Return a column of quantities in SI.

        Bare numbers have a fast path, since logs contain millions of them.
        """
        place = Place(self.place.file, self.place.line, self.names[index])
        scale = units.quantity(f"1 {self.units[index]}", kind, place)
        is_bare = (_BARE_WITH_COMMA if self.decimal_comma else _BARE_WITH_POINT).fullmatch
        values = []
        for row, (_, cells) in enumerate(self.rows):
            if is_bare(cells[index]):
                values.append(scale * float(cells[index].replace(",", ".")))
                continue
            entry = self.entry(row, index)
            if not entry:
                raise entry.error("the cell is empty", "Fill it in, or remove the row.")
            values.append(entry.quantity(kind))
        return values


def parse_table(
    text: str,
    file: str,
    *,
    is_header: Callable[[list[str]], bool],
    header_example: str,
    is_name: Callable[[str], bool],
    max_rows: int,
) -> Table:
    """Parse CSV. Its separator is taken to be the one under which a row reads as the header.

    Args:
        text: The file's content.
        file: The file's name, for errors.
        is_header: Tells whether a row of names, without their units, is the header.
        header_example: A header to show if none is found.
        is_name: Tells whether a text is a column's name, which helps to split a unit off it.
        max_rows: The most rows that may follow the header.
    """
    for separator in _SEPARATORS:
        rows = _rows(text, file, separator)
        preamble: list[Row] = []
        for line, cells in itertools.islice(rows, _ROWS_ABOVE_HEADER):
            headings = [_heading(cell, is_name) for cell in cells]
            if is_header([heading.name for heading in headings]):
                body = list(itertools.islice(rows, max_rows + 1))
                if len(body) > max_rows:
                    last_line, _ = body[-1]
                    raise Place(file, last_line).error(
                        f"the table goes on past the limit of {max_rows:,} rows", "Shorten it."
                    )
                return _table(Place(file, line), preamble, headings, body, separator)
            preamble.append((line, [cell for cell in cells if cell]))
    raise Place(file, 1).error(
        "no row is a header that names the columns",
        f"Start the table with one such as {header_example}",
    )


def _rows(text: str, file: str, separator: str) -> Iterator[Row]:
    """Yield each row that is not blank."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise Place(file, reader.line_num).error(
            f"not valid CSV: {error}", "Close its quotes."
        ) from None


def _heading(cell: str, is_name: Callable[[str], bool]) -> _Heading:
    """Split a header's cell, which may be `a`, `a (mm)`, `a [mm]`, `a_mm`, `a / mm` or `a mm`."""
    cell = cell[:_MAX_HEADING].lstrip("#").strip()
    if is_name(cell):
        return _Heading(cell)
    if bracketed := _BRACKETED_UNIT.fullmatch(cell):
        name, unit = bracketed.groups()
        return _Heading(name) if unit in ("-", "1") else _Heading(name, unit)
    for mark in _BEFORE_UNIT.finditer(cell):
        name = cell[: mark.start()]
        unit = cell[mark.end() :]
        if is_name(name) and units.is_unit(unit):
            return _Heading(name, unit)
    return _Heading(cell)


def _is_comment(cells: list[str]) -> bool:
    """Return whether a row is a comment.

    A row of data may start with # too: with a number such as #1, or with a spreadsheet's error
    such as #REF!, #N/A or ####.
    """
    if not cells[0].startswith("#"):
        return False
    is_data = _VALUE_WITH_HASH.fullmatch(cells[0]) and any(cells[1:])
    return not is_data


def _table(
    place: Place, preamble: list[Row], headings: list[_Heading], rows: list[Row], separator: str
) -> Table:
    """Make the table from the rows below its header, less comments and repeats of the header."""
    names = [heading.name for heading in headings]
    column_units = [heading.unit for heading in headings]
    rows = [(line, cells) for line, cells in rows if not _is_comment(cells) and cells != names]
    _fit_to_header(rows, names, place.file, separator)
    if unit_row := _unit_row(rows):
        column_units = [
            below if units.is_unit(below) else in_header
            for in_header, below in zip(column_units, unit_row, strict=True)
        ]
        rows = rows[1:]
    if not rows:
        raise place.error("no rows follow the header", "Add the table's rows.")
    return Table(
        place=place,
        preamble=preamble,
        names=names,
        units=column_units,
        rows=rows,
        decimal_comma=_has_decimal_commas(rows, place.file, separator),
    )


def _fit_to_header(rows: list[Row], names: list[str], file: str | None, separator: str) -> None:
    """Pad or trim each row to the header's length, in place. Only empty cells may change."""
    width = len(names)
    for line, cells in rows:
        # With commas, even one extra empty cell may mean that a decimal comma split a number.
        may_be_split = separator == "," and len(cells) > width
        if may_be_split or any(names[len(cells) :]) or any(cells[width:]):
            raise Place(file, line).error(
                f"has {len(cells)} cells, and the header has {width}",
                "Write decimals with a point."
                if may_be_split
                else "Give it a cell for each column.",
            )
        del cells[width:]
        cells += [""] * (width - len(cells))


def _unit_row(rows: list[Row]) -> list[str] | None:
    """Return the cells of the first row, without brackets, if it holds units and no numbers."""
    if not rows:
        return None
    _, first_row = rows[0]
    cells = [cell.strip("[]() ") for cell in first_row]
    if any(map(units.is_unit, cells)) and not any(map(units.split, cells)):
        return cells
    return None


def _has_decimal_commas(rows: list[Row], file: str | None, separator: str) -> bool:
    """Return whether any number has a comma. Refuse commas that could all mark thousands."""
    with_comma = []
    for line, cells in rows:
        for cell in cells:
            if "," in cell and _WITH_COMMA.match(cell):
                with_comma.append((line, cell))
    if not with_comma:
        return False
    if separator != ";" and all(_THOUSANDS.match(cell) for _, cell in with_comma):
        line, cell = with_comma[0]
        raise Place(file, line).error(
            f"the comma in {quoted(cell)} could mark decimals or thousands",
            "Write a decimal point, and no separator for thousands.",
        )
    return True
