"""What latches a stop, and when it may be cleared."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from armwright.runtime.commands import ClearEStop, EStop, Leave, Message
from armwright.runtime.config import Config
from armwright.runtime.drivers.stops import RESET_TIME
from armwright.runtime.limits import by_type, format_position, gripper_mask
from armwright.runtime.signals import Feedback
from armwright.runtime.supervisor.jumps import JumpDetector
from armwright.runtime.supervisor.state import ClearRequest, LatchCause, State
from armwright.type_aliases import Array

ESTOP_CAUSES = ("input", "hardware")
"""The kinds of cause that are E-stops. All others are faults."""
FOLLOWING_ERROR = "following error: "
"""What the text of that fault begins with."""
_AT_REST = 0.05  # A clear needs each joint's speed below this fraction of its limit.
_DRIFTING = 0.005  # Below this fraction, a joint is treated as stationary at a clear.
# A 12-bit sensor's noise, in rad and m. An arm that stays within it for `_REST_TIME` is at rest.
_FLICKER = (0.004, 0.0002)
_REST_TIME = 0.5


class Latch:
    """Stops the arm on an E-stop or a fault, and keeps it stopped until a clear is safe."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._safety = config.safety
        self._jumps = JumpDetector(config)
        self._flicker = by_type(config.arm, *_FLICKER)
        self._largest_step = np.maximum(config.limits.velocity * config.period, self._flicker)
        # A gripper that holds an object is expected not to reach its setpoint.
        is_gripper = gripper_mask(config.arm, config.gripper)
        self._allowed_error = np.where(is_gripper, math.inf, config.safety.following_error)

    def is_valid(self, feedback: Feedback | None) -> bool:
        """Return whether a reading has a finite time, and finite values for every joint."""
        shape = self._allowed_error.shape
        return (
            feedback is not None
            and getattr(feedback.q, "shape", ()) == shape == getattr(feedback.qd, "shape", ())
            # One non-finite value makes the sum non-finite, and this is quicker than NumPy.
            and math.isfinite(sum(feedback.q.tolist() + feedback.qd.tolist(), feedback.time))
        )

    def is_steady(self, state: State) -> bool:
        """Return whether the last two readings agree, so that the last is no glitch."""
        return not (abs(state.feedback.q - state.previous_feedback.q) > self._largest_step).any()

    def drift(self, feedback: Feedback) -> Array:
        """Return each joint's initial setpoint velocity when the drives are reset."""
        velocity = self._config.limits.velocity
        qd = feedback.qd.clip(-_AT_REST * velocity, _AT_REST * velocity)
        return np.where(abs(qd) > _DRIFTING * velocity, qd, 0.0)

    def watch(
        self, state: State, now: float, messages: Sequence[Message], q: Array
    ) -> dict[str, str]:
        """Latch any fault or E-stop, with the setpoint at q.

        Return the text of each active cause, by its kind. A following error is never among them,
        since the setpoint is moved to the measured position and so the error does not block a
        clear.
        """
        feedback = state.feedback
        active = {}
        for source, command in messages:
            if isinstance(command, EStop) and command.active:
                active["input"] = f"E-stop from {source}"
                # The first press is reported as it latches. A later one adds no cause.
                if source not in state.pressed_estops and _is_latched_by(state, "input"):
                    state.add_event(now, "estop", None, active["input"])
                state.pressed_estops |= {source}
            elif isinstance(command, EStop) or (isinstance(command, Leave) and command.gone):
                state.pressed_estops -= {source}
        if state.pressed_estops:
            active["input"] = f"E-stop from {', '.join(sorted(state.pressed_estops))}"
        if feedback.estop:
            active["hardware"] = "E-stop from the hardware input"
        if now - feedback.time > self._safety.feedback_timeout:
            active["feedback"] = f"no valid feedback for {self._safety.feedback_timeout:g} s"
        if feedback.faults:
            active["drive"] = f"drive fault: {'; '.join(feedback.faults)}"
        if state.jump:
            active["jump"] = self._jumps.describe(state.jump)
        for kind, text in active.items():
            self._add_cause(state, now, kind, text)

        error = abs(feedback.q - q)
        # The setpoint advances during this lag.
        lag = now - feedback.time + self._config.driver.delay
        allowed = self._allowed_error + lag * self._config.limits.velocity
        if any((error > allowed).tolist()) and "feedback" not in active:
            self._add_cause(state, now, "following", self._describe_error(error, allowed))
            if state.sag is not None:  # What seemed a sag may be a push, to which a joint yields.
                state.sag = np.where(error > allowed, 0.0, state.sag)

        resting = state.resting_feedback
        if not state.latch:
            state.resting_feedback = None
        elif not resting or (abs(feedback.q - resting.q) > self._flicker).any():
            state.resting_feedback = feedback
        return active

    def clear(
        self, state: State, now: float, messages: Sequence[Message], active: dict[str, str]
    ) -> bool:
        """Answer requests to clear, and return whether the drives are to be reset now."""
        sources = [source for source, command in messages if isinstance(command, ClearEStop)]
        if not state.clearing and not sources:
            return False
        # A reset may cure a drive's fault, and no other cause.
        blocking = [text for kind, text in active.items() if kind != "drive"]
        if state.clearing:
            source, since = state.clearing
            if blocking or (active and now - since > RESET_TIME):
                self._refuse(state, now, source, f"still active: {'; '.join(active.values())}")
                state.clearing = None
            elif not active and state.feedback.time > since:
                self._release(state, now, source)
        must_reset = False
        for source in sources:
            if not state.latch:
                state.add_event(now, "cleared", source, "nothing is latched")
            elif blocking:
                self._refuse(state, now, source, f"still active: {'; '.join(blocking)}")
            elif state.clearing:
                self._refuse(state, now, source, "the drives are being reset")
            elif not self._is_at_rest(state):
                self._refuse(state, now, source, "the arm is still moving")
            elif all(cause.kind == "input" for cause in state.latch):
                self._release(state, now, source)
            else:
                state.clearing = ClearRequest(source, now)
                must_reset = True
        return must_reset

    def _add_cause(self, state: State, now: float, kind: str, text: str) -> None:
        """Latch a cause and take control away, unless one of its kind is latched already."""
        if _is_latched_by(state, kind):
            return
        state.latch += (LatchCause(kind, text),)
        state.add_event(now, "estop" if kind in ESTOP_CAUSES else "fault", None, text)
        state.drop_control()
        if kind == "following":
            state.must_give_way = True

    def _describe_error(self, error: Array, allowed: Array) -> str:
        arm = self._config.arm
        joint = int((error / allowed).argmax())
        distance = format_position(arm, joint, error[joint])
        return f"{FOLLOWING_ERROR}'{arm.joint_names[joint]}' is {distance} from its setpoint"

    def _is_at_rest(self, state: State) -> bool:
        """Return whether the arm is at rest, and the drives have no motion left to complete."""
        config = self._config
        if state.setpoint.qd.any() or not self.is_steady(state):
            return False
        if state.feedback.time < state.last_moving_time + config.period + config.driver.delay:
            return False
        resting = state.resting_feedback
        if resting and state.feedback.time - resting.time >= _REST_TIME:
            return True
        return not any(abs(state.feedback.qd) > _AT_REST * config.limits.velocity)

    def _refuse(self, state: State, now: float, source: str, reason: str) -> None:
        state.add_event(now, "not_cleared", source, f"not cleared: {reason}")

    def _release(self, state: State, now: float, source: str) -> None:
        state.latch = ()
        state.clearing = None
        state.drop_control()
        text = "cleared; each input must send a neutral command first"
        state.add_event(now, "cleared", source, text)


def _is_latched_by(state: State, kind: str) -> bool:
    return any(cause.kind == kind for cause in state.latch)
