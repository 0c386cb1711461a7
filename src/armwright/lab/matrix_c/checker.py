"""A parse tree to a checked one: every name known, and every type fitting."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from armwright.errors import quoted
from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c import library, matrices
from armwright.lab.matrix_c.expressions import Expressions
from armwright.lab.matrix_c.scope import Scope
from armwright.lab.matrix_c.syntax import error_at, place_of
from armwright.lab.matrix_c.tree import (
    Array,
    Assign,
    Call,
    Constant,
    Function,
    If,
    Jump,
    Loop,
    Statement,
    Switch,
    Value,
)

ZEROS: dict[str, Any] = {
    "int": 0,
    "double": 0.0,
    "bool": False,
    "matrix": matrices.EMPTY,
    "void": None,
}
"""What a variable has until it is given a value."""
_MOST_DIMENSIONS = 4


def check(tree: Any) -> Function:
    """The program as one function, whose slots are the globals and which ends by calling main."""
    return _Checker().program(tree)


class _Checker:
    def __init__(self) -> None:
        self._scope = Scope()
        self._values = Expressions(self._scope)
        self._jumps: tuple[str, ...] = ()

    def program(self, tree: Any) -> Function:
        scope, body = self._scope, []
        for node in (node for node in tree.children if node.data == "function"):
            kind, name, parameters, _ = node.children
            if name in scope.functions or name in library.FUNCTIONS:
                raise error_at(
                    name, f"There is a function {quoted(name)} already. Give this one another name."
                )
            kinds = tuple(kind for kind, _, _ in self._parameters(parameters))
            scope.functions[str(name)] = Function(
                str(name), str(kind.children[1]), kinds, place_of(name)
            )
            scope.functions[name].consts = tuple(x for _, _, x in self._parameters(parameters))
        for node in tree.children:
            if node.data == "declaration":
                body.append(self._statement(node))
            elif node.data == "function":
                self._function(*node.children[1:])
        if (main := scope.functions.get("main")) is None:
            raise ProgramError("The program has no main. It starts at `int main() { }`.", 1, 1)
        if main.parameters:
            raise ProgramError("main takes no parameters. Write `int main()`.", *main.place)
        scope.start.body = (*body, Call(main.result, main, (), main.place))
        return scope.start

    def _parameters(self, node: Any) -> Iterator[tuple[str, Any, bool]]:
        for parameter in node.children:
            kind, name, dimensions = parameter.children
            if kind.children[1] == "void" and name is None and len(node.children) == 1:
                return
            if name is None:
                raise error_at(parameter, "This parameter needs a name.")
            yield self._type(kind, dimensions), name, bool(kind.children[0])

    def _type(self, kind: Any, dimensions: Any) -> str:
        if kind.children[1] == "void":
            raise error_at(kind, "Only a function can be void. Use int, double, bool or matrix.")
        if len(dimensions.children) > _MOST_DIMENSIONS:
            raise error_at(dimensions, f"An array has at most {_MOST_DIMENSIONS} dimensions.")
        return str(kind.children[1]) + "[]" * len(dimensions.children)

    def _function(self, name: Any, parameters: Any, block: Any) -> None:
        scope = self._scope
        function = scope.function = scope.functions[name]
        scope.slot(function.result)
        with scope.nested():
            for kind, parameter, is_const in self._parameters(parameters):
                scope.declare(parameter, scope.slot(kind, is_const))
            function.body = tuple([self._statement(item) for item in block.children])
        scope.function = scope.start

    def _statement(self, node: Any, *jumps: str) -> Statement:
        if node is None:
            return ()
        outer, self._jumps = self._jumps, self._jumps + jumps
        statement = getattr(self, f"_{node.data}")(node, *node.children)
        self._jumps = outer
        return statement

    def _declaration(self, _: Any, kind: Any, *variables: Any) -> Statement:
        return tuple([self._variable(kind, *variable.children) for variable in variables])

    def _variable(self, declared: Any, name: Any, dimensions: Any, initial: Any) -> Statement:
        scope, kind, is_const = (
            self._scope,
            self._type(declared, dimensions),
            bool(declared.children[0]),
        )
        if is_const and initial is None:
            raise error_at(name, f"{quoted(name)} is const, so it needs its value here.")
        variable = scope.slot(kind, is_const)
        if "[" in kind:
            array = self._array(variable, name, dimensions, initial)
            scope.declare(name, variable)
            return array
        value = self._values.of_type(kind, initial) if initial else Constant(kind, ZEROS[kind])
        scope.declare(name, value if is_const and isinstance(value, Constant) else variable)
        return Assign(kind, variable, value)

    def _array(self, variable: Any, name: Any, dimensions: Any, initial: Any) -> Array:
        base, sizes = variable.type.partition("[")[0], []

        def items(node: Any, depth: int) -> Iterator[tuple[tuple[int, ...], Value]]:
            if not depth:
                yield (), self._values.of_type(base, node)
            elif node.data == "number" and node.children[0] == "0" and node is not initial:
                return  # As in int a[2][2] = {0}.
            elif node.data != "braces":
                raise error_at(node, "An array's values go in braces, a pair for each row: {1, 2}.")
            for i, child in enumerate(node.children if depth else ()):
                yield from (((i, *indices), value) for indices, value in items(child, depth - 1))

        for number, (size,) in enumerate(dimension.children for dimension in dimensions.children):
            if size is None and (number or initial is None):
                raise error_at(name, f"{quoted(name)} needs a size between its square brackets.")
            sizes.append(
                self._values.whole(size, "A size")
                if size
                else Constant("int", len(initial.children))
            )
        return Array(
            variable,
            tuple(sizes),
            tuple(items(initial, len(sizes))) if initial else (),
            place_of(name),
        )

    def _block(self, _: Any, *items: Any) -> Statement:
        with self._scope.nested():
            return tuple([self._statement(item) for item in items])

    def _effect(self, _: Any, expression: Any) -> Statement:
        return self._values.any(expression) if expression else ()

    def _condition(self, node: Any) -> Value:
        return self._values.of_type("bool", node) if node else Constant("bool", True)

    def _branch(self, _: Any, condition: Any, yes: Any, no: Any) -> Statement:
        return If(self._condition(condition), self._statement(yes), self._statement(no))

    def _while_loop(self, node: Any, condition: Any, body: Any) -> Statement:
        return self._for_loop(node, None, condition, None, body)

    def _do_loop(self, node: Any, body: Any, condition: Any) -> Statement:
        checked = self._statement(body, "break", "continue")
        return Loop(self._condition(condition), checked, (), False, place_of(node))

    def _for_loop(self, node: Any, opening: Any, condition: Any, step: Any, body: Any) -> Statement:
        with self._scope.nested():
            first, test, then = (
                self._statement(opening),
                self._condition(condition),
                self._effect(node, step),
            )
            return first, Loop(
                test, self._statement(body, "break", "continue"), then, True, place_of(node)
            )

    def _switch(self, _: Any, chosen: Any, *cases: Any) -> Statement:
        value = self._values.whole(chosen, "What a switch looks at")
        body: list[Statement] = []
        labels: dict[int | None, int] = {}
        with self._scope.nested():
            for case in cases:
                word, *items = case.children
                label = (
                    self._values.whole(items.pop(0), "A case")
                    if word == "case"
                    else Constant("int", None)
                )
                if not isinstance(label, Constant):
                    raise error_at(word, "A case needs a number or a const, not a variable.")
                if label.value in labels:
                    raise error_at(word, "This switch has that case already.")
                labels[label.value] = len(body)
                body += [self._statement(item, "break") for item in items]
        return Switch(value, labels, tuple(body))

    def _jump(self, _: Any, word: Any) -> Statement:
        if word not in self._jumps:
            raise error_at(
                word, f"'{word}' works only inside a loop. To leave a function, use return."
            )
        return Jump(str(word))

    def _give(self, _: Any, word: Any, expression: Any) -> Statement:
        function = self._scope.function
        if (expression is None) != (function.result == "void"):
            advice = "takes no value here" if expression else "needs a value here"
            raise error_at(
                word, f"{quoted(function.name)} is declared {function.result}, so return {advice}."
            )
        return Jump("return", expression and self._values.of_type(function.result, expression))
