"""One tick of the supervisor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.errors import InputError
from armwright.runtime.commands import Message
from armwright.runtime.config import Config
from armwright.runtime.signals import Feedback, Setpoint, Status
from armwright.runtime.supervisor.aims import Aim, Aims
from armwright.runtime.supervisor.control import Control
from armwright.runtime.supervisor.dropouts import REMEMBERED, Dropouts
from armwright.runtime.supervisor.jumps import Jumps
from armwright.runtime.supervisor.latch import ESTOPS, Latch
from armwright.runtime.supervisor.limiter import Limiter, Wanted
from armwright.runtime.supervisor.servo import Servo
from armwright.runtime.supervisor.state import State
from armwright.type_aliases import Array

_LEAST_JITTER = 0.001  # In seconds.


class Step(NamedTuple):
    """Pass `state` to the next step. With `must_reset`, enable the driver before writing to it."""

    state: State
    status: Status
    must_reset: bool


class Supervisor:
    """The rules between inputs and a driver, as a pure step: it reads no clock and no device."""

    def __init__(self, config: Config) -> None:
        self._config, self._period = config, config.period
        self._limiter, self._latch = Limiter(config), Latch(config)
        if "end_effector" in config.modes.enabled:
            self._servo = Servo(config)
        self._control = Control(config, Aims(config, self._limiter))
        self._dropouts = Dropouts(config, self._limiter)
        self._jumps = Jumps(config)
        # Setpoints stay evenly spaced through a jitter that the drives hardly notice.
        self._jitter = min(config.period / 2, max(config.driver.delay, _LEAST_JITTER))
        self._of_the_arm = 1.0 - config._is_gripper
        self._far = np.full(len(self._of_the_arm), 1e9)

    def start(self, now: float, feedback: Feedback | None) -> State:
        """Holding the arm where it is."""
        if feedback is None or not self._latch.is_valid(feedback):
            raise InputError("gives no valid feedback", "Check its cables.", key="driver")
        q = np.array(feedback.q, dtype=np.float64)
        hold = self._limiter.brake(now - self._period, q, 0 * q)
        return State(
            hold, feedback, feedback, self._config.modes.enabled[0], self._limiter.clearance(q)[0]
        )

    def step(
        self, state: State, now: float, feedback: Feedback | None, messages: Sequence[Message] = ()
    ) -> Step:
        """`messages` are the (input's name, command) pairs that came since the last step."""
        state = state.copy()
        now = float(now)
        due = state.setpoint.time + self._period
        time = due if now < due + self._jitter else now
        q, qd = self._observe(state, time, feedback, is_late=time > due)
        if any(qd.tolist()):
            state.moved = time
        active = self._latch.watch(state, now, messages, q)
        must_reset = self._latch.clear(state, now, messages, active)
        if must_reset or (state.is_lost and not qd.any() and self._latch.is_steady(state)):
            # Hold where the arm is, and not where it should be. A gripper keeps its grip.
            q = np.where(must_reset | (self._of_the_arm > 0), state.feedback.q, q)
            if must_reset:  # A joint without power may still be drifting.
                qd = self._latch.drift(state.feedback)
            state.setpoint = self._limiter.brake(time - self._period, q, qd)
            state.floor, state.is_lost = self._limiter.clearance(q)[0], False
        self._control.hear(state, now, messages, q)
        limits: tuple[str, ...] = ()
        if now > due - self._period / 2:
            limits = self._advance(state, time, q, qd)
        return Step(state, self._status(state, now, limits), must_reset)

    def _observe(
        self, state: State, time: float, feedback: Feedback | None, *, is_late: bool
    ) -> tuple[Array, Array]:
        """Take in a reading. Gives the position and velocity from which the setpoint goes on."""
        q, qd, _ = state.setpoint.at(time)
        before = state.feedback
        if feedback is not None and self._latch.is_valid(feedback):
            state.feedback = feedback
        is_new = state.feedback.time > before.time
        gap = state.gap
        if gap is None and (is_late or not is_new):
            gap = self._dropouts.begin(state.earlier, before, state.setpoint)
        if gap and is_late:
            gap = gap._replace(is_dropped=True)
        if gap and not is_new:
            state.gap = self._dropouts.extend(gap, time, qd, state.waits)
            return q, qd

        earlier = state.earlier
        if gap:  # Some joints' values may have changed meanwhile, under the time of the oldest.
            before = gap.before
        state.earlier = before
        state.gap = None
        state.waits = (*state.waits, gap.missed_ticks if gap else 0)[-REMEMBERED:]
        had_jumped = state.jump is not None
        planned_speed = gap.fastest if gap else qd
        state.jump = self._jumps.after(state.jump, earlier, before, state.feedback, planned_speed)
        if gap is None or not gap.is_dropped or state.jump or had_jumped:
            return q, qd
        if rejoined := self._dropouts.rejoined(gap, time, state.feedback, q, qd, state.floor):
            q, qd = rejoined
            state.setpoint = self._limiter.brake(time, q, qd)
        return q, qd

    def _advance(self, state: State, time: float, q: Array, qd: Array) -> tuple[str, ...]:
        wanted = None
        limits: tuple[str, ...] = ()
        if state.holder and state.aim:
            if state.gap and state.gap.is_dropped:
                limits = ("feedback: overdue",)
            else:
                wanted, limits = self._wanted(state, state.aim, q, qd)
        if wanted is None or not any(wanted.direction.tolist()):
            state.setpoint, state.is_following = self._limiter.brake(time, q, qd), not qd.any()
            return limits
        if state.floor < (self._config.limits.clearance or 0):
            state.floor = max(state.floor, self._limiter.clearance(q)[0])
        state.setpoint, held, state.is_following = self._limiter.limit(
            time, q, qd, wanted, state.floor
        )
        return limits + held

    def _wanted(
        self, state: State, aim: Aim, q: Array, qd: Array
    ) -> tuple[Wanted, tuple[str, ...]]:
        own, travel, has_goal = aim.velocity, self._far, bool(aim.key)
        if has_goal and (aim.pose is None or aim.has_grip):
            way = np.nan_to_num(aim.goal - q - qd * (self._period / 2))
            way[abs(way) < 1e-7] = 0
            own = aim.speed * np.sign(way) * self._config.limits.velocity
            travel = abs(way)
        if aim.twist is not None:
            found, state.course = self._servo.along(
                q, qd, aim.twist, aim.in_tool_frame, state.course, state.is_following
            )
        elif aim.pose is not None:
            found, state.course = self._servo.toward(q, qd, aim.pose, aim.has_rotation), None
        else:
            state.course = None
            if not has_goal:
                return Wanted(own, 0 * own, travel), ()
            direction = np.where(self._of_the_arm, way, own)
            scale = math.inf
            if aim.speed < 1:
                shortest = (self._of_the_arm * travel / self._config.limits.velocity).max()
                scale = aim.speed / shortest if shortest else math.inf
            return Wanted(direction, self._of_the_arm, travel, scale, 1.0), ()
        direction = found.direction + own  # The gripper does not move the tool.
        return Wanted(direction, self._of_the_arm, travel, found.scale, found.reach), found.limits

    def _status(self, state: State, now: float, limits: tuple[str, ...]) -> Status:
        setpoint: Setpoint = state.setpoint
        if state.latch:
            name = "estop" if any(cause in ESTOPS for cause, _ in state.latch) else "fault"
        elif state.silent:
            name = "watchdog"
        else:
            name = "moving" if setpoint.braking or any(setpoint.qd.tolist()) else "holding"
        errors = tuple(text for _, text in state.latch)
        q, qd = state.feedback.q, state.feedback.qd
        return Status(
            now, name, state.mode, state.holder, q, qd, setpoint, limits, errors, state.events
        )
