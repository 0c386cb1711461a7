"""What the closures of a running program share: frames, signals and the placing of errors."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias  # noqa: TID251  (A student's program decides the types.)

from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c.tree import Place
from armwright.lab.matrix_c.type_rules import ZEROS

Frame: TypeAlias = list[Any]
"""The slots of one call: its result, its parameters and its variables. An array is a list too."""
ExpressionCode: TypeAlias = Callable[[Frame], Any]
"""Gives an expression's value, which has the type that the checker found for it."""
StatementCode: TypeAlias = Callable[[Frame], int | None]
"""Runs a statement. It gives the signal of a jump that leaves the statement, or None."""
FunctionCode: TypeAlias = Callable[[Frame, Place], object]
"""Calls a function with a list of arguments, from a place, and gives its result."""

RESULT_SLOT = 0

# The signals. None of them is zero, so each one is true.
BREAK = 1
CONTINUE = 2
RETURN = 3


def blank_slots(types: Iterable[str]) -> Frame:
    """Return slots that hold zeros. An array is empty until its declaration runs."""
    return [ZEROS.get(type_name, ()) for type_name in types]


def placed(error: ProgramError, place: Place) -> ProgramError:
    """Give an error this place, unless an inner expression has given it one."""
    if error.line is None:
        error.line, error.column = place
    return error
