"""The catalogue: a CSV file with a row for each motor, or each motor with its gear."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from armwright.description.drivetrain import Gear, numbers_of
from armwright.description.part_keys import read_number
from armwright.errors import Place, folded, nearest, quoted
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.parsing.table_file import Table, parse_table
from armwright.parsing.yaml_file import decode
from armwright.verification.sizing import doubts
from armwright.verification.sizing.prices import read_prices

MAX_ROWS = 2000
MAX_SIZE = 4 * MEGABYTE
MAX_CELL = 200  # Characters.
REQUIRED_COLUMNS = ("name", "mass", "rated_torque", "peak_torque", "max_speed", "rotor_inertia")
COLUMNS = (*REQUIRED_COLUMNS, "gear_ratio", "efficiency", "price")

_HEADER_EXAMPLE = "name,mass,rated_torque,peak_torque,max_speed (rpm),rotor_inertia"
_PRICE_HEADING = re.compile(r"price_?([a-z]{3}|\W)?")
_SPEED = units.JOINT_KINDS["revolute"]["velocity"]
_SCREW_RATIO = units.Kind("a ratio, or the motor's angle for a length", "rad/m", ("rev/mm",))
_PER_MINUTE = re.compile(r"(?i)\s(1/min|[ru]/min|min\^?-1|min⁻¹)$")
_TO_ONE = re.compile(r"(.*?)\s*:\s*1")
_BLANKS = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a")
_SUMMARY_ROWS = ("total", "grand total", "sum", "average")
_LIKELY_RPM = 1000.0  # As rad/s this would be 9,500 rpm.
_SURELY_RPM = 15000.0  # As rad/s this would be over 140,000 rpm.
_LIKELY_GRAMS = 100.0
_WIDEST_ROTOR = 0.2  # The radius of gyration of the whole motor's mass, in metres.
_LEAST_EFFICIENCY = 0.01


@dataclass(frozen=True, eq=False, kw_only=True)
class Row:
    """One item of a catalogue, in SI. Its torques, speed and inertia are at the motor's shaft."""

    name: str
    mass: float
    rated_torque: float
    peak_torque: float
    max_speed: float
    rotor_inertia: float
    gear_ratio: float | None = None
    efficiency: float | None = None
    price: float | None = None
    joint_type: str | None = None
    """The only type of joint that its ratio suits, if the way it is written says so."""


class Catalog(NamedTuple):
    """A catalogue's rows, the best first, with remarks on how they were read."""

    rows: tuple[Row, ...]
    notices: tuple[str, ...]


def read_catalog(path: Path) -> Catalog:
    """Read a catalogue, and sort its rows by price, then by mass, and then by name."""
    text = decode(read_bytes(path, MAX_SIZE), str(path))
    table = parse_table(
        text,
        str(path),
        is_header=_is_header,
        header_example=_HEADER_EXAMPLE,
        is_name=lambda heading: _column_name(heading) is not None,
        max_rows=MAX_ROWS,
    )
    columns = _find_columns(table)
    cells = [_cells_of(table, columns, index) for index in range(len(table.rows))]
    lines = re.split(r"\r\n|\r|\n", text)
    doubtful_points = list(doubts.points_for_thousands(cells, table, lines))
    _refuse_repeated_names([row["name"] for row in cells])
    prices = read_prices([row["price"] for row in cells], table)
    rows = [_read_row(row, price) for row, price in zip(cells, prices, strict=True)]
    notices = [
        *_unused_columns(table, columns),
        *doubts.rows_taken_as_comments(table, lines),
        *doubtful_points,
        *_doubtful_units(cells, rows),
    ]
    if 0 < (unpriced := prices.count(None)) < len(prices):
        notices.append(f"{path}: rows with no price count as the dearest, and it has {unpriced}")
    return Catalog(tuple(sorted(rows, key=_rank)), tuple(notices))


def _rank(row: Row) -> tuple[float, float, str]:
    return math.inf if row.price is None else row.price, row.mass, row.name


def _column_name(heading: str) -> str | None:
    """Return the column that a heading names. That of the prices may end in their currency."""
    name = folded(heading)
    if _PRICE_HEADING.fullmatch(name):
        return "price"
    return next((known for known in COLUMNS if name in (known, known.replace("_", ""))), None)


def _is_header(headings: list[str]) -> bool:
    return sum(_column_name(heading) is not None for heading in headings) >= 3


def _find_columns(table: Table) -> dict[str, int]:
    """Return where each known column is, and refuse a header that lacks or repeats one."""
    columns: dict[str, int] = {}
    for index, heading in enumerate(table.names):
        name = _column_name(heading)
        if name in columns:
            raise table.place.error(f"two columns give {name}", "Remove or rename one of them.")
        if name is not None:
            columns[name] = index
    others = [heading for heading in table.names if _column_name(heading) is None]
    for name in REQUIRED_COLUMNS:
        if name not in columns:
            near = nearest(name, others)
            hint = f"If {quoted(near)} is that column, rename it. " if near else ""
            raise table.place.error(
                f"the header has no column {name}",
                f"{hint}A catalogue needs {', '.join(REQUIRED_COLUMNS)}.",
            )
    return columns


def _cells_of(table: Table, columns: Mapping[str, int], index: int) -> dict[str, Entry]:
    """Return a row's entry for each of `COLUMNS`. Those of the optional ones may be empty."""
    line, texts = table.rows[index]
    cells = {}
    for name in COLUMNS:
        place = Place(table.place.file, line, name)
        text = texts[columns[name]] if name in columns else ""
        if len(text) > MAX_CELL:
            raise place.error(
                f"{quoted(text)} is over {MAX_CELL} characters long",
                "Shorten it, or close its quotes.",
            )
        if text.casefold() not in _BLANKS:
            entry = table.entry(index, columns[name], plain=name in ("name", "price"))
            cells[name] = replace(entry, place=place)
        elif name in REQUIRED_COLUMNS:
            raise place.error("the cell is empty", "Fill it in, or remove the row.")
        else:
            cells[name] = Entry(None, place)
    return cells


def _read_name(entry: Entry) -> str:
    name = " ".join(entry.text().split())  # A cell may hold line breaks.
    if name.casefold().rstrip(":") in _SUMMARY_ROWS:
        raise entry.error(
            f"{quoted(name)} looks like a summary of the other rows, and not a motor",
            "Remove the row, or rename it.",
        )
    return name


def _refuse_repeated_names(entries: list[Entry]) -> None:
    lines: dict[str, int | None] = {}
    for entry in entries:
        name = _read_name(entry)
        if name in lines:
            raise entry.error(
                f"{quoted(name)} is already the name of the row on line {lines[name]}",
                "Give each row its own name, such as the motor's with its gear ratio.",
            )
        lines[name] = entry.place.line


def _read_row(cells: Mapping[str, Entry], price: float | None) -> Row:
    rated_torque = cells["rated_torque"].positive(units.TORQUE)
    peak_torque = cells["peak_torque"].positive(units.TORQUE)
    if peak_torque < rated_torque and not math.isclose(peak_torque, rated_torque):
        raise cells["peak_torque"].error(
            f"{quoted(cells['peak_torque'].text())} is below the rated torque of "
            f"{quoted(cells['rated_torque'].text())}",
            "Check both against the data sheet. The peak torque is at least the rated one.",
        )
    gear_ratio, joint_type = _read_ratio(cells["gear_ratio"])
    return Row(
        name=_read_name(cells["name"]),
        mass=cells["mass"].non_negative(units.MASS),
        rated_torque=rated_torque,
        peak_torque=peak_torque,
        max_speed=_read_speed(cells["max_speed"]),
        rotor_inertia=cells["rotor_inertia"].positive(units.INERTIA),
        gear_ratio=gear_ratio,
        efficiency=_read_efficiency(cells["efficiency"]),
        price=price,
        joint_type=joint_type,
    )


def _read_speed(entry: Entry) -> float:
    text = entry.text()
    speed = replace(entry, value=_PER_MINUTE.sub(" rpm", text)).positive(_SPEED)
    if entry.unit == "" and speed >= _SURELY_RPM:
        raise entry.error(
            f"{quoted(text)} looks like rpm, and a bare number is in rad/s",
            "Name the column `max_speed (rpm)`, or `max_speed (rad/s)` if that is meant.",
        )
    return speed


def _read_ratio(entry: Entry) -> tuple[float | None, str | None]:
    """Return a ratio and the type of joint that it is for. A bare number suits both types."""
    if not entry:
        return None, None
    if to_one := _TO_ONE.fullmatch(entry.text()):
        return replace(entry, value=to_one[1]).positive(units.NUMBER), "revolute"
    if ":" in entry.text():
        raise entry.error(
            f"{quoted(entry.text())} is not a ratio to one",
            "Give the motor's turns for one of the joint, as in 50 or 50:1.",
        )
    if entry.unit:
        return entry.positive(_SCREW_RATIO), "prismatic"
    return entry.positive(units.NUMBER), None


def _read_efficiency(entry: Entry) -> float | None:
    if not entry:
        return None
    efficiency = read_number(entry, numbers_of(Gear)["efficiency"], "revolute")
    if efficiency <= _LEAST_EFFICIENCY:
        raise entry.error(
            f"{quoted(entry.text())} is too little for a gear",
            "Write 85 % as '85 %', or as 0.85 in a column with no unit.",
        )
    return efficiency


def _unused_columns(table: Table, columns: Mapping[str, int]) -> Iterator[str]:
    absent = [name for name in COLUMNS if name not in columns]
    for index, heading in enumerate(table.names):
        if index in columns.values() or not any(cells[index] for _, cells in table.rows):
            continue
        near = nearest(heading, absent)
        hint = f"; name it {near} if it is that" if near else ""
        yield f"{table.place}: the column {quoted(heading)} is not used{hint}"


def _doubtful_units(cells: list[dict[str, Entry]], rows: list[Row]) -> Iterator[str]:
    """Yield a notice for each column whose bare numbers seem not to be in SI."""
    heavy = []
    wide = []
    speeds = []
    for own, row in zip(cells, rows, strict=True):
        if own["mass"].unit == "" and row.mass >= _LIKELY_GRAMS:
            heavy.append(own["mass"])
        if own["rotor_inertia"].unit == "" and 0 < row.mass < row.rotor_inertia / _WIDEST_ROTOR**2:
            wide.append(own["rotor_inertia"])
        if own["max_speed"].unit == "":
            speeds.append(own["max_speed"])
    if heavy:
        yield _taken_as(heavy[0], "kg", likely="g")
    if wide:
        yield _taken_as(wide[0], "kg m^2", likely="kg cm^2")
    fast = [entry for entry in speeds if entry.quantity(_SPEED) >= _LIKELY_RPM]
    # Data sheets give round numbers of rpm, which are never round in rad/s.
    are_round = all(entry.quantity(_SPEED) % 5 == 0 for entry in speeds)
    if fast:
        yield _taken_as(fast[0], "rad/s", likely="rpm")
    elif speeds and are_round:
        yield _taken_as(speeds[0], "rad/s", likely="rpm")


def _taken_as(entry: Entry, unit: str, *, likely: str) -> str:
    return (
        f"{entry.place}: {entry} is taken as {unit}; name the column "
        f"`{entry.place.key} ({likely})` if it is in {likely}"
    )
