"""Declaring a parameter once, on its field.

Reading it from a study, checking it, `--set`, `vary`, `tune`, the kernel's inputs and the choice
of the integrator all follow from the declaration:

    payload: float = field(default=0.0, metadata=declare(Parameter(unit=units.MASS)))
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from armwright.mechanics import Arm
from armwright.parsing.units import Kind
from armwright.type_aliases import Array


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """What one field of `Plant`, `Loop`, `Move` or `Controller` may hold.

    Attributes:
        unit: The kind of quantity. A word such as "position" or "inertia" is one that depends on
            the joint's type. It is None if the field holds no number.
        per_joint: Whether it has a value for each joint.
        per_axis: Whether it has a value for each of the world's three axes.
        may_be_per_joint: Whether it has either one value, or one for each joint.
        sign: Which numbers it may be.
        is_whole: Whether it must be a whole number.
        check: A further check of the greatest value. It raises an `InputError`.
        choices: The words that it may be.
        section: The class of a field that holds parameters of its own.
        spelling: Its key in a study, if that is not the field's name.
        arm_default: The values of the joints that a study's mapping leaves out, if they are the
            arm's own.
        can_vary: Whether the runs of one batch may differ in it. If not, it shapes the kernel, and
            a campaign takes a list of values for it and no range.
        off_at: The value at which it has no effect. It is then left out of the kernel, which
            saves its operations on every step.
        hardest_at: Which end of a range is the harder one to integrate. Where a plant's parameter
            does not say, the integrator is chosen to suit both ends.
        is_in_model: Whether a parameter of the plant changes the law's model too.
    """

    unit: Kind | str | None = None
    per_joint: bool = False
    per_axis: bool = False
    may_be_per_joint: bool = False
    sign: Literal["not negative", "positive", "any"] = "not negative"
    is_whole: bool = False
    check: Callable[[float], None] | None = None
    choices: tuple[str, ...] = ()
    section: type | None = None
    spelling: str | None = None
    arm_default: Callable[[Arm], Array] | None = None
    can_vary: bool = True
    off_at: float | None = None
    hardest_at: Literal["least", "greatest"] | None = None
    is_in_model: bool = False


def declare(parameter: Parameter) -> Mapping[str, Parameter]:
    """Return the metadata that makes a dataclass field a parameter."""
    return {"parameter": parameter}


@functools.cache
def parameters_of(section: type) -> Mapping[str, Parameter]:
    """Return the parameters that a dataclass declares, by the names of their fields."""
    return {
        field.name: field.metadata["parameter"]
        for field in dataclasses.fields(section)
        if "parameter" in field.metadata
    }


@functools.cache
def dotted_parameters(section: type, prefix: str) -> Mapping[str, Parameter]:
    """Return the parameters of a dataclass and of the sections in it, by dotted key."""
    found = {}
    for name, parameter in parameters_of(section).items():
        key = f"{prefix}.{name}"
        found[key] = parameter
        if parameter.section is not None:
            found.update(dotted_parameters(parameter.section, key))
    return found


def default_of(section: type, name: str) -> object:
    """Return a field's default, which is `dataclasses.MISSING` if it must be given."""
    return next(field.default for field in dataclasses.fields(section) if field.name == name)
