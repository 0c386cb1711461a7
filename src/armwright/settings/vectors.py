"""Vectors in space, as a study or a program gives them."""

from __future__ import annotations

import numpy as np

from armwright.errors import InputError, quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.type_aliases import Array


def read_vector(entry: Entry, kind: units.Kind, example: str) -> list[float]:
    """Read three quantities, one along each of the world's axes, and return them in SI."""
    if not isinstance(entry.value, list):
        raise entry.error(
            f"{quoted(str(entry))} has no direction",
            f"Give its parts along x, y and z, as in {example}.",
        )
    return entry.vector(kind, 3)


def finite_vector(value: object, key: str, what: str) -> Array:
    """Return three finite numbers as an array. `what` is for the error, as in "a force in N"."""
    try:
        vector = np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        vector = np.empty(0)
    if vector.shape != (3,) or not np.isfinite(vector).all():
        raise InputError(f"is {value!r}", f"Give {what}, as three numbers: x, y and z.", key=key)
    return vector
