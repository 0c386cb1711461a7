"""Which input holds control, and the watchdog on it."""

from __future__ import annotations

from collections.abc import Sequence

from armwright.runtime.commands import ClearEStop, EStop, JointGoal, Leave, Message, Motion
from armwright.runtime.config import Config
from armwright.runtime.supervisor.aims import AimReader, Rejected, RejectedForCollision
from armwright.runtime.supervisor.state import State
from armwright.type_aliases import Array


class Arbiter:
    """Gives control to one input at a time, and takes it away if that input falls silent.

    An input gets control only with a neutral command, so that the arm never jumps into motion.
    """

    def __init__(self, config: Config, aims: AimReader) -> None:
        self._watchdog = config.safety.watchdog
        self._aims = aims

    def receive(self, state: State, now: float, messages: Sequence[Message], q: Array) -> None:
        """Update the holder and its aim from one tick's messages, with the setpoint at q."""
        for source, command in messages:
            if isinstance(command, Leave):
                self._leave(state, now, source, command.gone)
            elif not isinstance(command, EStop | ClearEStop):
                try:
                    self._obey(state, now, source, command, q)
                except Rejected as reason:
                    is_collision = isinstance(reason, RejectedForCollision)
                    state.add_throttled_event(
                        now, "rejected", source, str(reason), is_collision=is_collision
                    )
        if state.holder and now - state.last_command_time >= self._watchdog:
            text = f"no valid command for {self._watchdog:g} s, so the arm stops"
            state.add_event(now, "watchdog", state.holder, text)
            state.timed_out_holder = state.holder
            state.holder = None
            state.course = None

    def _leave(self, state: State, now: float, source: str, is_gone: bool) -> None:
        if source == state.holder and is_gone:
            state.add_event(now, "disconnect", source, "disconnected, so the arm stops")
        if source in (state.holder, state.timed_out_holder):
            state.drop_control()

    def _obey(self, state: State, now: float, source: str, command: object, q: Array) -> None:
        """Make a command the arm's aim, unless its input must be ignored. May raise `Rejected`."""
        if not isinstance(command, Motion):
            raise Rejected(
                getattr(command, "problem", f"{type(command).__name__} is not a command")
            )
        if state.latch:
            state.add_throttled_event(now, "ignored", source, f"ignored: {state.latch[0].text}")
            return
        if state.holder not in (None, source):
            text = f"ignored: {state.holder} has control"
            state.add_throttled_event(now, "ignored", source, text)
            return
        has_control = source in (state.holder, state.timed_out_holder)
        previous = state.aim if has_control else None
        aim = self._aims.read(command, previous, q)
        # A stored pose is never neutral: its button may have been held through a stop.
        is_stored_pose = isinstance(command, JointGoal) and isinstance(command.position, str)
        if not has_control and (
            is_stored_pose or not self._aims.is_neutral(aim, q, state.feedback.q)
        ):
            text = "ignored until it sends zero velocity, or a goal at the present pose"
            state.add_throttled_event(now, "ignored", source, text)
            return
        try:
            if aim is not previous:
                self._aims.check_reachable(aim, q)
        except Rejected:
            if not self._aims.is_neutral(aim, q, state.feedback.q):
                raise
            aim = self._aims.still(aim.mode)  # The arm is there already, outside its limits.
        if not has_control:
            state.add_event(now, "control", source, "has control")
        state.holder = source
        state.timed_out_holder = None
        state.last_command_time = now
        state.aim = aim
        state.mode = aim.mode
