"""A cache key for a value that holds arrays, mappings and dataclasses."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import is_dataclass

import numpy as np


def signature(value: object) -> Hashable:
    """Return a key that is equal for equal setups. Arms, curves and classes count by identity."""
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if is_dataclass(value) and not isinstance(value, type):
        return signature(vars(value))
    if isinstance(value, Mapping):
        return tuple((key, signature(item)) for key, item in sorted(value.items()))
    if isinstance(value, list | tuple):
        return tuple(map(signature, value))
    return value if isinstance(value, Hashable) else id(value)
