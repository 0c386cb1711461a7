"""One tick of the supervisor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.compiler import Array
from armwright.parsing import InputError
from armwright.runtime.commands import Message
from armwright.runtime.config import Config
from armwright.runtime.signals import Feedback, Setpoint, Status
from armwright.runtime.supervisor.aims import Aim, Aims
from armwright.runtime.supervisor.control import Control
from armwright.runtime.supervisor.latch import ESTOPS, Latch
from armwright.runtime.supervisor.limiter import Limiter, Wanted
from armwright.runtime.supervisor.servo import Servo
from armwright.runtime.supervisor.state import State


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
        if feedback is not None and self._latch.is_valid(feedback):
            if feedback.time > state.feedback.time:
                state.earlier = state.feedback
            state.feedback = feedback
        # Setpoints stay evenly spaced through a jitter of half a tick.
        due = state.setpoint.time + self._period
        time = due if now < due + self._period / 2 else now
        q, qd, _ = state.setpoint.at(time)
        active = self._latch.watch(state, now, messages, q)
        must_reset = self._latch.clear(state, now, messages, active)
        if must_reset or (state.is_lost and not qd.any() and self._latch.is_steady(state)):
            # Hold where the arm is, and not where it should be. A gripper keeps its grip.
            q = np.where(must_reset | (self._of_the_arm > 0), state.feedback.q, q)
            state.setpoint = self._limiter.brake(time - self._period, q, qd)
            state.floor, state.is_lost = self._limiter.clearance(q)[0], False
        self._control.hear(state, now, messages, q)
        limits: tuple[str, ...] = ()
        if now > due - self._period / 2:
            limits = self._advance(state, time, q, qd)
        return Step(state, self._status(state, now, limits), must_reset)

    def _advance(self, state: State, time: float, q: Array, qd: Array) -> tuple[str, ...]:
        aim = state.aim if state.holder else None
        wanted, limits = self._wanted(state, aim, q, qd) if aim else (None, ())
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
            own, travel = np.sign(way) * self._config.limits.velocity, abs(way)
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
            return Wanted(direction, self._of_the_arm, travel, math.inf, 1.0), ()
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
