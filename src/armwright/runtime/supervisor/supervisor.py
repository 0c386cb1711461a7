"""One tick of the supervisor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.errors import InputError
from armwright.runtime.commands import Message
from armwright.runtime.config import Config
from armwright.runtime.limits import gripper_mask
from armwright.runtime.signals import Feedback, Setpoint, Status
from armwright.runtime.supervisor.aims import Aim, AimReader
from armwright.runtime.supervisor.arbiter import Arbiter
from armwright.runtime.supervisor.dropouts import HISTORY_LENGTH, Dropouts
from armwright.runtime.supervisor.jumps import JumpDetector
from armwright.runtime.supervisor.latch import ESTOP_CAUSES, Latch
from armwright.runtime.supervisor.limiter import Limiter, WantedMotion
from armwright.runtime.supervisor.next_velocity import FAR
from armwright.runtime.supervisor.sag import note_the_sag, restart_pose
from armwright.runtime.supervisor.servo import Servo
from armwright.runtime.supervisor.state import State
from armwright.type_aliases import Array

_LEAST_JITTER = 0.001  # In seconds.
_AT_THE_GOAL = 1e-7  # In rad or m.


class Step(NamedTuple):
    """What one tick of the supervisor gives.

    Attributes:
        state: What to pass to the next step.
        status: The tick's status, with the setpoint to write to the driver.
        must_reset: Whether to enable the driver before writing to it.
    """

    state: State
    status: Status
    must_reset: bool


class Supervisor:
    """The rules between inputs and a driver, as a pure step: it reads no clock and no device.

    `Teleop` and `Bench` each run one. Call it yourself to put it in a loop of your own.

    Args:
        config: The configuration, from `load_config`.

    Example:
        >>> import numpy as np
        >>> from armwright.runtime import Feedback, Jog, Supervisor, load_config
        >>> config = load_config()
        >>> supervisor = Supervisor(config)
        >>> q = config.arm.poses["home"]
        >>> state = supervisor.start(0.0, Feedback(0.0, q, np.zeros(7)))
        >>> feedback = Feedback(0.01, q, np.zeros(7))
        >>> state, status, must_reset = supervisor.step(state, 0.01, feedback, [("panel", Jog())])
        >>> status.state, status.holder
        ('holding', 'panel')
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._period = config.period
        self._limiter = Limiter(config)
        self._latch = Latch(config)
        if "end_effector" in config.modes.enabled:
            self._servo = Servo(config)
        self._arbiter = Arbiter(config, AimReader(config, self._limiter))
        self._dropouts = Dropouts(config, self._limiter)
        self._jumps = JumpDetector(config)
        # Setpoints stay evenly spaced despite timing jitter too small to affect the drives.
        self._jitter = min(config.period / 2, max(config.driver.delay, _LEAST_JITTER))
        self._arm_joints = 1.0 - gripper_mask(config.arm, config.gripper)  # The gripper has 0.
        self._endless_travel = np.full(len(self._arm_joints), FAR)

    def start(self, now: float, feedback: Feedback | None) -> State:
        """Begin by holding the arm where it is.

        Args:
            now: The time in seconds, on any clock that the driver shares.
            feedback: The driver's first reading.

        Returns:
            The state to pass to the first step.

        Raises:
            InputError: The reading is None, or lacks a finite value for some joint.
        """
        if feedback is None or not self._latch.is_valid(feedback):
            raise InputError("gives no valid feedback", "Check its cables.", key="driver")
        q = np.array(feedback.q, dtype=np.float64)
        return State(
            setpoint=self._limiter.brake(now - self._period, q, 0 * q),
            feedback=feedback,
            previous_feedback=feedback,
            mode=self._config.modes.enabled[0],
            floors=self._limiter.floors_at(q),
        )

    def step(
        self, state: State, now: float, feedback: Feedback | None, messages: Sequence[Message] = ()
    ) -> Step:
        """Run one tick. Call it once every `config.period`.

        Args:
            state: What `start` or the last step gave. It is not changed.
            now: The time in seconds.
            feedback: The driver's latest reading, or None.
            messages: The pairs of an input's name and a command that came since the last step.

        Returns:
            The next `state`, the tick's `status`, and `must_reset`. Write `status.setpoint` to
            the driver, and enable the driver first if `must_reset` is true.
        """
        state = state.copy()
        now = float(now)
        due = state.setpoint.time + self._period
        time = due if now < due + self._jitter else now
        q, qd = self._observe(state, time, feedback, is_late=time > due)
        if any(qd.tolist()):
            state.last_moving_time = time
        active_causes = self._latch.watch(state, now, messages, q)
        must_reset = self._latch.clear(state, now, messages, active_causes)
        if must_reset:  # A joint without power may still be drifting.
            q = self._restart_pose(state, q)
            qd = self._latch.drift(state.feedback)
            self._restart_from(state, time, q, qd)
        elif state.must_give_way and not qd.any() and self._latch.is_steady(state):
            q = np.where(self._arm_joints, self._restart_pose(state, q), q)  # A grip is kept.
            self._restart_from(state, time, q, qd)
        self._arbiter.receive(state, now, messages, q)
        limits: tuple[str, ...] = ()
        if now > due - self._period / 2:  # A tick that comes too early keeps the last setpoint.
            limits = self._advance(state, time, q, qd)
        return Step(state, self._status(state, now, limits), must_reset)

    def _restart_pose(self, state: State, q: Array) -> Array:
        """Return the position from which the setpoint, now at q, restarts."""
        measured = np.array(state.feedback.q, dtype=np.float64)
        guard = self._limiter.obstacle_guard
        if guard is None or state.sag is None:
            return measured
        return restart_pose(guard, measured, q, self._arm_joints * state.sag)

    def _restart_from(self, state: State, time: float, q: Array, qd: Array) -> None:
        """Restart the setpoint from the arm's measured state (q, qd)."""
        state.setpoint = self._limiter.brake(time - self._period, q, qd)
        state.floors = self._limiter.floors_at(q)
        state.must_give_way = False
        state.last_restart_time = time

    def _observe(
        self, state: State, time: float, feedback: Feedback | None, *, is_late: bool
    ) -> tuple[Array, Array]:
        """Process a reading, and return the position and velocity for the next setpoint's start."""
        q, qd, _ = state.setpoint.at(time)
        before = state.feedback
        if feedback is not None and self._latch.is_valid(feedback):
            state.feedback = feedback
        is_new = state.feedback.time > before.time
        gap = state.gap
        if gap is None and (is_late or not is_new):
            gap = self._dropouts.begin(state.previous_feedback, before, state.setpoint)
        if gap and is_late:
            gap = gap._replace(is_dropped=True)
        if gap and not is_new:
            state.gap = self._dropouts.extend(gap, time, qd, state.missed_tick_history)
            return q, qd

        earlier = state.previous_feedback
        # A reading is stamped with the time of its oldest value, so during a gap some joints may
        # have been updated under the old timestamp. Compare with the reading from before the gap.
        if gap:
            before = gap.last_reading
        state.previous_feedback = before
        state.gap = None
        state.missed_tick_history = (*state.missed_tick_history, gap.missed_ticks if gap else 0)[
            -HISTORY_LENGTH:
        ]
        had_jumped = state.jump is not None
        planned_speed = gap.peak_speed if gap else qd
        state.jump = self._jumps.update(state.jump, earlier, before, state.feedback, planned_speed)
        if gap is None or not gap.is_dropped or state.jump or had_jumped:
            return q, qd
        resumed = self._dropouts.resume_from(gap, time, state.feedback, q, qd, floors=state.floors)
        if resumed:
            q, qd = resumed
            state.setpoint = self._limiter.brake(time, q, qd)
        return q, qd

    def _advance(self, state: State, time: float, q: Array, qd: Array) -> tuple[str, ...]:
        """Make the next setpoint from (q, qd), and return the limits that slow it."""
        tracking_errors = self._tracking_errors(state, time, q, qd)
        wanted = None
        limits: tuple[str, ...] = ()
        if state.holder and state.aim:
            if state.gap and state.gap.is_dropped:
                limits = ("feedback: overdue",)
            else:
                wanted, limits = self._wanted_motion(state, state.aim, q, qd)
        if wanted is None or not any(wanted.direction.tolist()):
            state.setpoint = self._limiter.brake(time, q, qd)
            state.kept_direction = not qd.any()
            return limits
        state.floors = self._limiter.raised(state.floors, q, qd)
        motion = self._limiter.limit(time, q, qd, wanted, state.floors, tracking_errors)
        state.setpoint = motion.setpoint
        state.kept_direction = motion.kept_direction
        return limits + motion.limits

    def _tracking_errors(self, state: State, time: float, q: Array, qd: Array) -> list[Array]:
        """Return the errors to allow for near obstacles: the present one, and the last at rest.

        A servo's lag hides its sag while it is lowered, and the sag returns as it stops.
        """
        if not self._limiter.obstacle_guard:
            return []
        error = self._dropouts.tracking_error(time, state.feedback, q, qd)
        note_the_sag(state, time, error)
        return [error] if state.sag is None or state.sag is error else [error, state.sag]

    def _wanted_motion(
        self, state: State, aim: Aim, q: Array, qd: Array
    ) -> tuple[WantedMotion, tuple[str, ...]]:
        """Return the joint motion for an aim, and the active limits on the tool's motion."""
        velocity = aim.velocity
        travel = self._endless_travel
        has_goal = bool(aim.goal_key)
        if has_goal and (aim.pose is None or aim.has_gripper_goal):
            to_goal = np.nan_to_num(aim.goal - q - qd * (self._period / 2))
            to_goal[abs(to_goal) < _AT_THE_GOAL] = 0
            velocity = aim.speed * np.sign(to_goal) * self._config.limits.velocity
            travel = abs(to_goal)
        if aim.twist is not None:
            servoed, state.course = self._servo.along(
                q,
                qd,
                aim.twist,
                aim.in_tool_frame,
                state.course,
                kept_direction=state.kept_direction,
            )
        elif aim.pose is not None:
            servoed = self._servo.toward(q, qd, aim.pose, aim.has_rotation)
            state.course = None
        else:
            state.course = None
            if has_goal:
                return self._line_to_goal(to_goal, velocity, travel, aim.speed), ()
            none_coupled = 0 * velocity
            return WantedMotion(velocity, none_coupled, travel), ()
        direction = servoed.direction + velocity  # The gripper does not move the tool.
        wanted = WantedMotion(
            direction, self._arm_joints, travel, servoed.scale, servoed.stop_after
        )
        return wanted, servoed.limits

    def _line_to_goal(
        self, to_goal: Array, velocity: Array, travel: Array, speed: float
    ) -> WantedMotion:
        """Return a straight line in joint space. The gripper goes at its own `velocity`."""
        direction = np.where(self._arm_joints, to_goal, velocity)
        scale = math.inf
        if speed < 1:
            shortest_time = (self._arm_joints * travel / self._config.limits.velocity).max()
            if shortest_time:
                scale = speed / shortest_time
        return WantedMotion(direction, self._arm_joints, travel, scale, stop_after=1.0)

    def _status(self, state: State, now: float, limits: tuple[str, ...]) -> Status:
        setpoint: Setpoint = state.setpoint
        if state.latch:
            name = "estop" if any(cause.kind in ESTOP_CAUSES for cause in state.latch) else "fault"
        elif state.timed_out_holder:
            name = "watchdog"
        else:
            name = "moving" if setpoint.braking or any(setpoint.qd.tolist()) else "holding"
        return Status(
            time=now,
            state=name,
            mode=state.mode,
            holder=state.holder,
            q=state.feedback.q,
            qd=state.feedback.qd,
            setpoint=setpoint,
            limits=limits,
            errors=tuple([cause.text for cause in state.latch]),
            events=state.events,
        )
