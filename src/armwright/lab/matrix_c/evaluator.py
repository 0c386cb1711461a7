"""Running a checked program.

Each node of the tree is built into a closure, which takes the frame of the running function. No
text of the program is ever given to Python: it can call only what the checker chose for it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c.budget import MAX_DEPTH, Budget, memory_of
from armwright.lab.matrix_c.expression_builder import ExpressionBuilder
from armwright.lab.matrix_c.frames import (
    RESULT_SLOT,
    RETURN,
    Frame,
    FunctionCode,
    StatementCode,
    blank_slots,
)
from armwright.lab.matrix_c.statement_builder import StatementBuilder
from armwright.lab.matrix_c.tree import Function, Place
from armwright.lab.matrix_c.type_rules import ZEROS

_VARIABLES_PER_STEP = 50  # A call costs one step, and another for so many of its variables.


class Evaluator:
    """A program that is ready to run.

    Args:
        program: What the checker returned.
        calls: The robot's calls by name, and printf.
    """

    def __init__(self, program: Function, calls: Mapping[str, Callable[..., object]]) -> None:
        self._globals = blank_slots(program.slots)
        self._budget = Budget(memory_of(program.slots))
        self._functions: dict[Function, FunctionCode] = {}
        self._bodies: dict[Function, StatementCode] = {}
        self._unbuilt: list[Function] = []
        expressions = ExpressionBuilder(calls, self._globals, self._budget, self._function_code)
        statements = StatementBuilder(expressions, self._budget)
        self._start = statements.build(program.body)
        # Bodies are built one after another, since functions may be mutually recursive.
        while self._unbuilt:
            function = self._unbuilt.pop()
            self._bodies[function] = statements.build(function.body)

    def run(self) -> None:
        """Set up the globals, and run main. The on_tick functions are then the robot's to call."""
        with np.errstate(all="ignore"):
            self._start(self._globals)

    def current_line(self) -> int:
        """Return the line that is running, such as the one that is calling the robot."""
        return self._budget.place.line

    def busy_line(self) -> int:
        """Return a line of the loop that keeps the program busy."""
        return self._budget.busy_place().line

    def _function_code(self, function: Function) -> FunctionCode:
        """Return the closure that calls a function, whose body may not be built yet."""
        if function not in self._functions:
            self._functions[function] = self._build_call(function)
            self._unbuilt.append(function)
        return self._functions[function]

    def _build_call(self, function: Function) -> FunctionCode:
        budget = self._budget
        bodies = self._bodies
        blank_result = ZEROS[function.result]
        variables = blank_slots(function.slots[1 + len(function.parameters) :])
        steps = 1 + len(variables) // _VARIABLES_PER_STEP
        memory = memory_of(function.slots)
        must_return = function.result != "void" and function.name != "main"

        def call(arguments: Frame, place: Place) -> object:
            frame = [blank_result, *arguments, *variables]
            memory_before = budget.memory
            budget.depth += 1
            budget.spend(steps, place)
            budget.reserve(memory, place)
            try:
                if budget.depth > MAX_DEPTH:
                    raise RecursionError
                signal = bodies[function](frame)
            except RecursionError:  # Python's own limit may come first.
                raise ProgramError(
                    f"'{function.name}' is called inside too many other calls; the most is "
                    f"{MAX_DEPTH}. A function that calls itself needs a case in which it does not.",
                    *place,
                ) from None
            if must_return and signal != RETURN:
                raise ProgramError(
                    f"'{function.name}' has ended with no value. Add a return.", *function.place
                )
            budget.depth -= 1
            budget.memory = memory_before
            return frame[RESULT_SLOT]

        return call
