"""The constants and the functions that a program can use without defining them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armwright.lab.calls import CALLS, SIZES
from armwright.lab.matrix_c import matrices, numbers
from armwright.type_aliases import Array


class Signature(NamedTuple):
    """One form of a function: its types, and what carries it out.

    A `function` that is a string names one of the robot's calls.
    """

    result: str
    parameters: tuple[str, ...]
    function: Callable[..., object] | str


def _of_number_or_entries(function: Callable[[float], float]) -> list[Signature]:
    return [
        Signature("double", ("double",), function),
        Signature("matrix", ("matrix",), matrices.for_each_entry(function)),
    ]


def _of_one_size_or_two(make: Callable[[tuple[int, int]], Array]) -> list[Signature]:
    function = matrices.constructor(make)
    return [Signature("matrix", ("int",), function), Signature("matrix", ("int", "int"), function)]


CONSTANTS: dict[str, float] = {
    "PI": math.pi,
    "M_PI": math.pi,
    "true": True,
    "false": False,
    **SIZES,
}
FUNCTIONS: dict[str, list[Signature]] = {
    **{name: _of_number_or_entries(function) for name, function in numbers.UNARY_FUNCTIONS.items()},
    **{
        name: [Signature("double", ("double", "double"), function)]
        for name, function in numbers.BINARY_FUNCTIONS.items()
    },
    "abs": [
        Signature("double", ("double",), abs),
        Signature("int", ("int",), lambda x: numbers.wrapped(abs(x))),
        Signature("matrix", ("matrix",), abs),
    ],
    "isnan": [Signature("bool", ("double",), math.isnan)],
    "isinf": [Signature("bool", ("double",), math.isinf)],
    "zeros": _of_one_size_or_two(np.zeros),
    "ones": _of_one_size_or_two(np.ones),
    "eye": _of_one_size_or_two(lambda shape: np.eye(*shape)),
    "inv": [Signature("matrix", ("matrix",), matrices.inverse)],
    "pinv": [Signature("matrix", ("matrix",), matrices.pseudo_inverse)],
    "det": [Signature("double", ("matrix",), matrices.determinant)],
    "norm": [Signature("double", ("matrix",), matrices.norm)],
    "rows": [Signature("int", ("matrix",), len)],
    "cols": [Signature("int", ("matrix",), lambda A: A.shape[1])],
    **{
        call.name: [Signature(call.result, tuple(call.parameters.values()), call.name)]
        for call in CALLS
    },
    "printf": [],  # Its format decides its types.
}
"""The forms of each function. The first is used unless another fits the arguments better."""
