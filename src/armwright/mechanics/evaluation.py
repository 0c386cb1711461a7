"""One definition of a function, run on traced values, on one vector, or on a batch."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar, cast

import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.compiler.kernel import Kernel, native_lanes
from armwright.compiler.program import Program
from armwright.errors import InputError
from armwright.type_aliases import Array, Scalar

Result = TypeVar("Result", bound=Array | Sequence[Array])

_VECTOR_FROM = 64  # From this many rows on, the vector kernel is worth compiling.
_THREADS_FROM = 40_000  # From this many rows on, threads are worth starting.


def joint_values(name: str, value: object, joints: Sequence[str], *, batch: bool = True) -> Array:
    """Return an argument as an array with a value for each joint along its last axis.

    With `batch`, plain numbers may have a first axis too. `name` is for the error.
    """
    array = None
    if type(value) is np.ndarray and value.dtype == np.float64:
        array = value
    elif is_traced(value):
        array = traced(value)
        batch = False
    elif value is not None:
        try:
            array = np.asarray(value, dtype=np.float64)
        except (TypeError, ValueError):
            array = None
    most_axes = 2 if batch else 1
    if array is None or array.shape[-1:] != (len(joints),) or array.ndim > most_axes:
        found = "is not an array of numbers" if array is None else f"has shape {array.shape}"
        or_a_batch = ", or a batch with such a row for each state" if batch else ""
        raise InputError(
            f"{name} {found}", f"Give {len(joints)} values, for {', '.join(joints)}{or_a_batch}."
        )
    return array


class Evaluator:
    """Compiles each function when it is first called on numbers, and keeps the kernel."""

    def __init__(self) -> None:
        self._kernels: dict[Hashable, Kernel] = {}

    def __call__(
        self,
        key: Hashable,
        function: Callable[..., Result],
        numbers: Sequence[Scalar],
        *vectors: Array,
    ) -> Result:
        """Return `function(numbers, *vectors)`, with a row for each row of a batch of vectors.

        The cache key must identify the function, and everything else that its result depends on.
        """
        if any(vector.dtype.hasobject for vector in vectors) or (numbers and is_traced(*numbers)):
            return cast("Result", traced(function(numbers, *map(traced, vectors))))
        lengths = {len(vector) for vector in vectors if vector.ndim == 2}
        if len(lengths) > 1:
            raise InputError(
                f"the batches have different lengths: {sorted(lengths)}",
                "Give each the same number of rows, or a single vector.",
            )
        rows = lengths.pop() if lengths else None
        lanes = native_lanes() if rows and rows >= _VECTOR_FROM else 1
        kernel = self._kernels.get((key, lanes))
        if kernel is None:
            kernel = _compile(function, len(numbers), vectors, lanes)
            self._kernels[key, lanes] = kernel
        inputs = (*numbers, *vectors)
        if rows is None:
            outputs = kernel.run(inputs)
        else:
            outputs = kernel.run_batch(inputs, rows, jobs=None if rows >= _THREADS_FROM else 0)
        return outputs[0] if len(outputs) == 1 else outputs  # type: ignore[return-value]


def _compile(
    function: Callable[..., Result], number_count: int, vectors: Sequence[Array], lanes: int
) -> Kernel:
    with Program() as program:
        numbers = [program.input() for _ in range(number_count)]
        results = function(numbers, *(program.input(vector.shape[-1]) for vector in vectors))
        for result in results if isinstance(results, tuple) else [results]:
            program.output(result)
        return Kernel(program, lanes)
