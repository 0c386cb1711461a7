"""A simulated arm under the real supervisor, with a log of what the arm itself does."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from armwright.runtime.commands import Command, Jog
from armwright.runtime.config import Config
from armwright.runtime.cycle import Bench
from armwright.runtime.drivers.plants import NativePlant
from armwright.runtime.drivers.simulated import SimulatedDriver, plant_of
from armwright.runtime.signals import Event
from armwright.runtime.supervisor.resolved_rates import Resolver
from armwright.runtime.supervisor.supervisor import Supervisor
from armwright.type_aliases import Array

AT_REST = 0.01
"""The share of its velocity limit under which a joint counts as still."""


@dataclass
class Rig:
    """Makes probes on one engine, and keeps those whose whole log is judged by the limits."""

    config: Config
    supervisor: Supervisor
    engine: str
    probes: list[Probe] = field(default_factory=list)

    def probe(self, name: str, start: Array | None = None, *, is_judged: bool = True) -> Probe:
        start = self.config.gate.start if start is None else start
        probe = Probe(
            name,
            Bench(
                self.config, SimulatedDriver(self.config, self._plant.at(start)), self.supervisor
            ),
        )
        self.probes += [probe] * is_judged
        return probe

    @functools.cached_property
    def _plant(self) -> NativePlant:
        return plant_of(self.config, self.engine)

    @functools.cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.config.arm)

    def is_clear(self, poses: Array) -> Array:
        distance = self.config.arm.clearance(poses).distance
        return np.logical_not(distance < (self.config.limits.clearance or 0))

    @functools.cached_property
    def runways(self) -> list[Array]:
        """For each joint, a start from which it has as long a free run upward as any."""
        start, limits = self.config.gate.start, self.config.limits
        found = []
        for j, unit in enumerate(np.eye(len(start))):
            length = 4 * limits.velocity[j] * self.config.safety.stop_time + limits.velocity[j]
            low, high = limits.range[j].clip(start[j] - length, start[j] + length)
            poses = start + np.outer(np.linspace(low, high, 101) - start[j], unit)
            blocked = [-1, *np.flatnonzero(~self.is_clear(poses)), len(poses)]
            i = int(np.diff(blocked).argmax())
            first = poses[min(blocked[i] + 2, len(poses) - 1)]
            found.append(first if self.is_clear(first) else start)
        return found


class Probe:
    def __init__(self, name: str, bench: Bench) -> None:
        self.name, self.bench, self.config = name, bench, bench.config
        self._log: list[tuple[float, Array, Array]] = []
        self.events: list[Event] = []
        self.mark = 0.0
        """When a stop began, for the plots."""
        self.tick(Jog())

    @property
    def q(self) -> Array:
        return self._log[-1][1]

    @property
    def speeds(self) -> Array:
        """As shares of the limits."""
        return abs(self._log[-1][2]) / self.config.limits.velocity

    @property
    def time(self) -> float:
        return self.bench.time

    def log(self) -> tuple[Array, Array, Array]:
        t, q, qd = map(np.array, zip(*self._log, strict=True))
        return t, q, qd

    def tick(self, *commands: Command) -> None:
        self.events += self.bench.tick(*commands).events
        self._log.append((self.bench.time, self.bench.driver.q, self.bench.driver.qd))

    def run(self, seconds: float, *commands: Command, until: Callable[[], bool] = bool) -> bool:
        """Gives whether `until` came true."""
        for _ in range(round(seconds / self.config.period)):
            self.tick(*commands)
            if until():
                return True
        return False

    def settle(self, seconds: float, *commands: Command) -> bool:
        """Stream until the arm has been still for a quarter of a second."""
        moved = self.time

        def is_still() -> bool:
            nonlocal moved
            moved = self.time if self.speeds.max() > AT_REST / 10 else moved
            return self.time - moved > 0.25 + self.config.driver.delay

        return self.run(seconds, *commands, until=is_still)

    def told(self, *kinds: str) -> list[str]:
        return [event.text for event in self.events if event.kind in kinds]
