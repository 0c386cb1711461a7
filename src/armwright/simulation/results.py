"""What simulations give back."""

from __future__ import annotations

from dataclasses import dataclass, field

from armwright.compiler import Array
from armwright.mechanics import Arm
from armwright.simulation.faults import Fault, fault_of


@dataclass(frozen=True, eq=False)
class Run:
    """One run. Each series has a row for each tick and one for the end, and a column a joint.

    `q` and `qd` are the true state. `demand` is what the law asked for at that tick, and
    `torque` what was applied from then on, after the delay and the clipping. A run that leaves
    a joint's range or diverges ends there, and its closed-loop metrics are NaN.
    """

    metrics: dict[str, Array]
    fault: Fault | None
    t: Array = field(repr=False)
    q: Array = field(repr=False)
    qd: Array = field(repr=False)
    reference: Array = field(repr=False)
    demand: Array = field(repr=False)
    torque: Array = field(repr=False)
    integrator: str
    step: float
    compiled: bool
    """False if the law was called from Python; `notices` then says why."""
    notices: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Batch:
    """Many runs. Each metric has a row for each run; no series are kept."""

    metrics: dict[str, Array]
    integrator: str
    step: float
    compiled: bool
    notices: tuple[str, ...]
    _arm: Arm = field(repr=False)
    _verdicts: Array = field(repr=False)

    def __len__(self) -> int:
        return len(self._verdicts)

    @property
    def faulted(self) -> Array:
        """For each run, whether it has a fault."""
        return self._verdicts[:, 0] != 0

    def fault(self, run: int) -> Fault | None:
        return fault_of(self._arm, *self._verdicts[run])
