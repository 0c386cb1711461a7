"""Calling compiled programs: one run, or a batch across vector lanes and threads."""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from armwright.compiler import cache, host
from armwright.compiler.emitter import Slot, emit
from armwright.compiler.program import Program
from armwright.type_aliases import Array

WIDTHS = (1, 2, 4, 8)
"""Vector widths. Every one works on every processor; `native_lanes` is the fastest."""

_Native = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64)
_Table: Any = ctypes.c_int64 * Slot.ARRAYS
_RECORD, _RECORD_END = int(Slot.RECORD), int(Slot.RECORD_END)
_CHUNKS_A_THREAD = 8

Callbacks = Sequence[Callable[[Array], Array]]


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
        # A single run's block of memory: the table, then its inputs, outputs and record.
        shapes = self._input_shapes + self._output_shapes
        self._tables = [np.ascontiguousarray(table, dtype=np.float64) for table in program.tables]
        self._lookups = [word for t in self._tables for word in (t.ctypes.data, len(t) - 1)]
        arrays_end = Slot.ARRAYS + 2 * len(shapes)
        self._table_size = arrays_end + len(self._lookups)
        edges = list(itertools.accumulate(map(math.prod, shapes), initial=self._table_size))
        parts = list(zip(itertools.starmap(slice, itertools.pairwise(edges)), shapes, strict=True))
        self._inputs, self._outputs = (
            parts[: len(self._input_shapes)],
            parts[len(self._input_shapes) :],
        )
        self._head = np.zeros(edges[-1])
        table = self._head.view(np.int64)
        table[Slot.ARRAYS : arrays_end : 2] = 8 * np.array(edges[:-1])
        table[arrays_end : self._table_size] = self._lookups
        table[Slot.RECORD] = self._head.nbytes

    def pack(self, inputs: Sequence[Any], record_rows: int = 0) -> Array:
        """A single run's inputs, ready for any number of calls to `run_packed`."""
        head = self._head.copy()
        for value, (where, shape) in zip(inputs, self._inputs, strict=True):
            if (found := getattr(value, "shape", ())) != shape:
                raise ValueError(f"got shape {found} where the program takes {shape}")
            head[where] = value.ravel() if len(shape) > 1 else value
        if self._record_size:
            head.view(np.int64)[Slot.RECORD_END] = head.nbytes + 8 * self._record_size * record_rows
        return head

    def run(self, inputs: Sequence[Any], callbacks: Callbacks = ()) -> list[Array]:
        """One run, on numbers and arrays. Gives the program's outputs."""
        block = self.pack(inputs)
        self._execute(block, callbacks)
        return [block[where].reshape(shape) for where, shape in self._outputs]

    def run_changed(self, head: Array, first: Array) -> Array:
        """The quickest single run: packed inputs with a new first one. Gives the outputs in
        a row."""
        block = head.copy()
        block[self._inputs[0][0]] = first.ravel()
        self._native(_Table.from_buffer(block), 0, 1)
        return block[self._outputs[0][0].start :]

    def run_packed(self, head: Array, callbacks: Callbacks = ()) -> tuple[Array, Array]:
        """One run of a program that records. Gives all its outputs in a row, and the record."""
        block = self._with_room(head)
        return self._recorded(block, self._execute(block, callbacks))

    def run_batch(self, inputs: Sequence[Any], rows: int, jobs: int | None = 0) -> list[Array]:
        """Many runs. An input has a first axis of `rows`, or none and is shared by all.

        The work goes to `jobs` threads (None: one a core), and Ctrl-C ends it at once. With
        0 it stays on the caller's, which suits short jobs.
        """
        if self._record_size or self._call_sizes:
            raise ValueError("a program that records or calls Python makes single runs")
        outputs = [np.empty((rows, *shape)) for shape in self._output_shapes]
        arrays = [np.asarray(value, dtype=np.float64, order="C") for value in inputs] + outputs
        table: Any = (ctypes.c_int64 * self._table_size)()
        table[self._table_size - len(self._lookups) :] = self._lookups
        for i, (array, (_, shape)) in enumerate(
            zip(arrays, self._inputs + self._outputs, strict=True)
        ):
            if array.shape not in (shape, (rows, *shape)):
                raise ValueError(f"got shape {array.shape} where the program takes {shape}")
            table[Slot.ARRAYS + 2 * i] = array.ctypes.data - ctypes.addressof(table)
            table[Slot.ARRAYS + 2 * i + 1] = 0 if array.shape == shape else 8 * math.prod(shape)
        if rows and jobs == 0:
            self._native(table, 0, rows)
        elif rows:
            jobs = jobs or host.cores()
            size = self.lanes * math.ceil(rows / (self.lanes * jobs * _CHUNKS_A_THREAD))
            chunks = range(0, rows, size)
            _share([(self._native, table, i, min(i + size, rows)) for i in chunks], jobs)
        return outputs

    def _with_room(self, head: Array) -> Array:
        block = np.empty(_Table.from_buffer(head)[_RECORD_END] // 8 + self._record_size)
        block[: len(head)] = head
        return block

    def _recorded(self, block: Array, table: Any) -> tuple[Array, Array]:
        if table[_RECORD] > table[_RECORD_END]:
            raise ValueError("the program recorded more rows than there was room for")
        size = len(self._head)
        rows = block[size : table[_RECORD] // 8].reshape(-1, self._record_size)
        return block[self._outputs[0][0].start : size], rows

    def _execute(self, block: Array, callbacks: Callbacks) -> Any:
        table = _Table.from_buffer(block)
        if len(callbacks) != len(self._call_sizes):
            raise ValueError(f"this program needs {len(self._call_sizes)} callbacks")
        if callbacks:
            self._run_calling(table, callbacks)
        else:
            self._native(table, 0, 1)
        return table

    def _run_calling(self, table: Any, callbacks: Callbacks) -> None:
        buffer = np.empty(np.max(self._call_sizes))
        raised: list[BaseException] = []

        def answer(number: int) -> None:
            given, returned = self._call_sizes[number]
            try:
                if not raised:
                    buffer[:returned] = callbacks[number](buffer[:given].copy())
            except BaseException as error:  # Nothing may unwind through native frames.
                raised.append(error)
                table[Slot.STOP] = 1

        native_answer = _Callback(answer)
        table[Slot.CALLBACK] = ctypes.cast(native_answer, ctypes.c_void_p).value
        table[Slot.CALL_BUFFER] = buffer.ctypes.data
        self._native(table, 0, 1)
        if raised:
            raise raised[0]


def run_all(runs: Sequence[tuple[Kernel, Array]], jobs: int) -> list[tuple[Array, Array]]:
    """`run_packed` for each kernel and its inputs, on threads. Ctrl-C ends them at once."""
    if any(kernel._call_sizes for kernel, _ in runs):
        raise ValueError("a program that calls Python runs on the caller's thread")
    blocks = [(kernel, kernel._with_room(head)) for kernel, head in runs]
    _share([(kernel._native, _Table.from_buffer(block), 0, 1) for kernel, block in blocks], jobs)
    return [kernel._recorded(block, _Table.from_buffer(block)) for kernel, block in blocks]


def _share(calls: list[tuple[Any, Any, int, int]], jobs: int) -> None:
    """Make native calls on other threads, so that this one stays free to hear a signal."""
    pending = iter(calls)

    def work() -> None:
        for native, table, first, end in pending:
            native(table, first, end)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for future in [pool.submit(work) for _ in range(min(jobs, len(calls)))]:
                future.result()
        finally:
            for _, table, _, _ in calls:
                table[Slot.STOP] = 1
