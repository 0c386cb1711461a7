"""A law that stays in Python: the native loop calls back into it on every tick."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.controllers.running_law import RunningLaw
from armwright.motion import Reference
from armwright.simulation.job_steps import carried_at
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Nest, Scalar
from armwright.user_code.exceptions import as_input_error, definition


class CalledLaw:
    """The native side. It takes the law's place in the trace."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._mass: Scalar = 0.0

    def set_payload(self, mass: Scalar) -> None:
        """Pass the payload's estimate on with the next call."""
        self._mass = mass

    def initial_state(self, measured: Measured) -> None:
        return None

    def step(self, state: Nest, measured: Measured, reference: Reference) -> tuple[Array, None]:
        signals = [measured, reference, measured.wrench, reference.press, self._mass]
        return self._program.call(signals, len(measured.q)), None


class LawSignals(NamedTuple):
    """What the loop hands over on each tick: the law's arguments, and the payload's estimate."""

    measured: Measured
    reference: Reference
    payload: float


def signal_count(joints: int) -> int:
    """Return how many numbers the `LawSignals` of an arm have."""
    return 1 + 6 * joints + 6 + 3 + 1


def unpack(row: Array) -> LawSignals:
    """Return the signals whose numbers are in a row, as `CalledLaw.step` lists them."""
    (t,), of_joints, wrench, press, (payload,) = np.split(row, [1, -10, -4, -1])
    q, qd, torque, *reference = of_joints.reshape(6, -1)
    measured = Measured(t, q, qd, torque, wrench=wrench)
    return LawSignals(measured, Reference(*reference, press=press), payload)


class Caller:
    """The Python side, for one run."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._law: RunningLaw | None = None
        self.state: Nest = None

    def __call__(self, signals: Array) -> Array:
        """Take a tick of the run itself, with the parts that are held at its time."""
        measured, reference, payload = unpack(signals)
        carried = carried_at(self.setup, measured.t) if self.setup.knows_the_load else None
        return self.step(measured, reference, payload, carried)

    @property
    def law(self) -> object:
        """The user's own object, once the run has started."""
        return None if self._law is None else self._law.law

    def step(
        self, measured: Measured, reference: Reference, payload: float, carried: Array | None = None
    ) -> Array:
        """Return the law's command, and keep its state. By default the setup's parts are held."""
        try:
            with np.errstate(all="ignore"):  # The loop reports a command that is not finite.
                law = self._law or self.start(measured)
                law.set_payload(payload)
                law.set_carried(self.setup.carried if carried is None else carried)
                command, self.state = law.step(self.state, measured, reference)
        except (Exception, SystemExit) as error:
            raise as_input_error(error, definition(self.setup.controller.law)) from error
        return command

    def start(self, measured: Measured) -> RunningLaw:
        """Make the law and its initial state, which the first tick otherwise does."""
        self._law = RunningLaw(self.setup.controller, self.setup.context())
        self.state = self._law.initial_state(measured)
        return self._law
