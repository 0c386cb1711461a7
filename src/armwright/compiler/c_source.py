"""A program without loops as statements of C99."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from armwright.compiler.graph import TRUTH_VALUED, Graph, Node
from armwright.compiler.lowering import lower
from armwright.compiler.program import Program, Statement
from armwright.type_aliases import Array

_FORMS = {
    **{"fadd": "{} + {}", "fsub": "{} - {}", "fmul": "{} * {}", "fdiv": "{} / {}", "fneg": "-{}"},
    **{"olt": "{} < {}", "ole": "{} <= {}", "oeq": "{} == {}", "une": "{} != {}"},
    **{"and": "{} && {}", "or": "{} || {}", "not": "!{}", "uno": "isunordered({}, {})"},
    **{"select": "{} ? {} : {}", "number": "{} ? 1.0 : 0.0"},
}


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
        """Each input and output is named by a C expression. All is read before anything is written.

        With `fused`, products and sums round as in a kernel, which is slow on a small processor.
        """
        operands = lower(program, Graph(), polynomials=False)
        forms = _FORMS | {"fmuladd": "fma({}, {}, {})" if fused else "{} * {} + {}"}
        given: dict[int, str] = {}
        rows: dict[int, Statement] = {}
        results: list[tuple[str, Node]] = []
        for statement in program.statements:
            if statement.kind == "lookup":
                rows |= dict.fromkeys(statement.defines, statement)
        for kind, names in (("input", inputs), ("output", outputs)):
            statements = [s for s in program.statements if s.kind == kind]
            shapes = getattr(program, f"{kind}_shapes")
            for statement, name, shape in zip(statements, names, shapes, strict=True):
                places = [f"{name}[{i}]" for i in range(math.prod(shape))] if shape else [name]
                given |= dict(zip(statement.defines, places, strict=False))
                results += zip(places, (operands[i] for i in statement.reads), strict=False)

        def needs(node: Node) -> tuple[Node, ...]:
            looked_up = node.op == "symbol" and node.value in rows
            return (operands[rows[node.value].reads[0]],) if looked_up else node.args

        lines: list[str] = []
        known: dict[Node, str] = {}
        pending = [node for _, node in reversed(results)]
        while pending:
            node = pending[-1]
            if missing := [arg for arg in needs(node) if arg not in known]:
                pending += reversed(missing)
            elif pending.pop() not in known:
                args = [known[arg] for arg in needs(node)]
                if node.op == "constant":
                    known[node] = f"({text})" if "-" in (text := c_number(node.value))[0] else text
                    continue
                if node.op == "symbol":
                    text = given.get(node.value) or self._item(
                        program, rows[node.value], node, args[0]
                    )
                else:
                    call = f"{node.value or node.op}({', '.join(args)})"
                    text = forms[node.op].format(*args) if node.op in forms else call
                known[node] = f"x{len(lines)}"
                kind = "int" if node.op in TRUTH_VALUED else "double"
                lines.append(f"const {kind} {known[node]} = {text};")
        lines += [f"{place} = {known[node]};" for place, node in results]
        return "\n".join(f"    {line}" for line in lines)

    def tables(self) -> str:
        """The definitions that the bodies so far need."""
        parts = []
        for number, table in enumerate(self._tables):
            rows = (", ".join(map(c_number, row)) for row in table.reshape(len(table), -1).tolist())
            head = f"static const double table{number}[{len(table)}][{table[0].size}] = {{\n"
            parts.append(head + "".join(f"    {{{row}}},\n" for row in rows) + "};\n")
        return "\n".join(parts)

    def _item(self, program: Program, lookup: Statement, node: Node, row: str) -> str:
        table = program.tables[lookup.count]
        if not any(np.array_equal(table, known) for known in self._tables):
            self._tables.append(table)
        number = next(i for i, known in enumerate(self._tables) if np.array_equal(table, known))
        index = f"(long)fmin(fmax({row}, 0.0), {len(table) - 1}.0)"
        return f"table{number}[{index}][{lookup.defines.index(node.value)}]"


def c_number(value: float) -> str:
    return {"inf": "HUGE_VAL", "-inf": "-HUGE_VAL", "nan": "NAN"}.get(repr(value), repr(value))
