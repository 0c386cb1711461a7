"""Calling compiled programs: one run, or a batch across vector lanes and threads."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from armwright.compiler import cache, host
from armwright.compiler.arrays import Array
from armwright.compiler.emitter import Slot, emit
from armwright.compiler.program import Program

WIDTHS = (1, 2, 4, 8)
"""Vector widths. Every one works on every processor; `native_lanes` is the fastest."""

_Native = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
_Callback = ctypes.CFUNCTYPE(None)
_CHUNKS_A_THREAD = 8


def native_lanes() -> int:
    return host.processor().lanes


@functools.lru_cache(maxsize=64)
def _load(source: str, target: host.Processor) -> tuple[Any, Any]:
    address, owner = host.link(cache.object_code(source, target), target)
    return _Native(address), owner


class Kernel:
    """A program as native code. Calls release the GIL, and any thread may make them."""

    def __init__(self, program: Program, lanes: int = 1) -> None:
        if lanes not in WIDTHS:
            raise ValueError(f"lanes is {lanes!r}; it must be one of {WIDTHS}")
        if lanes > 1 and (program.record_size or program.call_sizes):
            raise ValueError("a program that records or calls Python runs one lane wide")
        self.lanes = lanes
        self._input_shapes, self._output_shapes = program.input_shapes, program.output_shapes
        self._record_size, self._call_sizes = program.record_size, program.call_sizes
        self._native, self._owner = _load(emit(program, lanes), host.processor())
        arrays = len(self._input_shapes) + len(self._output_shapes)
        self._table_type = ctypes.c_int64 * (Slot.ARRAYS + 2 * arrays)

    def run(
        self,
        inputs: Sequence[Any],
        *,
        record_rows: int = 0,
        callback: Callable[[Array], Array] | None = None,
        interruptible: bool = False,
    ) -> list[Array]:
        """One run. Gives the program's outputs and, if it records, the rows after them.

        An `interruptible` run pays for a thread, and Ctrl-C ends it at once.
        """
        outputs = [np.empty(shape) for shape in self._output_shapes]
        table, _arrays = self._table(inputs, outputs, None)
        if self._record_size:
            record = np.empty((record_rows + 1, self._record_size))
            table[Slot.RECORD] = start = record.ctypes.data
            table[Slot.RECORD_END] = start + record.nbytes
        if self._call_sizes is None and interruptible:
            self._run_threads(table, 1, 1)
        elif self._call_sizes is None:
            self._native(table, 0, 1)
        elif callback is None:
            raise ValueError("this program needs a callback")
        else:
            self._run_calling(table, callback, *self._call_sizes)
        if self._record_size:
            rows = (table[Slot.RECORD] - start) // record.strides[0]
            if rows > record_rows:
                raise ValueError(f"the program recorded more than {record_rows} rows")
            outputs.append(record[:rows])
        return outputs

    def run_batch(self, inputs: Sequence[Any], rows: int, jobs: int | None = 0) -> list[Array]:
        """Many runs. An input has a first axis of `rows`, or none and is shared by all.

        The work goes to `jobs` threads (None: one a core), and Ctrl-C ends it at once. With
        0 it stays on the caller's, which suits short jobs.
        """
        if self._record_size or self._call_sizes:
            raise ValueError("a program that records or calls Python makes single runs")
        outputs = [np.empty((rows, *shape)) for shape in self._output_shapes]
        table, _arrays = self._table(inputs, outputs, rows)
        if rows and jobs == 0:
            self._native(table, 0, rows)
        elif rows:
            self._run_threads(table, rows, jobs or host.cores())
        return outputs

    def _table(
        self, inputs: Sequence[Any], outputs: list[Array], rows: int | None
    ) -> tuple[Any, list[Array]]:
        """The kernel's argument, and the arrays that must outlive the call."""
        words, arrays = [0] * Slot.ARRAYS, []
        shapes = self._input_shapes + self._output_shapes
        for value, shape in zip((*inputs, *outputs), shapes, strict=True):
            array = np.asarray(value, dtype=np.float64, order="C")
            shared = array.shape == shape
            if not shared and array.shape != (rows, *shape):
                raise ValueError(f"got shape {array.shape} where the program takes {shape}")
            words += (array.ctypes.data, 0 if shared else 8 * math.prod(shape))
            arrays.append(array)
        return self._table_type(*words), arrays

    def _run_threads(self, table: Any, rows: int, jobs: int) -> None:
        chunk = self.lanes * math.ceil(rows / (self.lanes * jobs * _CHUNKS_A_THREAD))
        starts = iter(range(0, rows, chunk))

        def work() -> None:
            for first in starts:
                self._native(table, first, min(first + chunk, rows))

        with ThreadPoolExecutor(jobs) as pool:
            try:
                for future in [pool.submit(work) for _ in range(jobs)]:
                    future.result()
            finally:
                table[Slot.STOP] = 1

    def _run_calling(
        self, table: Any, callback: Callable[[Array], Array], given: int, returned: int
    ) -> None:
        buffer = np.empty(max(given, returned))
        raised: list[BaseException] = []

        def answer() -> None:
            try:
                buffer[:returned] = callback(buffer[:given].copy())
            except BaseException as error:  # Nothing may unwind through native frames.
                raised.append(error)
                table[Slot.STOP] = 1

        native_answer = _Callback(answer)
        table[Slot.CALLBACK] = ctypes.cast(native_answer, ctypes.c_void_p).value
        table[Slot.CALL_BUFFER] = buffer.ctypes.data
        self._native(table, 0, 1)
        if raised:
            raise raised[0]
