"""A program without loops as statements of C99."""

from __future__ import annotations

import math
import string
from collections.abc import Iterator, Sequence

import numpy as np

from armwright.compiler.graph import TRUTH_VALUED, Graph, Node
from armwright.compiler.lowering import lower
from armwright.compiler.program import Program, Statement
from armwright.type_aliases import Array

# An operation that is not here is a function of <math.h>.
_TEMPLATES = {
    "fadd": "{} + {}",
    "fsub": "{} - {}",
    "fmul": "{} * {}",
    "fdiv": "{} / {}",
    "fneg": "-{}",
    "fmuladd": "{} * {} + {}",
    "olt": "{} < {}",
    "ole": "{} <= {}",
    "oeq": "{} == {}",
    "une": "{} != {}",
    "uno": "isunordered({}, {})",
    "and": "{} && {}",
    "or": "{} || {}",
    "not": "!{}",
    "select": "{} ? {} : {}",
    "number": "{} ? 1.0 : 0.0",
}
_FUSED_TEMPLATES = _TEMPLATES | {"fmuladd": "fma({}, {}, {})"}
_SPECIAL_NUMBERS = {"inf": "HUGE_VAL", "-inf": "-HUGE_VAL", "nan": "NAN"}
_PLAIN_CHARACTERS = frozenset(string.ascii_letters + string.digits + " _-.,:()")


class CWriter:
    """Writes the functions of one file, which share their tables."""

    def __init__(self) -> None:
        self._tables: list[Array] = []

    def body(
        self,
        program: Program,
        inputs: Sequence[str],
        outputs: Sequence[str],
        *,
        fused: bool = False,
    ) -> str:
        """Return the body of a function, which reads all inputs before it writes any output.

        Each input and output is named by a C expression. With `fused`, products and sums round
        as in a kernel, which is slow on a small processor.
        """
        lines = _Body(program, inputs, self._tables, fused=fused).lines(outputs)
        return "\n".join(f"    {line}" for line in lines)

    def tables(self) -> str:
        """Return the definitions of the tables that the bodies so far need."""
        definitions = []
        for number, table in enumerate(self._tables):
            lines = [f"static const double table{number}[{len(table)}][{table[0].size}] = {{\n"]
            for row in table.reshape(len(table), -1).tolist():
                lines.append(f"    {{{', '.join(map(c_number, row))}}},\n")
            definitions.append("".join(lines) + "};\n")
        return "\n".join(definitions)


class _Body:
    """Writes one function. It adds the tables that it reads to those of the file."""

    def __init__(
        self, program: Program, inputs: Sequence[str], tables: list[Array], *, fused: bool
    ) -> None:
        self._program = program
        self._tables = tables
        self._templates = _FUSED_TEMPLATES if fused else _TEMPLATES
        self._operands = lower(program, Graph(), polynomials=False)
        self._declarations: list[str] = []
        self._names: dict[Node, str] = {}

        # Every symbol is an element of an input, or of a row that is looked up.
        symbols = [i for statement in self._statements("input") for i in statement.defines]
        self._inputs = dict(zip(symbols, _elements(inputs, program.input_shapes), strict=True))
        self._lookups = {i: lookup for lookup in self._statements("lookup") for i in lookup.defines}

    def lines(self, outputs: Sequence[str]) -> list[str]:
        """Return a declaration for each value, and then an assignment to each output."""
        results = [i for statement in self._statements("output") for i in statement.reads]
        targets = _elements(outputs, self._program.output_shapes)
        assignments = [
            f"{target} = {self._value(self._operands[result])};"
            for target, result in zip(targets, results, strict=True)
        ]
        return self._declarations + assignments

    def _statements(self, kind: str) -> list[Statement]:
        return [statement for statement in self._program.statements if statement.kind == kind]

    def _value(self, wanted: Node) -> str:
        """Return a node's name, after declaring the node and any undeclared operands."""
        pending = [wanted]
        while pending:
            node = pending[-1]
            missing = [arg for arg in self._args(node) if arg not in self._names]
            if missing:
                pending += reversed(missing)
                continue
            pending.pop()
            if node not in self._names:
                self._names[node] = self._declare(node)
        return self._names[wanted]

    def _args(self, node: Node) -> tuple[Node, ...]:
        """Return a node's operands. A value from a table has one operand, its row number."""
        if node.op == "symbol" and node.index in self._lookups:
            (row,) = self._lookups[node.index].reads
            return (self._operands[row],)
        return node.args

    def _declare(self, node: Node) -> str:
        """Declare a variable for a node, and return its name. A constant needs none."""
        if node.op == "constant":
            text = c_number(node.value)
            return f"({text})" if text.startswith("-") else text
        name = f"x{len(self._declarations)}"
        kind = "int" if node.op in TRUTH_VALUED else "double"
        self._declarations.append(f"const {kind} {name} = {self._expression(node)};")
        return name

    def _expression(self, node: Node) -> str:
        args = [self._names[arg] for arg in self._args(node)]
        if node.op == "symbol":
            if node.index in self._inputs:
                return self._inputs[node.index]
            return self._table_element(node.index, row=args[0])
        if node.op in self._templates:
            return self._templates[node.op].format(*args)
        return f"{node.function or node.op}({', '.join(args)})"

    def _table_element(self, symbol: int, row: str) -> str:
        lookup = self._lookups[symbol]
        table = self._program.tables[lookup.index]
        if not any(np.array_equal(table, known) for known in self._tables):
            self._tables.append(table)
        number = next(i for i, known in enumerate(self._tables) if np.array_equal(table, known))
        clipped_row = f"(long)fmin(fmax({row}, 0.0), {len(table) - 1}.0)"
        return f"table{number}[{clipped_row}][{lookup.defines.index(symbol)}]"


def _elements(names: Sequence[str], shapes: Sequence[tuple[int, ...]]) -> Iterator[str]:
    """Yield the C expression for each number of some arrays and scalars, in order."""
    for name, shape in zip(names, shapes, strict=True):
        if shape:
            yield from (f"{name}[{i}]" for i in range(math.prod(shape)))
        else:
            yield name


def c_string(text: str) -> str:
    """Return a C literal that holds a text in UTF-8, and can form no escape or trigraph."""
    characters = [
        chr(byte) if chr(byte) in _PLAIN_CHARACTERS else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    ]
    return f'"{"".join(characters)}"'


def c_number(value: float) -> str:
    """Return C's text for a float, which reads back to the same bits."""
    text = repr(value)
    return _SPECIAL_NUMBERS.get(text, text)
