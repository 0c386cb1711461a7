"""Checking a vector in space that a program gives."""

from __future__ import annotations

import numpy as np

from armwright.errors import InputError
from armwright.type_aliases import Array


def finite_vector(value: object, key: str, what: str) -> Array:
    """Return three finite numbers as an array. `what` is for the error, as in "a force in N"."""
    try:
        vector = np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        vector = np.empty(0)
    if vector.shape != (3,) or not np.isfinite(vector).all():
        raise InputError(f"is {value!r}", f"Give {what}, as three numbers: x, y and z.", key=key)
    return vector
