"""Whether the loop of a run is stable, for any law and for many runs at once.

The eigenvalues of the linear loop decide. A law that is not smooth, or that has no linear model,
must also come through a knock.
"""

from __future__ import annotations

import functools
import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler.host import cores
from armwright.errors import InputError
from armwright.linear.frequency import UNSTABLE
from armwright.linear.knocks import UNDECIDED, knock_failures
from armwright.linear.poses import poses_of
from armwright.simulation import Batch, Fault
from armwright.simulation.linearization.measured_law import MeasuredLaw
from armwright.simulation.linearization.runs import Runs
from armwright.simulation.linearization.surroundings import surroundings
from armwright.simulation.linearization.systems import FrozenLoop
from armwright.simulation.linearization.traced_law import TracedLaw
from armwright.type_aliases import Array

MAX_STATES = 1200
_MEASURED_UNSTABLE = 1 + 1e-6  # A measured model puts an integrator's pole near 1, and not on it.
_SLOW_RATES = (1e-6, 1e-7)  # For each tick.
_DRIFT = 3.0
_INTEGRATOR = 0.99  # A law's pole that is nearer to 1 than this integrates, near enough.
_NUMBERS_AT_ONCE = 2e4


class Stability:
    """The analysis of some runs, each held at its poses.

    `loops` is a stack with one loop for each strong mode of the law at each pose. `pose` gives
    each one's row of `poses`, and `poles` and `radius` its eigenvalues and their largest size.
    """

    def __init__(self, runs: Runs, times: Array | None = None, jobs: int = 1) -> None:
        self.poses = poses_of(runs, times)
        self._runs = runs
        self._jobs = jobs
        self._around = surroundings(runs.idealised(), self.poses)
        examine = TracedLaw if runs.method.compiled else MeasuredLaw
        self._law = examine(runs, self.poses, self._around)
        self._modes = self._law.modes
        self.threshold = UNSTABLE if self._law.is_exact else _MEASURED_UNSTABLE
        self.is_too_large = _states(runs) > MAX_STATES
        strong = self._modes.strong & (not self.is_too_large)
        self.pose = self._modes.pose[strong]
        self._error = self._modes.error[strong]
        self.loops = self._around.around(self._modes.laws.rows(strong), self.pose)
        self.poles = _poles(self.loops, jobs)
        self.radius = abs(self.poles).max(axis=1)

    @property
    def has_models(self) -> bool:
        """Whether the loop is linear at every pose, as margins need."""
        return bool(self._has_model.all())

    @functools.cached_property
    def damping(self) -> Array:
        """The least damping ratio of each loop's poles. It falls steadily toward an instability,
        while the spectral radius stays at that of the slowest pole."""
        rates = np.log(np.where(abs(self.poles) > 0.3, self.poles, 0.3).astype(complex))
        ratios = np.where(abs(rates) > 1e-6, -rates.real / np.maximum(abs(rates), 1e-6), 1.0)
        return ratios.min(axis=1)

    @functools.cached_property
    def drifting_joint(self) -> Array:
        """For each loop, a joint that a steady torque would push away without end, or else -1.

        Such a loop has a pole at 1. So has one with two integrators side by side, which is sound.
        """
        joints = np.full(len(self.pose), -1)
        suspects = np.flatnonzero((abs(self.poles - 1) < 10 * _SLOW_RATES[0]).any(axis=1))
        if len(suspects):
            slow, slower = (_compliance(self.loops.rows(suspects), rate) for rate in _SLOW_RATES)
            joint = slower.argmax(axis=1)
            drifts = slower.max(axis=1) > _DRIFT * slow.max(axis=1)
            joints[suspects] = np.where(drifts, joint, -1)
        return joints

    @property
    def is_sound(self) -> Array:
        """For each loop, whether it is stable and holds every joint."""
        return (self.radius <= self.threshold) & (self.drifting_joint < 0)

    @functools.cached_property
    def faults(self) -> list[Fault | None]:
        """For each run, why its stability is not established, if it is not."""
        found: list[Fault | None] = [None] * len(self._runs)
        unsound = np.flatnonzero(~self.is_sound & ~self._is_left_to_knocks)
        for loop in sorted(unsound, key=lambda loop: -self.radius[loop]):
            run = self.poses.run[self.pose[loop]]
            found[run] = found[run] or self._linear_fault(int(loop))
        is_pending = np.array([fault is None for fault in found])[self.poses.run]
        for pose, reason in sorted(self._knock_failures(is_pending).items()):
            run = self.poses.run[pose]
            fault = Fault("stability", reason, None, float(self.poses.t[pose]))
            unsound = np.flatnonzero((self.pose == pose) & ~self.is_sound)
            if len(unsound) and not reason.startswith(UNDECIDED):
                fault = self._linear_fault(int(unsound[-1]))  # The knocks have borne it out.
            found[run] = found[run] or fault
        return found

    @functools.cached_property
    def _is_left_to_knocks(self) -> Array:
        """For each loop, whether it only lacks a stiffness, which a relay could supply unseen.

        No relay mends a loop that swings up, or an integrator that runs the wrong way.
        """
        lacks = ~self.is_sound & self._modes.is_relay[self.pose]
        for loop in np.flatnonzero(lacks & (self.radius > _MEASURED_UNSTABLE)):
            poles = self.poles[loop]
            swings = (poles[abs(poles) > _MEASURED_UNSTABLE].imag != 0).any()
            own_poles = np.linalg.eigvals(self.loops.controller.A[loop])
            lacks[loop] = not swings and (abs(own_poles) < _INTEGRATOR).all()
        return lacks

    def least_by_run(self, values: Array) -> Array:
        """Of a value for each loop; NaN for a run that has no loop."""
        least = np.full(len(self._runs), np.nan)
        np.fmin.at(least, self.poses.run[self.pose], values)
        return least

    def _linear_fault(self, loop: int) -> Fault:
        time = float(self.poses.t[self.pose[loop]])
        drifting = self.drifting_joint[loop]
        if drifting >= 0 and self.radius[loop] <= _MEASURED_UNSTABLE:
            joint = self._runs.setup.arm.joint_names[drifting]
            reason = f"the loop is open: no feedback holds the position of '{joint}' in the pose"
            return Fault("stability", reason, joint, time)
        how = "linear loop" if self._law.is_exact else "loop, measured from outside,"
        reason = f"the {how} is unstable (spectral radius {self.radius[loop]:.6g})"
        if self._law.is_exact and self._error[loop]:
            reason += f" with the gains that the law has at an error of {self._error[loop]:g},"
        return Fault("stability", f"{reason} in the pose", None, time)

    def _knock_failures(self, is_pending: Array) -> dict[int, str]:
        poses = self.poses
        every = np.arange(len(poses.t))
        if self._law.is_exact:
            has_modes = np.bincount(self._modes.pose, minlength=len(every)) > 1
            may_hide_more = has_modes | (not self._law.is_smooth)
        else:  # A held law in Python is knocked only where its run ends, since that is slow.
            may_hide_more = np.diff(poses.run, append=-1) != 0
        unmodelled = ~self._has_model
        soft = is_pending & (unmodelled | may_hide_more)
        # A hard knock may drive a sound loop into a limit of the law's own, such as a slew rate.
        # So it is given only if the law has no model, or has an unstable mode.
        modes = self._modes
        unstable = self._unstable_weak_modes()
        hard = soft & (unmodelled | np.isin(every, modes.pose[unstable]))
        # The held law may never have the gains of a mode that was found on the move.
        is_in_doubt = np.isin(every, modes.pose[unstable & modes.is_passing])
        is_in_doubt |= unmodelled | ~modes.is_known_passing
        passing = is_pending & poses.qd.any(axis=1) & is_in_doubt
        return knock_failures(
            self._law, soft=soft, hard=hard, passing=passing, unmodelled=unmodelled
        )

    @property
    def _has_model(self) -> Array:
        """For each pose, whether its linear loops decide."""
        every = np.arange(len(self.poses.t))
        return np.isin(every, self.pose) & ~np.isin(every, self.pose[self._is_left_to_knocks])

    def _unstable_weak_modes(self) -> Array:
        """For each mode, whether it is weak and its loop is unstable."""
        weak = ~self._modes.strong & (not self.is_too_large)
        pose = self._modes.pose[weak]
        poles = _poles(self._around.around(self._modes.laws.rows(weak), pose), self._jobs)
        unstable = np.full(len(weak), False)
        unstable[weak] = abs(poles).max(axis=1) > self.threshold
        return unstable


class BatchStability(NamedTuple):
    """For each run: whether it fails `stability`, its least damping ratio, and 1 less its largest
    spectral radius. The last two are NaN if its law has no linear model."""

    fails: Array
    damping: Array
    decay: Array


def batch_stability(batch: Batch, jobs: int | None) -> BatchStability:
    """The runs are taken a few at a time, which bounds the memory."""
    runs = Runs.of(batch)
    size = math.ceil(_NUMBERS_AT_ONCE / _states(runs) ** 1.5) if runs.method.compiled else 1
    parts: list[tuple[Any, Any, Any]] = []
    for first in range(0, len(runs), size):
        part = runs.part(slice(first, first + size))
        try:
            found = Stability(part, jobs=jobs or cores())
        except InputError:  # A law in Python failed on the bench, so its run is not decided.
            unknown = np.full(len(part), np.nan)
            parts.append((np.full(len(part), True), unknown, unknown))
            continue
        fails = [fault is not None for fault in found.faults]
        parts.append(
            (fails, found.least_by_run(found.damping), found.least_by_run(1 - found.radius))
        )
    return BatchStability(*map(np.concatenate, zip(*parts, strict=True)))


def _states(runs: Runs) -> int:
    """About how many the closed loop has."""
    return len(runs.setup.arm.joint_names) * (runs.setup.delay_ticks + 8)


def _poles(loops: FrozenLoop, jobs: int) -> Array:
    if not len(loops.plant.A):
        return np.empty((0, 1), dtype=complex)
    matrices = loops.closed()
    if jobs == 1:
        return np.linalg.eigvals(matrices)
    with ThreadPoolExecutor(jobs) as pool:
        return np.concatenate(list(pool.map(np.linalg.eigvals, np.array_split(matrices, jobs))))


def _compliance(loops: FrozenLoop, rate: float) -> Array:
    """How far each joint goes under torques that grow by this share on each tick."""
    closed = loops.closed()
    B = loops.plant.B
    pushes = np.zeros((*closed.shape[:2], B.shape[2]))
    pushes[:, : B.shape[1]] = B
    states = np.linalg.solve((1 + rate) * np.eye(closed.shape[1]) - closed, pushes)
    return abs(states[:, : B.shape[2]]).max(axis=2)
