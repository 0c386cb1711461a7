"""What a user is told of an exception that no input explains."""

from __future__ import annotations

import os
import traceback

CRASH_STATUS = 3
"""The exit status when there is no verdict, and the input is not known to be at fault."""
_TRACEBACK_VARIABLE = "ARMWRIGHT_TRACEBACK"
_MAX_DETAIL = 300  # Characters of the exception's own message.


def explain_crash(error: BaseException) -> tuple[str, str]:
    """Return the problem and the fix. Print the traceback only if the user has asked for it."""
    if os.environ.get(_TRACEBACK_VARIABLE, "0") not in ("", "0"):
        traceback.print_exception(error)
    if isinstance(error, MemoryError):
        return (
            "there is not enough memory",
            "Free some, or ask for less at once: fewer cases, samples or threads, or shorter runs.",
        )
    problem = f"Armwright stopped on an unexpected {type(error).__name__}"
    detail = " ".join(str(error).split()).rstrip(".")[:_MAX_DETAIL]
    if detail:
        problem += f" ({detail})"
    return (
        problem,
        f"Run it again with {_TRACEBACK_VARIABLE}=1 to get the traceback for a bug report.",
    )
