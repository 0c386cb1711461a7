"""The law that leaves all feedback to the drives."""

from __future__ import annotations

from typing import ClassVar

from armwright.controllers.interface import Context, Measured
from armwright.motion import Reference
from armwright.type_aliases import Array


class Setpoint:
    """command = r, which is sent to each joint's drive as its target position.

    It assumes that every joint has a drive that takes positions: a servo, a cascade, a stepper or
    an MJCF position actuator. In a study it is `controller: {type: setpoint}`.

    Args:
        context: What a law knows before the run. This law needs none of it.

    Attributes:
        output: What it commands, which is "position".

    Example:
        >>> import pathlib
        >>> import armwright as aw
        >>> _ = pathlib.Path("arm.yaml").write_text('''
        ... version: 1
        ... from: two-link
        ... joints:
        ...   - {name: shoulder, drive: {type: servo, stiffness: 2000, damping: 80}}
        ...   - {name: elbow, drive: {type: servo, stiffness: 500, damping: 10}}
        ... ''')
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.0], duration=1.0, settle=0.5)
        >>> run = aw.simulate(aw.load_arm("arm.yaml"), move, aw.Controller(aw.Setpoint))
        >>> run.q[-1].round(1)
        array([1., 1.])
    """

    output: ClassVar[str] = "position"

    def __init__(self, context: Context) -> None:
        pass

    def initial_state(self, measured: Measured) -> None:
        """Return None, since the law remembers nothing.

        Args:
            measured: The first measurement.
        """
        return None

    def step(self, state: None, measured: Measured, reference: Reference) -> tuple[Array, None]:
        """Compute one tick's command.

        Args:
            state: None.
            measured: What the sensors give at this tick, which is not used.
            reference: What the move asks for at this tick.

        Returns:
            The reference's position in rad or m, of shape (n,), and None.
        """
        return reference.q, state
