"""Checking the values that a program writes out: numbers, texts and matrices."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from armwright.lab.matrix_c import matrices
from armwright.lab.matrix_c.nodes import Node, error_at
from armwright.lab.matrix_c.numbers import INT_LIMIT
from armwright.lab.matrix_c.tree import Constant, Expression
from armwright.lab.matrix_c.type_rules import builtin_call, convert

_LONGEST_INT = 10  # Characters, in decimal or in hexadecimal with its 0x.
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'"}


class MatrixPart(NamedTuple):
    """A number or a matrix between a matrix's square brackets, and where it is written."""

    value: Expression
    node: Node


def number_literal(node: Node, text: str) -> Constant:
    """Return a double or, if it is written as a whole number, an int."""
    is_hexadecimal = text[:2].lower() == "0x"
    if not text.isdigit() and not is_hexadecimal:
        return Constant("double", float(text))
    if text.isdigit() and text[0] == "0" and len(text) > 1:
        raise error_at(node, "In C a leading 0 makes a number octal. Leave it out.")
    if len(text) > _LONGEST_INT or int(text, 0) >= INT_LIMIT:
        raise error_at(node, "This number is too large for an int. Add .0 to make it a double.")
    return Constant("int", int(text, 0))


def text_literal(node: Node, quoted_parts: Sequence[str]) -> Constant:
    """Return the one text that strings in a row make, with their escapes replaced."""

    def unescape(escape: re.Match[str]) -> str:
        if escape[1] not in _ESCAPES:
            raise error_at(
                node, f"\\{escape[1]} means nothing in a text. For a backslash, write \\\\."
            )
        return _ESCAPES[escape[1]]

    parts = [re.sub(r"\\(.)", unescape, part[1:-1]) for part in quoted_parts]
    return Constant("text", "".join(parts))


def refuse_ambiguous_sign(part: Node) -> None:
    """Refuse `[a -b]`, which is one entry by C's rules and two by MATLAB's."""
    while part.data == "binary":
        left, sign, right = part.children
        if sign.type == "SIGN":
            has_space_before = left.meta.end_pos < sign.start_pos
            touches_right = right.meta.start_pos == sign.start_pos + 1
            if has_space_before and touches_right:
                raise error_at(
                    sign, f"Is this one entry or two? Write `a {sign} b` or `a, {sign}b`."
                )
        part = left


def matrix_literal(node: Node, rows: Sequence[Sequence[MatrixPart]]) -> Expression:
    """Return the expression that builds a matrix from its rows of parts.

    A full table of numbers is built in one go. Any other is joined row by row when it runs.
    """
    parts = [part for row in rows for part in row]
    are_numbers = all(part.value.type != "matrix" for part in parts)
    is_rectangular = len({len(row) for row in rows}) == 1
    if are_numbers and is_rectangular and len(parts) <= matrices.MAX_ENTRIES:
        entries = [convert(part.value, "double", part.node) for part in parts]
        return builtin_call("matrix", matrices.literal(len(rows)), node, *entries)
    joined_rows = []
    for row in rows:
        blocks = [convert(part.value, "matrix", part.node) for part in row]
        joined_rows.append(builtin_call("matrix", matrices.side_by_side, row[0].node, *blocks))
    return builtin_call("matrix", matrices.one_above_another, node, *joined_rows)
