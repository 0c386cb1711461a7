"""The graph in terms of machine operations, with equal subexpressions merged."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

TRUTH_VALUED = frozenset({"olt", "ole", "oeq", "une", "uno", "and", "or", "not"})


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """An operation on other nodes. `value` is a constant's number or a symbol's index."""

    op: str
    args: tuple[Node, ...]
    value: Any = None


class Graph:
    """Builds nodes. Every rewrite here is exact, but for fusing a product into a sum.

    Fusing is decided here, by the expression alone, and not left to LLVM. That is what gives
    a run the same bits at every vector width.
    """

    def __init__(self) -> None:
        self._nodes: dict[Any, Node] = {}

    def node(self, op: str, *operands: Node | float, value: Any = None) -> Node:
        args = tuple(map(self.lift, operands))
        key = (op, frozenset(args) if op in ("fadd", "fmul") else args, repr(value))
        return self._nodes.setdefault(key, Node(op, args, value))

    def lift(self, value: Node | float) -> Node:
        return value if isinstance(value, Node) else self.node("constant", value=float(value))

    def neg(self, a: Node) -> Node:
        if a.op == "constant":
            return self.lift(-a.value)
        return a.args[0] if a.op == "fneg" else self.node("fneg", a)

    def mul(self, a: Node, b: Node) -> Node:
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
        if a.op == b.op == "select" and _is_zero(a.args[2]) and _is_zero(b.args[2]):
            # CasADi writes a choice as the sum of two terms, each zero unless chosen.
            for first, second in ((a, b), (b, a)):
                if second.args[0] is self.negation(first.args[0]):
                    return self.node("select", first.args[0], first.args[1], second.args[1])
        for term, rest in ((b, a), (a, b)):
            if term.op == "fmul":
                return self.node("fmuladd", *term.args, rest)
            if term.op == "fneg" and term.args[0].op == "fmul":
                x, y = term.args[0].args
                return self.node("fmuladd", self.neg(x), y, rest)
        if b.op == "fneg":
            return self.node("fsub", a, b.args[0])
        return self.node("fsub", b, a.args[0]) if a.op == "fneg" else self.node("fadd", a, b)

    def sub(self, a: Node, b: Node) -> Node:
        return self.add(a, self.neg(b))

    def truth(self, a: Node) -> Node:
        """Whether a number is not zero."""
        return a.args[0] if a.op == "number" else self.node("une", a, 0.0)

    def number(self, truth: Node) -> Node:
        """1 for true, 0 for false."""
        return self.node("number", truth)

    def negation(self, truth: Node) -> Node:
        return truth.args[0] if truth.op == "not" else self.node("not", truth)

    def extreme(self, a: Node | float, b: Node | float, *, largest: bool) -> Node:
        """The larger or the smaller of two numbers, and NaN if either is."""
        a, b = self.lift(a), self.lift(b)
        if b.op == "constant":
            a, b = b, a
        result = self.node("select", self.node("olt", *((b, a) if largest else (a, b))), a, b)
        if a.op == "constant" and a.value == a.value:
            return result
        return self.node("select", self.node("uno", a, a), a, result)


def _is_zero(node: Node) -> bool:
    return node.op == "constant" and node.value == 0
