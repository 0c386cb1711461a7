"""CSV as spreadsheets save it: any separator, decimal commas, titles, units in the header."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from armwright.errors import Place, quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.parsing.units import Kind

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_BRACKETED = re.compile(r"(.*?)\s*[\[(]\s*([^\[\]()]*?)\s*[\])]")
_WITH_COMMA, _WITH_POINT = re.compile(r"[-+−]?\d*,\d"), re.compile(r"[-+−]?\d*\.\d")
_BARE = [
    re.compile(rf"[-+]?[0-9]{{1,20}}({mark}[0-9]*)?([eE](-[0-9]+|\+?0?[0-9]))?")
    for mark in (r"\.", ",")
]
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}(?!\d)")

Row = tuple[int, list[str]]
"""A line's number and its cells."""


@dataclass(frozen=True)
class Table:
    place: Place
    """Of the header."""
    preamble: list[Row]
    names: list[str]
    units: list[str]
    rows: list[Row]
    decimal_comma: bool

    def number(self, cell: str, place: Place) -> str:
        """A cell with a decimal point, whichever mark the file uses."""
        if not self.decimal_comma:
            return cell
        if _WITH_POINT.match(cell):
            raise place.error(
                f"{quoted(cell)} has a point, where other numbers have a decimal comma",
                "Use one decimal mark throughout, and no separator for thousands.",
            )
        return cell.replace(",", ".", 1) if _WITH_COMMA.match(cell) else cell

    def entry(self, row: int, column: int, *, plain: bool = False) -> Entry:
        """A cell. Unless it is `plain` text, a bare number takes its column's unit."""
        line, cells = self.rows[row]
        place, cell = Place(self.place.file, line, self.names[column]), cells[column]
        if not plain:
            cell = self.number(cell, place)
            is_bare = (parts := units.split(cell)) is not None and not parts[1]
            cell = f"{cell} {self.units[column]}".strip() if is_bare else cell
        return Entry(cell or None, place)

    def column(self, index: int, kind: Kind) -> list[float]:
        """A column of quantities in SI. Bare numbers, which logs have by the million, go
        quickly."""
        place = Place(self.place.file, self.place.line, self.names[index])
        scale, values = units.quantity(f"1 {self.units[index]}", kind, place), []
        bare = _BARE[self.decimal_comma].fullmatch
        for row, (_, cells) in enumerate(self.rows):
            if bare(cells[index]):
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
    """The separator is the one under which a row reads as the header."""
    for separator in _SEPARATORS:
        rows = _rows(text, file, separator)
        preamble: list[Row] = []
        for line, cells in itertools.islice(rows, _ROWS_ABOVE_HEADER):
            heads = [_name_and_unit(cell, is_name) for cell in cells]
            if is_header([name for name, _ in heads]):
                body = list(itertools.islice(rows, max_rows + 1))
                if len(body) > max_rows:
                    raise Place(file, body[-1][0]).error(
                        f"the table goes on past the limit of {max_rows:,} rows", "Shorten it."
                    )
                return _table(Place(file, line), preamble, heads, body, separator)
            preamble.append((line, [cell for cell in cells if cell]))
    raise Place(file, 1).error(
        "no row is a header that names the columns",
        f"Start the table with one such as {header_example}",
    )


def _rows(text: str, file: str, separator: str) -> Iterator[Row]:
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


def _name_and_unit(cell: str, is_name: Callable[[str], bool]) -> tuple[str, str]:
    """From `a (mm)`, `a [mm]`, `a_mm`, `a / mm` or `a mm`."""
    cell = cell[:200].lstrip("#").strip()
    if is_name(cell):
        return cell, ""
    if bracketed := _BRACKETED.fullmatch(cell):
        return bracketed[1], "" if bracketed[2] in ("-", "1") else bracketed[2]
    for mark in re.finditer(r"\s*[/,]\s*|\s+in\s+|[\s_]+", cell):
        name, unit = cell[: mark.start()], cell[mark.end() :]
        if is_name(name) and units.is_unit(unit):
            return name, unit
    return cell, ""


def _is_comment(cells: list[str]) -> bool:
    """A numbered row is none, nor is a spreadsheet's error such as #REF!, #N/A or ####."""
    is_value = re.fullmatch(r"#(\d+|[A-Z][^a-z ]*|#+)", cells[0]) and any(cells[1:])
    return cells[0].startswith("#") and not is_value


def _table(
    place: Place, preamble: list[Row], heads: list[tuple[str, str]], rows: list[Row], separator: str
) -> Table:
    names, column_units = [name for name, _ in heads], [unit for _, unit in heads]
    rows = [(line, cells) for line, cells in rows if not _is_comment(cells) and cells != names]
    for line, cells in rows:
        # Among commas even an empty cell too many may be a number that has come apart.
        comma = separator == "," and len(cells) > len(names)
        if comma or any(names[len(cells) :]) or any(cells[len(names) :]):
            raise Place(place.file, line).error(
                f"has {len(cells)} cells, and the header has {len(names)}",
                "Write decimals with a point." if comma else "Give it a cell for each column.",
            )
        cells[:] = [*cells, *[""] * len(names)][: len(names)]
    first = [cell.strip("[]() ") for cell in rows[0][1]] if rows else []
    if any(map(units.is_unit, first)) and not any(map(units.split, first)):
        column_units = [
            new if units.is_unit(new) else old for old, new in zip(column_units, first, strict=True)
        ]
        rows = rows[1:]
    if not rows:
        raise place.error("no rows follow the header", "Add the table's rows.")
    commas = [
        (line, cell)
        for line, cells in rows
        for cell in cells
        if "," in cell and _WITH_COMMA.match(cell)
    ]
    if commas and separator != ";" and all(_THOUSANDS.match(cell) for _, cell in commas):
        raise Place(place.file, commas[0][0]).error(
            f"the comma in {quoted(commas[0][1])} could mark decimals or thousands",
            "Write a decimal point, and no separator for thousands.",
        )
    return Table(place, preamble, names, column_units, rows, bool(commas))
