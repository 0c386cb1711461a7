"""Checking a program's functions and statements: every name must be known, and every type fit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lark import Token

from armwright.errors import quoted
from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c.expression_checker import ExpressionChecker
from armwright.lab.matrix_c.nodes import Node, error_at, place_of, read_type
from armwright.lab.matrix_c.scope import Scope
from armwright.lab.matrix_c.tree import (
    ArrayDeclaration,
    Assignment,
    Call,
    Constant,
    Expression,
    Function,
    If,
    InitialValue,
    Jump,
    Loop,
    Statement,
    Switch,
    Variable,
)
from armwright.lab.matrix_c.type_rules import ZEROS, element_type, is_array

_MAX_DIMENSIONS = 4
_JUMPS_IN_A_LOOP = ("break", "continue")


def check(tree: Node) -> Function:
    """Return a program as one function, whose slots are the globals and which ends by calling main.

    Raises:
        ProgramError: The program has a mistake that can be seen without running it.
    """
    return _Checker().check_program(tree)


class _Parameter(NamedTuple):
    """A parameter of one of the program's own functions."""

    type: str
    name: Token
    is_const: bool


class _Checker:
    """Turns the parse tree of a program into a typed one.

    Each kind of statement in `grammar.lark` has a method `_check_KIND`, which takes the node and
    then its children.
    """

    def __init__(self) -> None:
        self._scope = Scope()
        self._expressions = ExpressionChecker(self._scope)
        self._allowed_jumps: tuple[str, ...] = ()

    def check_program(self, tree: Node) -> Function:
        """Check a whole program. A function may be called before it is defined."""
        for node in tree.children:
            if node.data == "function":
                self._declare_function(node)
        declarations = []
        for node in tree.children:
            if node.data == "declaration":
                declarations.append(self._statement(node))
            elif node.data == "function":
                self._define_function(node)
        main = self._scope.functions.get("main")
        if main is None:
            raise ProgramError("The program has no main. It starts at `int main() { }`.", 1, 1)
        if main.parameters:
            raise ProgramError("main takes no parameters. Write `int main()`.", *main.place)
        program = self._scope.program
        program.body = (*declarations, Call(main.result, main, (), main.place))
        return program

    def _declare_function(self, node: Node) -> None:
        type_node, name, parameters_node, _ = node.children
        if self._scope.is_function(name):
            raise error_at(
                name, f"There is a function {quoted(name)} already. Give this one another name."
            )
        result, _ = read_type(type_node)
        parameters = _read_parameters(parameters_node)
        self._scope.functions[str(name)] = Function(
            name=str(name),
            result=result,
            parameters=tuple(parameter.type for parameter in parameters),
            place=place_of(name),
            const_parameters=tuple(parameter.is_const for parameter in parameters),
        )

    def _define_function(self, node: Node) -> None:
        _, name, parameters_node, block = node.children
        scope = self._scope
        function = scope.functions[name]
        scope.function = function
        scope.new_variable(function.result)  # The first slot holds the result.
        with scope.nested():
            for parameter in _read_parameters(parameters_node):
                variable = scope.new_variable(parameter.type, is_const=parameter.is_const)
                scope.declare(parameter.name, variable)
            function.body = tuple([self._statement(item) for item in block.children])
        scope.function = scope.program

    def _statement(self, node: Node | None, allowing: tuple[str, ...] = ()) -> Statement:
        """Check a statement, within which the jumps `allowing` may be used too."""
        if node is None:
            return ()
        outer_jumps = self._allowed_jumps
        self._allowed_jumps += allowing
        statement = getattr(self, f"_check_{node.data}")(node, *node.children)
        self._allowed_jumps = outer_jumps
        return statement

    def _check_declaration(self, _: Node, type_node: Node, *variables: Node) -> Statement:
        return tuple([self._declare_variable(type_node, variable) for variable in variables])

    def _declare_variable(self, type_node: Node, node: Node) -> Statement:
        """Declare a variable, whose name is visible only after its initial value."""
        name, dimensions, initial = node.children
        type_name, is_const = _variable_type(type_node, dimensions)
        if is_const and initial is None:
            raise error_at(name, f"{quoted(name)} is const, so it needs its value here.")
        variable = self._scope.new_variable(type_name, is_const=is_const)
        if is_array(type_name):
            declaration = self._array_declaration(variable, name, dimensions, initial)
            self._scope.declare(name, variable)
            return declaration
        if initial:
            value = self._expressions.check_as(type_name, initial)
        else:
            value = Constant(type_name, ZEROS[type_name])
        is_known = is_const and isinstance(value, Constant)
        self._scope.declare(name, value if is_known else variable)
        return Assignment(type_name, variable, value)

    def _array_declaration(
        self, variable: Variable, name: Token, dimensions: Node, initial: Node | None
    ) -> ArrayDeclaration:
        sizes: list[Expression] = []
        for dimension in dimensions.children:
            (size,) = dimension.children
            if size is not None:
                sizes.append(self._expressions.check_int(size, "A size"))
            elif initial is not None and not sizes:  # Only the first may be left to the braces.
                sizes.append(Constant("int", len(initial.children)))
            else:
                raise error_at(name, f"{quoted(name)} needs a size between its square brackets.")
        values: list[InitialValue] = []
        if initial is not None:
            values += self._initial_values(initial, element_type(variable.type), len(sizes))
        return ArrayDeclaration(variable, tuple(sizes), tuple(values), place_of(name))

    def _initial_values(
        self, node: Node, type_name: str, dimensions: int, indices: tuple[int, ...] = ()
    ) -> Iterator[InitialValue]:
        """Yield the values that `node` gives to the part of an array at `indices`."""
        if len(indices) == dimensions:
            yield InitialValue(indices, self._expressions.check_as(type_name, node))
            return
        if indices and node.data == "number" and node.children == ["0"]:
            return  # A 0 may stand for a whole row, as in int a[2][2] = {0}.
        if node.data != "braces":
            raise error_at(node, "An array's values go in braces, a pair for each row: {1, 2}.")
        for i, child in enumerate(node.children):
            yield from self._initial_values(child, type_name, dimensions, (*indices, i))

    def _check_block(self, _: Node, *items: Node) -> Statement:
        with self._scope.nested():
            return tuple([self._statement(item) for item in items])

    def _check_expression_statement(self, _: Node, expression: Node | None) -> Statement:
        return self._expressions.check(expression) if expression else ()

    def _condition(self, node: Node | None) -> Expression:
        return self._expressions.check_as("bool", node) if node else Constant("bool", True)

    def _check_if_statement(
        self, _: Node, condition: Node, if_true: Node, if_false: Node | None
    ) -> Statement:
        return If(self._condition(condition), self._statement(if_true), self._statement(if_false))

    def _check_while_loop(self, node: Node, condition: Node, body: Node) -> Statement:
        return self._check_for_loop(node, start=None, condition=condition, step=None, body=body)

    def _check_do_loop(self, node: Node, body: Node, condition: Node) -> Statement:
        return Loop(
            body=self._statement(body, allowing=_JUMPS_IN_A_LOOP),
            condition=self._condition(condition),
            step=(),
            tests_first=False,
            place=place_of(node),
        )

    def _check_for_loop(
        self, node: Node, start: Node | None, condition: Node | None, step: Node | None, body: Node
    ) -> Statement:
        with self._scope.nested():
            before_loop = self._statement(start)
            loop = Loop(
                condition=self._condition(condition),
                step=self._check_expression_statement(node, step),
                body=self._statement(body, allowing=_JUMPS_IN_A_LOOP),
                tests_first=True,
                place=place_of(node),
            )
        return (before_loop, loop)

    def _check_switch(self, _: Node, subject: Node, *cases: Node) -> Statement:
        value = self._expressions.check_int(subject, "What a switch looks at")
        body: list[Statement] = []
        labels: dict[object, int] = {}
        with self._scope.nested():
            for case in cases:
                keyword, *items = case.children
                label = self._case_label(keyword, items.pop(0)) if keyword == "case" else None
                if label in labels:
                    raise error_at(keyword, "This switch has that case already.")
                labels[label] = len(body)
                body += [self._statement(item, allowing=("break",)) for item in items]
        return Switch(value, labels, tuple(body))

    def _case_label(self, keyword: Token, node: Node) -> object:
        label = self._expressions.check_int(node, "A case")
        if not isinstance(label, Constant):
            raise error_at(keyword, "A case needs a number or a const, not a variable.")
        return label.value

    def _check_jump(self, _: Node, keyword: Token) -> Statement:
        if keyword not in self._allowed_jumps:
            raise error_at(
                keyword, f"'{keyword}' works only inside a loop. To leave a function, use return."
            )
        return Jump(str(keyword))

    def _check_return_statement(self, _: Node, keyword: Token, value: Node | None) -> Statement:
        function = self._scope.function
        declared = f"{quoted(function.name)} is declared {function.result}"
        if function.result == "void":
            if value is not None:
                raise error_at(keyword, f"{declared}, so return takes no value here.")
            return Jump("return")
        if value is None:
            raise error_at(keyword, f"{declared}, so return needs a value here.")
        return Jump("return", self._expressions.check_as(function.result, value))


def _read_parameters(node: Node) -> list[_Parameter]:
    """Return a function's parameters. As in C, `(void)` means that there are none."""
    parameters = []
    for parameter in node.children:
        type_node, name, dimensions = parameter.children
        if name is None:
            base_type, _ = read_type(type_node)
            if base_type == "void" and len(node.children) == 1:
                return []
            raise error_at(parameter, "This parameter needs a name.")
        type_name, is_const = _variable_type(type_node, dimensions)
        parameters.append(_Parameter(type_name, name, is_const))
    return parameters


def _variable_type(type_node: Node, dimensions: Node) -> tuple[str, bool]:
    """Return the type of a variable or a parameter, such as "int[]", and whether it is const."""
    base_type, is_const = read_type(type_node)
    if base_type == "void":
        raise error_at(type_node, "Only a function can be void. Use int, double, bool or matrix.")
    if len(dimensions.children) > _MAX_DIMENSIONS:
        raise error_at(dimensions, f"An array has at most {_MAX_DIMENSIONS} dimensions.")
    return base_type + "[]" * len(dimensions.children), is_const
