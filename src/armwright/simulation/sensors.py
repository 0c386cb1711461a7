"""What the law sees of the arm: encoder counts, and a velocity filtered from them."""

from __future__ import annotations

from typing import Any

import numpy as np

from armwright.compiler import Array
from armwright.simulation.setup import Setup


class Sensors:
    def __init__(self, setup: Setup) -> None:
        self._loop = setup.loop

    def initial_state(self, q: Array) -> Any:
        """The arm has been standing at q."""
        return None if self._loop.velocity_filter is None else (self._counted(q), 0 * q)

    def read(self, state: Any, q: Array, qd: Array) -> tuple[Array, Array, Any]:
        """The measured position and velocity, and the next state."""
        q = self._counted(q)
        if self._loop.velocity_filter is None:
            return q, qd, None
        before, v = state
        v = v + self._loop.velocity_filter * ((q - before) * self._loop.rate - v)
        return q, v, (q, v)

    def _counted(self, q: Array) -> Array:
        count = self._loop.encoder
        if not count.dtype.hasobject and not count.any():
            return q
        per_unit = 1 / np.where(count > 0, count, 1.0)
        return np.where(count > 0, count * np.rint(q * per_unit), q)
