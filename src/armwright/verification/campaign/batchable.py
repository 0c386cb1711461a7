"""Whether a study that is read with other values is one of the runs of a batch."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from armwright.mechanics.joint_numbers import values_of
from armwright.signature import signature
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import JOINTS, PARTS, PLANT_JOINTS, is_joint_key
from armwright.simulation.world_keys import is_position_key
from armwright.type_aliases import Array

_ROUNDING = 1e-12
_KEYS_OF_THE_MODEL = (JOINTS, PARTS, "controller.payload", "plant.payload", "plant.armature")


def may_change_the_model(key: str) -> bool:
    """Return whether a study's key may reach the law's model, on which a move is planned."""
    return key.startswith(_KEYS_OF_THE_MODEL)


def differs_only_by(columns: Mapping[str, Array], changed: Setup, original: Setup) -> bool:
    """Return whether `changed` is `original` with the numbers in the first row of the columns."""
    has_joint_keys = any(map(is_joint_key, columns))
    known = changed.numbers() if has_joint_keys else changed.section_numbers()
    if not columns.keys() <= known.keys():
        return False
    numbers = {key: changed[key] for key in columns if not is_joint_key(key)}

    def signature_of_the_rest(setup: Setup) -> object:
        blank = setup.with_shapes_only(numbers).with_values({"controller.law": None})
        if has_joint_keys:
            blank = blank.with_values({"arm": None, "plant.joints": None})
        return signature(blank)

    # An obstacle's shape keeps its position, even where that is left blank.
    unmoved = changed.with_values({key: original[key] for key in columns if is_position_key(key)})
    if signature_of_the_rest(unmoved) != signature_of_the_rest(original):
        return False
    row = {key: column[0] for key, column in columns.items()}
    if has_joint_keys and not _have_the_same_joints(changed, original.with_values(row)):
        return False
    return all(np.allclose(numbers[key], row[key], rtol=_ROUNDING, atol=0) for key in numbers)


def _have_the_same_joints(first: Setup, second: Setup) -> bool:
    values = _joint_values(first)
    others = _joint_values(second)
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
