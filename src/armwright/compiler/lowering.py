"""From CasADi's instructions to machine operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import casadi as ca

from armwright.compiler import elementary
from armwright.compiler.graph import Graph, Node
from armwright.compiler.program import Program
from armwright.compiler.symbol import TraceError, to_sx

_Rule = Callable[..., Node]


def _plain(op: str) -> _Rule:
    return lambda g, *args: g.node(op, *args)


def _comparison(op: str) -> _Rule:
    return lambda g, a, b: g.number(g.node(op, a, b))


def _logic(op: str) -> _Rule:
    return lambda g, a, b: g.number(g.node(op, g.truth(a), g.truth(b)))


def _libm(name: str) -> _Rule:
    return lambda g, *args: g.node("libm", *args, value=name)


def _sign(g: Graph, a: Node) -> Node:
    return g.node("select", g.node("olt", 0.0, g.node("fabs", a)), g.node("copysign", 1.0, a), a)


def _remainder(g: Graph, a: Node, b: Node) -> Node:
    if b is g.lift(1.0):
        return g.node("fsub", a, g.node("rint", a))
    return g.node("libm", a, b, value="remainder")


_RULES: dict[int, _Rule] = {
    ca.OP_ADD: Graph.add,
    ca.OP_SUB: Graph.sub,
    ca.OP_MUL: Graph.mul,
    ca.OP_NEG: Graph.neg,
    ca.OP_DIV: Graph.div,
    ca.OP_INV: lambda g, a: g.node("fdiv", 1.0, a),
    ca.OP_SQ: lambda g, a: g.mul(a, a),
    ca.OP_TWICE: lambda g, a: g.mul(g.lift(2.0), a),
    ca.OP_FMIN: lambda g, a, b: g.extreme(a, b, largest=False),
    ca.OP_FMAX: lambda g, a, b: g.extreme(a, b, largest=True),
    ca.OP_SIGN: _sign,
    ca.OP_REMAINDER: _remainder,
    ca.OP_LT: _comparison("olt"),
    ca.OP_LE: _comparison("ole"),
    ca.OP_EQ: _comparison("oeq"),
    ca.OP_NE: _comparison("une"),
    ca.OP_AND: _logic("and"),
    ca.OP_OR: _logic("or"),
    ca.OP_NOT: lambda g, a: g.number(g.negation(g.truth(a))),
    ca.OP_IF_ELSE_ZERO: lambda g, a, b: g.node("select", g.truth(a), b, 0.0),
    ca.OP_SIN: elementary.sin,
    ca.OP_COS: elementary.cos,
    ca.OP_EXP: elementary.exp,
    ca.OP_TANH: elementary.tanh,
    ca.OP_CONSTPOW: _libm("pow"),
    **{
        getattr(ca, f"OP_{name.upper()}"): _plain(name)
        for name in ("sqrt", "fabs", "floor", "ceil", "copysign")
    },
    **{
        getattr(ca, f"OP_{name.upper()}"): _libm(name)
        for name in (
            *("tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "asinh", "acosh", "atanh"),
            *("log", "log1p", "expm1", "pow", "hypot", "fmod"),
        )
    },
}


_BY_LIBM = {
    getattr(ca, f"OP_{name.upper()}"): _libm(name) for name in ("sin", "cos", "exp", "tanh")
}


def lower(program: Program, graph: Graph, *, polynomials: bool = True) -> list[Node]:
    """A node for each of the program's operands."""
    rules = _RULES if polynomials else _RULES | _BY_LIBM
    function: Any = ca.Function(
        "program",
        [ca.vertcat(ca.SX(0, 1), *program.symbols)],
        [ca.vertcat(*map(to_sx, program.operands))],
        {"allow_free": True},
    )
    if function.has_free():
        raise TraceError("a traced value was kept from an earlier trace")
    operands = [graph.lift(0.0)] * len(program.operands)
    registers: dict[int, Node] = {}
    for k in range(function.n_instructions()):
        code = function.instruction_id(k)
        sources, targets = function.instruction_input(k), function.instruction_output(k)
        if code == ca.OP_OUTPUT:
            operands[targets[1]] = registers[sources[0]]
        elif code == ca.OP_INPUT:
            registers[targets[0]] = graph.node("symbol", value=sources[1])
        elif code == ca.OP_CONST:
            registers[targets[0]] = graph.lift(function.instruction_constant(k))
        else:
            registers[targets[0]] = rules[code](graph, *(registers[i] for i in sources))
    return operands
