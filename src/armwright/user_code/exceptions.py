"""Exceptions from a user's code, as errors at the user's own line."""

from __future__ import annotations

import sysconfig
import traceback
from pathlib import Path

import numpy as np

from armwright.errors import InputError, Place

_NOT_USERS = (str(Path(__file__).parents[1]), str(Path(np.__file__).parent), "<")


def definition(law: type) -> Place:
    """Where a law's `step` is written."""
    code = getattr(getattr(law, "step", None), "__code__", None)
    return Place(code.co_filename, code.co_firstlineno) if code else Place()


def origin(error: BaseException) -> Place | None:
    """The last line of the user's own code on the way to an exception."""
    if isinstance(error, SyntaxError):
        return Place(error.filename, error.lineno)
    standard = sysconfig.get_path("stdlib")
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        name = frame.filename
        in_library = name.startswith(standard) and "site-packages" not in name
        if not in_library and not name.startswith(_NOT_USERS):
            return Place(name, frame.lineno)
    return None


def as_input_error(error: BaseException, otherwise: Place) -> InputError:
    """An exception from the user's code, as an error at their own line."""
    place = origin(error) or otherwise
    if not isinstance(error, InputError):
        detail = error.msg if isinstance(error, SyntaxError) else str(error).rstrip(". ")
        return place.error(f"{type(error).__name__}: {detail}", "Mend the law's code at this line.")
    return error if error.file else place.error(error.problem, error.fix)
