"""One step of a job."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from numpy.typing import ArrayLike

from armwright.errors import quoted
from armwright.motion.move import TOOL_BAND, Move


@dataclass(frozen=True, eq=False)
class Step:
    """A move or a pause. Parts are released, and then grasped, at once as the step begins.

    Args:
        move: The move, which starts where the step before it ends. With None, the arm holds still.
        name: What results call the step. By default the third step is "step 3".
        hold: For how long a step with no move holds still, in s.
        grasp: The name of a part to take, or several names.
        release: The name of a part to let go of, or several names.
        touch: The names of the obstacles that the tool and the parts may meet during the step.
        band: For a step that holds still, what `Move` takes as its `band`, in rad or m. By
            default it has the band of the move before it.
        tool_band: For a step that holds still, what `Move` takes as its `tool_band`, in m.
        press: The force with which the tool is to press on a surface throughout the step, in N
            along the world's axes, of shape (3,). The law finds it as `reference.press`.

    Example:
        >>> from armwright import Move, Step
        >>> pick = Step(hold=0.2, grasp="blank")
        >>> carry = Step(Move([0, 0], [1, 0.5], duration=1.0, settle=0.3), name="carry")
        >>> pick.grasp
        ('blank',)
    """

    move: Move | None = None
    _: KW_ONLY
    name: str = ""
    hold: float = 0.0
    grasp: Sequence[str] = ()
    release: Sequence[str] = ()
    touch: Sequence[str] = ()
    band: ArrayLike | None = None
    tool_band: float = TOOL_BAND
    press: ArrayLike | None = None

    def __post_init__(self) -> None:
        for key in ("grasp", "release", "touch"):
            names = getattr(self, key)
            object.__setattr__(self, key, (names,) if isinstance(names, str) else tuple(names))


def step_words(name: str) -> str:
    """Return how a sentence calls a step: "step 3", or "step 'place'"."""
    return name if re.fullmatch(r"step \d+", name) else f"step {quoted(name)}"
