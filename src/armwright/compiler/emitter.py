"""A program as an LLVM module: the loop over rows, and the statements inside it.

The module has one function, ``void kernel(ptr table, i64 first, i64 end)``, which computes
rows ``first`` to ``end - 1``. Its table holds 64-bit words: those of `Slot`, then a place
and a row stride for each input and output, in the order of the program. Places are counted in
bytes from the table, so a single run is one block of memory that can be copied as it is.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable

from armwright.compiler.graph import Graph
from armwright.compiler.instructions import Scope, Writer
from armwright.compiler.lowering import lower
from armwright.compiler.program import Program, Statement


class Slot(enum.IntEnum):
    STOP = 0  # Set from outside to end every loop at its next pass.
    CALLBACK = 1
    CALL_BUFFER = 2
    RECORD = 3  # The place of the next row; the kernel advances it.
    RECORD_END = 4
    ARRAYS = 5


def emit(program: Program, lanes: int) -> str:
    """The module's text, with `lanes` rows to a vector."""
    return _Emitter(program, lanes).module()


class _Emitter:
    def __init__(self, program: Program, lanes: int) -> None:
        self.program, self.lanes = program, lanes
        self.graph = Graph()
        self.operands = lower(program, self.graph)
        self.entry, self.root = Scope(-1, "entry"), Scope(0, "rows")
        self.w = Writer(lanes, self.root)
        last, self.rows = self.w.put(self.entry, "sub i64 %end, 1"), ["%row"]
        for lane in range(1, lanes):
            row = self.w.put(self.root, f"add i64 %row, {lane}")
            inside = self.w.put(self.root, f"icmp slt i64 {row}, {last}")
            self.rows.append(self.w.put(self.root, f"select i1 {inside}, i64 {row}, i64 {last}"))
        self.next_slot = {
            "input": int(Slot.ARRAYS),
            "output": Slot.ARRAYS + 2 * len(program.input_shapes),
        }

    def module(self) -> str:
        self.statements(self.program.statements, self.root)
        return "\n".join(
            [
                *self.w.declarations,
                "define void @kernel(ptr %table, i64 %first, i64 %end) #0 {",
                "entry:",
                *self.entry.lines,
                "br label %rows",
                "rows:",
                f"%row = phi i64 [%first, %entry], [%next, %{self.root.block}]",
                *self.root.lines,
                f"%next = add i64 %row, {self.lanes}",
                "%more = icmp slt i64 %next, %end",
                "br i1 %more, label %rows, label %exit",
                "exit:",
                "ret void",
                "}",
                # Without these, LLVM splits 512-bit vectors in two on many processors.
                f'attributes #0 = {{ nounwind "min-legal-vector-width"="{64 * self.lanes}" '
                '"prefer-vector-width"="512" }',
            ]
        )

    def statements(self, statements: list[Statement], scope: Scope) -> None:
        for statement in statements:
            getattr(self, statement.kind)(statement, scope)

    def input(self, statement: Statement, scope: Scope) -> None:
        self.gather(statement, self.rows_of(statement.kind, scope), scope)

    def lookup(self, statement: Statement, scope: Scope) -> None:
        """Each table has two words after the arrays': its address, and its last row's number."""
        w, arrays = self.w, len(self.program.input_shapes) + len(self.program.output_shapes)
        slot = Slot.ARRAYS + 2 * (arrays + statement.count)
        table = w.put(self.entry, f"load ptr, ptr {self.slot(slot)}")
        last = w.put(self.entry, f"load i64, ptr {self.slot(slot + 1)}")
        (index,), rows = self.read(statement.reads), []
        for lane in range(self.lanes):
            wanted = (
                index
                if self.lanes == 1
                else w.put(scope, f"extractelement {w.real} {index}, i32 {lane}")
            )
            wanted = w.call(scope, "llvm.fptoui.sat.i64.f64", "i64", ("double", wanted))
            row = w.call(scope, "llvm.umin.i64", "i64", ("i64", wanted), ("i64", last))
            kind = f"[{len(statement.defines)} x double]"
            rows.append(w.put(scope, f"getelementptr {kind}, ptr {table}, i64 {row}"))
        self.gather(statement, rows, scope)

    def gather(self, statement: Statement, starts: list[str], scope: Scope) -> None:
        w, values = self.w, []
        for places, size in self.blocks(starts, len(statement.defines), scope):
            kind = w.vector_of(size)
            rows = [w.put(scope, f"load {kind}, ptr {place}, align 8") for place in places]
            values += w.transposed(scope, [w.resized(scope, r, size, self.lanes) for r in rows])[
                :size
            ]
        self.define(statement.defines, values, scope)

    def output(self, statement: Statement, scope: Scope) -> None:
        w, values = self.w, iter(self.each(statement.reads))
        for places, size in self.blocks(self.rows_of("output", scope), len(statement.reads), scope):
            columns = [next(values) if i < size else "poison" for i in range(self.lanes)]
            for place, row in zip(places, w.transposed(scope, columns), strict=True):
                row = w.resized(scope, row, self.lanes, size)
                scope.lines.append(f"store {w.vector_of(size)} {row}, ptr {place}, align 8")

    def rows_of(self, kind: str, scope: Scope) -> list[str]:
        """Where each lane's row of the next input or output starts.

        Lanes past the last row repeat it, so a partly filled vector needs no other code.
        """
        put, slot = self.w.put, self.next_slot[kind]
        self.next_slot[kind] += 2
        array = self.address(self.entry, put(self.entry, f"load i64, ptr {self.slot(slot)}"))
        stride = put(self.entry, f"load i64, ptr {self.slot(slot + 1)}")
        offsets = (put(scope, f"mul i64 {row}, {stride}") for row in self.rows)
        return [put(scope, f"getelementptr i8, ptr {array}, i64 {offset}") for offset in offsets]

    def blocks(self, rows: list[str], size: int, scope: Scope) -> Iterable[tuple[list[str], int]]:
        """Rows in square blocks: where each lane's part of a block is, and its length."""
        put = self.w.put
        for first in range(0, size, self.lanes):
            places = [put(scope, f"getelementptr double, ptr {row}, i64 {first}") for row in rows]
            yield places, min(self.lanes, size - first)

    def count(self, scope: Scope, passes: int, body: Callable[[str], None]) -> None:
        """A loop of one block that only moves memory."""
        if passes == 1:
            return body("0")
        w, before = self.w, scope.block
        loop, after, following = w.name("copy"), w.name("copied"), w.name()
        scope.lines.append(f"br label %{loop}")
        scope.start(loop)
        index = w.put(scope, f"phi i64 [0, %{before}], [{following}, %{loop}]")
        body(index)
        scope.lines.append(f"{following} = add i64 {index}, 1")
        self.branch(scope, w.put(scope, f"icmp ult i64 {following}, {passes}"), loop, after)
        return None

    def repeat(self, statement: Statement, outer: Scope) -> None:
        """Either kind of loop. Its state lives in memory; there is more than registers hold."""
        w, size = self.w, len(statement.carried)
        state = self.allocate(size)
        self.store(outer, state, self.read(statement.initial))
        head, after = w.name("loop"), w.name("after")
        inner = Scope(outer.depth + 1, head)
        self.define(statement.carried, self.load(inner, state, size), inner)
        self.statements(statement.body, inner)
        self.store(inner, state, self.each(statement.reads[:size]))
        if statement.kind == "until":
            state = self.retire(statement, state, outer, inner, head, after)
        else:
            counter = w.put(self.entry, "alloca i64")
            outer.lines.append(f"store i64 {statement.count}, ptr {counter}")
            left = w.put(inner, f"sub i64 {w.put(inner, f'load i64, ptr {counter}')}, 1")
            inner.lines.append(f"store i64 {left}, ptr {counter}")
            self.branch(inner, w.put(inner, f"icmp ne i64 {left}, 0"), head, after)
        outer.lines += [f"br label %{head}", f"{head}:", *inner.lines]
        outer.block = inner.block
        self.define(statement.defines, self.load(outer, state, size), outer)

    until = repeat

    def retire(
        self, statement: Statement, state: str, outer: Scope, inner: Scope, head: str, after: str
    ) -> str:
        """End a pass of `until`: set aside the state of lanes that are done, in the result.

        A finished lane goes on computing, unread, so the loop's body needs no masks.
        """
        w, truth, real = self.w, self.w.truth, self.w.real
        size = len(statement.carried)
        done = w.value(self.graph.truth(self.operands[statement.reads[-1]]))
        stop = w.put(inner, f"load volatile i64, ptr {self.slot(Slot.STOP)}")
        self.branch(inner, w.put(inner, f"icmp ne i64 {stop}, 0"), "exit", w.name("going"))
        if self.lanes == 1:
            self.branch(inner, w.put(inner, f"xor i1 {done}, true"), head, after)
            return state
        result, flags = self.allocate(size), w.put(self.entry, f"alloca {truth}")
        outer.lines.append(f"store {truth} {w.splat('i1', 'true')}, ptr {flags}")
        running = w.put(inner, f"load {truth}, ptr {flags}")
        ending = w.put(inner, f"and {truth} {running}, {done}")
        none = w.put(inner, f"xor i1 {w.any(inner, ending)}, true")
        self.branch(inner, none, head, w.name("retire"))

        def keep(index: str) -> None:
            source, target = (
                w.put(inner, f"getelementptr {real}, ptr {buffer}, i64 {index}")
                for buffer in (state, result)
            )
            (new,), (old,) = self.load(inner, source, 1), self.load(inner, target, 1)
            kept = w.put(inner, f"select {truth} {ending}, {real} {new}, {real} {old}")
            self.store(inner, target, [kept])

        self.count(inner, size, keep)
        running = w.put(inner, f"xor {truth} {running}, {ending}")
        inner.lines.append(f"store {truth} {running}, ptr {flags}")
        self.branch(inner, w.any(inner, running), head, after)
        return result

    def delay(self, statement: Statement, scope: Scope) -> None:
        w, size = self.w, len(statement.reads)
        ring, cursor = self.allocate(size * statement.count), w.put(self.entry, "alloca i64")

        def row(where: Scope, index: str) -> str:
            return w.put(where, f"getelementptr [{size} x {w.real}], ptr {ring}, i64 {index}")

        initial, values = self.read(statement.initial), self.read(statement.reads)
        self.count(
            self.root, statement.count, lambda i: self.store(self.root, row(self.root, i), initial)
        )
        self.root.lines.append(f"store i64 0, ptr {cursor}")
        index = w.put(scope, f"load i64, ptr {cursor}")
        oldest = row(scope, index)
        self.define(statement.defines, self.load(scope, oldest, size), scope)
        self.store(scope, oldest, values)
        index = w.put(scope, f"urem i64 {w.put(scope, f'add i64 {index}, 1')}, {statement.count}")
        scope.lines.append(f"store i64 {index}, ptr {cursor}")

    def record(self, statement: Statement, scope: Scope) -> None:
        w, cursor = self.w, self.slot(Slot.RECORD)
        row = w.put(scope, f"load i64, ptr {cursor}")
        end = w.put(scope, f"load i64, ptr {self.slot(Slot.RECORD_END)}")
        # Rows past the end all land on one spare row, which keeps the loop free of branches.
        inside = w.put(
            scope, f"select i1 {w.put(scope, f'icmp ult i64 {row}, {end}')}, i64 {row}, i64 {end}"
        )
        following = w.put(scope, f"add i64 {row}, {8 * len(statement.reads)}")
        scope.lines.append(f"store i64 {following}, ptr {cursor}")
        self.store(scope, self.address(scope, inside), self.each(statement.reads))

    def call(self, statement: Statement, scope: Scope) -> None:
        w, values = self.w, self.read(statement.reads)
        buffer = w.put(self.entry, f"load ptr, ptr {self.slot(Slot.CALL_BUFFER)}")
        callback = w.put(self.entry, f"load ptr, ptr {self.slot(Slot.CALLBACK)}")
        self.store(scope, buffer, values)
        scope.lines.append(f"call void {callback}(i64 {statement.count})")
        self.define(statement.defines, self.load(scope, buffer, len(statement.defines)), scope)

    def branch(self, scope: Scope, condition: str, taken: str, otherwise: str) -> None:
        scope.lines.append(f"br i1 {condition}, label %{taken}, label %{otherwise}")
        scope.start(otherwise)

    def slot(self, index: int) -> str:
        return self.w.put(self.entry, f"getelementptr i64, ptr %table, i64 {index:d}")

    def allocate(self, size: int) -> str:
        return self.w.put(self.entry, f"alloca [{size} x {self.w.real}], align {8 * self.lanes}")

    def read(self, positions: range) -> list[str]:
        return list(self.each(positions))

    def each(self, positions: range) -> Iterable[str]:
        """Values one at a time: storing each before the next is computed frees its register."""
        return (self.w.value(self.operands[i]) for i in positions)

    def address(self, scope: Scope, place: str) -> str:
        table = self.w.put(self.entry, "ptrtoint ptr %table to i64")
        return self.w.put(
            scope, f"inttoptr i64 {self.w.put(scope, f'add i64 {table}, {place}')} to ptr"
        )

    def define(self, positions: range, names: list[str], scope: Scope) -> None:
        self.w.symbols.update((i, (name, scope)) for i, name in zip(positions, names, strict=True))

    def item(self, scope: Scope, buffer: str, index: int) -> str:
        return self.w.put(scope, f"getelementptr {self.w.real}, ptr {buffer}, i64 {index}")

    def load(self, scope: Scope, buffer: str, size: int) -> list[str]:
        return [
            self.w.put(scope, f"load {self.w.real}, ptr {self.item(scope, buffer, i)}")
            for i in range(size)
        ]

    def store(self, scope: Scope, buffer: str, values: Iterable[str]) -> None:
        for i, value in enumerate(values):
            scope.lines.append(f"store {self.w.real} {value}, ptr {self.item(scope, buffer, i)}")
