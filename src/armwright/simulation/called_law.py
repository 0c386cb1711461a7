"""A law that stays in Python: the native loop calls back into it on every tick."""

from __future__ import annotations

from typing import Any

import numpy as np

from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.controllers.running_law import RunningLaw
from armwright.motion import Reference
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.user_code.exceptions import as_input_error, definition


class CalledLaw:
    """The native side. It takes the law's place in the trace."""

    def __init__(self, program: Program) -> None:
        self._program, self._mass = program, 0.0

    def carry(self, mass: Any) -> None:
        self._mass = mass

    def initial_state(self, measured: Measured) -> None:
        return None

    def step(self, state: None, measured: Measured, reference: Reference) -> tuple[Array, None]:
        return self._program.call([measured, reference, self._mass], len(measured.q)), None


def unpack(signals: Array) -> tuple[Measured, Reference]:
    """A law's arguments, from all their numbers in a row. The last is the payload's estimate."""
    q, qd, torque, *reference = signals[1:-1].reshape(6, -1)
    return Measured(signals[0], q, qd, torque), Reference(*reference)


class Caller:
    """The Python side, for one run."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._law: RunningLaw | None = None
        self.state: Any = None

    def __call__(self, signals: Array) -> Array:
        return self.step(*unpack(signals), signals[-1])

    @property
    def law(self) -> Any:
        """The user's own object, once the run has started."""
        return self._law and self._law.law

    def step(self, measured: Measured, reference: Reference, payload: float) -> Array:
        try:
            with np.errstate(all="ignore"):  # The loop reports a torque that is not finite.
                law = self._law or self.start(measured)
                law.carry(payload)
                torque, self.state = law.step(self.state, measured, reference)
        except (Exception, SystemExit) as error:
            raise as_input_error(error, definition(self._setup.controller.law)) from error
        return torque

    def start(self, measured: Measured) -> RunningLaw:
        self._law = RunningLaw(self._setup.controller, self._setup.context())
        self.state = self._law.initial_state(measured)
        return self._law
