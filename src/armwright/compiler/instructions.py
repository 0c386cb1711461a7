"""LLVM instructions for the nodes of a graph, at one vector width.

Types, values and labels are all strings of LLVM's text, such as "double", "%v12" and "loop3".
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from armwright.compiler.graph import TRUTH_VALUED, Node

_ARITHMETIC = ("fadd", "fsub", "fmul", "fdiv", "fneg")
_INTRINSICS = ("fmuladd", "fma", "sqrt", "fabs", "floor", "ceil", "rint", "copysign")

# The layout of a double.
_SIGN_BIT = "63"
_EXPONENT_BIAS = "1023"
_MANTISSA_BITS = "52"


@dataclass
class Scope:
    """The instructions of one loop's body, or of the outermost level.

    Attributes:
        depth: How many loops are around it.
        block: The label of the block that its next instruction will be in.
        lines: Its instructions and labels so far.
    """

    depth: int
    block: str
    lines: list[str] = field(default_factory=list)

    def start_block(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.block = label

    def branch(self, condition: str, taken: str, otherwise: str) -> None:
        """Jump to `taken` if the condition holds, and else go on in a new block, `otherwise`."""
        self.lines.append(f"br i1 {condition}, label %{taken}, label %{otherwise}")
        self.start_block(otherwise)


class Writer:
    """Writes each node once, on demand, in the outermost scope that has its operands.

    Attributes:
        lanes: The vector width.
        real: The type of a float in each lane.
        truth: The type of a truth value in each lane.
        integer: The type of a 64-bit integer in each lane.
        declarations: The declarations of the functions that are called, as an ordered set.
        symbols: The value and the scope of each of the program's symbols, by its position.
    """

    def __init__(self, lanes: int, root: Scope) -> None:
        self.lanes = lanes
        self.real = self._in_each_lane("double")
        self.truth = self._in_each_lane("i1")
        self.integer = self._in_each_lane("i64")
        self.declarations: dict[str, None] = {}
        self.symbols: dict[int, tuple[str, Scope]] = {}
        self._root = root
        self._written: dict[Node, tuple[str, Scope]] = {}
        self._numbers = itertools.count()

    def new_name(self, stem: str = "%v") -> str:
        """Return a name for a value or a label that nothing else has."""
        return f"{stem}{next(self._numbers)}"

    def put(self, scope: Scope, instruction: str) -> str:
        """Append an instruction that gives a value, and return the value's name."""
        name = self.new_name()
        scope.lines.append(f"{name} = {instruction}")
        return name

    def value(self, wanted: Node) -> str:
        """Return a node's value, after writing it and whichever of its operands are unwritten."""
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
        name, _ = self._written[wanted]
        return name

    def call(self, scope: Scope, function: str, result_type: str, *args: tuple[str, str]) -> str:
        """Declare and call a function. Each argument is a type and a value."""
        types = ", ".join(kind for kind, _ in args)
        self.declarations[f"declare {result_type} @{function}({types})"] = None
        typed_values = ", ".join(map(" ".join, args))
        return self.put(scope, f"call {result_type} @{function}({typed_values})")

    def load(self, scope: Scope, buffer: str, size: int) -> list[str]:
        """Load the first `size` values of a buffer of vectors."""
        return [
            self.put(scope, f"load {self.real}, ptr {self.element(scope, buffer, i)}")
            for i in range(size)
        ]

    def store(self, scope: Scope, buffer: str, values: Iterable[str]) -> None:
        """Store values at the start of a buffer of vectors."""
        for i, value in enumerate(values):
            scope.lines.append(f"store {self.real} {value}, ptr {self.element(scope, buffer, i)}")

    def element(self, scope: Scope, buffer: str, index: int | str) -> str:
        """Return a pointer to one value in a buffer of vectors."""
        return self.put(scope, f"getelementptr {self.real}, ptr {buffer}, i64 {index}")

    def splat(self, kind: str, constant: str) -> str:
        """Return a constant that is the same in every lane."""
        return constant if self.lanes == 1 else f"splat ({kind} {constant})"

    def lane(self, scope: Scope, vector: str, lane: int) -> str:
        """Return the float in one lane."""
        if self.lanes == 1:
            return vector
        return self.put(scope, f"extractelement {self.real} {vector}, i32 {lane}")

    def any_lane(self, scope: Scope, truth: str) -> str:
        """Return whether any lane is true."""
        if self.lanes == 1:
            return truth
        bits = self.put(scope, f"bitcast {self.truth} {truth} to i{self.lanes}")
        return self.put(scope, f"icmp ne i{self.lanes} {bits}, 0")

    def vector_type(self, size: int) -> str:
        """Return the type of `size` floats. A kernel of one lane has no vectors at all."""
        return "double" if self.lanes == 1 else f"<{size} x double>"

    def resized(self, scope: Scope, vector: str, size: int, new_size: int) -> str:
        """Return a vector cut short, or padded with undefined elements."""
        if size == new_size:
            return vector
        picks = [i if i < size else None for i in range(new_size)]
        return self._shuffle(scope, size, vector, "poison", picks)

    def transposed(self, scope: Scope, rows: list[str]) -> list[str]:
        """Transpose a square of vectors, by swapping ever larger blocks across its diagonal."""
        rows = list(rows)
        size = self.lanes
        block = 1
        while block < size:
            upper_picks = [size + j - block if j & block else j for j in range(size)]
            lower_picks = [size + j if j & block else j + block for j in range(size)]
            for i in range(size):
                if i & block:
                    continue
                upper = rows[i]
                lower = rows[i + block]
                rows[i] = self._shuffle(scope, size, upper, lower, upper_picks)
                rows[i + block] = self._shuffle(scope, size, upper, lower, lower_picks)
            block *= 2
        return rows

    def _shuffle(
        self, scope: Scope, size: int, first: str, second: str, picks: Sequence[int | None]
    ) -> str:
        """Pick elements from two vectors of this size, laid end to end. None picks nothing."""
        kind = self.vector_type(size)
        mask = ", ".join(f"i32 {'poison' if pick is None else pick}" for pick in picks)
        return self.put(
            scope, f"shufflevector {kind} {first}, {kind} {second}, <{len(picks)} x i32> <{mask}>"
        )

    def _in_each_lane(self, kind: str) -> str:
        return kind if self.lanes == 1 else f"<{self.lanes} x {kind}>"

    def _write(self, node: Node) -> tuple[str, Scope]:
        """Write a node whose operands are written, and return its value and its scope."""
        if node.op == "symbol":
            return self.symbols[node.index]
        if node.op == "constant":
            return self.splat("double", "0x" + struct.pack(">d", node.value).hex()), self._root
        names, scopes = zip(*(self._written[arg] for arg in node.args), strict=True)
        innermost = max(scopes, key=lambda scope: scope.depth)
        return self._operation(innermost, node, names), innermost

    def _operation(self, scope: Scope, node: Node, args: tuple[str, ...]) -> str:
        op = node.op
        real = self.real
        truth = self.truth
        if op in _ARITHMETIC:
            return self.put(scope, f"{op} {real} {', '.join(args)}")
        if op in _INTRINSICS:
            suffix = "f64" if self.lanes == 1 else f"v{self.lanes}f64"
            return self._call_with_one_type(scope, f"llvm.{op}.{suffix}", real, args)
        if op == "libm":
            return self._call_by_lane(scope, node.function, args)
        if op == "select":
            condition, chosen, other = args
            return self.put(scope, f"select {truth} {condition}, {real} {chosen}, {real} {other}")
        if op == "number":
            return self.put(scope, f"uitofp {truth} {args[0]} to {real}")
        if op == "not":
            return self.put(scope, f"xor {truth} {args[0]}, {self.splat('i1', 'true')}")
        if op in ("and", "or"):
            return self.put(scope, f"{op} {truth} {', '.join(args)}")
        if op in TRUTH_VALUED:
            return self.put(scope, f"fcmp {op} {real} {', '.join(args)}")
        return self._bit_operation(scope, op, args)

    def _bit_operation(self, scope: Scope, op: str, args: tuple[str, ...]) -> str:
        """Write `negate_if_odd(value, k)` or `two_to_the(k)`, with k in a float's low bits."""
        integer = self.integer
        bits = [self.put(scope, f"bitcast {self.real} {arg} to {integer}") for arg in args]
        if op == "negate_if_odd":
            value, k = bits
            sign = self.put(scope, f"shl {integer} {k}, {self.splat('i64', _SIGN_BIT)}")
            result = self.put(scope, f"xor {integer} {value}, {sign}")
        else:
            (k,) = bits
            biased = self.put(scope, f"add {integer} {k}, {self.splat('i64', _EXPONENT_BIAS)}")
            result = self.put(scope, f"shl {integer} {biased}, {self.splat('i64', _MANTISSA_BITS)}")
        return self.put(scope, f"bitcast {integer} {result} to {self.real}")

    def _call_with_one_type(
        self, scope: Scope, function: str, kind: str, args: Sequence[str]
    ) -> str:
        return self.call(scope, function, kind, *((kind, arg) for arg in args))

    def _call_by_lane(self, scope: Scope, function: str, args: tuple[str, ...]) -> str:
        """Call a function of the C library, which takes no vectors, once for each lane."""
        if self.lanes == 1:
            return self._call_with_one_type(scope, function, "double", args)
        result = "poison"
        for lane in range(self.lanes):
            items = [self.lane(scope, arg, lane) for arg in args]
            item = self._call_with_one_type(scope, function, "double", items)
            result = self.put(
                scope, f"insertelement {self.real} {result}, double {item}, i32 {lane}"
            )
        return result
