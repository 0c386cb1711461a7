"""Whether a study that is read with other values is one of the runs of a batch."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from armwright.mechanics.joint_numbers import values_of
from armwright.signature import signature
from armwright.simulation.setup import JOINTS, PLANT_JOINTS, Setup, is_joint_key
from armwright.type_aliases import Array

_ROUNDING = 1e-12


def differs_only_by(columns: Mapping[str, Array], changed: Setup, original: Setup) -> bool:
    """Return whether `changed` is `original` with the numbers in the first row of the columns."""
    if not columns.keys() <= changed.numbers().keys():
        return False
    numbers = {key: changed[key] for key in columns if not is_joint_key(key)}

    def signature_of_the_rest(setup: Setup) -> object:
        blank = replace(setup.with_shapes_only(numbers), arm=original.arm)
        return signature(blank.with_values({"controller.law": None, "plant.joints": None}))

    if signature_of_the_rest(changed) != signature_of_the_rest(original):
        return False
    in_the_batch = original.with_values({key: column[0] for key, column in columns.items()})
    return _have_the_same_joints(changed, in_the_batch) and all(
        np.allclose(numbers[key], columns[key][0], rtol=_ROUNDING, atol=0) for key in numbers
    )


def _have_the_same_joints(first: Setup, second: Setup) -> bool:
    values, others = _joint_values(first), _joint_values(second)
    return values.keys() == others.keys() and all(
        _is_same(value, others[key]) for key, value in values.items()
    )


def _joint_values(setup: Setup) -> dict[tuple[str, str, str], object]:
    return {
        (prefix, name, path): value
        for prefix in (JOINTS, PLANT_JOINTS)
        for name, link in setup.links(prefix).items()
        for path, value in values_of(link).items()
    }


def _is_same(value: object, other: object) -> bool:
    if isinstance(value, float) and isinstance(other, float):
        return math.isclose(value, other, rel_tol=_ROUNDING)
    return signature(value) == signature(other)
