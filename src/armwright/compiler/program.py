"""A traced program: straight-line graphs, joined by loops that run natively."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, overload

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.arrays import Symbol, is_traced, traced
from armwright.compiler.expression import TraceError
from armwright.compiler.nests import State, flatten, layout, refill
from armwright.type_aliases import Array, Nest, Scalar

_TRACING = threading.RLock()  # CasADi is not thread-safe.
_active_programs: list[Program] = []


@dataclass
class Statement:
    """One step of a program.

    Attributes:
        kind: The method of `Program` that made it.
        reads: The positions in `Program.operands` of the values that it takes. A loop takes its
            next state. Then `until` takes whether it is done, and `when` whether it is to run.
        defines: The positions in `Program.symbols` of the values that it gives.
        initial: The operands that a loop or a delay starts from.
        carried: The symbols for the state inside a loop.
        passes: How many passes a `repeat` makes or a `delay` lasts.
        index: The number of the callback of a `call`, or of the table of a `lookup`.
        body: The statements inside a loop.
    """

    kind: Literal[
        "input",
        "output",
        "output_row",
        "repeat",
        "until",
        "when",
        "delay",
        "record",
        "call",
        "lookup",
    ]
    reads: range = range(0)
    defines: range = range(0)
    initial: range = range(0)
    carried: range = range(0)
    passes: int = 0
    index: int = 0
    body: list[Statement] = field(default_factory=list)


class Program:
    """What one run computes. A kernel made from it does so for each row of its inputs.

    The order in which expressions are written does not matter. Each is computed once, in the
    outermost loop in which its operands are known, and only if something reads it.

    Attributes:
        statements: The statements outside every loop.
        symbols: The CasADi symbols for the values that statements give.
        operands: The values, plain or traced, that statements take.
        input_shapes: The shape of each argument of the kernel.
        output_shapes: The shape of each result of the kernel.
        record_size: The length of a recorded row, or 0 if nothing is recorded.
        call_sizes: How many numbers each callback takes, and how many it returns.
        tables: The tables that `lookup` reads.
    """

    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.symbols: list[ca.SX] = []
        self.operands: list[Scalar] = []
        self.input_shapes: list[tuple[int, ...]] = []
        self.output_shapes: list[tuple[int, ...]] = []
        self.record_size = 0
        self.call_sizes: list[tuple[int, int]] = []
        self.tables: list[Array] = []
        self._current_body = self.statements

    def __enter__(self) -> Program:
        """Trace and compile inside `with`, which locks out other threads and enables `lookup`."""
        _TRACING.acquire()
        _active_programs.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _active_programs.pop()
        _TRACING.release()

    @overload
    def input(self) -> Scalar: ...

    @overload
    def input(self, size: int, /, *shape: int) -> Array: ...

    def input(self, *shape: int) -> Scalar:
        """Add an argument to the kernel, and return it: an array of this shape, or one number."""
        symbols, defines = self._define(math.prod(shape))
        self.statements.append(Statement("input", defines=defines))
        self.input_shapes.append(shape)
        values = traced(symbols)
        return values.reshape(shape) if shape else values[0]

    def output(self, value: Nest | ArrayLike) -> None:
        """Add a result to the kernel. It is a number, or whatever NumPy makes one array of."""
        array = np.asarray(value, dtype=object)
        self.statements.append(Statement("output", reads=self._read(array)))
        self.output_shapes.append(array.shape)

    def output_row(self, row: Scalar, values: Nest, rows: int) -> None:
        """Add a result with so many rows, which a loop fills by giving each row's number once."""
        reads = self._read([row, values])
        self._current_body.append(Statement("output_row", reads=reads))
        self.output_shapes.append((rows, len(reads) - 1))

    def repeat(self, count: int, body: Callable[[State], State], state: State) -> State:
        """Apply `body` to a nest of numbers `count` times, and return the last state."""
        if count == 1:
            return body(state)
        loop = Statement("repeat", passes=count)
        return self._trace_loop(loop, lambda current: (body(current), None), state)

    def until(
        self, body: Callable[[State], tuple[State, Scalar | np.bool_]], state: State
    ) -> State:
        """Apply `body`, which gives (state, done), until a pass is done. Return the last state.

        Runs that share a vector may finish at different passes, and do not affect each other.
        """
        return self._trace_loop(Statement("until"), body, state)

    def when(self, condition: Scalar, body: Callable[[State], State], state: State) -> State:
        """Return `body(state)` if the condition holds, and otherwise the state as it is.

        The body is skipped unless some run of a vector needs it, and else computed for all of them.
        So its own loops must end for any state. Only what follows from its argument is skipped:
        an expression of outer values alone is computed outside.
        """

        def where_it_holds(before: State) -> tuple[State, object]:
            after = body(before)
            if layout(after) != layout(before):
                raise TraceError("the state changes its shape from one step to the next")
            pairs = zip(flatten(after), flatten(before), strict=True)
            chosen = flatten([np.where(condition, *pair) for pair in pairs])
            return refill(before, chosen), condition

        return self._trace_loop(Statement("when"), where_it_holds, state)

    def delay(self, values: Array, passes: int, initial: Array) -> Array:
        """Return what `values` was this many passes ago. Before that, return `initial`."""
        if passes == 0:
            return values
        delayed, defines = self._define(len(values))
        self._current_body.append(
            Statement(
                "delay",
                reads=self._read(values),
                defines=defines,
                initial=self._read(initial),
                passes=passes,
            )
        )
        return traced(delayed)

    def record(self, values: Nest) -> None:
        """Append one row to the kernel's record. Only single runs can record."""
        reads = self._read(values)
        self.record_size = len(reads)
        self._current_body.append(Statement("record", reads=reads))

    def call(self, values: Nest, size: int) -> Array:
        """Hand a flat array to the kernel's next Python callback, for `size` numbers in return."""
        results, defines = self._define(size)
        reads = self._read(values)
        index = len(self.call_sizes)
        self._current_body.append(Statement("call", reads=reads, defines=defines, index=index))
        self.call_sizes.append((len(reads), size))
        return traced(results)

    def lookup(self, table: Array, row: Scalar) -> Array:
        """Return a row of a table of floats. The table is read from memory, not compiled in."""
        if not any(table is known for known in self.tables):
            self.tables.append(table)
        index = next(i for i, known in enumerate(self.tables) if known is table)
        results, defines = self._define(table[0].size)
        reads = self._read(row)
        self._current_body.append(Statement("lookup", reads=reads, defines=defines, index=index))
        return traced(results).reshape(table.shape[1:])

    def _trace_loop(
        self, loop: Statement, body: Callable[[State], tuple[State, object]], state: State
    ) -> State:
        """Trace one pass of `body` into the loop, and return symbols for its last state."""
        loop.initial = self._read(state)
        carried, loop.carried = self._define(len(loop.initial))
        outer_body = self._current_body
        self._current_body = loop.body
        next_state, done = body(refill(state, carried))
        self._current_body = outer_body
        if layout(next_state) != layout(state):
            raise TraceError("the state changes its shape from one step to the next")
        loop.reads = self._read([next_state, done])
        results, loop.defines = self._define(len(loop.initial))
        self._current_body.append(loop)
        return refill(state, results)

    def _define(self, size: int) -> tuple[list[Symbol], range]:
        """Make new symbols, and return them with their positions in `symbols`."""
        first = len(self.symbols)
        self.symbols += [ca.SX.sym("x") for _ in range(size)]
        return [Symbol(sx) for sx in self.symbols[first:]], range(first, first + size)

    def _read(self, nest: object) -> range:
        """Add the numbers of a nest to `operands`, and return their positions."""
        first = len(self.operands)
        self.operands += flatten(nest)
        return range(first, len(self.operands))


def active_operands() -> list[Scalar]:
    """Return the `operands` of the program that is being traced, or an empty list if none is."""
    return _active_programs[-1].operands if _active_programs else []


def lookup(table: Array, row: Scalar) -> Array:
    """Return `table[row]`, for a row whose number may be traced, as in a schedule of gains.

    A compiled law reads the table from memory, so its size does not slow the compile.

    Args:
        table: An array of plain numbers, with any number of axes.
        row: A whole number. One beyond either end gives the row at that end.

    Returns:
        That row, with the shape of `table[0]`.

    Example:
        >>> import numpy as np
        >>> from armwright.controllers import lookup
        >>> gains = np.array([[100.0, 20.0], [150.0, 30.0], [200.0, 40.0]])
        >>> t = 0.012
        >>> lookup(gains, np.floor(t / 0.01))
        array([150.,  30.])
    """
    if is_traced(row):
        return _active_programs[-1].lookup(table, np.asarray(row, dtype=object).item())
    return table[np.clip(np.nan_to_num(row), 0, len(table) - 1).astype(int)]


def repeat(
    program: Program | None, count: int, body: Callable[[State], State], state: State
) -> State:
    """Do `Program.repeat` or, with no program, the same in Python."""
    if program is not None:
        return program.repeat(count, body, state)
    for _ in range(count):
        state = body(state)
    return state


def until(
    program: Program | None, body: Callable[[State], tuple[State, Scalar]], state: State
) -> State:
    """Do `Program.until` or, with no program, the same in Python."""
    if program is not None:
        return program.until(body, state)
    is_done: Scalar = False
    while not is_done:
        state, is_done = body(state)
    return state
