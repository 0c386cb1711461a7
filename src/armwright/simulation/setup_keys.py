"""The dotted keys by which a setup's numbers are named, read and replaced."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from armwright.controllers import Controller
from armwright.motion import Move
from armwright.parsing import units
from armwright.settings.parameter import Parameter, dotted_parameters
from armwright.simulation.loop import Loop
from armwright.simulation.plant import Plant

Owner = TypeVar("Owner")

SETTING = "controller.settings."
"""What the dotted key of a law's own setting begins with."""

JOINTS = "joints."
"""What the key of a joint's number begins with, if both the plant and the model have it."""
PLANT_JOINTS = "plant.joints."
"""What it begins with if only the true arm has it."""

PARTS = "job.parts."
"""What the key of a part's number begins with, as in "job.parts.blank.mass"."""

CARRIED = "carried"
"""The key of `Setup.carried`."""

HELD_CONTACT = "held_contact"
"""The key of `Setup.held_contact`."""

OF_ONE_POSE = (CARRIED, HELD_CONTACT)
"""The keys by which the linear analysis tells the poses of one run apart."""

PART_PARAMETERS = {
    "mass": Parameter(unit=units.MASS),
    "com": Parameter(unit=units.LENGTH, sign="any"),
}
"""The numbers of a part that can vary in a batch."""

SECTIONS = {"move": Move, "plant": Plant, "loop": Loop, "controller": Controller}

PARAMETERS: Mapping[str, Parameter] = {
    key: parameter
    for name, section in SECTIONS.items()
    for key, parameter in dotted_parameters(section, name).items()
}
"""Every declared parameter by its dotted key, such as "plant.flexibility.resonance"."""


def is_joint_key(key: str) -> bool:
    """Return whether a dotted key is under `joints` or `plant.joints`."""
    return key.startswith((JOINTS, PLANT_JOINTS))


@functools.cache
def study_key(key: str) -> str:
    """Return how a study spells a setup's dotted key: "move.from" for "move.start"."""
    spelling = PARAMETERS[key].spelling if key in PARAMETERS else None
    if spelling is None:
        return key
    return f"{key.rpartition('.')[0]}.{spelling}"


def part_and_number(key: str) -> tuple[str, str]:
    """Return "blank" and "mass" for the key "job.parts.blank.mass"."""
    part, _, number = key.removeprefix(PARTS).rpartition(".")
    return part, number


def values_under(prefix: str, values: Mapping[str, object]) -> dict[str, object]:
    """Return the values whose keys have a prefix, without it, in the order of their keys."""
    keys = sorted(key for key in values if key.startswith(prefix))
    return {key.removeprefix(prefix): values[key] for key in keys}


def with_value_at(owner: Owner, path: list[str], value: object) -> Owner:
    """Return a copy of some nested dataclasses and mappings, with one value replaced."""
    name, *rest = path
    if isinstance(owner, Mapping):
        if rest:
            value = with_value_at(owner[name], rest, value)
        return cast(Owner, {**owner, name: value})
    if rest:
        value = with_value_at(getattr(owner, name), rest, value)
    return replace(owner, **{name: value})  # type: ignore[type-var]


def is_numeric(value: object) -> bool:
    """Return whether a value is a number, or a rectangular nest of them. A truth value is not."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iuf" and value.size > 0
    if isinstance(value, list | tuple):
        return all(map(is_numeric, value)) and len({np.shape(item) for item in value}) == 1
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
