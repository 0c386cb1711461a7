"""Reading the numbers that a part of a drivetrain declares, and amending a part with them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from typing import TypeVar

from armwright.description.drivetrain import Number, numbers_of
from armwright.errors import quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry

Part = TypeVar("Part")

_LEAST_LIKELY_PERCENTAGE = 3.0


def is_given(entry: Entry) -> bool:
    """Return whether a key has a value, or is `null`, which removes the value that it inherited."""
    return bool(entry) or entry.is_null


def part_fields(entry: Entry, keys: Iterable[str]) -> dict[str, Entry]:
    """Read a part's mapping, in which any key may be `null`."""
    keys = list(keys)
    return entry.fields(keys, nullable=keys)


def amended_part(
    part: type[Part],
    inherited: Part | None,
    keys: Mapping[str, Entry],
    joint_type: str,
    already_read: Mapping[str, object] | None = None,
) -> Part:
    """Return a part with the values of these keys, and the inherited ones for the rest.

    A key that is `null` goes back to its default. The caller reads the fields that are not plain
    numbers, and passes them in `already_read`.
    """
    declaring_class: type = part
    numbers = numbers_of(declaring_class)
    values = {} if inherited is None else dict(vars(inherited))
    values |= already_read or {}
    for field in dataclasses.fields(declaring_class):
        entry = keys.get(field.name)
        if entry is None or field.name in (already_read or {}):
            continue
        if entry.is_null:
            values.pop(field.name, None)
        if field.name not in numbers:
            continue
        number = numbers[field.name]
        if field.default is dataclasses.MISSING and field.name not in values:
            entry.required(_example(number, joint_type))
        if entry:
            values[field.name] = read_number(entry, number, joint_type)
    return part(**values)


def read_number(entry: Entry, number: Number, joint_type: str) -> float:
    """Read a value in SI, and refuse one that its declaration does not allow."""
    kind = _kind_of(number, joint_type)
    if kind is units.FREQUENCY:
        return entry.frequency()
    if kind is units.PER_SECOND and units.is_hertz(entry.unit or ""):
        cycles = entry.quantity(units.RATE)
        radians = entry.quantity(units.FREQUENCY)
        raise entry.error(
            f"{quoted(entry.text())} could be a gain or a bandwidth",
            f"Write '{cycles:g} 1/s' for that gain, or '{radians:.4g} 1/s' for that bandwidth.",
        )
    value = entry.non_negative(kind, zero=number.may_be_zero)
    if number.is_whole and value % 1:
        raise entry.error(f"{quoted(entry.text())} is not a whole number", "Give one.")
    if number.at_most is not None and value > number.at_most:
        most = 100 * number.at_most
        fix = f"Give {most:g} % or less."
        if entry.unit == "" and _LEAST_LIKELY_PERCENTAGE <= value <= most:
            fix = f"Write '{entry.text()} %' if it is a percentage. Otherwise, {fix.lower()}"
        raise entry.error(f"{quoted(entry.text())} is more than {most:g} %", fix)
    return value


def _kind_of(number: Number, joint_type: str) -> units.Kind:
    if isinstance(number.unit, str):
        return units.JOINT_KINDS[joint_type][number.unit]
    return number.unit


def _example(number: Number, joint_type: str) -> str:
    """Return a value to show in the message for one that is missing."""
    kind = _kind_of(number, joint_type)
    return "40 Hz" if kind is units.FREQUENCY else f"1 {kind.unit}"
