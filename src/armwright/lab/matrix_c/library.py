"""All that a program can name without defining it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from armwright.lab.calls import CALLS, SIZES
from armwright.lab.errors import ProgramError
from armwright.lab.matrix_c import matrices, numbers


class Signature(NamedTuple):
    result: str
    parameters: tuple[str, ...]
    function: Callable[..., Any] | str


CONSTANTS: dict[str, Any] = {"PI": math.pi, "M_PI": math.pi, "true": True, "false": False} | SIZES
_MAKERS: dict[str, Any] = {"zeros": np.zeros, "ones": np.ones, "eye": lambda shape: np.eye(*shape)}
FUNCTIONS: dict[str, list[Signature]] = {
    **{
        name: [
            Signature("double", ("double",), f),
            Signature("matrix", ("matrix",), matrices.mapped(f)),
        ]
        for name, f in numbers.OF_ONE.items()
    },
    **{name: [Signature("double", ("double", "double"), f)] for name, f in numbers.OF_TWO.items()},
    "abs": [
        Signature("double", ("double",), abs),
        Signature("int", ("int",), lambda x: numbers.wrapped(abs(x))),
        Signature("matrix", ("matrix",), abs),
    ],
    "isnan": [Signature("bool", ("double",), math.isnan)],
    "isinf": [Signature("bool", ("double",), math.isinf)],
    **{
        name: [Signature("matrix", ("int",) * count, matrices.maker(f)) for count in (1, 2)]
        for name, f in _MAKERS.items()
    },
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
    "printf": [],
}
_CONVERSION = re.compile(r"%([-+ 0]*)(\d{0,2})(\.\d{0,2})?l?([difFeEgGxXcs%])|%")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'"}


def unescaped(literal: str) -> str:
    def meaning(found: re.Match[str]) -> str:
        if found[1] not in _ESCAPES:
            raise ProgramError(
                f"\\{found[1]} means nothing in a text. For a backslash, write \\\\."
            )
        return _ESCAPES[found[1]]

    return re.sub(r"\\(.)", meaning, literal[1:-1])


def conversions(form: str) -> list[str]:
    """The type that each % of a format takes."""
    letters = [found[4] for found in _CONVERSION.finditer(form)]
    if None in letters:
        raise ProgramError(
            "printf does not know this %. Use %d, %f, %e, %g or %s, or %% for a percent sign."
        )
    return [
        "text" if x == "s" else "int" if x in "dixXc" else "double" for x in letters if x != "%"
    ]


def formatted(form: str, *values: Any) -> str:
    """As printf does. A matrix is a line for each row."""
    rest = iter(values)

    def one(found: re.Match[str], value: Any) -> str:
        flags, width, precision, letter = found.groups("")
        if letter in "xXc":
            value, flags = value % (2**32 if letter != "c" else 256), re.sub("[+ ]", "", flags)
        if (letter in "dixX" and precision) or (type(value) is float and not math.isfinite(value)):
            flags = flags.replace("0", "")
        return f"%{flags}{width}{precision}{letter}" % value

    def convert(found: re.Match[str]) -> str:
        value = "%" if found[4] == "%" else next(rest)
        if isinstance(value, np.ndarray):
            return "\n".join(" ".join(one(found, x) for x in row) for row in value.tolist())
        return "%" if found[4] == "%" else one(found, value)

    return _CONVERSION.sub(convert, form)
