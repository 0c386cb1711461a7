"""The way of a command from the law to the actuators."""

from __future__ import annotations

from typing import NamedTuple

from armwright.compiler.program import Program
from armwright.simulation.drives.driven_joints import TickCommand
from armwright.simulation.parts import drives_make_the_demand, has_drives
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Nest, Scalar


class LinkState(NamedTuple):
    """The commands that were sent, and that arrived, on the tick before. Torques are not kept."""

    sent: Array | None
    arrived: Array | None


class CommandLink:
    """Delays each command by `loop.delay`, and tells drives how fast the commands change.

    Attributes:
        initial_command: What the actuators are given until the first command arrives.
        has_drives: Whether they are `DrivenJoints`.
    """

    def __init__(self, program: Program, setup: Setup, initial_command: Array) -> None:
        self.initial_command = initial_command
        self.has_drives = has_drives(setup)
        self._program = program
        self._setup = setup

    def initial_state(self) -> LinkState:
        if not drives_make_the_demand(self._setup):
            return LinkState(None, None)
        return LinkState(self.initial_command, self.initial_command)

    def step(self, state: LinkState, command: Array) -> tuple[Array, LinkState]:
        """Send a tick's command. Return the one that arrives, and the state for the next tick."""
        arrived = self._program.delay(command, self._setup.delay_ticks, self.initial_command)
        return arrived, state if state.sent is None else LinkState(command, arrived)

    def for_actuators(self, before: LinkState, arrived: Array, elapsed: Scalar) -> Nest:
        """Return what the actuators take, so long after a command arrived in the state `before`."""
        if not self.has_drives:
            return arrived
        change = 0 * arrived if before.arrived is None else arrived - before.arrived
        return TickCommand(arrived, change * self._setup.loop.rate, elapsed, self._setup.period)
