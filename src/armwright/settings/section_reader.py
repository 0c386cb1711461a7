"""Reading a section of a YAML file into the dataclass that declares its parameters."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry, whole_number
from armwright.settings.joint_values import joint_entries, joint_quantities
from armwright.settings.parameter import Parameter, default_of, parameters_of

Section = TypeVar("Section")


def read_section(
    section: type[Section], entry: Entry, arm: Arm, read_elsewhere: Collection[str] = ()
) -> Section:
    """Return the section with the values that the file gives, and its defaults for the rest.

    The keys in `read_elsewhere` are allowed, and are left at their defaults.
    """
    declaring_class: type = section
    parameters = parameters_of(declaring_class)
    keys = {name: parameter.spelling or name for name, parameter in parameters.items()}
    entries = entry.fields(dict.fromkeys([*keys.values(), *read_elsewhere]))
    values = {}
    for name, parameter in parameters.items():
        given = entries[keys[name]]
        default = default_of(section, name)
        if default is dataclasses.MISSING:
            given.required(_example(parameter))
        if given and keys[name] not in read_elsewhere:
            values[name] = _read_value(parameter, given, default, arm)
    return section(**values)


def _read_value(parameter: Parameter, entry: Entry, default: object, arm: Arm) -> object:
    if parameter.section is not None:
        return read_section(parameter.section, entry, arm)
    if parameter.unit is None:
        return entry.choice(parameter.choices)
    if parameter.is_whole:
        return whole_number(entry)
    left_out = default if isinstance(default, float) else None
    if isinstance(parameter.unit, str):
        if parameter.arm_default is not None:
            return joint_quantities(entry, arm, parameter.unit, parameter.arm_default(arm))
        return joint_quantities(entry, arm, parameter.unit, left_out)
    if parameter.per_joint:
        items = joint_entries(entry, arm)
        return [_read_number(parameter, parameter.unit, item, left_out) for item in items]
    if parameter.may_be_per_joint and not isinstance(entry.value, str):
        items = joint_entries(_with_dotted_names(entry), arm)
        return [_read_number(parameter, parameter.unit, item, left_out) for item in items]
    return _read_number(parameter, parameter.unit, entry, left_out)


def _with_dotted_names(entry: Entry) -> Entry:
    """Return a mapping by joint. A `--set` nests the parts of a name that holds dots."""
    if not isinstance(entry.value, dict):
        return entry
    children: dict[str, Entry] = {}
    for name, child in entry.value.items():
        if isinstance(child.value, dict) and child.value:
            nested = _with_dotted_names(child).mapping()
            children |= {f"{name}.{rest}": value for rest, value in nested.items()}
        else:
            children[name] = child
    return replace(entry, value=children)


def _read_number(
    parameter: Parameter, unit: units.Kind, entry: Entry, left_out: float | None
) -> float:
    if not entry and left_out is not None:
        return left_out
    entry.required(_example(parameter))
    if unit is units.FREQUENCY:
        return entry.frequency()
    if parameter.sign == "any":
        return entry.quantity(unit)
    return entry.non_negative(unit, zero=parameter.sign != "positive")


def _example(parameter: Parameter) -> str:
    """Return a value to show in the message for one that is missing."""
    if parameter.choices:
        return parameter.choices[0]
    return "40 Hz" if parameter.unit is units.FREQUENCY else "1"
