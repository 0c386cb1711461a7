"""Telling whether an effect can be left out of a kernel."""

from __future__ import annotations

import numpy as np

from armwright.compiler.arrays import is_traced
from armwright.type_aliases import Scalar


def may_differ_from(value: Scalar, off: float) -> bool:
    """Return whether any of some numbers is traced, or is not the value that has no effect."""
    return any(is_traced(item) or item != off for item in np.asarray(value, dtype=object).flat)
