"""A checked program, in which names have become slots, and operators the functions for their types.

A type is a string: int, double, bool, matrix, void or text, with [] for each dimension of an array.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


class Place(NamedTuple):
    """A position in the program's text. Both numbers count from 1."""

    line: int
    column: int


@dataclass(frozen=True)
class Expression:
    """Anything that has a value, and the type of that value."""

    type: str


@dataclass(frozen=True)
class Constant(Expression):
    """A value that is known before the program runs."""

    value: object


@dataclass(frozen=True)
class Variable(Expression):
    """A slot of the running function's frame, or of the frame that holds the globals."""

    slot: int
    is_global: bool
    is_const: bool


@dataclass(frozen=True)
class ArrayElement(Expression):
    """`array[index]`, counted from 0."""

    array: Expression
    index: Expression
    place: Place


@dataclass(frozen=True)
class MatrixEntry(Expression):
    """`matrix(i)` or `matrix(i, j)`, counted from 1."""

    matrix: Expression
    indices: tuple[Expression, ...]
    place: Place


@dataclass(frozen=True)
class BuiltinCall(Expression):
    """An operator, a conversion or a call of the library.

    A `function` that is a string names one of the robot's calls, or printf. The evaluator is given
    those.
    """

    function: Callable[..., object] | str
    arguments: tuple[Expression, ...]
    place: Place


@dataclass(frozen=True)
class Call(Expression):
    """A call of one of the program's own functions."""

    function: Function
    arguments: tuple[Expression, ...]
    place: Place


@dataclass(frozen=True)
class Callback(Expression):
    """One of the program's own functions, as the argument of on_tick."""

    function: Function


@dataclass(frozen=True)
class Conditional(Expression):
    """`condition ? if_true : if_false`. The operators && and || become this too."""

    condition: Expression
    if_true: Expression
    if_false: Expression


@dataclass(frozen=True)
class Assignment(Expression):
    """`target = value`, or an update such as `x += 1` or `x++`.

    Attributes:
        old: For an update, the hidden variable that holds the target's old value while `value` is
            evaluated. This way the target's indices are evaluated only once.
        gives_old: Whether the expression has the old value, as `x++` does.
    """

    target: Expression
    value: Expression
    old: Variable | None = None
    gives_old: bool = False


class InitialValue(NamedTuple):
    """One value from the braces in an array's declaration, and the element that it goes to."""

    indices: tuple[int, ...]
    value: Expression


@dataclass(frozen=True)
class ArrayDeclaration:
    """The declaration of an array, whose sizes may be known only when it runs."""

    variable: Variable
    sizes: tuple[Expression, ...]
    initial_values: tuple[InitialValue, ...]
    place: Place


@dataclass(frozen=True)
class If:
    """An `if`. Without an `else`, `if_false` is an empty block."""

    condition: Expression
    if_true: Statement
    if_false: Statement


@dataclass(frozen=True)
class Loop:
    """A `for`, a `while` or, if not `tests_first`, a `do`. `step` runs after each pass."""

    condition: Expression
    body: Statement
    step: Statement
    tests_first: bool
    place: Place


@dataclass(frozen=True)
class Switch:
    """A `switch`. `labels` gives the index in `body` of each case, with None for `default`."""

    value: Expression
    labels: dict[object, int]
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class Jump:
    """A `break`, a `continue` or a `return`, which alone may have a value."""

    keyword: str
    value: Expression | None = None


@dataclass(eq=False)
class Function:
    """One of the program's own functions. The checker fills in its slots and its body.

    Attributes:
        result: The type that it returns.
        parameters: Each parameter's type.
        const_parameters: Whether each parameter is const.
        slots: The type of each slot of its frame: the result, the parameters, and then its
            variables.
    """

    name: str
    result: str
    parameters: tuple[str, ...]
    place: Place
    const_parameters: tuple[bool, ...] = ()
    slots: list[str] = field(default_factory=list)
    body: Statement = ()


Statement = Expression | ArrayDeclaration | If | Loop | Switch | Jump | tuple["Statement", ...]
"""A tuple is a block."""
