"""A checked program. Names have become slots, and operators the functions for their types.

A type is int, double, bool, matrix, void or text, with [] for each dimension of an array.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Place = tuple[int, int]


@dataclass(frozen=True)
class Value:
    type: str


@dataclass(frozen=True)
class Constant(Value):
    value: Any


@dataclass(frozen=True)
class Variable(Value):
    slot: int
    is_global: bool
    is_const: bool


@dataclass(frozen=True)
class Element(Value):
    """Of an array, from 0."""

    array: Value
    index: Value
    place: Place


@dataclass(frozen=True)
class Entry(Value):
    """Of a matrix, from 1."""

    matrix: Value
    indices: tuple[Value, ...]
    place: Place


@dataclass(frozen=True)
class Apply(Value):
    """`function` is the language's own. One named by a string is the robot's, or printf's."""

    function: Callable[..., Any] | str
    arguments: tuple[Value, ...]
    place: Place


@dataclass(frozen=True)
class Call(Value):
    function: Function
    arguments: tuple[Value, ...]
    place: Place


@dataclass(frozen=True)
class Callback(Value):
    function: Function


@dataclass(frozen=True)
class Choose(Value):
    condition: Value
    yes: Value
    no: Value


@dataclass(frozen=True)
class Assign(Value):
    """While `value` is worked out, the local `old` holds what the target had, if it is given."""

    target: Value
    value: Value
    old: Variable | None = None
    gives_old: bool = False


@dataclass(frozen=True)
class Array:
    """A declaration of one. `items` has each initial value with its indices."""

    variable: Variable
    sizes: tuple[Value, ...]
    items: tuple[tuple[tuple[int, ...], Value], ...]
    place: Place


@dataclass(frozen=True)
class If:
    condition: Value
    yes: Statement
    no: Statement


@dataclass(frozen=True)
class Loop:
    condition: Value
    body: Statement
    step: Statement
    tests_first: bool
    place: Place


@dataclass(frozen=True)
class Switch:
    """`labels` gives the number of the statement that a value, or None for any, starts at."""

    value: Value
    labels: dict[int | None, int]
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class Jump:
    """break, continue or return."""

    kind: str
    value: Value | None = None


@dataclass(eq=False)
class Function:
    """Slot 0 is the result, and the parameters follow."""

    name: str
    result: str
    parameters: tuple[str, ...]
    place: Place
    consts: tuple[bool, ...] = ()
    slots: list[str] = field(default_factory=list)
    body: Statement = ()


Statement = Value | Array | If | Loop | Switch | Jump | tuple["Statement", ...]
