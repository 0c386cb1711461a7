"""The steps that an arm has taken since its clearance was last measured, in traced code."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.type_aliases import Array, Scalar


class Window(NamedTuple):
    """A summary of some steps of q, which is enough to bound where q was between its ends."""

    start: Array
    end: Array
    steps: Scalar
    least_step: Array
    greatest_step: Array

    @classmethod
    def at(cls, q: Array) -> Window:
        """Return a window with no steps yet."""
        return cls(traced(q), traced(q), 0.0, traced(np.zeros(len(q))), traced(np.zeros(len(q))))

    def extended(self, q: Array) -> Window:
        """Return the window with one more step, to this q."""
        step = traced(q) - self.end
        is_first = self.steps == 0
        return Window(
            start=self.start,
            end=traced(q),
            steps=self.steps + 1,
            least_step=np.where(is_first | (step < self.least_step), step, self.least_step),
            greatest_step=np.where(
                is_first | (step > self.greatest_step), step, self.greatest_step
            ),
        )

    @property
    def change(self) -> Array:
        return self.end - self.start

    @property
    def deviation(self) -> Array:
        """A bound on how far each coordinate was from a uniform change between the ends.

        It is farthest if it takes all of its greatest steps first, and then all of its least.
        """
        return (self.greatest_step - self.least_step) * (self.steps / 4)
