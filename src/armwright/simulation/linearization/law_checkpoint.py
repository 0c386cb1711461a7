"""A law that runs in Python, saved at one tick so that many experiments can start from there."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armwright.controllers import Measured
from armwright.errors import InputError
from armwright.motion import Reference
from armwright.simulation.called_law import Caller, unpack
from armwright.simulation.forces.held_contact import in_contact
from armwright.simulation.linearization.operating_point import LEAD_TICKS, OperatingPoint
from armwright.simulation.parts import law_input_count
from armwright.type_aliases import Array
from armwright.user_code.hidden_state import StateSnapshot
from armwright.user_code.user_modules import importing_for


class AdvancedLaw(NamedTuple):
    """A law after some more ticks, and what it demanded on the last of them."""

    checkpoint: LawCheckpoint
    demand: Array


class LawCheckpoint:
    """The state of a law at the moment when this was made, whatever the law keeps it in.

    Args:
        caller: The running law.
        payload_estimate: The estimate that the law is given on every tick, in kg.
        rate: The loop's rate, in Hz.
        last_time: The time of the last tick of the law's run.
    """

    def __init__(
        self, caller: Caller, payload_estimate: float, rate: float, last_time: float
    ) -> None:
        self.rate = rate
        self.input_count = law_input_count(caller.setup)
        self._contact = caller.setup.contact_at_the_pose
        self._is_touching = self._contact is not None and bool(self._contact.stiffness.any())
        self._caller = caller
        self._payload_estimate = payload_estimate
        self._last_time = last_time
        self._state = [caller.state]
        self._snapshot = StateSnapshot((caller.law, self._state))

    @contextlib.contextmanager
    def experiment(self) -> Iterator[None]:
        """Restore the law, and let it import its helpers without a search on every tick."""
        self.restore()
        with importing_for(type(self._caller.law)):
            yield

    def restore(self) -> None:
        """Put the law back in the state of this checkpoint."""
        self._snapshot.restore()
        self._caller.state = self._state[0]

    def step_from_row(self, row: Array) -> Array:
        """Do as `step` does, with the signals that a kernel hands over."""
        signals = unpack(row)
        return self.step(signals.measured, signals.reference)

    def step(self, measured: Measured, reference: Reference) -> Array:
        """Run the law for one tick from the state that it is in now, and return its demand."""
        try:
            return self._caller.step(measured, reference, self._payload_estimate)
        except InputError:
            if measured.t <= self._last_time:
                raise
        # The law may look the time up in a table that ends with its run.
        at_the_end = measured._replace(t=self._last_time)
        return self._caller.step(at_the_end, reference, self._payload_estimate)

    def advance_to(self, point: OperatingPoint, ticks: int) -> AdvancedLaw:
        """Run the law from this checkpoint through the ticks that lead up to a point."""
        with self.experiment():
            for tick, signals in enumerate(point.series(np.arange(-ticks, 0), self.rate), -ticks):
                demand = self.step(*in_contact(self._contact, *signals, tick >= -LEAD_TICKS))
        return AdvancedLaw(self.current(), demand)

    def current(self) -> LawCheckpoint:
        """Return a new checkpoint of the law as the last experiment left it."""
        return LawCheckpoint(self._caller, self._payload_estimate, self.rate, self._last_time)

    def demands(self, point: OperatingPoint, inputs: Array) -> Array:
        """Return the law's demands from a point on, with inputs added to what it measures.

        `inputs` has a row for each tick, which holds q, qd, the torque and any wrench.
        In free space the wrench can't change, so nothing is added to it there.
        """
        n = len(point.q)
        demands = []
        series = point.series(np.arange(len(inputs)), self.rate)
        with self.experiment():
            for signals, row in zip(series, inputs, strict=True):
                given, reference = in_contact(self._contact, *signals, is_probed=True)
                q, qd, torque = row[: 3 * n].reshape(3, n)
                wrench = given.wrench + row[3 * n :] if self._is_touching else given.wrench
                measured = Measured(
                    given.t, given.q + q, given.qd + qd, given.torque + torque, wrench=wrench
                )
                demands.append(self.step(measured, reference))
        return np.array(demands)
