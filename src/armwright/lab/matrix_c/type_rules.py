"""The rules of the types: how they convert, and what a binary operator means for each."""

from __future__ import annotations

from collections.abc import Callable

from lark import Token

from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c import matrices, numbers
from armwright.lab.matrix_c.nodes import Node, error_at, place_of
from armwright.lab.matrix_c.tree import ArrayElement, BuiltinCall, Constant, Expression, MatrixEntry

NUMERIC_TYPES = ("bool", "int", "double", "matrix")
"""From the narrowest. An operator works in the wider type of its two sides."""
ZEROS: dict[str, object] = {
    "int": 0,
    "double": 0.0,
    "bool": False,
    "matrix": matrices.EMPTY,
    "void": None,
}
"""What a variable of each type holds until it is given a value."""
_SCALAR_TYPES = ("bool", "int", "double")
# Any other conversion between numeric types goes by way of a double.
_CONVERSIONS: dict[tuple[str, str], Callable[..., object]] = {
    ("bool", "int"): int,
    ("bool", "double"): float,
    ("int", "double"): float,
    ("int", "bool"): bool,
    ("double", "bool"): bool,
    ("double", "int"): numbers.to_int,
    ("double", "matrix"): matrices.from_number,
    ("matrix", "double"): matrices.to_number,
}
_DESCRIPTIONS = {"void": "nothing", "int": "an int"}
_ADVICE_FOR_INT_OPERATORS = {
    "^": " For a power, use pow(x, y).",
    "%": " For doubles, use fmod(x, y).",
}


def is_array(type_name: str) -> bool:
    """Return whether a type is that of an array, such as "int[][]"."""
    return "[" in type_name


def element_type(type_name: str) -> str:
    """Return the type of an array's innermost elements, such as "int" for "int[][]"."""
    return type_name.partition("[")[0]


def describe_type(type_name: str) -> str:
    """Return a type as a message names it, such as "an int"."""
    if is_array(type_name):
        return f"an array, {type_name}"
    return _DESCRIPTIONS.get(type_name, f"a {type_name}")


def container_of(expression: Expression) -> Expression:
    """Return what an element or an entry is part of, such as `a` for `a[1](2)`."""
    while isinstance(expression, ArrayElement | MatrixEntry):
        expression = expression.array if isinstance(expression, ArrayElement) else expression.matrix
    return expression


def builtin_call(
    result: str, function: Callable[..., object] | str, where: Node | Token, *arguments: Expression
) -> Expression:
    """Return the call of a built-in function, whose value has the type `result`.

    A number whose arguments are all known is evaluated now, so that a `case` can use it.
    """
    known = [argument.value for argument in arguments if isinstance(argument, Constant)]
    if callable(function) and result in _SCALAR_TYPES and len(known) == len(arguments):
        try:
            return Constant(result, function(*known))
        except ProgramError:
            pass  # It is an error only if it is reached.
    return BuiltinCall(result, function, arguments, place_of(where))


def convert(value: Expression, type_name: str, where: Node | Token) -> Expression:
    """Return a value as another type, or raise an error at `where` if it can't be one."""
    if value.type == type_name:
        return value
    if value.type not in NUMERIC_TYPES or type_name not in NUMERIC_TYPES:
        raise error_at(
            where,
            f"This gives {describe_type(value.type)}, where {describe_type(type_name)} is needed.",
        )
    if (value.type, type_name) not in _CONVERSIONS:
        value = convert(value, "double", where)
    return builtin_call(type_name, _CONVERSIONS[value.type, type_name], where, value)


def binary_operation(left: Expression, symbol: str, right: Expression, where: Token) -> Expression:
    """Return `left symbol right`, with both sides converted as C's rules say."""

    def operation(result: str, function: Callable[..., object], operand_type: str) -> Expression:
        operands = [convert(side, operand_type, where) for side in (left, right)]
        return builtin_call(result, function, where, *operands)

    widest = max("int", left.type, right.type, key=NUMERIC_TYPES.index)
    if symbol in numbers.COMPARISONS:
        compared_as = "double" if widest == "matrix" else widest
        return operation("bool", numbers.COMPARISONS[symbol], compared_as)
    if widest == "int" and symbol in numbers.INT_OPERATORS:
        return operation("int", numbers.INT_OPERATORS[symbol], "int")
    if symbol not in numbers.DOUBLE_OPERATORS:
        advice = _ADVICE_FOR_INT_OPERATORS.get(symbol, "")
        raise error_at(where, f"{symbol} works on ints only.{advice}")
    if widest != "matrix":
        return operation("double", numbers.DOUBLE_OPERATORS[symbol], "double")
    if left.type != "matrix":
        left = convert(left, "double", where)
    if right.type != "matrix":
        right = convert(right, "double", where)
    return builtin_call("matrix", matrices.OPERATORS[symbol], where, left, right)
