"""The names in sight at a point of a program."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from armwright.errors import nearest, quoted
from armwright.lab.matrix_c import library
from armwright.lab.matrix_c.syntax import error_at
from armwright.lab.matrix_c.tree import Constant, Function, Value, Variable

_TYPES = {float: "double", int: "int", bool: "bool"}


class Scope:
    """`start` holds the globals, and `function` is the one that is being checked."""

    def __init__(self) -> None:
        self.start = self.function = Function("the program", "void", (), (1, 1), slots=["void"])
        self.functions: dict[str, Function] = {}
        self._levels: list[dict[str, Value]] = [
            {name: Constant(_TYPES[type(x)], x) for name, x in library.CONSTANTS.items()},
            {},
        ]

    @contextlib.contextmanager
    def nested(self) -> Iterator[None]:
        self._levels.append({})
        yield
        self._levels.pop()

    def slot(self, kind: str, is_const: bool = False) -> Variable:
        self.function.slots.append(kind)
        return Variable(kind, len(self.function.slots) - 1, self.function is self.start, is_const)

    def declare(self, name: Any, value: Value) -> None:
        if name in self._levels[-1] or (len(self._levels) == 2 and name in self.functions):
            raise error_at(
                name, f"{quoted(name)} is declared twice. To change it, leave out the type."
            )
        self._levels[-1][str(name)] = value

    def find(self, name: str) -> Value | None:
        return next((level[name] for level in reversed(self._levels) if name in level), None)

    def unknown(self, name: Any, advice: str) -> Exception:
        known = [
            *(key for level in self._levels for key in level),
            *self.functions,
            *library.FUNCTIONS,
        ]
        near = {"min": "fmin", "max": "fmax"}.get(name) or nearest(name, known, 0.75)
        return error_at(
            name,
            f"The name {quoted(name)} is unknown. "
            + (f"Did you mean '{near}'?" if near else advice),
        )
