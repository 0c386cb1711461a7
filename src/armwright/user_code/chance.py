"""Noticing that a user's code has drawn random numbers."""

from __future__ import annotations

import pickle
import random

import numpy as np


def global_generators() -> bytes:
    """Return the states of Python's and NumPy's own random generators."""
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
