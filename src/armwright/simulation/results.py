"""What simulations give back."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from armwright.compiler import Array, Kernel
from armwright.mechanics import Arm
from armwright.simulation.faults import FAULT_KINDS, Cause, Fault, fault_of
from armwright.simulation.log_file import write_log
from armwright.simulation.metrics import METRICS, OUTSIDE_THE_KERNEL
from armwright.simulation.reference_check import is_too_fast, reference_fault
from armwright.simulation.sag import predicted_sag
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
    parameters: tuple[str, ...]
    """The numbers with which the law could be traced."""
    kernels: dict[Any, Kernel] = field(compare=False)
    """The simulator's own, for a law whose trace no other simulator may use."""

    @functools.cached_property
    def is_native(self) -> bool:
        """Whether a run calls no Python."""
        return self.compiled and self.stepping.engine == "native"


class _Result:
    """Views of a kernel's outputs, made when asked for: they cost more than a short run."""

    def __init__(self, method: Method, outputs: Array) -> None:
        self._method, self._outputs = method, outputs

    @property
    def metrics(self) -> dict[str, Array]:
        """Each metric by name, in SI, with a last axis for the joints if it is per joint."""
        found, first = {}, 0
        for name in self._method.metrics:
            if name not in OUTSIDE_THE_KERNEL:
                n = len(self._method.arm.joint_names) if METRICS[name].per_joint else 0
                found[name] = self._outputs[..., slice(first, first + n) if n else first]
                first += n or 1
        return found

    @property
    def payload_estimate(self) -> Any:
        """The mass that the loop had found at its end; NaN unless it identifies its payload."""
        return self._outputs.T[-4]

    @property
    def engine(self) -> str:
        return self._method.stepping.engine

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

    @functools.cached_property
    def metrics(self) -> dict[str, Array]:
        found, wanted = super().metrics, self._method.metrics
        if "predicted_sag" in wanted:
            found["predicted_sag"] = predicted_sag(self._setup)
        if "clearance" in wanted:
            least = np.min(self._setup.arm.clearance(self.q).distance)
            found["clearance"] = np.array(np.nan if self.has_stopped else least)
        return found

    @property
    def has_stopped(self) -> bool:
        """Whether a fault ended the run early."""
        return bool(self._outputs[-3] >= Cause.RANGE)

    @functools.cached_property
    def faults(self) -> tuple[Fault, ...]:
        """The one that occurred in the run, and a reference beyond the arm's limits."""
        found = fault_of(self._method.arm, *self._outputs[-3:]), reference_fault(self._setup)
        return tuple(fault for fault in found if fault)

    @property
    def fault(self) -> Fault | None:
        return self.faults[0] if self.faults else None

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

    @property
    def measured(self) -> Array:
        """The position that the encoders gave."""
        return self._series(4) if self._series(4).size else self.q

    def write_log(self, path: str | os.PathLike[str]) -> None:
        """Times, measured positions and applied torques as CSV, the way that a real arm
        logs them."""
        write_log(Path(path), self._setup, self.t, self.measured, self.torque)

    @functools.cached_property
    def reference(self) -> Array:
        """The position that the move asked for."""
        return self._setup.move.at(self.t).q

    def _series(self, index: int) -> Array:
        n = len(self._method.arm.joint_names)
        return self._rows[:, index * n : (index + 1) * n]


class Batch(_Result):
    """Many runs. Each metric has a row for each run; no series are kept."""

    def __init__(self, method: Method, outputs: Array, setup: Setup) -> None:
        super().__init__(method, outputs)
        self._setup = setup

    def __len__(self) -> int:
        return len(self._outputs)

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} runs, {self.faulted.sum()} with a fault>"

    @property
    def has_stopped(self) -> Array:
        """For each run, whether a fault ended it early."""
        return self._outputs[:, -3] >= Cause.RANGE

    @functools.cached_property
    def fault_kinds(self) -> Array:
        """For each run, whether it has a fault of the kinds stability, range and reference."""
        cause = self._outputs[:, -3]
        found = {
            "stability": (cause != Cause.NONE) & (cause != Cause.RANGE),
            "range": cause == Cause.RANGE,
            "reference": np.broadcast_to(is_too_fast(self._setup), len(cause)),
        }
        return np.column_stack([found[kind] for kind in FAULT_KINDS])

    @property
    def faulted(self) -> Array:
        """For each run, whether it has a fault."""
        return np.asarray(self.fault_kinds.any(axis=1))

    def fault(self, run: int) -> Fault | None:
        move = self._setup.move
        own = {
            f"move.{name}": getattr(move, name)[run]
            for name, axes in (("start", 2), ("target", 2), ("duration", 1), ("settle", 1))
            if np.ndim(getattr(move, name)) == axes
        }
        found = fault_of(self._method.arm, *self._outputs[run, -3:])
        return found or reference_fault(self._setup.with_values(own))
