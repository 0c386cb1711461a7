"""Building the closures that run statements.

The closures run on every tick, so all that can be decided beforehand is decided outside them.
"""

from __future__ import annotations

import math

from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c import tree
from armwright.lab.matrix_c.budget import Budget, memory_of
from armwright.lab.matrix_c.expression_builder import ExpressionBuilder
from armwright.lab.matrix_c.frames import (
    BREAK,
    CONTINUE,
    RESULT_SLOT,
    RETURN,
    Frame,
    StatementCode,
)
from armwright.lab.matrix_c.type_rules import ZEROS, element_type

_SIGNALS = {"break": BREAK, "continue": CONTINUE, "return": RETURN}
_ELEMENTS_PER_STEP = 10  # What it costs to declare an array.


class StatementBuilder:
    """Builds a closure for each statement of a checked program."""

    def __init__(self, expressions: ExpressionBuilder, budget: Budget) -> None:
        self._expressions = expressions
        self._budget = budget

    def build(self, node: tree.Statement) -> StatementCode:
        """Return the closure that runs a statement."""
        match node:
            case tuple():
                return self._block(node)
            case tree.Expression():
                return self._expression_statement(node)
            case tree.ArrayDeclaration():
                return self._array_declaration(node)
            case tree.If():
                return self._if(node)
            case tree.Loop():
                return self._loop(node)
            case tree.Switch():
                return self._switch(node)
            case tree.Jump():
                return self._jump(node)

    def _block(self, nodes: tuple[tree.Statement, ...]) -> StatementCode:
        statements = [self.build(node) for node in nodes]
        if len(statements) == 1:
            return statements[0]

        def block(frame: Frame) -> int | None:
            for statement in statements:
                if signal := statement(frame):
                    return signal
            return None

        return block

    def _expression_statement(self, node: tree.Expression) -> StatementCode:
        """Build a statement that drops the expression's value, which is not a signal."""
        value = self._expressions.build(node)

        def evaluate(frame: Frame) -> None:
            value(frame)

        return evaluate

    def _array_declaration(self, node: tree.ArrayDeclaration) -> StatementCode:
        budget = self._budget
        slot = node.variable.slot
        sizes = self._expressions.build_all(node.sizes)
        initial_values = [
            (indices, self._expressions.build(value)) for indices, value in node.initial_values
        ]
        type_name = element_type(node.variable.type)
        zero = ZEROS[type_name]
        memory_per_element = memory_of([type_name])
        least_shape = _least_shape(node)

        def declare(frame: Frame) -> None:
            shape = [size(frame) for size in sizes]
            if any(size < least for size, least in zip(shape, least_shape, strict=True)):
                raise ProgramError(
                    f"An array of the size {shape} is too small for its values, or for any.",
                    *node.place,
                )
            # An array that is declared again, in a loop, releases its previous memory.
            count = math.prod(shape)
            budget.reserve((count - _count_elements(frame[slot])) * memory_per_element, node.place)
            budget.spend(count // _ELEMENTS_PER_STEP, node.place)
            frame[slot] = _filled_array(shape, zero)
            for indices, value in initial_values:
                row = frame[slot]
                for i in indices[:-1]:
                    row = row[i]
                row[indices[-1]] = value(frame)

        return declare

    def _if(self, node: tree.If) -> StatementCode:
        condition = self._expressions.build(node.condition)
        if_true = self.build(node.if_true)
        if_false = self.build(node.if_false)
        return lambda frame: if_true(frame) if condition(frame) else if_false(frame)

    def _loop(self, node: tree.Loop) -> StatementCode:
        condition = self._expressions.build(node.condition)
        body = self.build(node.body)
        step = self.build(node.step)
        budget = self._budget
        place = node.place

        def loop(frame: Frame) -> int | None:
            budget.loops.append((place, budget.steps))
            signal = None
            goes_on = condition(frame) if node.tests_first else True
            while goes_on:
                budget.spend(1, place)
                signal = body(frame)
                if signal and signal != CONTINUE:
                    break
                step(frame)
                goes_on = condition(frame)
            budget.loops.pop()
            return RETURN if signal == RETURN else None

        return loop

    def _switch(self, node: tree.Switch) -> StatementCode:
        value = self._expressions.build(node.value)
        statements = [self.build(statement) for statement in node.body]
        labels = node.labels
        default_start = labels.get(None, len(statements))

        def switch(frame: Frame) -> int | None:
            start = labels.get(value(frame), default_start)
            for statement in statements[start:]:
                if signal := statement(frame):
                    return None if signal == BREAK else signal
            return None

        return switch

    def _jump(self, node: tree.Jump) -> StatementCode:
        signal = _SIGNALS[node.keyword]
        if node.value is None:
            return lambda _: signal
        value = self._expressions.build(node.value)

        def return_value(frame: Frame) -> int:
            frame[RESULT_SLOT] = value(frame)
            return signal

        return return_value


def _least_shape(node: tree.ArrayDeclaration) -> list[int]:
    """Return the smallest sizes at which an array holds its initial values, and at least one."""
    return [
        1 + max((value.indices[axis] for value in node.initial_values), default=0)
        for axis in range(len(node.sizes))
    ]


def _count_elements(array: Frame) -> int:
    """Return how many innermost elements an array has."""
    if array and isinstance(array[0], list):
        return len(array) * _count_elements(array[0])
    return len(array)


def _filled_array(shape: list[int], zero: object) -> Frame:
    if len(shape) == 1:
        return [zero] * shape[0]
    return [_filled_array(shape[1:], zero) for _ in range(shape[0])]
