"""The graph in terms of machine operations, with equal subexpressions merged.

Most operations have LLVM's names. Its comparisons are `olt` (<), `ole` (<=), `oeq` (==),
`une` (!=) and `uno` (either operand is NaN).
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass

TRUTH_VALUED = frozenset({"olt", "ole", "oeq", "une", "uno", "and", "or", "not"})
_COMMUTATIVE = ("fadd", "fmul")


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """An operation on other nodes.

    Attributes:
        op: The name of the operation.
        args: Its operands.
        value: The number of a "constant".
        index: The position of a "symbol" in `Program.symbols`.
        function: The function of the C library that a "libm" calls.
    """

    op: str
    args: tuple[Node, ...]
    value: float = 0.0
    index: int = 0
    function: str = ""


class Graph:
    """Builds nodes. Every rewrite here is exact, except fusing a product into a sum.

    Fusing is decided here, by the expression alone, and not left to LLVM. That is what gives
    a run the same bits at every vector width.
    """

    def __init__(self) -> None:
        self._nodes: dict[Hashable, Node] = {}

    def node(self, op: str, *operands: Node | float) -> Node:
        """Return the node for an operation. The same operation always gives the same node."""
        args = tuple(map(self.as_node, operands))
        key = (op, frozenset(args) if op in _COMMUTATIVE else args)
        return self._nodes.setdefault(key, Node(op, args))

    def as_node(self, operand: Node | float) -> Node:
        """Return a node as it is, and a number as a constant."""
        if isinstance(operand, Node):
            return operand
        value = float(operand)
        # The text distinguishes -0.0 from 0.0, and makes NaN equal to itself.
        return self._nodes.setdefault(repr(value), Node("constant", (), value=value))

    def symbol(self, index: int) -> Node:
        """Return the node for one of the program's symbols."""
        return self._nodes.setdefault(("symbol", index), Node("symbol", (), index=index))

    def libm(self, function: str, *args: Node) -> Node:
        """Return a call to a function of the C library."""
        return self._nodes.setdefault(
            ("libm", function, args), Node("libm", args, function=function)
        )

    def neg(self, a: Node) -> Node:
        if a.op == "constant":
            return self.as_node(-a.value)
        return a.args[0] if a.op == "fneg" else self.node("fneg", a)

    def mul(self, a: Node, b: Node) -> Node:
        """Return a * b. Signs move to the outside, where a sum can absorb them."""
        if a.op == "fneg":
            return self.neg(self.mul(a.args[0], b))
        if b.op == "fneg":
            return self.neg(self.mul(a, b.args[0]))
        return self.node("fmul", a, b)

    def div(self, a: Node, b: Node) -> Node:
        if a.op == "constant" and a.value < 0:
            return self.neg(self.node("fdiv", self.neg(a), b))
        return self.node("fdiv", a, b)

    def add(self, a: Node, b: Node) -> Node:
        """Return a + b, as a choice, a fused multiply-add or a subtraction where it is one."""
        if a.op == b.op == "select" and _is_zero(a.args[2]) and _is_zero(b.args[2]):
            # CasADi writes a choice as the sum of two terms, each zero unless chosen.
            for first, second in ((a, b), (b, a)):
                condition, chosen, _ = first.args
                other_condition, otherwise, _ = second.args
                if other_condition is self.logical_not(condition):
                    return self.node("select", condition, chosen, otherwise)
        for term, rest in ((b, a), (a, b)):
            if term.op == "fmul":
                return self.node("fmuladd", *term.args, rest)
            if term.op == "fneg" and term.args[0].op == "fmul":
                x, y = term.args[0].args
                return self.node("fmuladd", self.neg(x), y, rest)
        if b.op == "fneg":
            return self.node("fsub", a, b.args[0])
        if a.op == "fneg":
            return self.node("fsub", b, a.args[0])
        return self.node("fadd", a, b)

    def sub(self, a: Node, b: Node) -> Node:
        return self.add(a, self.neg(b))

    def to_truth(self, a: Node) -> Node:
        """Return whether a number is not zero."""
        return a.args[0] if a.op == "number" else self.node("une", a, 0.0)

    def to_number(self, truth: Node) -> Node:
        """Return 1 for true, and 0 for false."""
        return self.node("number", truth)

    def logical_not(self, truth: Node) -> Node:
        return truth.args[0] if truth.op == "not" else self.node("not", truth)

    def extreme(self, first: Node | float, second: Node | float, *, largest: bool) -> Node:
        """Return the larger or the smaller of two numbers, and NaN if either is NaN."""
        first = self.as_node(first)
        second = self.as_node(second)
        # Only `a` needs a test for NaN, and a constant is tested here instead of at run time.
        a, b = (second, first) if second.op == "constant" else (first, second)
        a_wins = self.node("olt", b, a) if largest else self.node("olt", a, b)
        result = self.node("select", a_wins, a, b)
        if a.op == "constant" and not math.isnan(a.value):
            return result
        return self.node("select", self.node("uno", a, a), a, result)


def _is_zero(node: Node) -> bool:
    return node.op == "constant" and node.value == 0
