"""A traced program: straight-line graphs, joined by loops that run natively."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import casadi as ca
import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.compiler.nests import flatten, layout, refill
from armwright.compiler.symbol import Symbol, TraceError
from armwright.type_aliases import Array

State = TypeVar("State")

_TRACING = threading.RLock()  # CasADi is not thread-safe.
_active: list[Program] = []


@dataclass
class Statement:
    """One step of a program. Values are positions in `Program.operands` and `.symbols`."""

    kind: Literal["input", "output", "repeat", "until", "delay", "record", "call", "lookup"]
    reads: range = range(0)
    defines: range = range(0)
    initial: range = range(0)
    carried: range = range(0)
    count: int = 0
    body: list[Statement] = field(default_factory=list)


class Program:
    """What one run computes. A kernel made from it does so for each row of its inputs.

    The order in which expressions are written does not matter. Each is computed once, in the
    outermost loop in which its operands are known, and only if something reads it.
    """

    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.symbols: list[Any] = []
        self.operands: list[Any] = []
        self.input_shapes: list[tuple[int, ...]] = []
        self.output_shapes: list[tuple[int, ...]] = []
        self.record_size = 0
        self.call_sizes: list[tuple[int, int]] = []
        self.tables: list[Array] = []
        self._open = self.statements

    def __enter__(self) -> Program:
        """Trace and compile inside `with`: it holds off other threads, and serves `lookup`."""
        _TRACING.acquire()
        _active.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _active.pop()
        _TRACING.release()

    def input(self, *shape: int) -> Any:
        """The next argument of the kernel: an array of this shape, or with none a number."""
        values, defines = self._define(math.prod(shape))
        self.statements.append(Statement("input", defines=defines))
        self.input_shapes.append(shape)
        return traced(values).reshape(shape) if shape else values[0]

    def output(self, value: Any) -> None:
        """The next result of the kernel."""
        array = np.asarray(value, dtype=object)
        self.statements.append(Statement("output", self._read(array)))
        self.output_shapes.append(array.shape)

    def repeat(self, count: int, body: Callable[[State], State], state: State) -> State:
        """Apply `body` to a nest of numbers `count` times, and give the last state."""
        if count == 1:
            return body(state)
        return self._loop(Statement("repeat", count=count), lambda s: (body(s), None), state)

    def until(self, body: Callable[[State], tuple[State, Any]], state: State) -> State:
        """Apply `body`, which gives (state, done), up to the first pass that is done.

        Runs that share a vector finish each in its own time, and do not affect each other.
        """
        return self._loop(Statement("until"), body, state)

    def delay(self, values: Array, passes: int, initial: Array) -> Array:
        """What `values` was this many passes ago; before that, `initial`."""
        if passes == 0:
            return values
        delayed, defines = self._define(len(values))
        self._open.append(
            Statement("delay", self._read(values), defines, self._read(initial), count=passes)
        )
        return traced(delayed)

    def record(self, values: Any) -> None:
        """Append one row to the kernel's record. Single runs only."""
        reads = self._read(values)
        self.record_size = len(reads)
        self._open.append(Statement("record", reads))

    def call(self, values: Any, size: int) -> Array:
        """Hand a flat array to the kernel's next Python callback, for `size` numbers in return."""
        results, defines = self._define(size)
        reads = self._read(values)
        self._open.append(Statement("call", reads, defines, count=len(self.call_sizes)))
        self.call_sizes.append((len(reads), size))
        return traced(results)

    def lookup(self, table: Array, row: Any) -> Array:
        """A row of a table of floats, which the kernel reads from memory: it is not compiled in."""
        if not any(table is known for known in self.tables):
            self.tables.append(table)
        number = next(i for i, known in enumerate(self.tables) if known is table)
        results, defines = self._define(table[0].size)
        self._open.append(Statement("lookup", self._read(row), defines, count=number))
        return traced(results).reshape(table.shape[1:])

    def _loop(
        self, loop: Statement, body: Callable[[State], tuple[State, Any]], state: State
    ) -> State:
        loop.initial = self._read(state)
        carried, loop.carried = self._define(len(loop.initial))
        outer, self._open = self._open, loop.body
        following, done = body(refill(state, carried))
        self._open = outer
        if layout(following) != layout(state):
            raise TraceError("the state changes its shape from one step to the next")
        loop.reads = self._read([following, done])
        results, loop.defines = self._define(len(loop.initial))
        self._open.append(loop)
        return refill(state, results)

    def _define(self, size: int) -> tuple[list[Symbol], range]:
        first = len(self.symbols)
        self.symbols += [ca.SX.sym("x") for _ in range(size)]
        return [Symbol(sx) for sx in self.symbols[first:]], range(first, first + size)

    def _read(self, nest: Any) -> range:
        first = len(self.operands)
        self.operands += flatten(nest)
        return range(first, len(self.operands))


def lookup(table: Array, row: Any) -> Array:
    """`table[row]` for plain or traced whole numbers, held to the table's first and last row."""
    if is_traced(row):
        return _active[-1].lookup(table, np.asarray(row, dtype=object).item())
    return table[np.clip(np.nan_to_num(row), 0, len(table) - 1).astype(int)]
