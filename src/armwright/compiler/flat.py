"""A traced function with the least work around each call, for loops that run on a real clock."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from armwright.compiler.kernel import Kernel
from armwright.compiler.program import Program
from armwright.type_aliases import Array


class FlatKernel:
    """`function(program, *vectors)` of vectors of these sizes. Gives all its results in a row."""

    def __init__(self, function: Callable[..., Any], *sizes: int) -> None:
        with Program() as program:
            vectors = np.split(program.input(sum(sizes)), np.cumsum(sizes)[:-1])
            for result in function(program, *vectors):
                program.output(result)
            self._kernel = Kernel(program)
        self._head = self._kernel.pack([np.zeros(sum(sizes))])

    def __call__(self, *vectors: Any) -> Array:
        return self._kernel.run_changed(self._head, np.concatenate(vectors))
