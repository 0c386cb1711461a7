"""A program as an LLVM module: the loop over rows, and the statements inside it.

The module has one function, ``void kernel(ptr table, i64 first, i64 end)``, which computes
rows ``first`` to ``end - 1``. Its table holds 64-bit words:

1. Those of `Slot`.
2. An offset and a row stride for each input and output, in the order of the program.
3. The address, and the number of the last row, of each table that `lookup` reads.

Offsets are counted in bytes from the table, so a single run is one block of memory that can be
copied as it is.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Callable, Iterator

from armwright.compiler.graph import Graph
from armwright.compiler.instructions import Scope, Writer
from armwright.compiler.lowering import lower
from armwright.compiler.program import Program, Statement

WORD_BYTES = 8
"""The size of a word of the table, and of a float."""


class Slot(enum.IntEnum):
    """The words at the start of every kernel's table."""

    STOP = 0  # Set from outside to end every loop at its next pass.
    CALLBACK = 1  # The address of the function that calls Python.
    CALL_BUFFER = 2  # The address where a callback finds its numbers, and leaves its results.
    RECORD = 3  # The offset of the next row; the kernel advances it.
    RECORD_END = 4  # The offset at which the record's buffer ends.
    ARRAYS = 5  # The first of the words for the inputs and outputs.


def emit(program: Program, lanes: int) -> str:
    """Return the module's text, with `lanes` rows to a vector."""
    return _Emitter(program, lanes).module()


class _Emitter:
    """Writes one module. Each kind of statement has a method, `_emit_` and the kind."""

    def __init__(self, program: Program, lanes: int) -> None:
        self._program = program
        self._lanes = lanes
        self._graph = Graph()
        self._operands = lower(program, self._graph)
        self._entry = Scope(depth=-1, block="entry")  # It runs once for each call.
        self._root = Scope(depth=0, block="rows")  # It runs once for each vector of rows.
        self._writer = Writer(lanes, self._root)
        self._put = self._writer.put
        self._rows = self._row_of_each_lane()
        self._first_output_slot = Slot.ARRAYS + 2 * len(program.input_shapes)
        self._input_slots = itertools.count(int(Slot.ARRAYS), 2)
        self._output_slots = itertools.count(self._first_output_slot, 2)
        self._first_lookup_slot = self._first_output_slot + 2 * len(program.output_shapes)

    def module(self) -> str:
        self._emit_all(self._program.statements, self._root)
        return "\n".join(
            [
                *self._writer.declarations,
                "define void @kernel(ptr %table, i64 %first, i64 %end) #0 {",
                "entry:",
                *self._entry.lines,
                "br label %rows",
                "rows:",
                f"%row = phi i64 [%first, %entry], [%next, %{self._root.block}]",
                *self._root.lines,
                f"%next = add i64 %row, {self._lanes}",
                "%more = icmp slt i64 %next, %end",
                "br i1 %more, label %rows, label %exit",
                "exit:",
                "ret void",
                "}",
                # Without these, LLVM splits 512-bit vectors in two on many processors.
                f'attributes #0 = {{ nounwind "min-legal-vector-width"="{64 * self._lanes}" '
                '"prefer-vector-width"="512" }',
            ]
        )

    def _emit_all(self, statements: list[Statement], scope: Scope) -> None:
        for statement in statements:
            getattr(self, f"_emit_{statement.kind}")(statement, scope)

    # Inputs, outputs and lookups. In memory a run is a row, and in a vector it is a lane.

    def _emit_input(self, statement: Statement, scope: Scope) -> None:
        self._gather(statement, self._row_pointers(next(self._input_slots), scope), scope)

    def _emit_output(self, statement: Statement, scope: Scope) -> None:
        self._scatter(statement.reads, self._row_pointers(next(self._output_slots), scope), scope)

    def _emit_output_row(self, statement: Statement, scope: Scope) -> None:
        slot = next(self._output_slots)
        rows, _ = self._program.output_shapes[(slot - self._first_output_slot) // 2]
        starts = self._row_pointers(slot, scope)
        values = statement.reads[1:]
        chosen = self._chosen_rows(statement, starts, len(values), str(rows - 1), scope)
        self._scatter(values, chosen, scope)

    def _scatter(self, operands: range, rows: list[str], scope: Scope) -> None:
        """Store these operands in a row for each lane."""
        writer = self._writer
        values = self._read_lazily(operands)
        for pointers, size in self._square_blocks(rows, len(operands), scope):
            columns = [next(values) if i < size else "poison" for i in range(self._lanes)]
            for pointer, row in zip(pointers, writer.transposed(scope, columns), strict=True):
                row = writer.resized(scope, row, self._lanes, size)
                kind = writer.vector_type(size)
                scope.lines.append(f"store {kind} {row}, ptr {pointer}, align 8")

    def _emit_lookup(self, statement: Statement, scope: Scope) -> None:
        slot = self._first_lookup_slot + 2 * statement.index
        table = self._put(self._entry, f"load ptr, ptr {self._slot(slot)}")
        last_row = self._put(self._entry, f"load i64, ptr {self._slot(slot + 1)}")
        tables = [table] * self._lanes
        rows = self._chosen_rows(statement, tables, len(statement.defines), last_row, scope)
        self._gather(statement, rows, scope)

    def _chosen_rows(
        self, statement: Statement, tables: list[str], width: int, last_row: str, scope: Scope
    ) -> list[str]:
        """Return where a row starts in each lane's table. The first operand is the row's number."""
        writer = self._writer
        (index,) = self._read(statement.reads[:1])
        row_type = f"[{width} x double]"
        rows = []
        for lane, table in enumerate(tables):
            wanted = writer.lane(scope, index, lane)
            row = writer.call(scope, "llvm.fptoui.sat.i64.f64", "i64", ("double", wanted))
            row = writer.call(scope, "llvm.umin.i64", "i64", ("i64", row), ("i64", last_row))
            rows.append(self._put(scope, f"getelementptr {row_type}, ptr {table}, i64 {row}"))
        return rows

    def _row_of_each_lane(self) -> list[str]:
        """Return the number of each lane's row.

        Lanes past the last row repeat it, so a partly filled vector needs no other code.
        """
        last = self._put(self._entry, "sub i64 %end, 1")
        rows = ["%row"]
        for lane in range(1, self._lanes):
            row = self._put(self._root, f"add i64 %row, {lane}")
            inside = self._put(self._root, f"icmp slt i64 {row}, {last}")
            rows.append(self._put(self._root, f"select i1 {inside}, i64 {row}, i64 {last}"))
        return rows

    def _row_pointers(self, slot: int, scope: Scope) -> list[str]:
        """Return where each lane's row starts, in the input or output that has this slot."""
        array_offset = self._put(self._entry, f"load i64, ptr {self._slot(slot)}")
        array = self._pointer_at(self._entry, array_offset)
        stride = self._put(self._entry, f"load i64, ptr {self._slot(slot + 1)}")
        pointers = []
        for row in self._rows:
            offset = self._put(scope, f"mul i64 {row}, {stride}")
            pointers.append(self._put(scope, f"getelementptr i8, ptr {array}, i64 {offset}"))
        return pointers

    def _gather(self, statement: Statement, rows: list[str], scope: Scope) -> None:
        """Define a statement's symbols by loading a row for each lane."""
        writer = self._writer
        values = []
        for pointers, size in self._square_blocks(rows, len(statement.defines), scope):
            kind = writer.vector_type(size)
            parts = [self._put(scope, f"load {kind}, ptr {start}, align 8") for start in pointers]
            square = [writer.resized(scope, part, size, self._lanes) for part in parts]
            values += writer.transposed(scope, square)[:size]
        self._define(statement.defines, values, scope)

    def _square_blocks(
        self, rows: list[str], size: int, scope: Scope
    ) -> Iterator[tuple[list[str], int]]:
        """Cut rows into square blocks. Yield where each lane's part is, and the part's length."""
        for first in range(0, size, self._lanes):
            pointers = [
                self._put(scope, f"getelementptr double, ptr {row}, i64 {first}") for row in rows
            ]
            yield pointers, min(self._lanes, size - first)

    # Loops.

    def _emit_loop(self, statement: Statement, outer: Scope) -> None:
        """Write either kind of loop. Its state is in memory, since it does not fit in registers."""
        writer = self._writer
        size = len(statement.carried)
        state = self._allocate(size)
        writer.store(outer, state, self._read(statement.initial))
        head = writer.new_name("loop")
        after = writer.new_name("after")
        inner = self._emit_pass(statement, state, outer, head)
        if statement.kind == "until":
            state = self._end_until(statement, state, outer, inner, head=head, after=after)
        else:
            self._end_repeat(statement, outer, inner, head=head, after=after)
        outer.lines += [f"br label %{head}", f"{head}:", *inner.lines]
        outer.block = inner.block
        self._define(statement.defines, writer.load(outer, state, size), outer)

    _emit_repeat = _emit_loop
    _emit_until = _emit_loop

    def _emit_when(self, statement: Statement, outer: Scope) -> None:
        """Write a block that is skipped if no lane needs it. Its state is in memory too."""
        writer = self._writer
        size = len(statement.carried)
        state = self._allocate(size)
        writer.store(outer, state, self._read(statement.initial))
        condition = writer.value(self._graph.to_truth(self._operands[statement.reads[size]]))
        head = writer.new_name("when")
        after = writer.new_name("after")
        inner = self._emit_pass(statement, state, outer, head)
        is_needed = writer.any_lane(outer, condition)
        outer.lines += [f"br i1 {is_needed}, label %{head}, label %{after}", f"{head}:"]
        outer.lines += [*inner.lines, f"br label %{after}"]
        outer.start_block(after)
        self._define(statement.defines, writer.load(outer, state, size), outer)

    def _emit_pass(self, statement: Statement, state: str, outer: Scope, head: str) -> Scope:
        """Return the block `head`, which loads the state, runs the body and stores the next."""
        size = len(statement.carried)
        inner = Scope(depth=outer.depth + 1, block=head)
        self._define(statement.carried, self._writer.load(inner, state, size), inner)
        self._emit_all(statement.body, inner)
        self._writer.store(inner, state, self._read_lazily(statement.reads[:size]))
        return inner

    def _end_repeat(
        self, statement: Statement, outer: Scope, inner: Scope, *, head: str, after: str
    ) -> None:
        """End a pass of `repeat`: count down, and go round again unless that gives zero."""
        counter = self._put(self._entry, "alloca i64")
        outer.lines.append(f"store i64 {statement.passes}, ptr {counter}")
        count = self._put(inner, f"load i64, ptr {counter}")
        remaining = self._put(inner, f"sub i64 {count}, 1")
        inner.lines.append(f"store i64 {remaining}, ptr {counter}")
        inner.branch(self._put(inner, f"icmp ne i64 {remaining}, 0"), head, after)

    def _end_until(
        self, statement: Statement, state: str, outer: Scope, inner: Scope, *, head: str, after: str
    ) -> str:
        """End a pass of `until`, and return the buffer that holds the result after the loop.

        A lane that is done has its state copied to the result. The lane goes on computing values
        that are never read, so the loop's body needs no masks.
        """
        writer = self._writer
        truth = writer.truth
        real = writer.real
        size = len(statement.carried)
        done = writer.value(self._graph.to_truth(self._operands[statement.reads[size]]))
        stop = self._put(inner, f"load volatile i64, ptr {self._slot(Slot.STOP)}")
        inner.branch(self._put(inner, f"icmp ne i64 {stop}, 0"), "exit", writer.new_name("going"))
        if self._lanes == 1:
            inner.branch(self._put(inner, f"xor i1 {done}, true"), head, after)
            return state

        result = self._allocate(size)
        running_flags = self._put(self._entry, f"alloca {truth}")
        outer.lines.append(f"store {truth} {writer.splat('i1', 'true')}, ptr {running_flags}")
        running = self._put(inner, f"load {truth}, ptr {running_flags}")
        ending = self._put(inner, f"and {truth} {running}, {done}")
        none_is_ending = self._put(inner, f"xor i1 {writer.any_lane(inner, ending)}, true")
        inner.branch(none_is_ending, head, writer.new_name("retire"))

        def copy_ending_lanes(index: str) -> None:
            source = writer.element(inner, state, index)
            target = writer.element(inner, result, index)
            (new,) = writer.load(inner, source, 1)
            (old,) = writer.load(inner, target, 1)
            kept = self._put(inner, f"select {truth} {ending}, {real} {new}, {real} {old}")
            writer.store(inner, target, [kept])

        self._copy_loop(inner, size, copy_ending_lanes)
        running = self._put(inner, f"xor {truth} {running}, {ending}")
        inner.lines.append(f"store {truth} {running}, ptr {running_flags}")
        inner.branch(writer.any_lane(inner, running), head, after)
        return result

    def _copy_loop(self, scope: Scope, passes: int, body: Callable[[str], None]) -> None:
        """Write a loop of one block that only moves memory. `body` takes the pass's index."""
        if passes == 1:
            body("0")
            return
        before = scope.block
        head = self._writer.new_name("copy")
        after = self._writer.new_name("copied")
        next_index = self._writer.new_name()
        scope.lines.append(f"br label %{head}")
        scope.start_block(head)
        index = self._put(scope, f"phi i64 [0, %{before}], [{next_index}, %{head}]")
        body(index)
        scope.lines.append(f"{next_index} = add i64 {index}, 1")
        scope.branch(self._put(scope, f"icmp ult i64 {next_index}, {passes}"), head, after)

    # Delays, records and callbacks.

    def _emit_delay(self, statement: Statement, scope: Scope) -> None:
        """Write a ring buffer, whose oldest row is read and then overwritten at each pass."""
        writer = self._writer
        root = self._root
        size = len(statement.reads)
        ring = self._allocate(size * statement.passes)
        cursor = self._put(self._entry, "alloca i64")
        initial = self._read(statement.initial)
        values = self._read(statement.reads)

        def row(where: Scope, index: str) -> str:
            row_type = f"[{size} x {writer.real}]"
            return self._put(where, f"getelementptr {row_type}, ptr {ring}, i64 {index}")

        self._copy_loop(root, statement.passes, lambda i: writer.store(root, row(root, i), initial))
        root.lines.append(f"store i64 0, ptr {cursor}")
        index = self._put(scope, f"load i64, ptr {cursor}")
        oldest = row(scope, index)
        self._define(statement.defines, writer.load(scope, oldest, size), scope)
        writer.store(scope, oldest, values)
        index = self._put(scope, f"add i64 {index}, 1")
        index = self._put(scope, f"urem i64 {index}, {statement.passes}")
        scope.lines.append(f"store i64 {index}, ptr {cursor}")

    def _emit_record(self, statement: Statement, scope: Scope) -> None:
        cursor = self._slot(Slot.RECORD)
        row = self._put(scope, f"load i64, ptr {cursor}")
        end = self._put(scope, f"load i64, ptr {self._slot(Slot.RECORD_END)}")
        # Rows past the end all land on one spare row, which keeps the loop free of branches.
        has_room = self._put(scope, f"icmp ult i64 {row}, {end}")
        offset = self._put(scope, f"select i1 {has_room}, i64 {row}, i64 {end}")
        next_row = self._put(scope, f"add i64 {row}, {WORD_BYTES * len(statement.reads)}")
        scope.lines.append(f"store i64 {next_row}, ptr {cursor}")
        target = self._pointer_at(scope, offset)
        self._writer.store(scope, target, self._read_lazily(statement.reads))

    def _emit_call(self, statement: Statement, scope: Scope) -> None:
        values = self._read(statement.reads)
        buffer = self._put(self._entry, f"load ptr, ptr {self._slot(Slot.CALL_BUFFER)}")
        callback = self._put(self._entry, f"load ptr, ptr {self._slot(Slot.CALLBACK)}")
        self._writer.store(scope, buffer, values)
        scope.lines.append(f"call void {callback}(i64 {statement.index})")
        results = self._writer.load(scope, buffer, len(statement.defines))
        self._define(statement.defines, results, scope)

    # Memory, operands and symbols.

    def _slot(self, index: int) -> str:
        """Return a pointer to a word of the table."""
        return self._put(self._entry, f"getelementptr i64, ptr %table, i64 {index:d}")

    def _pointer_at(self, scope: Scope, offset: str) -> str:
        """Return a pointer to this many bytes from the table."""
        table = self._put(self._entry, "ptrtoint ptr %table to i64")
        address = self._put(scope, f"add i64 {table}, {offset}")
        return self._put(scope, f"inttoptr i64 {address} to ptr")

    def _allocate(self, size: int) -> str:
        """Return a buffer of vectors on the stack."""
        alignment = WORD_BYTES * self._lanes
        return self._put(self._entry, f"alloca [{size} x {self._writer.real}], align {alignment}")

    def _read(self, positions: range) -> list[str]:
        return list(self._read_lazily(positions))

    def _read_lazily(self, positions: range) -> Iterator[str]:
        """Compute operands one at a time. Storing each before the next frees its register."""
        return (self._writer.value(self._operands[i]) for i in positions)

    def _define(self, positions: range, values: list[str], scope: Scope) -> None:
        """Give the symbols at these positions their values."""
        for position, value in zip(positions, values, strict=True):
            self._writer.symbols[position] = (value, scope)
