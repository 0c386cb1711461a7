"""Exceptions from a user's code, as errors at the user's own line."""

from __future__ import annotations

import sysconfig
import traceback
from pathlib import Path

import numpy as np

from armwright.errors import InputError, Place

_NOT_USERS_FILES = (str(Path(__file__).parents[1]), str(Path(np.__file__).parent), "<")
"""How the names of Armwright's files, NumPy's files and generated code ("<string>") begin."""


def definition(users_class: type, method: str = "step") -> Place:
    """Return where a method of a user's class is written."""
    code = getattr(getattr(users_class, method, None), "__code__", None)
    return Place(code.co_filename, code.co_firstlineno) if code else Place()


def origin(error: BaseException) -> Place | None:
    """Return the last line of the user's own code on the way to an exception, if there is one."""
    if isinstance(error, SyntaxError):
        return Place(error.filename, error.lineno)
    standard_library = sysconfig.get_path("stdlib")
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = frame.filename
        is_standard = file.startswith(standard_library) and "site-packages" not in file
        if not is_standard and not file.startswith(_NOT_USERS_FILES):
            return Place(file, frame.lineno)
    return None


def as_input_error(error: BaseException, otherwise: Place, *, what: str = "law") -> InputError:
    """Return an exception from a user's code as an error at their own line.

    Args:
        error: The exception.
        otherwise: The place to name if the traceback has no line of the user's.
        what: What the code is, such as "law" or "metric", for the message.
    """
    place = origin(error) or otherwise
    if isinstance(error, InputError):
        return error if error.file else place.error(error.problem, error.fix)
    detail = error.msg if isinstance(error, SyntaxError) else str(error).rstrip(". ")
    return place.error(f"{type(error).__name__}: {detail}", f"Mend the {what}'s code at this line.")
