"""A checked program, run. Each node becomes a closure over a frame, which is a list of slots.

No text of the program is ever given to Python: it can call only what the checker chose for it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c import matrices, tree
from armwright.lab.matrix_c.budget import MAX_DEPTH, Budget, weight_of
from armwright.lab.matrix_c.checker import ZEROS

_BREAK, _CONTINUE, _RETURN = 1, 2, 3
_SIGNALS = {"break": _BREAK, "continue": _CONTINUE, "return": _RETURN}

Frame = list[Any]
Code = Callable[[Frame], Any]
"""Gives a value or, for a statement, a signal or None."""


def _placed(error: ProgramError, place: tree.Place) -> ProgramError:
    if error.line is None:
        error.line, error.column = place
    return error


class Evaluator:
    """`calls` has the robot's calls by name, and printf."""

    def __init__(self, program: tree.Function, calls: Mapping[str, Callable[..., Any]]) -> None:
        self._calls = calls
        self._globals: Frame = [ZEROS.get(kind, ()) for kind in program.slots]
        self._budget = Budget(sum(map(weight_of, program.slots)))
        self._functions: dict[tree.Function, Callable[[Frame, tree.Place], Any]] = {}
        self._unbuilt: list[Callable[[], None]] = []
        self._start = self._statement(program.body)
        while self._unbuilt:
            self._unbuilt.pop()()

    def run(self) -> None:
        """The globals and main. Callbacks are then the robot's to call."""
        with np.errstate(all="ignore"):
            self._start(self._globals)

    def current_line(self) -> int:
        return self._budget.place[0]

    def busy_line(self) -> int:
        return self._budget.busy_place()[0]

    def _function(self, function: tree.Function) -> Callable[[Frame, tree.Place], Any]:
        if function in self._functions:
            return self._functions[function]
        body: list[Code] = []
        rest = [ZEROS.get(kind, ()) for kind in function.slots[1 + len(function.parameters) :]]
        weight, must_give = (
            sum(map(weight_of, function.slots)),
            function.result != "void" and function.name != "main",
        )

        def call(arguments: Frame, place: tree.Place) -> Any:
            frame, memory = [ZEROS[function.result], *arguments, *rest], self._budget.memory
            self._budget.depth += 1
            self._budget.spend(1 + len(rest) // 50, place)
            self._budget.reserve(weight, place)
            try:
                if self._budget.depth > MAX_DEPTH:
                    raise RecursionError
                signal = body[0](frame)
            except RecursionError:
                raise ProgramError(
                    f"'{function.name}' is called inside too many other calls; the most is "
                    f"{MAX_DEPTH}. "
                    "A function that calls itself needs a case in which it does not.",
                    *place,
                ) from None
            if must_give and signal != _RETURN:
                raise ProgramError(
                    f"'{function.name}' has ended with no value. Add a return.", *function.place
                )
            self._budget.depth, self._budget.memory = self._budget.depth - 1, memory
            return frame[0]

        self._functions[function] = call
        self._unbuilt.append(lambda: body.append(self._statement(function.body)))
        return call

    def _value(self, node: tree.Value) -> Code:
        match node:
            case tree.Constant(value=value):
                return lambda _: value
            case tree.Variable(slot=slot, is_global=True):
                slots = self._globals
                return lambda _: slots[slot]
            case tree.Variable(slot=slot):
                return lambda frame: frame[slot]
            case tree.Choose():
                condition, yes, no = map(self._value, (node.condition, node.yes, node.no))
                return lambda frame: yes(frame) if condition(frame) else no(frame)
            case tree.Call():
                call, given = self._function(node.function), list(map(self._value, node.arguments))
                return lambda frame: call([argument(frame) for argument in given], node.place)
            case tree.Element():
                locate = self._location(node)
                return lambda frame: (at := locate(frame))[0][at[1]]
            case tree.Entry():
                parts = (node.matrix, *node.indices)
                return self._apply(tree.Apply("double", _entry, parts, node.place))
        return getattr(self, f"_{type(node).__name__.lower()}")(node)

    def _callback(self, node: tree.Callback) -> Code:
        call = self._function(node.function)

        def on_tick() -> None:
            self._budget.steps = 0
            with np.errstate(all="ignore"):
                call([], node.function.place)

        return lambda _: on_tick

    def _apply(self, node: tree.Apply) -> Code:
        given = list(map(self._value, node.arguments))
        place = node.place
        function = node.function
        if isinstance(function, str):
            function = self._noted(self._calls[function], place)
        if "matrix" in (node.type, *(x.type for x in node.arguments)) and function is not _entry:
            function = self._charged(function, place)
        a, b, *_ = (*given, None, None)

        def one(frame: Frame) -> Any:
            try:
                return function(a(frame))
            except ProgramError as error:
                raise _placed(error, place) from None

        def two(frame: Frame) -> Any:
            try:
                return function(a(frame), b(frame))  # type: ignore[misc]
            except ProgramError as error:
                raise _placed(error, place) from None

        def many(frame: Frame) -> Any:
            try:
                return function(*[argument(frame) for argument in given])
            except ProgramError as error:
                raise _placed(error, place) from None

        return {1: one, 2: two}.get(len(given), many)

    def _noted(self, function: Callable[..., Any], place: tree.Place) -> Callable[..., Any]:
        """The robot may ask which line has called it."""

        def noted(*values: Any) -> Any:
            self._budget.place = place
            return function(*values)

        return noted

    def _charged(self, function: Callable[..., Any], place: tree.Place) -> Callable[..., Any]:
        """Work on a matrix counts as steps too, by its size."""

        def charged(*values: Any) -> Any:
            result = function(*values)
            size = getattr(result, "size", 0) or (getattr(values[0], "size", 0) if values else 0)
            self._budget.spend(4 + size // 16, place)
            return result

        return charged

    def _location(self, node: tree.Value) -> Callable[[Frame], tuple[Frame, int]]:
        if isinstance(node, tree.Variable):
            return lambda frame: (self._globals if node.is_global else frame, node.slot)
        assert isinstance(node, tree.Element)
        array, index = self._value(node.array), self._value(node.index)

        def locate(frame: Frame) -> tuple[Frame, int]:
            items, i = array(frame), index(frame)
            if not 0 <= i < len(items):
                raise ProgramError(
                    f"There is no [{i}] in an array of {len(items)}, which counts from 0.",
                    *node.place,
                )
            return items, i

        return locate

    def _assign(self, node: tree.Assign) -> Code:
        target, value, old = node.target, self._value(node.value), node.old and node.old.slot
        if isinstance(target, tree.Variable) and not target.is_global and not old:
            slot = target.slot

            def simply(frame: Frame) -> Any:
                frame[slot] = result = value(frame)
                return result

            return simply
        if isinstance(target, tree.Entry):
            return self._assign_entry(node, target, value)
        locate = self._location(target)

        def assign(frame: Frame) -> Any:
            slots, i = locate(frame)
            before = slots[i]
            if old:
                frame[old] = before
            slots[i] = value(frame)
            return before if node.gives_old else slots[i]

        return assign

    def _assign_entry(self, node: tree.Assign, target: tree.Entry, value: Code) -> Code:
        locate, indices = self._location(target.matrix), list(map(self._value, target.indices))

        def assign(frame: Frame) -> Any:
            slots, i = locate(frame)
            try:
                at = [index(frame) for index in indices]
                before = _entry(slots[i], *at)
                if node.old:
                    frame[node.old.slot] = before
                result, changed = value(frame), slots[i].copy()
                changed[matrices.locate(changed, *at)] = result
            except ProgramError as error:
                raise _placed(error, target.place) from None
            slots[i] = changed
            self._budget.spend(1 + changed.size // 1000, target.place)
            return before if node.gives_old else result

        return assign

    def _statement(self, node: tree.Statement) -> Code:
        if isinstance(node, tuple):
            return _in_turn([self._statement(part) for part in node])
        if isinstance(node, tree.Value):
            value = self._value(node)
            return lambda frame: (value(frame), None)[1]
        return getattr(self, f"_{type(node).__name__.lower()}")(node)

    def _array(self, node: tree.Array) -> Code:
        sizes, kind = list(map(self._value, node.sizes)), node.variable.type.partition("[")[0]
        items, slot = [(at, self._value(value)) for at, value in node.items], node.variable.slot

        def declare(frame: Frame) -> None:
            shape = [size(frame) for size in sizes]
            if min(shape) < 1 or any(
                i >= n for at, _ in items for i, n in zip(at, shape, strict=True)
            ):
                raise ProgramError(
                    f"An array of the size {shape} is too small for its values, or for any.",
                    *node.place,
                )
            self._budget.reserve(
                (math.prod(shape) - _count(frame[slot])) * weight_of(kind), node.place
            )
            self._budget.spend(math.prod(shape) // 10, node.place)
            frame[slot] = _filled(shape, ZEROS[kind])
            for at, value in items:
                row = frame[slot]
                for i in at[:-1]:
                    row = row[i]
                row[at[-1]] = value(frame)

        return declare

    def _if(self, node: tree.If) -> Code:
        condition, yes, no = (
            self._value(node.condition),
            self._statement(node.yes),
            self._statement(node.no),
        )
        return lambda frame: yes(frame) if condition(frame) else no(frame)

    def _loop(self, node: tree.Loop) -> Code:
        condition, body, step = (
            self._value(node.condition),
            self._statement(node.body),
            self._statement(node.step),
        )

        def loop(frame: Frame) -> int | None:
            self._budget.loops.append((node.place, self._budget.steps))
            signal = None
            goes_on = not node.tests_first or condition(frame)
            while goes_on:
                self._budget.spend(1, node.place)
                if (signal := body(frame)) and signal != _CONTINUE:
                    break
                step(frame)
                goes_on = condition(frame)
            self._budget.loops.pop()
            return _RETURN if signal == _RETURN else None

        return loop

    def _switch(self, node: tree.Switch) -> Code:
        value, body = self._value(node.value), [self._statement(part) for part in node.body]

        def switch(frame: Frame) -> int | None:
            for part in body[node.labels.get(value(frame), node.labels.get(None, len(body))) :]:
                if signal := part(frame):
                    return None if signal == _BREAK else signal
            return None

        return switch

    def _jump(self, node: tree.Jump) -> Code:
        signal, value = _SIGNALS[node.kind], node.value and self._value(node.value)

        def jump(frame: Frame) -> int:
            if value:
                frame[0] = value(frame)
            return signal

        return jump


def _in_turn(parts: list[Code]) -> Code:
    def in_turn(frame: Frame) -> int | None:
        for part in parts:
            if signal := part(frame):
                return signal
        return None

    return parts[0] if len(parts) == 1 else in_turn


def _entry(A: Any, i: int, j: int | None = None) -> float:
    return A.item(matrices.locate(A, i, j))


def _count(array: Any) -> int:
    """An array that is declared again, in a loop, gives up the room that it had."""
    return len(array) and len(array) * (_count(array[0]) if isinstance(array[0], list) else 1)


def _filled(shape: list[int], zero: Any) -> Frame:
    return (
        [zero] * shape[0]
        if len(shape) == 1
        else [_filled(shape[1:], zero) for _ in range(shape[0])]
    )
