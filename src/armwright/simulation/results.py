"""What simulations give back."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from armwright.compiler import Array
from armwright.mechanics import Arm
from armwright.simulation.faults import Fault, fault_of
from armwright.simulation.setup import Setup
from armwright.simulation.stepping import Stepping


@dataclass(frozen=True)
class Method:
    """How a set of runs was computed."""

    arm: Arm
    metrics: tuple[str, ...]
    stepping: Stepping
    compiled: bool
    notices: tuple[str, ...]


class _Result:
    """Views of a kernel's outputs, made when asked for: they cost more than a short run."""

    def __init__(self, method: Method, outputs: Array) -> None:
        self._method, self._outputs = method, outputs

    @property
    def metrics(self) -> dict[str, Array]:
        """Each metric by name, in SI, with a last axis for the joints."""
        n, names = len(self._method.arm.joint_names), self._method.metrics
        return {name: self._outputs[..., i * n : (i + 1) * n] for i, name in enumerate(names)}

    @property
    def integrator(self) -> str:
        return self._method.stepping.integrator

    @property
    def step(self) -> float:
        return self._method.stepping.step

    @property
    def compiled(self) -> bool:
        """False if the law was called from Python; `notices` then says why."""
        return self._method.compiled

    @property
    def notices(self) -> tuple[str, ...]:
        return self._method.notices


class Run(_Result):
    """One run. Each series has a row for each tick and one for the end, and a column a joint.

    A run that leaves a joint's range or diverges ends there, and its closed-loop metrics are NaN.
    """

    def __init__(self, method: Method, outputs: Array, rows: Array, setup: Setup) -> None:
        super().__init__(method, outputs)
        self._rows, self._setup = rows, setup

    def __repr__(self) -> str:
        return f"<Run of {self.t[-1]:g} s{f': {self.fault}' if self.fault else ''}>"

    @property
    def fault(self) -> Fault | None:
        return fault_of(self._method.arm, *self._outputs[-3:])

    @property
    def t(self) -> Array:
        return np.arange(len(self._rows)) / self._setup.loop.rate

    @property
    def q(self) -> Array:
        """The true position."""
        return self._series(0)

    @property
    def qd(self) -> Array:
        """The true velocity."""
        return self._series(1)

    @property
    def demand(self) -> Array:
        """The torque that the law asked for at that tick."""
        return self._series(2)

    @property
    def torque(self) -> Array:
        """The torque applied from that tick on, after the delay and the clipping."""
        return self._series(3)

    @functools.cached_property
    def reference(self) -> Array:
        """The position that the move asked for."""
        return self._setup.move.at(self.t).q

    def _series(self, index: int) -> Array:
        n = len(self._method.arm.joint_names)
        return self._rows[:, index * n : (index + 1) * n]


class Batch(_Result):
    """Many runs. Each metric has a row for each run; no series are kept."""

    def __len__(self) -> int:
        return len(self._outputs)

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} runs, {self.faulted.sum()} with a fault>"

    @property
    def faulted(self) -> Array:
        """For each run, whether it has a fault."""
        return self._outputs[:, -3] != 0

    def fault(self, run: int) -> Fault | None:
        return fault_of(self._method.arm, *self._outputs[run, -3:])
