"""From CasADi's instructions to machine operations."""

from __future__ import annotations

from collections.abc import Callable

import casadi as ca

from armwright.compiler import elementary
from armwright.compiler.expression import TraceError, to_sx
from armwright.compiler.graph import Graph, Node
from armwright.compiler.program import Program

_Rule = Callable[..., Node]
"""Takes the graph and the nodes of an instruction's operands, and gives the node of its result."""


def _intrinsic(op: str) -> _Rule:
    return lambda graph, *args: graph.node(op, *args)


def _comparison(op: str) -> _Rule:
    return lambda graph, a, b: graph.to_number(graph.node(op, a, b))


def _logic(op: str) -> _Rule:
    return lambda graph, a, b: graph.to_number(graph.node(op, graph.to_truth(a), graph.to_truth(b)))


def _libm(function: str) -> _Rule:
    return lambda graph, *args: graph.libm(function, *args)


def _sign(graph: Graph, a: Node) -> Node:
    """Return 1 or -1 by the sign. Zero and NaN are returned as they are."""
    has_sign = graph.node("olt", 0.0, graph.node("fabs", a))
    return graph.node("select", has_sign, graph.node("copysign", 1.0, a), a)


def _remainder(graph: Graph, a: Node, b: Node) -> Node:
    """Return the IEEE remainder.

    A remainder by 1, which is how `np.rint` is traced, needs no library call.
    """
    if b is graph.as_node(1.0):
        return graph.node("fsub", a, graph.node("rint", a))
    return graph.libm("remainder", a, b)


_RULES: dict[int, _Rule] = {
    ca.OP_ADD: Graph.add,
    ca.OP_SUB: Graph.sub,
    ca.OP_MUL: Graph.mul,
    ca.OP_NEG: Graph.neg,
    ca.OP_DIV: Graph.div,
    ca.OP_INV: lambda graph, a: graph.node("fdiv", 1.0, a),
    ca.OP_SQ: lambda graph, a: graph.mul(a, a),
    ca.OP_TWICE: lambda graph, a: graph.mul(graph.as_node(2.0), a),
    ca.OP_FMIN: lambda graph, a, b: graph.extreme(a, b, largest=False),
    ca.OP_FMAX: lambda graph, a, b: graph.extreme(a, b, largest=True),
    ca.OP_SIGN: _sign,
    ca.OP_REMAINDER: _remainder,
    ca.OP_LT: _comparison("olt"),
    ca.OP_LE: _comparison("ole"),
    ca.OP_EQ: _comparison("oeq"),
    ca.OP_NE: _comparison("une"),
    ca.OP_AND: _logic("and"),
    ca.OP_OR: _logic("or"),
    ca.OP_NOT: lambda graph, a: graph.to_number(graph.logical_not(graph.to_truth(a))),
    ca.OP_IF_ELSE_ZERO: lambda graph, a, b: graph.node("select", graph.to_truth(a), b, 0.0),
    ca.OP_SQRT: _intrinsic("sqrt"),
    ca.OP_FABS: _intrinsic("fabs"),
    ca.OP_FLOOR: _intrinsic("floor"),
    ca.OP_CEIL: _intrinsic("ceil"),
    ca.OP_COPYSIGN: _intrinsic("copysign"),
    ca.OP_SIN: _libm("sin"),
    ca.OP_COS: _libm("cos"),
    ca.OP_TAN: _libm("tan"),
    ca.OP_ASIN: _libm("asin"),
    ca.OP_ACOS: _libm("acos"),
    ca.OP_ATAN: _libm("atan"),
    ca.OP_ATAN2: _libm("atan2"),
    ca.OP_SINH: _libm("sinh"),
    ca.OP_COSH: _libm("cosh"),
    ca.OP_TANH: _libm("tanh"),
    ca.OP_ASINH: _libm("asinh"),
    ca.OP_ACOSH: _libm("acosh"),
    ca.OP_ATANH: _libm("atanh"),
    ca.OP_EXP: _libm("exp"),
    ca.OP_EXPM1: _libm("expm1"),
    ca.OP_LOG: _libm("log"),
    ca.OP_LOG1P: _libm("log1p"),
    ca.OP_POW: _libm("pow"),
    ca.OP_CONSTPOW: _libm("pow"),
    ca.OP_HYPOT: _libm("hypot"),
    ca.OP_FMOD: _libm("fmod"),
}

_POLYNOMIAL_RULES: dict[int, _Rule] = {
    ca.OP_SIN: elementary.sin,
    ca.OP_COS: elementary.cos,
    ca.OP_EXP: elementary.exp,
    ca.OP_TANH: elementary.tanh,
}


def lower(program: Program, graph: Graph, *, polynomials: bool = True) -> list[Node]:
    """Return a node for each of the program's operands.

    With `polynomials`, sin, cos, exp and tanh are written out instead of calling the C library.
    """
    rules = _RULES | _POLYNOMIAL_RULES if polynomials else _RULES
    function = ca.Function(
        "program",
        [ca.vertcat(ca.SX(0, 1), *program.symbols)],
        [ca.vertcat(*map(to_sx, program.operands))],
        {"allow_free": True},
    )
    if function.has_free():
        raise TraceError("a traced value was kept from an earlier trace")
    operands = [graph.as_node(0.0)] * len(program.operands)
    registers: dict[int, Node] = {}
    for k in range(function.n_instructions()):
        code = function.instruction_id(k)
        sources = function.instruction_input(k)
        targets = function.instruction_output(k)
        # These are registers, except that an input or an output is (argument, element).
        if code == ca.OP_OUTPUT:
            _, element = targets
            operands[element] = registers[sources[0]]
        elif code == ca.OP_INPUT:
            _, element = sources
            registers[targets[0]] = graph.symbol(element)
        elif code == ca.OP_CONST:
            registers[targets[0]] = graph.as_node(function.instruction_constant(k))
        else:
            registers[targets[0]] = rules[code](graph, *(registers[i] for i in sources))
    return operands
