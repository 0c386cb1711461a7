"""A simulated arm under the real supervisor, with a log of what the arm itself does."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from armwright.runtime.commands import Command, Jog
from armwright.runtime.config import Config
from armwright.runtime.control_loop import Bench
from armwright.runtime.drivers.drivetrains import has_drivetrain
from armwright.runtime.drivers.simulated import SimulatedDriver, plant_of
from armwright.runtime.drivers.simulated_arm import Peaks, SimulatedArm
from armwright.runtime.gate.approaches import Surroundings
from armwright.runtime.gate.checks import Finding
from armwright.runtime.gate.criteria import STILL, Criterion
from armwright.runtime.gate.settings import USUAL_SHARES
from armwright.runtime.signals import Event, is_collision
from armwright.runtime.supervisor.resolved_rates import RateSolver
from armwright.runtime.supervisor.supervisor import Supervisor
from armwright.type_aliases import Array

AT_REST = 0.01
"""The fraction of its velocity limit below which a joint counts as stationary."""
_SETTLING_TIME = 0.25  # Seconds for which the arm must be still to have settled.
_HOLDING_TIME = 0.1  # The last seconds of that time, in which the drives only hold the arm.
_LONGEST_MOVE = 120.0
_LONGEST_RINGING = 3.0  # Seconds for which real drives may go on moving after their setpoint.
_CATCHING_UP = 0.3  # Seconds that real drives are given to reach their setpoint's speed.


class Log(NamedTuple):
    """The arm's true state, with a row for each tick.

    A stiff servo may make each tick's move at once, and be at rest again when the tick ends. So
    with a drivetrain, `qd` is the mean over the tick.

    Attributes:
        speed: The greatest within the tick.
        acceleration: Its magnitude over one tick. It is zero in the first row.
    """

    t: Array
    q: Array
    qd: Array
    speed: Array
    acceleration: Array


class GateTrial:
    """One trial of the gate: a bench that logs the simulated arm on every tick.

    Attributes:
        name: What the trial is, for the details of findings.
        marked_time: When the stop or the dropout that is being measured began.
        has_drivetrain: Whether the arm has real drives, motors or gears, and so may lag and ring.
        demand_at_rest: The most torque that each drive has asked for after its setpoint stopped
            and the arm had its time to settle.
    """

    def __init__(self, name: str, bench: Bench) -> None:
        self.name = name
        self.bench = bench
        self.config = bench.config
        self.marked_time = 0.0
        self.has_drivetrain = has_drivetrain(bench.config.arm)
        self._times: list[float] = []
        self._positions: list[Array] = []
        self._velocities: list[Array] = []
        self._final_velocities: list[Array] = []
        self._peaks: list[Peaks] = []
        self._events: list[Event] = []
        self._positions_before_the_log: list[Array] = [bench.driver.q]
        self.demand_at_rest = np.zeros(len(bench.driver.q))
        if self.has_drivetrain:
            self._take_up_the_load()
        self.tick(Jog())  # Take control.

    @property
    def q(self) -> Array:
        return self._positions[-1]

    @property
    def speeds(self) -> Array:
        """Each joint's speed, as a fraction of its limit."""
        return abs(self._velocities[-1]) / self.config.limits.velocity

    @property
    def leading_speeds(self) -> Array:
        """The `speeds` that show what the supervisor does: the setpoint's, if the drives lag it."""
        if not self.has_drivetrain:
            return self.speeds
        return abs(self.bench.driver.wanted_qd) / self.config.limits.velocity

    @property
    def time(self) -> float:
        return self.bench.time

    @property
    def was_rejected_for_collision(self) -> bool:
        """Whether any goal so far was rejected because two links would overlap there."""
        return any(is_collision(event) for event in self._events)

    def log(self) -> Log:
        velocities = np.array([self._velocities, self._final_velocities])
        changes = np.diff(velocities, axis=1, prepend=velocities[:, :1])
        return Log(
            t=np.array(self._times),
            q=np.array(self._positions),
            qd=velocities[0],
            speed=np.array([peaks.speed for peaks in self._peaks]),
            acceleration=abs(changes).max(axis=0) / self.config.period,
        )

    def path(self) -> Array:
        """Return every position so far. Unlike the log, it has the sag of drives just enabled."""
        return np.array([*self._positions_before_the_log, *self._positions])

    def moving_times(self) -> Array:
        """Return the end of each tick in which a joint was not at rest. NaN counts as moving."""
        log = self.log()
        return log.t[~(log.speed <= AT_REST * self.config.limits.velocity).all(axis=1)]

    def event_texts(self, *kinds: str) -> list[str]:
        """Return the text of each event of these kinds so far."""
        return [event.text for event in self._events if event.kind in kinds]

    def tick(self, *commands: Command) -> None:
        driver = self.bench.driver
        before = driver.q
        self._events += self.bench.tick(*commands).events
        self._times.append(self.bench.time)
        self._positions.append(driver.q)
        mean_velocity = (driver.q - before) / self.config.period
        self._velocities.append(mean_velocity if self.has_drivetrain else driver.qd)
        self._final_velocities.append(driver.qd)
        self._peaks.append(driver.take_peaks())

    def run(
        self, seconds: float, *commands: Command, until: Callable[[], bool] | None = None
    ) -> bool:
        """Stream commands for a time, or `until` a condition. Return whether that was met."""
        for _ in range(round(seconds / self.config.period)):
            self.tick(*commands)
            if until and until():
                return True
        return False

    def settle(self, command: Command) -> bool:
        """Stream a command until the arm has settled, and return whether it did."""
        if self.has_drivetrain:
            has_settled = self._settle_on_real_drives(command)
            latest = self._peaks[-math.ceil(_HOLDING_TIME / self.config.period) :]
            demands = [peaks.demand for peaks in latest]
            self.demand_at_rest = np.max([self.demand_at_rest, *demands], axis=0)
            return has_settled
        last_moving_time = self.time

        def is_still() -> bool:
            nonlocal last_moving_time
            if self.speeds.max() > AT_REST / 10:
                last_moving_time = self.time
            return self.time - last_moving_time > _SETTLING_TIME + self.config.driver.delay

        return self.run(_LONGEST_MOVE, command, until=is_still)

    def travel_during(self, seconds: float, command: Command) -> float:
        """Stream a command for a time, and return the largest displacement of any joint."""
        start = self.q
        first_tick = len(self._positions)
        self.run(seconds, command)
        return float(abs(self.log().q[first_tick:] - start).max())

    def _take_up_the_load(self) -> None:
        """Wait while drives that have just been enabled sag, and leave that out of the log."""
        self.tick()
        self._settle_on_real_drives()
        self._positions_before_the_log += self._positions
        for series in (self._times, self._positions, self._velocities, self._final_velocities):
            series.clear()
        self._peaks.clear()

    def _settle_on_real_drives(self, *commands: Command) -> bool:
        """They may dither for ever, so they are judged by how far the arm moves, not how fast."""
        allowed = np.minimum(STILL, AT_REST * _SETTLING_TIME * self.config.limits.velocity)
        waiting_time = _SETTLING_TIME + self.config.driver.delay
        resting_q = self.q
        last_moving_time = self.time
        last_commanded_time = self.time
        for _ in range(round(_LONGEST_MOVE / self.config.period)):
            self.tick(*commands)
            is_commanded = self.leading_speeds.max() > AT_REST / 10
            if is_commanded:
                last_commanded_time = self.time
            if is_commanded or not (abs(self.q - resting_q) < allowed).all():
                resting_q = self.q
                last_moving_time = self.time
            if self.time - last_moving_time > waiting_time:
                return True
            if self.time - last_commanded_time > _LONGEST_RINGING:
                break
        return False


@dataclass
class GateRig:
    """Makes the trials on one simulated driver, and judges what they measure.

    Attributes:
        supervisor: One that knows of no obstacles, so that none can cut a run-up short.
        engine: "sim" or "mujoco".
        criteria: Each check's criterion, by its name.
        guarded_supervisor: One that keeps clear of the obstacles, if there are any.
        surroundings: The obstacles and the runs at them, or None if there are none.
        trials: Every trial so far.
        judged_trials: The trials whose whole log must keep the limits.
        featured: The trials that the report plots: "poses", "estop", "watchdog" and "obstacle".
    """

    config: Config
    supervisor: Supervisor
    engine: str
    criteria: dict[str, Criterion]
    guarded_supervisor: Supervisor | None = None
    surroundings: Surroundings | None = None
    trials: list[GateTrial] = field(default_factory=list)
    judged_trials: list[GateTrial] = field(default_factory=list)
    featured: dict[str, GateTrial] = field(default_factory=dict)

    def judge(
        self, check: str, value: float, detail: str, *, is_otherwise_ok: bool = True
    ) -> dict[str, Finding]:
        """Return a check's finding under its name. It passes only if the value meets the limit."""
        passed = is_otherwise_ok and self.criteria[check].is_met(value)
        return {check: Finding(float(value), passed, detail)}

    def judge_overshoot(
        self, check: str, share: float, detail: str, own_shares: Array
    ) -> dict[str, Finding]:
        """Judge a share of the file's limits, with each joint's peak share of the arm's own.

        Whatever the file allows, the arm's own limits get only the usual allowance.
        """
        joint = int(np.argmax(own_shares))
        if self.criteria[check].is_met(share) and own_shares[joint] > USUAL_SHARES[check] + 1e-6:
            name = self.config.arm.joint_names[joint]
            detail = f"'{name}' passes its limit in the arm's own file; narrow it under `limits`"
            if check != "joint_range":
                detail += f", since it reaches {100 * own_shares[joint]:.0f} % of the arm's own"
            return self.judge(check, share, detail, is_otherwise_ok=False)
        return self.judge(check, share, detail)

    def trial(self, name: str, start: Array | None = None, *, is_judged: bool = True) -> GateTrial:
        """Return a new trial in free space, at rest at `start` or at the script's first pose."""
        return self._trial(name, start, self.supervisor, is_judged=is_judged)

    def trial_among_obstacles(
        self, name: str, start: Array | None = None, *, is_judged: bool = False
    ) -> GateTrial:
        """Return a new trial in which the supervisor keeps clear of any obstacles."""
        supervisor = self.guarded_supervisor or self.supervisor
        return self._trial(name, start, supervisor, is_judged=is_judged)

    def _trial(
        self, name: str, start: Array | None, supervisor: Supervisor, *, is_judged: bool
    ) -> GateTrial:
        start = self.config.gate.start if start is None else start
        driver = SimulatedDriver(self.config, self._plant.at(start))
        trial = GateTrial(name, Bench(self.config, driver, supervisor))
        self.trials.append(trial)
        if is_judged:
            self.judged_trials.append(trial)
        return trial

    def trial_at_speed(
        self, name: str, joint: int, *, fraction: float, is_judged: bool = True
    ) -> tuple[GateTrial, Jog]:
        """Return a new trial with one joint moving, and the jog that keeps it so.

        The joint is at that fraction of its velocity limit, or as fast as its range allows.
        """
        velocity = self.config.limits.velocity
        name = f"{name} of {self.config.arm.joint_names[joint]}"
        trial = self.trial(name, self.run_up_starts[joint], is_judged=is_judged)
        jog = Jog(fraction * velocity * np.eye(len(velocity))[joint])
        fastest = 0.0

        def is_at_speed_or_slowing() -> bool:
            nonlocal fastest
            speed = trial.leading_speeds[joint]
            fastest = max(fastest, speed)
            return bool(speed > 0.995 * fraction or speed < 0.9 * fastest - AT_REST)

        def has_caught_up_or_must_brake() -> bool:
            must_brake = trial.leading_speeds[joint] < 0.995 * fastest
            return bool(must_brake or trial.speeds[joint] > 0.995 * fraction)

        trial.run(2, jog, until=is_at_speed_or_slowing)
        if trial.has_drivetrain and not has_caught_up_or_must_brake():
            trial.run(_CATCHING_UP, jog, until=has_caught_up_or_must_brake)
        return trial, jog

    def is_clear(self, poses: Array) -> Array:
        """Return whether each pose keeps the clearance. A pose that can't be checked passes."""
        distance = self.config.arm.clearance(poses).distance
        return np.logical_not(distance < (self.config.limits.clearance or 0))

    def is_clear_of_obstacles(self, poses: Array) -> bool:
        """Return whether all of the poses keep their distance from the obstacles."""
        if self.surroundings is None:
            return True
        limit = self.config.limits.obstacle_clearance
        return all(self.surroundings.sweep.distances(q, 2 * limit).min() >= limit for q in poses)

    @functools.cached_property
    def resolver(self) -> RateSolver:
        return RateSolver(self.config.arm)

    @functools.cached_property
    def run_up_starts(self) -> list[Array]:
        """For each joint, the start that gives it the longest free travel in the positive sense."""
        start = self.config.gate.start
        limits = self.config.limits
        starts = []
        for joint, unit in enumerate(np.eye(len(start))):
            velocity = limits.velocity[joint]
            length = 4 * velocity * self.config.safety.stop_time + velocity
            lower, upper = limits.range[joint].clip(start[joint] - length, start[joint] + length)
            poses = start + np.outer(np.linspace(lower, upper, 101) - start[joint], unit)
            blocked = [-1, *np.flatnonzero(~self.is_clear(poses)), len(poses)]
            before_longest_run = blocked[int(np.diff(blocked).argmax())]
            second_of_the_run = poses[min(before_longest_run + 2, len(poses) - 1)]
            starts.append(second_of_the_run if self.is_clear(second_of_the_run) else start)
        return starts

    @functools.cached_property
    def _plant(self) -> SimulatedArm:
        return plant_of(self.config, self.engine)
