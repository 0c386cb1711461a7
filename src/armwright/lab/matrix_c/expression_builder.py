"""Building the closures that evaluate expressions.

The closures run on every tick, so all that can be decided beforehand is decided outside them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c import matrices, tree
from armwright.lab.matrix_c.budget import Budget
from armwright.lab.matrix_c.frames import ExpressionCode, Frame, FunctionCode, placed

# What work on a matrix costs, in steps of the budget.
_STEPS_PER_OPERATION = 4
_COMPUTED_ENTRIES_PER_STEP = 16
_COPIED_ENTRIES_PER_STEP = 1000


class ExpressionBuilder:
    """Builds a closure for each expression of a checked program.

    Args:
        calls: The robot's calls by name, and printf.
        global_slots: The frame that holds the globals.
        budget: What the program's steps are counted against.
        function_code: Gives the closure that calls one of the program's own functions.
    """

    def __init__(
        self,
        calls: Mapping[str, Callable[..., object]],
        global_slots: Frame,
        budget: Budget,
        function_code: Callable[[tree.Function], FunctionCode],
    ) -> None:
        self._calls = calls
        self._globals = global_slots
        self._budget = budget
        self._function_code = function_code

    def build(self, node: tree.Expression) -> ExpressionCode:
        """Return the closure that gives an expression's value."""
        match node:
            case tree.Constant(value=value):
                return lambda _: value
            case tree.Variable(slot=slot, is_global=True):
                global_slots = self._globals
                return lambda _: global_slots[slot]
            case tree.Variable(slot=slot):
                return lambda frame: frame[slot]
            case tree.ArrayElement():
                return self._array_element(node)
            case tree.MatrixEntry():
                arguments = self.build_all((node.matrix, *node.indices))
                return _application(matrices.entry, arguments, node.place)
            case tree.Conditional():
                return self._conditional(node)
            case tree.Call():
                return self._call(node)
            case tree.Callback():
                return self._callback(node)
            case tree.BuiltinCall():
                return self._builtin_call(node)
            case tree.Assignment():
                return self._assignment(node)
        raise TypeError(f"{type(node).__name__} is not a kind of expression")

    def build_all(self, nodes: tuple[tree.Expression, ...]) -> list[ExpressionCode]:
        """Return a closure for each of these expressions."""
        return [self.build(node) for node in nodes]

    def _array_element(self, node: tree.ArrayElement) -> ExpressionCode:
        locate = self._location(node)

        def element(frame: Frame) -> object:
            elements, i = locate(frame)
            return elements[i]

        return element

    def _conditional(self, node: tree.Conditional) -> ExpressionCode:
        condition = self.build(node.condition)
        if_true = self.build(node.if_true)
        if_false = self.build(node.if_false)
        return lambda frame: if_true(frame) if condition(frame) else if_false(frame)

    def _call(self, node: tree.Call) -> ExpressionCode:
        call = self._function_code(node.function)
        arguments = self.build_all(node.arguments)
        place = node.place
        return lambda frame: call([argument(frame) for argument in arguments], place)

    def _callback(self, node: tree.Callback) -> ExpressionCode:
        call = self._function_code(node.function)
        budget = self._budget
        place = node.function.place

        def on_tick() -> None:
            budget.steps = 0
            with np.errstate(all="ignore"):
                call([], place)

        return lambda _: on_tick

    def _builtin_call(self, node: tree.BuiltinCall) -> ExpressionCode:
        function = node.function
        if isinstance(function, str):
            function = self._noting_place(self._calls[function], node.place)
        if node.type == "matrix" or any(argument.type == "matrix" for argument in node.arguments):
            function = self._charging_by_size(function, node.place)
        return _application(function, self.build_all(node.arguments), node.place)

    def _noting_place(
        self, function: Callable[..., object], place: tree.Place
    ) -> Callable[..., object]:
        """Wrap one of the robot's calls, since the robot may ask which line has called it."""
        budget = self._budget

        def noted(*values: object) -> object:
            budget.place = place
            return function(*values)

        return noted

    def _charging_by_size(
        self, function: Callable[..., object], place: tree.Place
    ) -> Callable[..., object]:
        """Wrap work on a matrix, which costs steps by the size of its result or first argument."""
        budget = self._budget

        def charged(*values: object) -> object:
            result = function(*values)
            size = getattr(result, "size", 0)
            if not size and values:
                size = getattr(values[0], "size", 0)
            budget.spend(_STEPS_PER_OPERATION + size // _COMPUTED_ENTRIES_PER_STEP, place)
            return result

        return charged

    def _location(self, node: tree.Expression) -> Callable[[Frame], tuple[Frame, int]]:
        """Return a closure that finds a variable or an element, as a list and an index into it."""
        if isinstance(node, tree.Variable):
            slot = node.slot
            if node.is_global:
                location = (self._globals, slot)
                return lambda _: location
            return lambda frame: (frame, slot)
        assert isinstance(node, tree.ArrayElement)
        array = self.build(node.array)
        index = self.build(node.index)

        def locate(frame: Frame) -> tuple[Frame, int]:
            elements = array(frame)
            i = index(frame)
            if not 0 <= i < len(elements):
                raise ProgramError(
                    f"There is no [{i}] in an array of {len(elements)}, which counts from 0.",
                    *node.place,
                )
            return elements, i

        return locate

    def _assignment(self, node: tree.Assignment) -> ExpressionCode:
        target = node.target
        value = self.build(node.value)
        if isinstance(target, tree.MatrixEntry):
            return self._entry_assignment(node, target, value)
        if isinstance(target, tree.Variable) and not target.is_global and node.old is None:
            return _local_assignment(target.slot, value)
        locate = self._location(target)
        old_slot = node.old.slot if node.old else None
        gives_old = node.gives_old

        def assign(frame: Frame) -> object:
            slots, i = locate(frame)
            old = slots[i]
            if old_slot is not None:
                frame[old_slot] = old
            slots[i] = value(frame)
            return old if gives_old else slots[i]

        return assign

    def _entry_assignment(
        self, node: tree.Assignment, target: tree.MatrixEntry, value: ExpressionCode
    ) -> ExpressionCode:
        """Assign an entry in a copy of the matrix, since other variables may share the old one."""
        locate = self._location(target.matrix)
        indices = self.build_all(target.indices)
        budget = self._budget
        old_slot = node.old.slot if node.old else None
        gives_old = node.gives_old

        def assign(frame: Frame) -> object:
            slots, i = locate(frame)
            try:
                position = [index(frame) for index in indices]
                old = matrices.entry(slots[i], *position)
                if old_slot is not None:
                    frame[old_slot] = old
                new = value(frame)
                changed = slots[i].copy()
                changed[matrices.numpy_index(changed, *position)] = new
            except ProgramError as error:
                raise placed(error, target.place) from None
            slots[i] = changed
            budget.spend(1 + changed.size // _COPIED_ENTRIES_PER_STEP, target.place)
            return old if gives_old else new

        return assign


def _local_assignment(slot: int, value: ExpressionCode) -> ExpressionCode:
    """Return the quick closure for the commonest assignment, `x = value` to a local variable."""

    def assign(frame: Frame) -> object:
        new = value(frame)
        frame[slot] = new
        return new

    return assign


def _application(
    function: Callable[..., object], arguments: list[ExpressionCode], place: tree.Place
) -> ExpressionCode:
    """Return a closure that applies a function to its arguments' values, and places its errors.

    Calls with one or two arguments have closures of their own, which are quicker since they build
    no list.
    """
    if len(arguments) == 1:
        (only,) = arguments

        def apply_to_one(frame: Frame) -> object:
            try:
                return function(only(frame))
            except ProgramError as error:
                raise placed(error, place) from None

        return apply_to_one

    if len(arguments) == 2:
        first, second = arguments

        def apply_to_two(frame: Frame) -> object:
            try:
                return function(first(frame), second(frame))
            except ProgramError as error:
                raise placed(error, place) from None

        return apply_to_two

    def apply_to_all(frame: Frame) -> object:
        try:
            return function(*[argument(frame) for argument in arguments])
        except ProgramError as error:
            raise placed(error, place) from None

    return apply_to_all
