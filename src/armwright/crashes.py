"""What a user is told of an exception that no input explains."""

from __future__ import annotations

import os
import traceback

CRASH_STATUS = 3
"""The exit status when there is no verdict, and the input is not known to be at fault."""
_TRACEBACK_VARIABLE = "ARMWRIGHT_TRACEBACK"


def explain_crash(error: BaseException) -> tuple[str, str]:
    """The problem and the fix. The traceback goes to standard error only if it is asked for."""
    if os.environ.get(_TRACEBACK_VARIABLE, "0") not in ("", "0"):
        traceback.print_exception(error)
    if isinstance(error, MemoryError):
        return (
            "there is not enough memory",
            "Free some, or ask for less at once: fewer cases, samples or threads, or shorter runs.",
        )
    detail = " ".join(str(error).split()).rstrip(".")[:300]
    name = type(error).__name__
    return (
        f"Armwright stopped on an unexpected {name}" + (f" ({detail})" if detail else ""),
        f"Run it again with {_TRACEBACK_VARIABLE}=1 to get the traceback for a bug report.",
    )
