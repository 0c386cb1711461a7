"""What the checks of a user's law and of a user's metric share: why code can't be traced."""

from __future__ import annotations

from armwright.compiler.expression import TraceError
from armwright.errors import Place
from armwright.user_code.hidden_state import StateSnapshot

OTHER_NUMBERS = (
    "traced, it gives other numbers than when it is called, so it depends on "
    "something besides its arguments (chance, the clock, a type or hidden state)"
)


class TracingObstacle(Exception):
    """The traced code would not do what it does in Python. Its text says where and why."""

    def __init__(self, place: Place, reason: str) -> None:
        super().__init__(f"{place}: {reason}")


def refuse_hidden_state(snapshot: StateSnapshot, code: StateSnapshot, otherwise: Place) -> None:
    """Refuse a change since the snapshot, at the line of `code` that names it if there is one."""
    if name := snapshot.changed() or snapshot.opaque:
        line = code.line_of(name)
        raise TracingObstacle(
            Place(*line) if line else otherwise,
            f"it keeps `{name}` from tick to tick outside the state that step() returns",
        )


def reason_of(error: BaseException) -> str:
    """Return the words for an exception that tracing raised."""
    return str(error) if isinstance(error, TraceError) else f"{type(error).__name__}: {error}"
