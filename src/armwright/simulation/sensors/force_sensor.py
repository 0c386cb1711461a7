"""The force and torque sensor at the tool."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.sensors.noise import next_stream, scrambled, standard_normal
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar


class ForceSensorState(NamedTuple):
    """The states of the noise's generator and of the filter. One that is off has None."""

    generator: Scalar | None
    filtered: Array | None


class ForceSensor:
    """Adds `loop.force_noise` to the true wrench, and then applies `loop.force_filter`."""

    def __init__(self, setup: Setup) -> None:
        loop = setup.loop
        self._deviation = None if setup.is_off("loop.force_noise") else loop.force_noise
        self._seed = loop.noise_seed
        self._weight = None
        if loop.force_filter is not None:
            self._weight = 1 - np.exp(-loop.force_filter * setup.period)

    def initial_state(self, wrench: Array) -> ForceSensorState:
        """Return the state after the tool has long felt this wrench."""
        return ForceSensorState(
            generator=None if self._deviation is None else next_stream(scrambled(self._seed)),
            filtered=None if self._weight is None else wrench,
        )

    def step(self, state: ForceSensorState, wrench: Array) -> tuple[Array, ForceSensorState]:
        """Return what the law sees of a true wrench, and the state for the next tick."""
        generator, filtered = state
        if generator is not None:
            normal, generator = standard_normal(generator, 3)
            wrench = wrench + np.concatenate([self._deviation * normal, np.zeros(3)])
        if filtered is not None:
            filtered = filtered + self._weight * (wrench - filtered)
            wrench = filtered
        return wrench, ForceSensorState(generator, filtered)
