"""Calling compiled programs: one run, or a batch across vector lanes and threads.

A kernel finds everything through a table of words, which `emitter` describes. A single run uses
one block of memory, which holds the table, the inputs, the outputs and the record, in that order.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler import cache, host
from armwright.compiler.emitter import WORD_BYTES, Slot, emit
from armwright.compiler.program import Program
from armwright.type_aliases import Array, Scalar

WIDTHS = (1, 2, 4, 8)
"""Vector widths. Every one works on every processor; `native_lanes` is the fastest."""

Callbacks = Sequence[Callable[[Array], Array]]

_Table: TypeAlias = "ctypes.Array[ctypes.c_int64]"
_Native: TypeAlias = "Callable[[_Table, int, int], None]"

_NativeFunction = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
_NativeCallback = ctypes.CFUNCTYPE(None, ctypes.c_int64)
_FixedSlots = ctypes.c_int64 * Slot.ARRAYS
# NumPy declares that an array is a buffer only from Python 3.12.
_table_of = cast("Callable[[Array], _Table]", _FixedSlots.from_buffer)

# Plain integers are quicker to index with than members of an enum.
_RECORD = int(Slot.RECORD)
_RECORD_END = int(Slot.RECORD_END)
_CHUNKS_PER_THREAD = 8


class _NativeCall(NamedTuple):
    """A call of native code, for the rows from `first` to `end - 1`."""

    function: _Native
    table: _Table
    first: int
    end: int


def native_lanes() -> int:
    """Return the vector width that is fastest on this processor."""
    return host.processor().lanes


@functools.lru_cache(maxsize=64)
def _load(source: str, target: host.Processor) -> tuple[_Native, object]:
    """Return the module's function, and the object that keeps it in memory."""
    address, owner = host.link(cache.object_code(source, target), target)
    return _NativeFunction(address), owner


class Kernel:
    """A program as native code. Calls release the GIL, and any thread may make them."""

    def __init__(self, program: Program, lanes: int = 1) -> None:
        if lanes not in WIDTHS:
            raise ValueError(f"lanes is {lanes!r}; it must be one of {WIDTHS}")
        if lanes > 1 and (program.record_size or program.call_sizes):
            raise ValueError("a program that records or calls Python runs one lane wide")
        self.lanes = lanes
        self.call_sizes = program.call_sizes
        self.native, self._owner = _load(emit(program, lanes), host.processor())
        self._record_size = program.record_size
        self._output_shapes = program.output_shapes

        # The kernel reads these arrays by their addresses, so they must live as long as it does.
        self._lookups = [np.ascontiguousarray(table, dtype=np.float64) for table in program.tables]
        self._lookup_words: list[int] = []
        for lookup in self._lookups:
            self._lookup_words += [lookup.ctypes.data, len(lookup) - 1]

        # Find where each input and output is in a single run's block.
        shapes = program.input_shapes + program.output_shapes
        arrays_end = Slot.ARRAYS + 2 * len(shapes)
        self._table_size = arrays_end + len(self._lookup_words)
        self._lookup_slots = slice(arrays_end, self._table_size)
        edges = list(itertools.accumulate(map(math.prod, shapes), initial=self._table_size))
        places = [slice(start, end) for start, end in itertools.pairwise(edges)]
        arrays = list(zip(places, shapes, strict=True))
        input_count = len(program.input_shapes)
        self._inputs = arrays[:input_count]
        self._outputs = arrays[input_count:]
        self._first_input = slice(*edges[:2])
        self._outputs_start = edges[input_count]

        self._blank_block = np.zeros(edges[-1])
        table = self._blank_block.view(np.int64)
        table[Slot.ARRAYS : arrays_end : 2] = WORD_BYTES * np.array(edges[:-1])
        table[self._lookup_slots] = self._lookup_words
        table[Slot.RECORD] = self._blank_block.nbytes

    def pack(self, inputs: Sequence[Scalar], record_rows: int = 0) -> Array:
        """Return a single run's inputs, ready for any number of calls to `run_packed`."""
        packed = self._blank_block.copy()
        for value, (where, shape) in zip(inputs, self._inputs, strict=True):
            found = getattr(value, "shape", ())
            if found != shape:
                raise ValueError(f"got shape {found} where the program takes {shape}")
            packed[where] = value.ravel() if len(shape) > 1 else value  # type: ignore[union-attr]
        if self._record_size:
            record_bytes = WORD_BYTES * self._record_size * record_rows
            packed.view(np.int64)[Slot.RECORD_END] = packed.nbytes + record_bytes
        return packed

    def run(self, inputs: Sequence[Scalar], callbacks: Callbacks = ()) -> list[Array]:
        """Make one run on numbers and arrays, and return the program's outputs."""
        block = self.pack(inputs)
        self._execute(block, callbacks)
        return [block[where].reshape(shape) for where, shape in self._outputs]

    def run_with_first_input(self, packed: Array, first: Array) -> Array:
        """Make one run on packed inputs with a new first one, and return the outputs in a row.

        This is the quickest way to make a single run.
        """
        block = packed.copy()
        block[self._first_input] = first.ravel()
        self.native(_table_of(block), 0, 1)
        return block[self._outputs_start :]

    def run_packed(self, packed: Array, callbacks: Callbacks = ()) -> tuple[Array, Array]:
        """Make one run of a program that records. Return its outputs in a row, and the record."""
        block = self.with_room_to_record(packed)
        return self.outputs_and_record(block, self._execute(block, callbacks))

    def run_batch(
        self, inputs: Sequence[ArrayLike], rows: int, jobs: int | None = 0
    ) -> list[Array]:
        """Make many runs. An input has a first axis of `rows`, or none and is shared by all.

        The work goes to `jobs` threads (None: one a core), and Ctrl-C ends it at once. With
        `jobs=0` the work stays on the caller's thread, which suits short jobs.
        """
        if self._record_size or self.call_sizes:
            raise ValueError("a program that records or calls Python makes single runs")
        outputs = [np.empty((rows, *shape)) for shape in self._output_shapes]
        arrays = [np.asarray(value, dtype=np.float64, order="C") for value in inputs] + outputs

        table = (ctypes.c_int64 * self._table_size)()
        table[self._lookup_slots] = self._lookup_words  # type: ignore[assignment]
        slot = int(Slot.ARRAYS)
        for array, (_, shape) in zip(arrays, self._inputs + self._outputs, strict=True):
            if array.shape not in (shape, (rows, *shape)):
                raise ValueError(f"got shape {array.shape} where the program takes {shape}")
            row_stride = 0 if array.shape == shape else WORD_BYTES * math.prod(shape)
            table[slot] = array.ctypes.data - ctypes.addressof(table)
            table[slot + 1] = row_stride
            slot += 2

        if rows and jobs == 0:
            self.native(table, 0, rows)
        elif rows:
            jobs = jobs or host.cores()
            chunk = self.lanes * math.ceil(rows / (self.lanes * jobs * _CHUNKS_PER_THREAD))
            calls = [
                _NativeCall(self.native, table, first, min(first + chunk, rows))
                for first in range(0, rows, chunk)
            ]
            _run_on_threads(calls, jobs)
        return outputs

    def with_room_to_record(self, packed: Array) -> Array:
        """Return a block for one run: the packed inputs, the record's rows, and a spare row."""
        record_end = _table_of(packed)[_RECORD_END] // WORD_BYTES
        block = np.empty(record_end + self._record_size)
        block[: len(packed)] = packed
        return block

    def outputs_and_record(self, block: Array, table: _Table) -> tuple[Array, Array]:
        """Return the outputs in a row, and the record, from the block of a run that has ended."""
        if table[_RECORD] > table[_RECORD_END]:
            raise ValueError("the program recorded more rows than there was room for")
        record_start = len(self._blank_block)
        record = block[record_start : table[_RECORD] // WORD_BYTES].reshape(-1, self._record_size)
        return block[self._outputs_start : record_start], record

    def _execute(self, block: Array, callbacks: Callbacks) -> _Table:
        """Make one run in a block, and return the block's table."""
        table = _table_of(block)
        if len(callbacks) != len(self.call_sizes):
            raise ValueError(f"this program needs {len(self.call_sizes)} callbacks")
        if callbacks:
            self._execute_with_callbacks(table, callbacks)
        else:
            self.native(table, 0, 1)
        return table

    def _execute_with_callbacks(self, table: _Table, callbacks: Callbacks) -> None:
        """Make one run that calls Python. An error in a callback stops it, and is then raised."""
        buffer = np.empty(np.max(self.call_sizes))
        raised: list[BaseException] = []

        def answer(index: int) -> None:
            given, returned = self.call_sizes[index]
            try:
                if not raised:
                    buffer[:returned] = callbacks[index](buffer[:given].copy())
            except BaseException as error:  # Nothing may unwind through native frames.
                raised.append(error)
                table[Slot.STOP] = 1

        native_answer = _NativeCallback(answer)
        table[Slot.CALLBACK] = ctypes.cast(native_answer, ctypes.c_void_p).value or 0
        table[Slot.CALL_BUFFER] = buffer.ctypes.data
        self.native(table, 0, 1)
        if raised:
            raise raised[0]


def run_all(runs: Sequence[tuple[Kernel, Array]], jobs: int) -> list[tuple[Array, Array]]:
    """Do `run_packed` for each kernel and its inputs, on threads. Ctrl-C ends them at once."""
    if any(kernel.call_sizes for kernel, _ in runs):
        raise ValueError("a program that calls Python runs on the caller's thread")
    blocks = [(kernel, kernel.with_room_to_record(packed)) for kernel, packed in runs]
    calls = [
        _NativeCall(kernel.native, _table_of(block), first=0, end=1) for kernel, block in blocks
    ]
    _run_on_threads(calls, jobs)
    return [kernel.outputs_and_record(block, _table_of(block)) for kernel, block in blocks]


def _run_on_threads(calls: list[_NativeCall], jobs: int) -> None:
    """Make native calls on other threads, so that this one can handle signals."""
    pending = iter(calls)

    def work() -> None:
        for function, table, first, end in pending:
            function(table, first, end)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = [pool.submit(work) for _ in range(min(jobs, len(calls)))]
            for future in futures:
                future.result()
        finally:
            for call in calls:
                call.table[Slot.STOP] = 1
