"""Checking calls of functions: the program's own, the library's, on_tick and printf."""

from __future__ import annotations

from collections.abc import Callable

from lark import Token

from armwright.errors import quoted
from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c import library, printf
from armwright.lab.matrix_c.nodes import Node, error_at, place_of
from armwright.lab.matrix_c.scope import Scope
from armwright.lab.matrix_c.tree import Call, Callback, Constant, Expression, Variable
from armwright.lab.matrix_c.type_rules import (
    builtin_call,
    container_of,
    convert,
    describe_type,
    is_array,
)


class CallChecker:
    """Matches the arguments of a call to the function's parameters.

    Args:
        scope: The names that are visible.
        check_expression: Checks an argument.
    """

    def __init__(self, scope: Scope, check_expression: Callable[[Node], Expression]) -> None:
        self._scope = scope
        self._check_expression = check_expression

    def check(self, node: Node, name: Token, arguments: list[Node]) -> Expression:
        """Check the call `node`, which is `name(arguments)`."""
        if name in self._scope.functions:
            return self._own_function(node, name, arguments)
        if name not in library.FUNCTIONS:
            advice = "Define that function, or see the list of calls."
            raise self._scope.unknown_name_error(name, advice)
        if name == "on_tick":
            return self._on_tick(node, arguments)
        if name == "printf":
            return self._printf(node, arguments)
        return self._library_function(node, name, arguments)

    def _own_function(self, node: Node, name: Token, arguments: list[Node]) -> Expression:
        function = self._scope.functions[name]
        values = [self._check_expression(argument) for argument in arguments]
        for value, is_const, argument in zip(
            values, function.const_parameters, arguments, strict=False
        ):
            if _is_const_array(value) and not is_const:
                raise error_at(argument, "This array is const, so the parameter must be const too.")
        passed = _convert_arguments(name, function.parameters, values, arguments)
        return Call(function.result, function, passed, place_of(node))

    def _library_function(self, node: Node, name: Token, arguments: list[Node]) -> Expression:
        values = [self._check_expression(argument) for argument in arguments]
        types = tuple("int" if value.type == "bool" else value.type for value in values)
        # The best form has the same types, and the next best has as many parameters.
        signature = max(
            library.FUNCTIONS[name],
            key=lambda form: (form.parameters == types, len(form.parameters) == len(types)),
        )
        passed = _convert_arguments(name, signature.parameters, values, arguments)
        return builtin_call(signature.result, signature.function, node, *passed)

    def _on_tick(self, node: Node, arguments: list[Node]) -> Expression:
        if len(arguments) != 1 or arguments[0].data != "name":
            raise error_at(
                node, "on_tick takes a function's name, with no brackets: on_tick(control)."
            )
        (name,) = arguments[0].children
        function = self._scope.functions.get(name)
        if function is None:
            if name in library.FUNCTIONS or self._scope.find(name):
                raise error_at(name, "on_tick takes a function of your own, as in `void f() { }`.")
            raise self._scope.unknown_name_error(name, "Define it, as in `void control() { }`.")
        if function.parameters:
            raise error_at(name, f"A function for on_tick takes no parameters, and '{name}' does.")
        return builtin_call("void", "on_tick", node, Callback("function", function))

    def _printf(self, node: Node, arguments: list[Node]) -> Expression:
        template = self._check_expression(arguments[0]) if arguments else None
        if not isinstance(template, Constant) or not isinstance(template.value, str):
            raise error_at(node, 'printf starts with a text, as in printf("%g\\n", x).')
        template_node, *value_nodes = arguments
        try:
            types = printf.argument_types(template.value)
        except ProgramError as error:
            raise error_at(template_node, error.message) from None
        if len(types) != len(value_nodes):
            raise error_at(
                node,
                f"This text has {len(types)} % for {len(value_nodes)} value(s). Give one for each.",
            )
        values = [self._check_expression(value_node) for value_node in value_nodes]
        printable = map(_convert_for_printf, values, types, value_nodes)
        return builtin_call("void", "printf", node, template, *printable)


def _is_const_array(value: Expression) -> bool:
    container = container_of(value)
    return is_array(value.type) and isinstance(container, Variable) and container.is_const


def _convert_arguments(
    name: Token, types: tuple[str, ...], values: list[Expression], nodes: list[Node]
) -> tuple[Expression, ...]:
    """Convert the arguments of the function `name` to the types of its parameters."""
    if len(types) != len(values):
        raise error_at(
            name, f"{quoted(name)} takes ({', '.join(types)}), and is given {len(values)} value(s)."
        )
    if name == "set_nozzle":  # A length such as 1.5 must not turn into a size's number.
        for value, type_name, node in zip(values, types, nodes, strict=True):
            if value.type != type_name:
                raise error_at(node, "A nozzle's size is SMALL, MEDIUM or LARGE.")
    return tuple(map(convert, values, types, nodes))


def _convert_for_printf(value: Expression, type_name: str, node: Node) -> Expression:
    if type_name == "int" and value.type in ("double", "matrix"):
        raise error_at(node, f"%d prints an int, and this is {describe_type(value.type)}. Use %g.")
    if type_name == "double" and value.type == "matrix":
        return value
    return convert(value, type_name, node)
