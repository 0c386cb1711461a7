"""The checker's part for expressions: their types, and the functions that their operators mean."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from armwright.errors import quoted
from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c import library, matrices, numbers
from armwright.lab.matrix_c.scope import Scope
from armwright.lab.matrix_c.syntax import error_at, place_of
from armwright.lab.matrix_c.tree import (
    Apply,
    Assign,
    Call,
    Callback,
    Choose,
    Constant,
    Element,
    Entry,
    Value,
    Variable,
)

_RANKS = ("bool", "int", "double", "matrix")
_CONVERSIONS: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("bool", "int"): int,
    ("bool", "double"): float,
    ("int", "double"): float,
    ("int", "bool"): bool,
    ("double", "bool"): bool,
    ("double", "int"): numbers.to_int,
    ("double", "matrix"): matrices.of_number,
    ("matrix", "double"): matrices.to_number,
}


def described(kind: str) -> str:
    special = {"void": "nothing", "text": "a text", "int": "an int", "function": "a function"}
    return f"an array, {kind}" if "[" in kind else special.get(kind, f"a {kind}")


def applied(kind: str, function: Any, where: Any, *arguments: Value) -> Value:
    """Numbers that are known already are worked out now, so that a `case` can have them."""
    if (
        callable(function)
        and kind in _RANKS[:3]
        and all(isinstance(x, Constant) for x in arguments)
    ):
        try:
            return Constant(kind, function(*(x.value for x in arguments)))  # type: ignore[attr-defined]
        except ProgramError:
            pass  # It is an error only if it is reached.
    return Apply(kind, function, arguments, place_of(where))


def converted(value: Value, kind: str, where: Any) -> Value:
    if value.type == kind:
        return value
    if value.type not in _RANKS or kind not in _RANKS:
        raise error_at(
            where, f"This gives {described(value.type)}, where {described(kind)} is needed."
        )
    if (value.type, kind) not in _CONVERSIONS:
        value = converted(value, "double", where)
    return applied(kind, _CONVERSIONS[value.type, kind], where, value)


def _root(value: Value) -> Value:
    while isinstance(value, Element | Entry):
        value = value.array if isinstance(value, Element) else value.matrix
    return value


class Expressions:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def any(self, node: Any) -> Value:
        return getattr(self, f"_{node.data}")(node, *node.children)

    def of_type(self, kind: str, node: Any) -> Value:
        return converted(self.any(node), kind, node)

    def numeric(self, node: Any) -> Value:
        value = self.any(node)
        return value if value.type in _RANKS else converted(value, "double", node)

    def whole(self, node: Any, what: str) -> Value:
        value = self.numeric(node)
        if value.type not in ("int", "bool"):
            raise error_at(
                node,
                f"{what} must be an int, and this is {described(value.type)}. Put (int) before it.",
            )
        return converted(value, "int", node)

    def _number(self, node: Any, text: str) -> Value:
        if not text.isdigit() and text[:2].lower() != "0x":
            return Constant("double", float(text))
        if text.isdigit() and text[0] == "0" and len(text) > 1:
            raise error_at(node, "In C a leading 0 makes a number octal. Leave it out.")
        if len(text) > 10 or int(text, 0) >= 2**31:
            raise error_at(node, "This number is too large for an int. Add .0 to make it a double.")
        return Constant("int", int(text, 0))

    def _text(self, node: Any, *parts: str) -> Value:
        try:
            return Constant("text", "".join(map(library.unescaped, parts)))
        except ProgramError as error:
            raise error_at(node, error.message) from None

    def _name(self, _: Any, name: Any) -> Value:
        if value := self._scope.find(name):
            return value
        if name in self._scope.functions or name in library.FUNCTIONS:
            raise error_at(name, f"'{name}' is a function. To call it, write {name}().")
        raise self._scope.unknown(name, f"Declare it first, as in `double {name[:40]} = 0;`.")

    def _group(self, _: Any, inner: Any) -> Value:
        return self.any(inner)

    def _braces(self, node: Any, *_: Any) -> Value:
        raise error_at(node, "Braces are for an array. Write a matrix as [1, 2; 3, 4].")

    def _matrix(self, node: Any, *rows: Any) -> Value:
        for item in (item for row in rows for item in row.children):
            while item.data == "binary":
                item, sign, right = item.children
                if (
                    sign.type == "SIGN"
                    and item.meta.end_pos < sign.start_pos == right.meta.start_pos - 1
                ):
                    raise error_at(
                        sign, f"Is this one entry or two? Write `a {sign} b` or `a, {sign}b`."
                    )
        table = [[(self.numeric(item), item) for item in row.children] for row in rows]
        entries = [entry for row in table for entry in row]
        is_plain = (
            all(value.type != "matrix" for value, _ in entries)
            and len({len(row) for row in table}) == 1
        )
        if is_plain and len(entries) <= matrices.MAX_ENTRIES:
            values = (converted(value, "double", at) for value, at in entries)
            return applied("matrix", matrices.of_numbers(len(rows)), node, *values)
        strips = (
            applied(
                "matrix",
                matrices.joined(1),
                row[0][1],
                *(converted(x, "matrix", at) for x, at in row),
            )
            for row in table
        )
        return applied("matrix", matrices.joined(0), node, *strips)

    def _transpose(self, node: Any, inner: Any, _: Any) -> Value:
        value = self.numeric(inner)
        return applied("matrix", np.transpose, node, value) if value.type == "matrix" else value

    def _cast(self, node: Any, kind: Any, inner: Any) -> Value:
        if kind.children[1] == "void":
            return Apply("void", lambda _: None, (self.any(inner),), place_of(node))
        return self.of_type(str(kind.children[1]), inner)

    def _prefix(self, node: Any, symbol: str, inner: Any) -> Value:
        if symbol == "!":
            return applied("bool", operator.not_, node, self.of_type("bool", inner))
        if symbol == "~":
            return applied("int", operator.invert, node, self.whole(inner, "What follows ~"))
        value = self.numeric(inner)
        value = converted(value, "int", inner) if value.type == "bool" else value
        negative = (lambda x: numbers.wrapped(-x)) if value.type == "int" else operator.neg
        return applied(value.type, negative if symbol == "-" else operator.pos, node, value)

    def _binary(self, _: Any, left: Any, symbol: Any, right: Any) -> Value:
        last, text = left, str(symbol)
        while not isinstance(last, str | None) and last.children:
            last = last.children[-1]
        if text in ("*", "/") and str(last).endswith(".") and last.end_pos == symbol.start_pos:
            text = f".{text}"  # In 2./A the point serves both the number and the operator.
        return self._combined(self.numeric(left), text, self.numeric(right), symbol)

    def _combined(self, a: Value, symbol: str, b: Value, at: Any) -> Value:
        kind = max("int", a.type, b.type, key=_RANKS.index)
        if symbol in numbers.COMPARISONS:
            kind = "double" if kind == "matrix" else kind
            return applied(
                "bool", numbers.COMPARISONS[symbol], at, *(converted(x, kind, at) for x in (a, b))
            )
        if kind == "int" and symbol in numbers.OF_INTS:
            return applied(
                kind, numbers.OF_INTS[symbol], at, *(converted(x, kind, at) for x in (a, b))
            )
        if symbol not in numbers.OF_DOUBLES:
            advice = {"^": " For a power, use pow(x, y).", "%": " For doubles, use fmod(x, y)."}
            raise error_at(at, f"{symbol} works on ints only.{advice.get(symbol, '')}")
        a, b = (x if x.type == "matrix" else converted(x, "double", at) for x in (a, b))
        if kind == "matrix":
            return applied(kind, matrices.OPERATORS[symbol], at, a, b)
        return applied("double", numbers.OF_DOUBLES[symbol], at, a, b)

    def _logic(self, _: Any, left: Any, symbol: str, right: Any) -> Value:
        a, b = self.of_type("bool", left), self.of_type("bool", right)
        return Choose(
            "bool",
            a,
            *((b, Constant("bool", False)) if symbol == "&&" else (Constant("bool", True), b)),
        )

    def _choose(self, node: Any, condition: Any, *options: Any) -> Value:
        values = [self.any(option) for option in options]
        kind = max((x.type for x in values), key=lambda k: _RANKS.index(k) if k in _RANKS else -1)
        kind = "double" if "[" in kind else kind
        return Choose(
            kind, self.of_type("bool", condition), *(converted(x, kind, node) for x in values)
        )

    def _sequence(self, node: Any, first: Any, second: Any) -> Value:
        values = self.any(first), self.any(second)
        return Apply(values[1].type, lambda _, last: last, values, place_of(node))

    def _element(self, node: Any, array: Any, index: Any) -> Value:
        value = self.any(array)
        if "[" not in value.type:
            advice = " A matrix takes round brackets, and counts from 1: v(1)." * (
                value.type == "matrix"
            )
            raise error_at(node, f"This is {described(value.type)}, not an array.{advice}")
        return Element(value.type[:-2], value, self.whole(index, "An index"), place_of(node))

    def _target(self, node: Any) -> Value:
        root = _root(target := self.any(node))
        if not isinstance(root, Variable) or root.is_const or "[" in target.type:
            raise error_at(
                node, "This can't be changed. Only a variable or an entry that is not const can."
            )
        return target

    def _assign(self, _: Any, left: Any, symbol: Any, right: Any) -> Value:
        target = self._target(left)
        if symbol == "=":
            return Assign(target.type, target, self.of_type(target.type, right))
        return self._updated(target, symbol[:-1], self.numeric(right), symbol, False)

    def _step_before(self, _: Any, symbol: Any, inner: Any) -> Value:
        return self._updated(self._target(inner), symbol[0], Constant("int", 1), symbol, False)

    def _step_after(self, _: Any, inner: Any, symbol: Any) -> Value:
        return self._updated(self._target(inner), symbol[0], Constant("int", 1), symbol, True)

    def _updated(self, target: Value, symbol: str, by: Value, at: Any, gives_old: bool) -> Value:
        old = self._scope.slot(target.type)
        value = converted(self._combined(old, symbol, by, at), target.type, at)
        return Assign(target.type, target, value, old, gives_old)

    def _call(self, node: Any, called: Any, arguments: Any) -> Value:
        given, name = arguments.children, called.children[0] if called.data == "name" else None
        value = self._scope.find(name) if name else self.any(called)
        is_function = name in self._scope.functions or name in library.FUNCTIONS
        if value and (value.type == "matrix" or not is_function):
            if value.type != "matrix":
                advice = (
                    "It takes square brackets, from 0."
                    if "[" in value.type
                    else "To multiply, write *."
                )
                raise error_at(
                    node, f"This is {described(value.type)}, not a matrix or a function. {advice}"
                )
            if len(given) not in (1, 2):
                raise error_at(node, "A matrix takes one index or two: v(i), or A(i, j).")
            return Entry(
                "double", value, tuple(self.whole(x, "An index") for x in given), place_of(node)
            )
        if function := self._scope.functions.get(str(name)):
            values = [self.any(x) for x in given]
            for x, is_const, at in zip(values, function.consts, given, strict=False):
                if "[" in x.type and getattr(_root(x), "is_const", False) and not is_const:
                    raise error_at(at, "This array is const, so the parameter must be const too.")
            return Call(
                function.result,
                function,
                self._passed(name, function.parameters, values, given),
                place_of(node),
            )
        if not is_function:
            raise self._scope.unknown(name, "Define that function, or see the list of calls.")
        if name in ("printf", "on_tick"):
            return getattr(self, f"_{name}")(node, given)
        values = [self.any(x) for x in given]
        kinds = tuple("int" if x.type == "bool" else x.type for x in values)
        chosen = max(
            library.FUNCTIONS[str(name)],
            key=lambda s: (s.parameters == kinds, len(s.parameters) == len(kinds)),
        )
        return applied(
            chosen.result,
            chosen.function,
            node,
            *self._passed(name, chosen.parameters, values, given),
        )

    def _passed(
        self, name: Any, kinds: tuple[str, ...], values: list[Value], nodes: list[Any]
    ) -> tuple[Value, ...]:
        if len(kinds) != len(values):
            raise error_at(
                name,
                f"{quoted(name)} takes ({', '.join(kinds)}), and is given {len(values)} value(s).",
            )
        for value, kind, node in zip(values, kinds, nodes, strict=True):
            if name == "set_nozzle" and value.type != kind:
                raise error_at(node, "A nozzle's size is SMALL, MEDIUM or LARGE.")
        return tuple(map(converted, values, kinds, nodes))

    def _on_tick(self, node: Any, given: list[Any]) -> Value:
        if len(given) != 1 or given[0].data != "name":
            raise error_at(
                node, "on_tick takes a function's name, with no brackets: on_tick(control)."
            )
        if not (function := self._scope.functions.get(name := given[0].children[0])):
            if name in library.FUNCTIONS or self._scope.find(name):
                raise error_at(name, "on_tick takes a function of your own, as in `void f() { }`.")
            raise self._scope.unknown(name, "Define it, as in `void control() { }`.")
        if function.parameters:
            raise error_at(name, f"A function for on_tick takes no parameters, and '{name}' does.")
        return applied("void", "on_tick", node, Callback("function", function))

    def _printf(self, node: Any, given: list[Any]) -> Value:
        form = self.any(given[0]) if given else None
        if not isinstance(form, Constant) or form.type != "text":
            raise error_at(node, 'printf starts with a text, as in printf("%g\\n", x).')
        try:
            kinds = library.conversions(form.value)
        except ProgramError as error:
            raise error_at(given[0], error.message) from None
        if len(kinds) != len(given) - 1:
            raise error_at(
                node,
                f"This text has {len(kinds)} % for {len(given) - 1} value(s). Give one for each.",
            )
        values = [self.any(x) for x in given[1:]]
        for i, (kind, value, at) in enumerate(zip(kinds, values, given[1:], strict=True)):
            if kind == "int" and value.type in ("double", "matrix"):
                raise error_at(
                    at, f"%d prints an int, and this is {described(value.type)}. Use %g."
                )
            values[i] = (
                value if (kind, value.type) == ("double", "matrix") else converted(value, kind, at)
            )
        return applied("void", "printf", node, form, *values)
