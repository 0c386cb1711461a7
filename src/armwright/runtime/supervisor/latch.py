"""What latches a stop, and when it may be cleared."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from armwright.runtime.commands import ClearEStop, EStop, Leave, Message
from armwright.runtime.config import Config
from armwright.runtime.drivers.stops import RESET_TIME
from armwright.runtime.limits import amount, by_type
from armwright.runtime.signals import Feedback
from armwright.runtime.supervisor.jumps import Jumps
from armwright.runtime.supervisor.state import State
from armwright.type_aliases import Array

ESTOPS = ("input", "hardware")
_AT_REST = 0.05  # The share of its velocity limit under which a joint may be cleared.
_DRIFTING = 0.005  # The share under which it is simply held then.
# A 12-bit sensor's flicker, in rad and m. An arm that stays within it for long enough is at rest.
_FLICKER = (0.004, 0.0002)
_LONG_ENOUGH = 0.5


class Latch:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._safety = config.safety
        self._jumps = Jumps(config)
        self._flicker = by_type(config.arm, *_FLICKER)
        self._stride = np.maximum(config.limits.velocity * config.period, self._flicker)
        # A gripper that holds something is meant to fall short.
        self._allowed = np.where(config._is_gripper, math.inf, config.safety.following_error)

    def is_valid(self, feedback: Feedback | None) -> bool:
        shape = self._allowed.shape
        return (
            feedback is not None
            and getattr(feedback.q, "shape", ()) == shape == getattr(feedback.qd, "shape", ())
            and math.isfinite(sum(feedback.q.tolist() + feedback.qd.tolist(), feedback.time))
        )

    def is_steady(self, state: State) -> bool:
        """Whether the last two feedbacks agree, so that the last is no glitch."""
        return not (abs(state.feedback.q - state.earlier.q) > self._stride).any()

    def drift(self, feedback: Feedback) -> Array:
        """The velocity at which each joint is taken over, when the drives are reset."""
        velocity = self._config.limits.velocity
        qd = feedback.qd.clip(-_AT_REST * velocity, _AT_REST * velocity)
        return np.where(abs(qd) > _DRIFTING * velocity, qd, 0.0)

    def watch(
        self, state: State, now: float, messages: Sequence[Message], q: Array
    ) -> dict[str, str]:
        """Latch on what is wrong, with the setpoint at q. Gives the causes that are active now."""
        active, feedback = {}, state.feedback
        for source, command in messages:
            if isinstance(command, EStop) and command.active:
                state.pressed |= {source}
                active["input"] = f"E-stop from {source}"
            elif isinstance(command, EStop) or (isinstance(command, Leave) and command.gone):
                state.pressed -= {source}
        if state.pressed:
            active["input"] = f"E-stop from {', '.join(sorted(state.pressed))}"
        if feedback.estop:
            active["hardware"] = "E-stop from the hardware input"
        if now - feedback.time > self._safety.feedback_timeout:
            active["feedback"] = f"no valid feedback for {self._safety.feedback_timeout:g} s"
        if feedback.faults:
            active["drive"] = f"drive fault: {'; '.join(feedback.faults)}"
        if state.jump:
            active["jump"] = self._jumps.describe(state.jump)
        causes = dict(active)
        error = abs(feedback.q - q)
        lag = now - feedback.time + self._config.driver.delay  # In which the setpoint moves on.
        allowed = self._allowed + lag * self._config.limits.velocity
        if any((error > allowed).tolist()) and "feedback" not in active:
            arm, j = self._config.arm, int((error / allowed).argmax())
            causes["following"] = (
                f"following error: '{arm.joint_names[j]}' is {amount(arm, j, error[j])} from its "
                "setpoint"
            )
        for cause, text in causes.items():
            if cause not in dict(state.latch):
                state.latch += ((cause, text),)
                state.tell(now, "estop" if cause in ESTOPS else "fault", None, text)
                state.drop_control()
                state.is_lost |= cause == "following"
        if not state.latch:
            state.resting = None
        elif not state.resting or (abs(feedback.q - state.resting.q) > self._flicker).any():
            state.resting = feedback
        return active

    def clear(
        self, state: State, now: float, messages: Sequence[Message], active: dict[str, str]
    ) -> bool:
        """Answer requests to clear. Gives whether the drives are to be reset now."""
        if not state.clearing and not any(isinstance(c, ClearEStop) for _, c in messages):
            return False
        lasting = [text for cause, text in active.items() if cause != "drive"]
        if state.clearing:
            source, since = state.clearing
            if lasting or (active and now - since > RESET_TIME):
                self._refuse(state, now, source, f"still active: {'; '.join(active.values())}")
                state.clearing = None
            elif not active and state.feedback.time > since:
                self._release(state, now, source)
        must_reset = False
        for source in (source for source, command in messages if isinstance(command, ClearEStop)):
            if not state.latch:
                state.tell(now, "cleared", source, "nothing is latched")
            elif lasting:
                self._refuse(state, now, source, f"still active: {'; '.join(lasting)}")
            elif state.clearing:
                self._refuse(state, now, source, "the drives are being reset")
            elif not self._is_at_rest(state):
                self._refuse(state, now, source, "the arm is still moving")
            elif all(cause == "input" for cause, _ in state.latch):
                self._release(state, now, source)
            else:
                state.clearing, must_reset = (source, now), True
        return must_reset

    def _is_at_rest(self, state: State) -> bool:
        """Whether the arm stands, and the drives have no motion left to catch up with."""
        config = self._config
        if state.setpoint.qd.any() or not self.is_steady(state):
            return False
        if state.feedback.time < state.moved + config.period + config.driver.delay:
            return False
        if state.resting and state.feedback.time - state.resting.time >= _LONG_ENOUGH:
            return True
        return not any(abs(state.feedback.qd) > _AT_REST * config.limits.velocity)

    def _refuse(self, state: State, now: float, source: str, reason: str) -> None:
        state.tell(now, "not_cleared", source, f"not cleared: {reason}")

    def _release(self, state: State, now: float, source: str) -> None:
        state.latch, state.clearing = (), None
        state.drop_control()
        state.tell(now, "cleared", source, "cleared; each input must send a neutral command first")
