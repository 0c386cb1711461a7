"""LLVM instructions for the nodes of a graph, at one vector width."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field

from armwright.compiler.graph import TRUTH_VALUED, Node

_ARITHMETIC = ("fadd", "fsub", "fmul", "fdiv", "fneg")
_INTRINSICS = ("fmuladd", "fma", "sqrt", "fabs", "floor", "ceil", "rint", "copysign")


@dataclass
class Scope:
    """The instructions of one loop's body, or of the outermost level."""

    depth: int
    block: str
    lines: list[str] = field(default_factory=list)

    def start(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block


class Writer:
    """Writes each node once, on demand, in the outermost scope that knows its operands."""

    def __init__(self, lanes: int, root: Scope) -> None:
        self.lanes, self.root = lanes, root
        self.real, self.truth, self.whole = map(self._vector, ("double", "i1", "i64"))
        self.declarations: dict[str, None] = {}
        self.symbols: dict[int, tuple[str, Scope]] = {}
        self._written: dict[Node, tuple[str, Scope]] = {}
        self._numbers = itertools.count()

    def name(self, stem: str = "%v") -> str:
        return f"{stem}{next(self._numbers)}"

    def put(self, scope: Scope, instruction: str) -> str:
        """Append an instruction that gives a value, and return the value's name."""
        name = self.name()
        scope.lines.append(f"{name} = {instruction}")
        return name

    def splat(self, kind: str, text: str) -> str:
        return text if self.lanes == 1 else f"splat ({kind} {text})"

    def any(self, scope: Scope, truth: str) -> str:
        """Whether any lane is true."""
        if self.lanes == 1:
            return truth
        bits = self.put(scope, f"bitcast {self.truth} {truth} to i{self.lanes}")
        return self.put(scope, f"icmp ne i{self.lanes} {bits}, 0")

    def vector_of(self, size: int) -> str:
        return "double" if self.lanes == 1 else f"<{size} x double>"

    def resized(self, scope: Scope, vector: str, size: int, wanted: int) -> str:
        picks = [i if i < size else None for i in range(wanted)]
        return vector if size == wanted else self._shuffle(scope, size, vector, "poison", picks)

    def transposed(self, scope: Scope, rows: list[str]) -> list[str]:
        """A square of vectors, turned by swapping ever larger blocks across its diagonal."""
        rows, n, bit = list(rows), self.lanes, 1
        while bit < n:
            for i in (i for i in range(n) if not i & bit):
                picks = (
                    [n + j - bit if j & bit else j for j in range(n)],
                    [n + j if j & bit else j + bit for j in range(n)],
                )
                pair = rows[i], rows[i + bit]
                rows[i], rows[i + bit] = (self._shuffle(scope, n, *pair, p) for p in picks)
            bit *= 2
        return rows

    def _shuffle(self, scope: Scope, size: int, a: str, b: str, picks: Sequence[int | None]) -> str:
        kind = self.vector_of(size)
        mask = ", ".join(f"i32 {'poison' if pick is None else pick}" for pick in picks)
        return self.put(
            scope, f"shufflevector {kind} {a}, {kind} {b}, <{len(picks)} x i32> <{mask}>"
        )

    def value(self, wanted: Node) -> str:
        pending = [wanted]
        while pending:
            node = pending[-1]
            missing = [arg for arg in node.args if arg not in self._written]
            if missing:
                pending += reversed(missing)
                continue
            pending.pop()
            if node not in self._written:
                self._written[node] = self._write(node)
        return self._written[wanted][0]

    def _vector(self, kind: str) -> str:
        return kind if self.lanes == 1 else f"<{self.lanes} x {kind}>"

    def _write(self, node: Node) -> tuple[str, Scope]:
        if node.op == "symbol":
            return self.symbols[node.value]
        if node.op == "constant":
            return self.splat("double", "0x" + struct.pack(">d", node.value).hex()), self.root
        names, scopes = zip(*(self._written[arg] for arg in node.args), strict=True)
        scope = max(scopes, key=lambda scope: scope.depth)
        return self._operation(scope, node, names), scope

    def _operation(self, scope: Scope, node: Node, args: tuple[str, ...]) -> str:
        op, real, truth, whole = node.op, self.real, self.truth, self.whole
        if op in _ARITHMETIC:
            return self.put(scope, f"{op} {real} {', '.join(args)}")
        if op in _INTRINSICS:
            suffix = "f64" if self.lanes == 1 else f"v{self.lanes}f64"
            return self._call(scope, f"llvm.{op}.{suffix}", real, args)
        if op == "libm":
            return self._by_lane(scope, node.value, args)
        if op == "select":
            return self.put(scope, f"select {truth} {args[0]}, {real} {args[1]}, {real} {args[2]}")
        if op == "number":
            return self.put(scope, f"uitofp {truth} {args[0]} to {real}")
        if op == "not":
            return self.put(scope, f"xor {truth} {args[0]}, {self.splat('i1', 'true')}")
        if op in ("and", "or"):
            return self.put(scope, f"{op} {truth} {', '.join(args)}")
        if op in TRUTH_VALUED:
            return self.put(scope, f"fcmp {op} {real} {', '.join(args)}")
        # The two that remain read a whole number from the low bits of their last operand.
        bits = [self.put(scope, f"bitcast {real} {arg} to {whole}") for arg in args]
        if op == "negate_if_odd":
            sign = self.put(scope, f"shl {whole} {bits[1]}, {self.splat('i64', '63')}")
            result = self.put(scope, f"xor {whole} {bits[0]}, {sign}")
        else:  # two_to_the
            exponent = self.put(scope, f"add {whole} {bits[0]}, {self.splat('i64', '1023')}")
            result = self.put(scope, f"shl {whole} {exponent}, {self.splat('i64', '52')}")
        return self.put(scope, f"bitcast {whole} {result} to {real}")

    def call(self, scope: Scope, function: str, kind: str, *args: tuple[str, str]) -> str:
        """Each argument is a type and a value."""
        self.declarations[f"declare {kind} @{function}({', '.join(a[0] for a in args)})"] = None
        return self.put(scope, f"call {kind} @{function}({', '.join(map(' '.join, args))})")

    def _call(self, scope: Scope, function: str, kind: str, args: tuple[str, ...]) -> str:
        return self.call(scope, function, kind, *((kind, arg) for arg in args))

    def _by_lane(self, scope: Scope, function: str, args: tuple[str, ...]) -> str:
        if self.lanes == 1:
            return self._call(scope, function, "double", args)
        result = "poison"
        for lane in range(self.lanes):
            items = (self.put(scope, f"extractelement {self.real} {a}, i32 {lane}") for a in args)
            item = self._call(scope, function, "double", tuple(items))
            result = self.put(
                scope, f"insertelement {self.real} {result}, double {item}, i32 {lane}"
            )
        return result
