"""One definition of a function, run on traced values, on one vector, or on a batch."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.compiler.kernel import Kernel, native_lanes
from armwright.compiler.program import Program
from armwright.errors import InputError
from armwright.type_aliases import Array

_VECTOR_FROM = 64  # Rows from which the vector kernel is worth its compile.
_THREADS_FROM = 40_000


def joint_values(name: str, value: Any, joints: Sequence[str], *, batch: bool = True) -> Array:
    """An argument as an array with a value for each joint along its last axis."""
    array = None
    if type(value) is np.ndarray and value.dtype == np.float64:
        array = value
    elif is_traced(value):
        array, batch = traced(value), False
    elif value is not None:
        try:
            array = np.asarray(value, dtype=np.float64)
        except (TypeError, ValueError):
            array = None
    if array is None or array.shape[-1:] != (len(joints),) or array.ndim > 1 + batch:
        found = "is not an array of numbers" if array is None else f"has shape {array.shape}"
        raise InputError(
            f"{name} {found}",
            f"Give {len(joints)} values, for {', '.join(joints)}"
            + (", or a batch with such a row for each state." if batch else "."),
        )
    return array


class Evaluator:
    """Compiles each function when it is first called on numbers, and keeps the kernel."""

    def __init__(self) -> None:
        self._kernels: dict[Hashable, Kernel] = {}

    def __call__(
        self, key: Hashable, function: Callable[..., Any], numbers: Sequence[Any], *vectors: Array
    ) -> Any:
        """`function(numbers, *vectors)`. The key stands for all else that it depends on."""
        if any(vector.dtype.hasobject for vector in vectors) or (numbers and is_traced(*numbers)):
            return traced(function(numbers, *map(traced, vectors)))
        batches = {len(vector) for vector in vectors if vector.ndim == 2}
        if len(batches) > 1:
            raise InputError(
                f"the batches have different lengths: {sorted(batches)}",
                "Give each the same number of rows, or a single vector.",
            )
        rows = batches.pop() if batches else None
        lanes = native_lanes() if rows and rows >= _VECTOR_FROM else 1
        kernel = self._kernels.get((key, lanes))
        if kernel is None:
            with Program() as program:
                symbols = [program.input() for _ in numbers]
                results = function(symbols, *(program.input(v.shape[-1]) for v in vectors))
                for result in results if isinstance(results, tuple) else [results]:
                    program.output(result)
                kernel = self._kernels[key, lanes] = Kernel(program, lanes)
        inputs = (*numbers, *vectors)
        if rows is None:
            outputs = kernel.run(inputs)
        else:
            outputs = kernel.run_batch(inputs, rows, None if rows >= _THREADS_FROM else 0)
        return outputs[0] if len(outputs) == 1 else outputs
