"""The names that are visible at a point of a program."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from lark import Token

from armwright.errors import nearest, quoted
from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c import library
from armwright.lab.matrix_c.nodes import error_at
from armwright.lab.matrix_c.tree import Constant, Expression, Function, Place, Variable

_TYPE_NAMES = {float: "double", int: "int", bool: "bool"}
_NAMES_IN_C = {"min": "fmin", "max": "fmax"}


class Scope:
    """The program's functions, and its variables in nested blocks.

    Attributes:
        program: The whole program as a function, whose slots are the globals.
        function: The function that is being checked. Outside any, it is `program`.
        functions: The program's own functions, by name.
    """

    def __init__(self) -> None:
        self.program = Function("the program", "void", (), Place(1, 1), slots=["void"])
        self.function = self.program
        self.functions: dict[str, Function] = {}
        constants: dict[str, Expression] = {
            name: Constant(_TYPE_NAMES[type(value)], value)
            for name, value in library.CONSTANTS.items()
        }
        self._globals: dict[str, Expression] = {}
        self._blocks = [constants, self._globals]  # From the outermost.

    @contextlib.contextmanager
    def nested(self) -> Iterator[None]:
        """Open a block, whose names are forgotten at its end."""
        self._blocks.append({})
        yield
        self._blocks.pop()

    def new_variable(self, type_name: str, *, is_const: bool = False) -> Variable:
        """Add a slot to the current function's frame. It has no name until it is declared."""
        slots = self.function.slots
        slots.append(type_name)
        is_global = self.function is self.program
        return Variable(type_name, slot=len(slots) - 1, is_global=is_global, is_const=is_const)

    def declare(self, name: Token, meaning: Expression) -> None:
        """Give a name to a variable or a constant, in the innermost block."""
        block = self._blocks[-1]
        if name in block or (block is self._globals and name in self.functions):
            raise error_at(
                name, f"{quoted(name)} is declared twice. To change it, leave out the type."
            )
        block[str(name)] = meaning

    def find(self, name: str) -> Expression | None:
        """Return the variable or the constant with this name, or None."""
        return next((block[name] for block in reversed(self._blocks) if name in block), None)

    def is_function(self, name: str) -> bool:
        """Return whether the program or the library has a function with this name."""
        return name in self.functions or name in library.FUNCTIONS

    def unknown_name_error(self, name: Token, advice: str) -> ProgramError:
        """Return an error that suggests a similar name or, if there is none, gives `advice`."""
        variables = [known for block in self._blocks for known in block]
        known_names = [*variables, *self.functions, *library.FUNCTIONS]
        similar = _NAMES_IN_C.get(name) or nearest(name, known_names, 0.75)
        if similar:
            advice = f"Did you mean '{similar}'?"
        return error_at(name, f"The name {quoted(name)} is unknown. {advice}")
