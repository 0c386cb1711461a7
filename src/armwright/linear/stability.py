"""Whether the loop of a run is stable, for any law and for many runs at once.

The eigenvalues of the linear loop decide. A law that is not smooth, or that has no linear model,
must also pass an impulse test in simulation. So must a loop with a user's drive.
"""

from __future__ import annotations

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from armwright.description.drivetrain import Stepper
from armwright.linear.drive_faults import blame_for_instability
from armwright.linear.frequency import MAX_STABLE_RADIUS
from armwright.linear.impulse_verdict import Failure, impulse_failures
from armwright.linear.poses import analysed_poses
from armwright.linear.stiffest_surface import ContactLoops, softer_surface_that_chatters
from armwright.simulation import Fault
from armwright.simulation.job_steps import with_its_step
from armwright.simulation.linearization.linear_plant import linearize_plant
from armwright.simulation.linearization.measured_law import MeasuredLaw
from armwright.simulation.linearization.runs import Runs
from armwright.simulation.linearization.systems import FrozenLoop
from armwright.simulation.linearization.traced_law import TracedLaw
from armwright.simulation.parts import own_drives
from armwright.type_aliases import Array

MAX_STATES = 1200
"""A loop with more states than this is not analysed by its eigenvalues."""

_MAX_MEASURED_RADIUS = 1 + 1e-6  # A measured model puts an integrator's pole near 1, and not on it.
_SLOW_GROWTH = 1e-6  # This and the next are relative growth rates of a torque, per tick.
_SLOWER_GROWTH = 1e-7
# A joint drifts if its compliance to the slower torque is this many times larger.
_DRIFT_FACTOR = 3.0
_INTEGRATOR_POLE = 0.99  # A law's pole that is nearer to 1 than this counts as an integrator.
_FAST_POLE = 0.3  # A smaller pole dies out within a few ticks, and counts as fully damped.
_STATIC_RATE = 1e-6  # For each tick. A slower pole is an integrator, which has no damping ratio.
_SAME_REGION = 0.5  # Poses within this many rad or m are alike on softer surfaces.
_USUAL_STATES_PER_JOINT = 8  # Without those of the delay.


class Stability:
    """The stability analysis of some runs, each frozen at its poses.

    Args:
        runs: The runs.
        times: The times of the poses, or None to choose the most informative.
        jobs: How many threads find eigenvalues.

    Attributes:
        poses: The poses of all the runs. Their `run` is a row of `AnalysedPoses.rows`.
        in_contact: For each pose, whether a surface's spring is in the loop.
        pose_order: The place of each pose in time, or among the given times.
        is_too_large: Whether the loop has over MAX_STATES states, so that `loops` is empty.
        loops: A stack with one loop for each dominant mode of the law at each pose.
        pose: For each loop, its row of `poses`.
        poles: For each loop, its eigenvalues.
        radius: For each loop, its spectral radius.
        threshold: The largest spectral radius that counts as stable.
    """

    def __init__(self, runs: Runs, times: Array | None = None, jobs: int = 1) -> None:
        analysed = analysed_poses(runs, times)
        self._run_count = len(runs)
        self._run_of_row = analysed.run_of_row
        self._stiffnesses = analysed.stiffnesses
        self._contact_kinds = (analysed.stiffnesses > 0) * (1 + analysed.slides)
        self._is_probed = analysed.is_probed
        self.poses = analysed.poses
        self.pose_order = analysed.order
        self.in_contact = np.asarray(analysed.stiffnesses.any(axis=1))
        runs = analysed.rows
        self._runs = runs
        self._jobs = jobs
        self._plant = linearize_plant(runs.idealised(), self.poses)
        law_class = TracedLaw if runs.method.compiled else MeasuredLaw
        self._law = law_class(runs, self.poses, self._plant)
        self._modes = self._law.modes
        self.threshold = MAX_STABLE_RADIUS if self._law.is_exact else _MAX_MEASURED_RADIUS
        self.is_too_large = approximate_states(runs) > MAX_STATES
        is_judged = self._modes.is_dominant & (not self.is_too_large)
        self.pose = self._modes.pose[is_judged]
        self._error = self._modes.error[is_judged]
        self.loops = self._loops_of(is_judged)
        self.poles = _poles(self.loops, jobs)
        self.radius = abs(self.poles).max(axis=1)

    @property
    def has_models(self) -> bool:
        """Whether the loop is linear at every pose, as margins need."""
        return bool(self._has_model.all())

    @property
    def nonlinear_part(self) -> str:
        """The words for what keeps the loop from having models."""
        return "a drive" if self._plant.has_relay_drive.any() else "the law"

    @functools.cached_property
    def damping(self) -> Array:
        """The least damping ratio of each loop's poles.

        It falls steadily toward an instability, while the spectral radius stays at that of the
        slowest pole.
        """
        poles = np.where(abs(self.poles) > _FAST_POLE, self.poles, _FAST_POLE)
        rates = np.log(poles.astype(complex))
        ratios = -rates.real / np.maximum(abs(rates), _STATIC_RATE)
        return np.where(abs(rates) > _STATIC_RATE, ratios, 1.0).min(axis=1)

    @functools.cached_property
    def drifting_joint(self) -> Array:
        """For each loop, a joint that a steady torque would push away without end, or else -1.

        Such a loop has a pole at 1. So has one with two integrators side by side, which does not
        drift.
        """
        joints = np.full(len(self.pose), -1)
        suspects = np.flatnonzero((abs(self.poles - 1) < 10 * _SLOW_GROWTH).any(axis=1))
        if len(suspects):
            loops = self.loops.rows(suspects)
            slow = _compliance(loops, _SLOW_GROWTH)
            slower = _compliance(loops, _SLOWER_GROWTH)
            drifts = slower.max(axis=1) > _DRIFT_FACTOR * slow.max(axis=1)
            joints[suspects] = np.where(drifts, slower.argmax(axis=1), -1)
        return joints

    @property
    def is_sound(self) -> Array:
        """For each loop, whether it is stable, holds every joint, and is not past its limit."""
        return self._is_stable & np.isinf(self._softer_chatter)

    @property
    def _is_stable(self) -> Array:
        return (self.radius <= self.threshold) & (self.drifting_joint < 0)

    @functools.cached_property
    def _softer_chatter(self) -> Array:
        """For each loop, the stiffness of a softer surface on which it chatters, or infinity.

        Runs with an unstable loop are left out. Of loops that are alike, the least damped is tried.
        No pose on the move is like another, since flutter depends on the direction of sliding.
        """
        found = np.full(len(self.pose), np.inf)
        run = self._run_of_row[self.poses.run[self.pose]]
        fails_anyway = np.isin(run, run[~self._is_stable & ~self._is_left_to_impulse_tests])
        loops = np.flatnonzero(self.in_contact[self.pose] & self._is_stable & ~fails_anyway)
        if len(loops):
            loops = loops[np.argsort(self.damping[loops], kind="stable")]
            pose = self.pose[loops]
            region = np.rint(self.poses.q[pose] / _SAME_REGION)
            on_the_move = np.where(self.poses.qd[pose].any(axis=1), pose, -1)
            probe = np.where(self._is_probed[pose], pose, -1)
            kind = self._contact_kinds[pose]
            kinds = np.column_stack([run[loops], kind, region, on_the_move, probe])
            loops = loops[np.unique(kinds, axis=0, return_index=True)[1]]
            found[loops] = softer_surface_that_chatters(self._contact_loops(loops))
        return found

    @functools.cached_property
    def faults(self) -> list[Fault | None]:
        """For each run, why its stability is not established, or None if it is."""
        faults: list[Fault | None] = [None] * len(self._runs)
        unsound = np.flatnonzero(~self.is_sound & ~self._is_left_to_impulse_tests)
        for loop in sorted(unsound, key=lambda loop: -self.radius[loop]):
            run = self.poses.run[self.pose[loop]]
            if faults[run] is None:
                faults[run] = self._linear_fault(int(loop))
        is_pending = np.array([fault is None for fault in faults])[self.poses.run]
        for pose, failure in sorted(self._impulse_failures(is_pending).items()):
            run = self.poses.run[pose]
            if faults[run] is None:
                faults[run] = self._impulse_fault(pose, failure)
        # A fault in free space comes before one in contact, and then the earliest does.
        in_contact = np.isin(np.arange(len(faults)), self.poses.run[self.in_contact])
        found = [(in_contact[row], fault.time, row) for row, fault in enumerate(faults) if fault]
        by_run: list[Fault | None] = [None] * self._run_count
        for _, _, row in sorted(found, reverse=True):
            by_run[self._run_of_row[row]] = faults[row]
        return [fault and with_its_step(fault, self._runs.setup) for fault in by_run]

    @property
    def contact_loops(self) -> ContactLoops | None:
        """The pieces of the loops in contact, or None if there are none."""
        chosen = np.flatnonzero(self.in_contact[self.pose])
        return self._contact_loops(chosen) if len(chosen) else None

    def least_by_run(self, values: Array) -> Array:
        """Return each run's least of a value for each loop, or NaN if the run has no loop."""
        least = np.full(self._run_count, np.nan)
        np.fmin.at(least, self._run_of_row[self.poses.run[self.pose]], values)
        return least

    def _contact_loops(self, chosen: Array) -> ContactLoops:
        """Return the pieces of some of the `loops`, which are in contact."""
        pose = self.pose[chosen]
        return ContactLoops(
            runs=self._runs.idealised(),
            poses=self.poses.rows(pose),
            laws=self._modes.laws.rows(np.flatnonzero(self._modes.is_dominant)[chosen]),
            stiffness=self._stiffnesses[pose].max(axis=1),
            surface=self._stiffnesses[pose].argmax(axis=1),
        )

    def _loops_of(self, is_chosen: Array) -> FrozenLoop:
        """Return the loops that some of the law's modes form."""
        modes = self._modes
        return self._plant.close_loop(modes.laws.rows(is_chosen), modes.pose[is_chosen])

    @functools.cached_property
    def _is_left_to_impulse_tests(self) -> Array:
        """For each loop, whether it lacks only stiffness, which a relay could supply.

        The linear model does not show a relay. But no relay stabilises a growing oscillation, or an
        integrator of the wrong sign.
        """
        has_relay = self._modes.is_relay | self._plant.has_relay_drive
        lacks_stiffness = ~self._is_stable & has_relay[self.pose]
        for loop in np.flatnonzero(lacks_stiffness & (self.radius > _MAX_MEASURED_RADIUS)):
            poles = self.poles[loop]
            oscillates = (poles[abs(poles) > _MAX_MEASURED_RADIUS].imag != 0).any()
            controller_poles = np.linalg.eigvals(self.loops.controller.A[loop])
            has_no_integrator = (abs(controller_poles) < _INTEGRATOR_POLE).all()
            lacks_stiffness[loop] = not oscillates and has_no_integrator
        return lacks_stiffness

    @property
    def _has_model(self) -> Array:
        """For each pose, whether its linear loops determine the verdict."""
        is_left_to_tests = self._is_among(self.pose[self._is_left_to_impulse_tests])
        return self._is_among(self.pose) & ~is_left_to_tests

    def _is_among(self, poses: Array) -> Array:
        """Return, for each pose, whether its index is one of these."""
        return np.isin(np.arange(len(self.poses.t)), poses)

    def _linear_fault(self, loop: int) -> Fault:
        """Return the fault of a loop that is unstable, lets a joint drift, or is past its limit."""
        time = float(self.poses.t[self.pose[loop]])
        setup = self._runs.setup
        touched = self._touched(self.pose[loop])
        if self._is_stable[loop]:
            reason = (
                f"the linear loop{touched} is past its limit, and would chatter once the tip "
                f"bounced (it is unstable at {self._softer_chatter[loop]:.3g} N/m) in the pose"
            )
            return Fault("stability", reason, None, time)
        drifting = self.drifting_joint[loop]
        if drifting >= 0 and self.radius[loop] <= _MAX_MEASURED_RADIUS:
            joint = setup.arm.joint_names[drifting]
            reason = f"the loop is open: no feedback holds the position of '{joint}'"
            if setup.output == "velocity":
                reason += " (feed it back in the law, or give the drive an integral_time)"
            elif isinstance(setup.true_joints()[drifting].drive, Stepper):
                reason += " (its load is over its stepper's holding_torque)"
            return Fault("stability", f"{reason}{touched} in the pose", joint, time)
        subject = "linear loop" if self._law.is_exact else "loop, measured from outside,"
        details = f"spectral radius {self.radius[loop]:.6g}"
        blamed = None
        if setup.output != "torque" and not touched:
            subject, advice, blamed = blame_for_instability(
                setup, self.loops.rows(loop), self.threshold
            )
            details += f"; {advice}"
        reason = f"the {subject} is unstable{touched} ({details})"
        if self._law.is_exact and self._error[loop] and blamed is None:
            reason += f" with the gains that the law has at an error of {self._error[loop]:g},"
        return Fault("stability", f"{reason} in the pose", blamed, time)

    def _impulse_fault(self, pose: int, failure: Failure) -> Fault:
        """Return the fault of a failed test, or that of the linear loop which it confirms."""
        unsound = np.flatnonzero((self.pose == pose) & ~self.is_sound)
        if len(unsound) and failure.shows_instability:
            return self._linear_fault(int(unsound[-1]))
        reason = failure.reason + self._touched(pose)
        return Fault("stability", reason, None, float(self.poses.t[pose]))

    def _touched(self, pose: int) -> str:
        """Return words such as " in contact with 'panel'", or none for a pose in free space."""
        pairs = zip(self._runs.setup.surfaces, self._stiffnesses[pose], strict=True)
        names = [f"'{surface.name}'" for surface, stiffness in pairs if stiffness]
        return f" in contact with {' and '.join(names)}" if names else ""

    def _impulse_failures(self, is_pending: Array) -> dict[int, Failure]:
        """Run the impulse tests that are needed at the poses whose runs have no fault yet."""
        poses = self.poses
        modes = self._modes
        if self._law.is_exact:
            has_several_modes = np.bincount(modes.pose, minlength=len(poses.t)) > 1
            may_hide_more = has_several_modes | (not self._law.is_smooth)
        else:  # A law in Python is tested at rest only where its run ends, since that is slow.
            may_hide_more = np.diff(poses.run, append=-1) != 0
        may_hide_more |= bool(own_drives(self._runs.setup))
        unmodelled = ~self._has_model
        soft = is_pending & (unmodelled | may_hide_more)
        # A hard impulse may drive a stable loop into one of the law's own limits, such as a slew
        # rate. So a hard impulse is given only if the law has no model, or has an unstable mode.
        is_unstable = self._unstable_weaker_modes()
        hard = soft & (unmodelled | self._is_among(modes.pose[is_unstable]))
        if not (self._law.is_exact and self._law.is_smooth):
            # A probe repeats a pose, which gets this impulse with the force that the law reads.
            soft &= hard | ~self._is_probed
        # The law at rest may never have the gains of a mode that was found on the move.
        is_in_doubt = self._is_among(modes.pose[is_unstable & modes.is_moving])
        is_in_doubt |= unmodelled | ~modes.has_moving_model
        moving = is_pending & poses.qd.any(axis=1) & is_in_doubt
        return impulse_failures(
            self._law,
            soft=soft,
            hard=hard,
            moving=moving,
            unmodelled=unmodelled,
            in_contact=self.in_contact,
            nonlinear_part=self.nonlinear_part,
        )

    def _unstable_weaker_modes(self) -> Array:
        """Return, for each mode, whether it is not dominant and its loop is unstable."""
        is_weaker = ~self._modes.is_dominant & (not self.is_too_large)
        poles = _poles(self._loops_of(is_weaker), self._jobs)
        is_unstable = np.full(len(is_weaker), False)
        is_unstable[is_weaker] = abs(poles).max(axis=1) > self.threshold
        return is_unstable


def approximate_states(runs: Runs) -> int:
    """Return about how many states the closed loop has."""
    return len(runs.setup.arm.joint_names) * (runs.setup.delay_ticks + _USUAL_STATES_PER_JOINT)


def _poles(loops: FrozenLoop, jobs: int) -> Array:
    """Return the closed-loop poles of a stack, in a row for each loop."""
    if not len(loops.plant.A):
        return np.empty((0, 1), dtype=complex)
    matrices = loops.closed()
    if jobs == 1:
        return np.linalg.eigvals(matrices)
    with ThreadPoolExecutor(jobs) as pool:
        return np.concatenate(list(pool.map(np.linalg.eigvals, np.array_split(matrices, jobs))))


def _compliance(loops: FrozenLoop, growth: float) -> Array:
    """Return each joint's deflection under unit torques that grow by this fraction per tick."""
    closed = loops.closed()
    count, size, _ = closed.shape
    _, plant_states, n = loops.plant.B.shape
    pushes = np.zeros((count, size, n))
    pushes[:, :plant_states] = loops.plant.B if loops.disturbance is None else loops.disturbance
    states = np.linalg.solve((1 + growth) * np.eye(size) - closed, pushes)
    positions = states[:, :n]
    return abs(positions).max(axis=2)
