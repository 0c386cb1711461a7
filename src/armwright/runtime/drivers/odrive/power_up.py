"""The sequence that enables the motor drives, one step per tick."""

from __future__ import annotations

import math
from collections.abc import Sequence

from armwright.runtime.drivers.odrive import protocol
from armwright.runtime.drivers.odrive.drive import Drive
from armwright.runtime.drivers.odrive.outbox import Outbox
from armwright.runtime.drivers.odrive.protocol import Command, Frame

_RETRY_TIME = 0.12  # A little over the time between two heartbeats.


class Arming:
    """One attempt to power the drives where they stand, at `positions` in turns.

    A drive that has restarted has lost its settings. So all are set and read back first, and closed
    loop is requested only when every drive has confirmed them. An attempt that is not complete
    after `duration` is given up, and each drive that it may have powered is sent back to idle.

    Attributes:
        is_complete: Whether every drive has confirmed closed-loop control.
        outstanding: What the attempt still waits for, or why it was given up, in words.
    """

    def __init__(
        self,
        drives: Sequence[Drive],
        outbox: Outbox,
        now: float,
        positions: Sequence[float],
        *,
        duration: float,
        feedback_timeout: float,
    ) -> None:
        self._drives = drives
        self._outbox = outbox
        self._positions = positions
        self._start = now
        self._end = now + duration
        self._feedback_timeout = feedback_timeout
        self._settings_sent_at = dict.fromkeys(drives, -math.inf)
        self._state_requested_at: dict[Drive, float] = {}
        self._is_given_up = False
        self.is_complete = False
        self.outstanding = ["the drives are being set up"]
        outbox.discard()
        for drive in drives:
            drive.answers.clear()

    def step(self, now: float) -> None:
        """Take the next step. Call it on each tick, after the frames that came are received."""
        if self._is_given_up:
            self._keep_idle(now)
        elif now > self._end:
            self.give_up(now)
        elif obstacles := self._obstacles(now):
            self.outstanding = obstacles
            self.give_up(now)
        elif unconfirmed := [drive for drive in self._drives if drive.unconfirmed()]:
            self.outstanding = [_what_it_lacks(drive) for drive in unconfirmed]
            for drive in unconfirmed:
                self._set_up(now, drive)
        else:
            self._power(now)

    def give_up(self, now: float) -> None:
        """End the attempt, and send each drive that may have been enabled back to idle.

        An enable request may still be in the operating system's queue, so an idle request is queued
        behind it.
        """
        if self._is_given_up:
            return
        self._is_given_up = True
        self._outbox.discard()
        for drive in self._state_requested_at:
            self._request_idle(now, drive)

    def _obstacles(self, now: float) -> list[str]:
        """Return each reason why it is not safe to go on."""
        found = []
        for drive, position in zip(self._drives, self._positions, strict=True):
            if now - drive.measured_at > self._feedback_timeout:
                found.append(f"'{drive.name}' gave no position while the drives were being armed")
            elif not drive.is_holding and abs(drive.position - position) > drive.following_error:
                found.append(f"'{drive.name}' moved while the drives were being armed")
        return found

    def _set_up(self, now: float, drive: Drive) -> None:
        if self._outbox.has_requests(drive.node):
            self._settings_sent_at[drive] = now
        elif now - self._settings_sent_at[drive] > _RETRY_TIME:
            self._outbox.request(drive.node, drive.setting_frames())
            self._settings_sent_at[drive] = now

    def _power(self, now: float) -> None:
        """Request closed-loop control of each drive that has not confirmed it since the start."""
        waiting = [
            drive
            for drive in self._drives
            if not drive.is_holding or drive.heartbeat_at <= self._start
        ]
        self.outstanding = [f"'{drive.name}' has not confirmed closed loop" for drive in waiting]
        self.is_complete = not waiting
        if now > self._end - _RETRY_TIME:  # No heartbeat could confirm the request in time.
            return
        for drive in waiting:
            is_present = now - drive.measured_at <= drive.interval
            if is_present and not drive.is_holding and self._may_ask_again(drive):
                clear = Frame(Command.CLEAR_ERRORS, b"\0")
                self._outbox.request(drive.node, [clear, protocol.set_state(protocol.CLOSED_LOOP)])
                self._state_requested_at[drive] = now

    def _keep_idle(self, now: float) -> None:
        for drive in self._state_requested_at:
            if drive.state == protocol.CLOSED_LOOP and self._may_ask_again(drive):
                self._request_idle(now, drive)

    def _request_idle(self, now: float, drive: Drive) -> None:
        self._outbox.request(drive.node, [protocol.set_state(protocol.IDLE)])
        self._state_requested_at[drive] = now

    def _may_ask_again(self, drive: Drive) -> bool:
        """Return whether the last heartbeat would show the effect of the last state request."""
        is_later = drive.heartbeat_at > self._state_requested_at.get(drive, -math.inf) + _RETRY_TIME
        return is_later and not self._outbox.has_requests(drive.node)


def _what_it_lacks(drive: Drive) -> str:
    if protocol.ABSOLUTE in drive.answers and not drive.answers[protocol.ABSOLUTE]:
        return f"'{drive.name}' counts from where it started, since {protocol.ABSOLUTE} is off"
    return f"'{drive.name}' has not confirmed {drive.unconfirmed()[0]}"
