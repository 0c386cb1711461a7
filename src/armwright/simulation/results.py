"""What simulations give back."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from armwright.cache import Cache
from armwright.mechanics import Arm
from armwright.mechanics.overlaps import Overlap, first_overlaps
from armwright.motion.peaks import rate_peaks
from armwright.simulation.faults import (
    OVERSPEED,
    Cause,
    Fault,
    collision_fault,
    fault_of,
    has_speed_limits,
    hull_notice,
    speed_fault,
)
from armwright.simulation.log_file import write_log
from armwright.simulation.metrics import METRICS, OUTSIDE_THE_KERNEL
from armwright.simulation.reference_check import ALLOWED, reference_fault
from armwright.simulation.sag import predicted_sag
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array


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
    kernels: Cache[object] = field(compare=False)
    """The simulator's own, for a law whose trace no other simulator may use."""

    @functools.cached_property
    def is_native(self) -> bool:
        """Whether a run calls no Python."""
        return self.compiled and self.stepping.engine == "native"


class Result:
    """Views of a kernel's outputs, made when asked for: they cost more than a short run."""

    def __init__(self, method: Method, outputs: Array, setup: Setup) -> None:
        self._method = method
        self._outputs = outputs
        self._setup = setup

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

    @property
    def _of_all_runs(self) -> Setup:
        """The setup, with a row for each run in whatever differs between them."""
        return self._setup

    @property
    def _speeds(self) -> tuple[Array, Array]:
        """Each joint's peak speed, and when it passed its limit. They stand before the estimate."""
        n = len(self._method.arm.joint_names)
        if not has_speed_limits(self._method.arm):
            zeros = np.zeros((*self._outputs.shape[:-1], n))
            return zeros, zeros
        peaks, times = np.split(self._outputs[..., -4 - 2 * n : -4], 2, axis=-1)
        return peaks, times

    def _too_fast(self, *, reference_is_waived: bool = False) -> Array:
        """Whether each joint passed its speed limit, where the reference did not ask it to.

        A reference that is waived excuses no more speed than it asks for.
        """
        limit = self._method.arm.max_velocity
        peaks, _ = self._speeds
        went_on = self._outputs[..., -3, None] < Cause.RANGE
        too_fast = went_on & (peaks > OVERSPEED * limit)
        if too_fast.any() and self._setup.move.profile != "step":
            asked = rate_peaks(self._of_all_runs.move)[0].value
            too_fast &= (
                peaks > OVERSPEED * asked if reference_is_waived else asked <= ALLOWED * limit
            )
        return too_fast


class Run(Result):
    """One run. Each series has a row for each tick and one for the end, and a column a joint.

    A run that leaves a joint's range or diverges ends there, and its closed-loop metrics are NaN.
    """

    def __init__(self, method: Method, outputs: Array, rows: Array, setup: Setup) -> None:
        super().__init__(method, outputs, setup)
        self._length = len(rows)
        self._rows: Array | Callable[[], Run] = rows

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
        """What went wrong in the run, and a reference beyond the arm's limits."""
        arm = self._method.arm
        found = (
            fault_of(arm, *self._outputs[-3:]),
            reference_fault(self._setup),
            speed_fault_of(self),
            collision_of(self),
        )
        return tuple(fault for fault in found if fault)

    @property
    def notices(self) -> tuple[str, ...]:
        """Why the law was called from Python, and any overlap that rests on a mesh's hull."""
        hulls = (hull_notice(overlap, self._setup.period) for overlap in hull_overlaps(self))
        return (*super().notices, *hulls)

    @functools.cached_property
    def _overlaps(self) -> list[Overlap]:
        return [] if self.has_stopped else first_overlaps(self._setup.arm, self.q)

    @property
    def fault(self) -> Fault | None:
        return self.faults[0] if self.faults else None

    @property
    def t(self) -> Array:
        return np.arange(self._length) / self._setup.loop.rate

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
        logs them. The path must not name another format, or a file that the run read."""
        write_log(Path(path), self._setup, self.t, self.measured, self.torque)

    @property
    def reference(self) -> Array:
        """The position that the move asked for."""
        return self._setup.move.at(self.t).q

    def _series(self, index: int) -> Array:
        n = len(self._method.arm.joint_names)
        rows = _rows_again(self._rows) if callable(self._rows) else self._rows
        return rows[:, index * n : (index + 1) * n]


def speed_fault_of(run: Run, *, reference_is_waived: bool = False) -> Fault | None:
    too_fast = run._too_fast(reference_is_waived=reference_is_waived)
    return speed_fault(run._method.arm, too_fast, *run._speeds)


def collision_of(run: Run) -> Fault | None:
    """Convex hulls count only if the run measures its clearance, which is between hulls."""
    counts_hulls = "clearance" in run._method.metrics
    overlap = next((x for x in run._overlaps if counts_hulls or not x.is_of_hulls), None)
    return collision_fault(overlap, run._setup.period) if overlap else None


def hull_overlaps(run: Run) -> list[Overlap]:
    """Those that are no fault."""
    return [] if collision_of(run) else run._overlaps


def series_size(run: Run) -> int:
    """The bytes that a run's series take."""
    return 0 if callable(run._rows) else run._rows.nbytes


def drop_series(run: Run, again: Callable[[], Run]) -> None:
    """Free a run's series. When they are next asked for, `again` makes them anew."""
    run.faults  # noqa: B018  (They are worked out from the series, and then kept.)
    # The outputs, and the metrics that are views of them, share the series' block of memory.
    vars(run)["metrics"] = {name: value.copy() for name, value in run.metrics.items()}
    run._outputs = run._outputs.copy()
    run._rows = again


@functools.lru_cache(maxsize=2)
def _rows_again(again: Callable[[], Run]) -> Any:
    return again()._rows


def setup_of(result: Result) -> Setup:
    """Return what a run or a batch was made from."""
    return result._setup  # noqa: SLF001


def method_of(result: Result) -> Method:
    """Return how a run or a batch was computed."""
    return result._method  # noqa: SLF001
