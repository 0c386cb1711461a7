"""A traced function with minimal call overhead, for real-time loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Concatenate

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.kernel import Kernel
from armwright.compiler.program import Program
from armwright.type_aliases import Array, Nest


class FlatKernel:
    """Compiles `function(program, *vectors)`, for vectors of the given sizes.

    The function gives several results. A call returns them joined into one flat array.
    """

    def __init__(
        self, function: Callable[Concatenate[Program, ...], Iterable[Nest]], *sizes: int
    ) -> None:
        with Program() as program:
            vectors = np.split(program.input(sum(sizes)), np.cumsum(sizes)[:-1])
            for result in function(program, *vectors):
                program.output(result)
            self._kernel = Kernel(program)
        self._packed = self._kernel.pack([np.zeros(sum(sizes))])

    def __call__(self, *vectors: ArrayLike) -> Array:
        return self._kernel.run_with_first_input(self._packed, np.concatenate(vectors))
