"""Which input holds control, and the watchdog on it."""

from __future__ import annotations

from collections.abc import Sequence

from armwright.runtime.commands import ClearEStop, EStop, JointGoal, Leave, Message, Motion
from armwright.runtime.config import Config
from armwright.runtime.supervisor.aims import Aims, Rejected
from armwright.runtime.supervisor.state import State
from armwright.type_aliases import Array


class Control:
    def __init__(self, config: Config, aims: Aims) -> None:
        self._watchdog, self._aims = config.safety.watchdog, aims

    def hear(self, state: State, now: float, messages: Sequence[Message], q: Array) -> None:
        for source, command in messages:
            if isinstance(command, Leave):
                self._leave(state, now, source, command.gone)
            elif not isinstance(command, EStop | ClearEStop):
                try:
                    self._obey(state, now, source, command, q)
                except Rejected as reason:
                    state.remind(now, "rejected", source, str(reason))
        if state.holder and now - state.heard >= self._watchdog:
            text = f"no valid command for {self._watchdog:g} s, so the arm stops"
            state.tell(now, "watchdog", state.holder, text)
            state.holder, state.silent, state.course = None, state.holder, None

    def _leave(self, state: State, now: float, source: str, is_gone: bool) -> None:
        if source == state.holder and is_gone:
            state.tell(now, "disconnect", source, "disconnected, so the arm stops")
        if source in (state.holder, state.silent):
            state.drop_control()

    def _obey(self, state: State, now: float, source: str, command: object, q: Array) -> None:
        if not isinstance(command, Motion):
            raise Rejected(
                getattr(command, "problem", f"{type(command).__name__} is not a command")
            )
        if state.latch:
            return state.remind(now, "ignored", source, f"ignored: {state.latch[0][1]}")
        if state.holder not in (None, source):
            return state.remind(now, "ignored", source, f"ignored: {state.holder} has control")
        has_control = source in (state.holder, state.silent)
        before = state.aim if has_control else None
        aim = self._aims.read(command, before, q)
        # A pose's name is never neutral: its button may have been held through a stop.
        is_stored_pose = isinstance(command, JointGoal) and isinstance(command.position, str)
        if not has_control and (
            is_stored_pose or not self._aims.is_neutral(aim, q, state.feedback.q)
        ):
            text = "ignored until it sends zero velocity, or a goal at the present pose"
            return state.remind(now, "ignored", source, text)
        try:
            if aim is not before:
                self._aims.check_reachable(aim, q)
        except Rejected:
            if not self._aims.is_neutral(aim, q, state.feedback.q):
                raise
            aim = self._aims.still(aim.mode)  # The arm is there already, outside its limits.
        if not has_control:
            state.tell(now, "control", source, "has control")
        state.holder, state.silent, state.heard = source, None, now
        state.aim, state.mode = aim, aim.mode
        return None
