"""Checking expressions: their types, and the functions that their operators mean."""

from __future__ import annotations

import operator

import numpy as np
from lark import Token, Tree

from armwright.lab.matrix_c import literals, numbers
from armwright.lab.matrix_c.call_checker import CallChecker
from armwright.lab.matrix_c.nodes import Node, error_at, place_of, read_type
from armwright.lab.matrix_c.scope import Scope
from armwright.lab.matrix_c.tree import (
    ArrayElement,
    Assignment,
    BuiltinCall,
    Conditional,
    Constant,
    Expression,
    MatrixEntry,
    Variable,
)
from armwright.lab.matrix_c.type_rules import (
    NUMERIC_TYPES,
    binary_operation,
    builtin_call,
    container_of,
    convert,
    describe_type,
    is_array,
)

_ONE = Constant("int", 1)


class ExpressionChecker:
    """Turns the parse tree of an expression into a typed one.

    Each kind of node in `grammar.lark` has a method `_check_KIND`, which takes the node and then
    its children.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._calls = CallChecker(scope, self.check)

    def check(self, node: Node) -> Expression:
        """Check an expression of any type."""
        return getattr(self, f"_check_{node.data}")(node, *node.children)

    def check_as(self, type_name: str, node: Node) -> Expression:
        """Check an expression, and convert it to this type."""
        return convert(self.check(node), type_name, node)

    def check_int(self, node: Node, subject: str) -> Expression:
        """Check an expression that may not have a fraction. An error begins with `subject`."""
        value = self._numeric(node)
        if value.type not in ("int", "bool"):
            raise error_at(
                node,
                f"{subject} must be an int, and this is {describe_type(value.type)}. "
                "Put (int) before it.",
            )
        return convert(value, "int", node)

    def _numeric(self, node: Node) -> Expression:
        """Check an expression that must be a number or a matrix."""
        value = self.check(node)
        if value.type in NUMERIC_TYPES:
            return value
        return convert(value, "double", node)  # This raises the error that names both types.

    def _check_number(self, node: Node, text: Token) -> Expression:
        return literals.number_literal(node, text)

    def _check_text(self, node: Node, *parts: Token) -> Expression:
        return literals.text_literal(node, parts)

    def _check_matrix(self, node: Node, *rows: Node) -> Expression:
        for row in rows:
            for part in row.children:
                literals.refuse_ambiguous_sign(part)
        checked_rows = [
            [literals.MatrixPart(self._numeric(part), part) for part in row.children]
            for row in rows
        ]
        return literals.matrix_literal(node, checked_rows)

    def _check_braces(self, node: Node, *_: Node) -> Expression:
        raise error_at(node, "Braces are for an array. Write a matrix as [1, 2; 3, 4].")

    def _check_name(self, _: Node, name: Token) -> Expression:
        if value := self._scope.find(name):
            return value
        if self._scope.is_function(name):
            raise error_at(name, f"'{name}' is a function. To call it, write {name}().")
        advice = f"Declare it first, as in `double {name[:40]} = 0;`."
        raise self._scope.unknown_name_error(name, advice)

    def _check_group(self, _: Node, inner: Node) -> Expression:
        return self.check(inner)

    def _check_transpose(self, node: Node, operand: Node, _: Token) -> Expression:
        value = self._numeric(operand)
        if value.type != "matrix":
            return value
        return builtin_call("matrix", np.transpose, node, value)

    def _check_cast(self, node: Node, type_node: Node, operand: Node) -> Expression:
        type_name, _ = read_type(type_node)
        if type_name == "void":
            return BuiltinCall("void", lambda _: None, (self.check(operand),), place_of(node))
        return self.check_as(type_name, operand)

    def _check_prefix(self, node: Node, symbol: Token, operand: Node) -> Expression:
        if symbol == "!":
            return builtin_call("bool", operator.not_, node, self.check_as("bool", operand))
        if symbol == "~":
            bits = self.check_int(operand, "What follows ~")
            return builtin_call("int", operator.invert, node, bits)
        value = self._numeric(operand)
        if value.type == "bool":
            value = convert(value, "int", operand)
        if symbol == "+":
            return builtin_call(value.type, operator.pos, node, value)
        if value.type == "int":
            return builtin_call("int", numbers.negative_int, node, value)
        return builtin_call(value.type, operator.neg, node, value)

    def _check_binary(self, _: Node, left: Node, symbol: Token, right: Node) -> Expression:
        meaning = str(symbol)
        if meaning in ("*", "/") and _ends_in_point_before(left, symbol):
            meaning = f".{symbol}"  # In 2./A the point serves both the number and the operator.
        return binary_operation(self._numeric(left), meaning, self._numeric(right), symbol)

    def _check_logic(self, _: Node, left: Node, symbol: Token, right: Node) -> Expression:
        first = self.check_as("bool", left)
        second = self.check_as("bool", right)
        if symbol == "&&":
            return Conditional("bool", first, if_true=second, if_false=Constant("bool", False))
        return Conditional("bool", first, if_true=Constant("bool", True), if_false=second)

    def _check_conditional(
        self, node: Node, condition: Node, first: Node, second: Node
    ) -> Expression:
        if_true = self.check(first)
        if_false = self.check(second)
        type_name = max(if_true.type, if_false.type, key=_width_of)
        if is_array(type_name):
            type_name = "double"  # Arrays can't be chosen, and converting them says so.
        return Conditional(
            type_name,
            condition=self.check_as("bool", condition),
            if_true=convert(if_true, type_name, node),
            if_false=convert(if_false, type_name, node),
        )

    def _check_comma(self, node: Node, left: Node, right: Node) -> Expression:
        first = self.check(left)
        second = self.check(right)
        return BuiltinCall(second.type, lambda _, last: last, (first, second), place_of(node))

    def _check_element(self, node: Node, array_node: Node, index_node: Node) -> Expression:
        array = self.check(array_node)
        if not is_array(array.type):
            message = f"This is {describe_type(array.type)}, not an array."
            if array.type == "matrix":
                message += " A matrix takes round brackets, and counts from 1: v(1)."
            raise error_at(node, message)
        index = self.check_int(index_node, "An index")
        return ArrayElement(array.type.removesuffix("[]"), array, index, place_of(node))

    def _check_call(self, node: Node, called: Node, arguments: Node) -> Expression:
        """Check `x(...)`. That is an entry if x is a matrix, even one with a function's name."""
        if called.data != "name":
            return self._matrix_entry(node, self.check(called), arguments.children)
        (name,) = called.children
        value = self._scope.find(name)
        if value and (value.type == "matrix" or not self._scope.is_function(name)):
            return self._matrix_entry(node, value, arguments.children)
        return self._calls.check(node, name, arguments.children)

    def _matrix_entry(self, node: Node, matrix: Expression, index_nodes: list[Node]) -> Expression:
        if matrix.type != "matrix":
            advice = "To multiply, write *."
            if is_array(matrix.type):
                advice = "It takes square brackets, from 0."
            raise error_at(
                node, f"This is {describe_type(matrix.type)}, not a matrix or a function. {advice}"
            )
        if len(index_nodes) not in (1, 2):
            raise error_at(node, "A matrix takes one index or two: v(i), or A(i, j).")
        indices = [self.check_int(index, "An index") for index in index_nodes]
        return MatrixEntry("double", matrix, tuple(indices), place_of(node))

    def _check_assign(self, _: Node, left: Node, symbol: Token, right: Node) -> Expression:
        target = self._assignable(left)
        if symbol == "=":
            return Assignment(target.type, target, self.check_as(target.type, right))
        return self._update(target, symbol.removesuffix("="), self._numeric(right), symbol)

    def _check_step_before(self, _: Node, symbol: Token, operand: Node) -> Expression:
        return self._update(self._assignable(operand), symbol[0], _ONE, symbol)

    def _check_step_after(self, _: Node, operand: Node, symbol: Token) -> Expression:
        return self._update(self._assignable(operand), symbol[0], _ONE, symbol, gives_old=True)

    def _assignable(self, node: Node) -> Expression:
        """Check an expression that is to be given a value."""
        target = self.check(node)
        container = container_of(target)
        if not isinstance(container, Variable) or container.is_const or is_array(target.type):
            raise error_at(
                node, "This can't be changed. Only a variable or an entry that is not const can."
            )
        return target

    def _update(
        self,
        target: Expression,
        symbol: str,
        operand: Expression,
        where: Token,
        *,
        gives_old: bool = False,
    ) -> Expression:
        """Return `target = target symbol operand`, in which the target is looked up only once."""
        old = self._scope.new_variable(target.type)
        value = convert(binary_operation(old, symbol, operand, where), target.type, where)
        return Assignment(target.type, target, value, old=old, gives_old=gives_old)


def _width_of(type_name: str) -> int:
    """Order the types, with all that are not numeric below those that are."""
    return NUMERIC_TYPES.index(type_name) if type_name in NUMERIC_TYPES else -1


def _ends_in_point_before(node: Node, symbol: Token) -> bool:
    """Return whether an expression's last token ends in a point that touches the symbol."""
    last: object = node
    while isinstance(last, Tree) and last.children:
        last = last.children[-1]
    return isinstance(last, Token) and last.endswith(".") and last.end_pos == symbol.start_pos
