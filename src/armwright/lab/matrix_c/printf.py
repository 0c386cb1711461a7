"""C's printf, which here prints whole matrices too."""

from __future__ import annotations

import math
import re

import numpy as np

from armwright.lab.errors import ProgramError

# The second alternative is a % that begins no known conversion.
_CONVERSION = re.compile(
    r"%(?P<flags>[-+ 0]*)(?P<width>\d{0,2})(?P<precision>\.\d{0,2})?l?(?P<letter>[difFeEgGxXcs%])|%"
)


def argument_types(template: str) -> list[str]:
    """Return the type of the value that each conversion in a format takes."""
    types = []
    for conversion in _CONVERSION.finditer(template):
        letter = conversion["letter"]
        if letter is None:
            raise ProgramError(
                "printf does not know this %. Use %d, %f, %e, %g or %s, or %% for a percent sign."
            )
        if letter == "s":
            types.append("text")
        elif letter in "dixXc":
            types.append("int")
        elif letter != "%":
            types.append("double")
    return types


def formatted(template: str, *values: object) -> str:
    """Return what printf prints. A matrix takes a line for each row."""
    remaining = iter(values)

    def convert(conversion: re.Match[str]) -> str:
        if conversion["letter"] == "%":
            return "%"
        value = next(remaining)
        if isinstance(value, np.ndarray):
            rows = (" ".join(_format_one(conversion, x) for x in row) for row in value.tolist())
            return "\n".join(rows)
        return _format_one(conversion, value)

    return _CONVERSION.sub(convert, template)


def _format_one(conversion: re.Match[str], value: object) -> str:
    """Format one value with Python's % operator, corrected where that differs from C."""
    flags, width, precision, letter = conversion.groups("")
    if letter in "xXc" and isinstance(value, int):  # These are unsigned.
        value %= 256 if letter == "c" else 2**32
        flags = re.sub("[+ ]", "", flags)
    if (letter in "dixX" and precision) or (type(value) is float and not math.isfinite(value)):
        flags = flags.replace("0", "")  # C pads these with spaces, whatever the flags say.
    return f"%{flags}{width}{precision}{letter}" % value
