"""The CAN bus, and the motor drives on it."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Sequence
from types import ModuleType

from armwright.runtime.drivers.odrive.drive import Drive
from armwright.runtime.drivers.odrive.outbox import PAUSE, Outbox
from armwright.runtime.drivers.odrive.protocol import COMMANDS_PER_NODE, Frame
from armwright.runtime.drivers.odrive.settings import Settings

_MOST_FRAMES = 2000  # In one tick.
_SEND_TIMEOUT = 0.002
_RETRY_TIME = 0.25


class Bus:
    """Routes frames between the drives and python-can, which is passed in as `can`."""

    def __init__(self, can: ModuleType, settings: Settings, drives: Sequence[Drive]) -> None:
        self._can = can
        self._drives = {drive.node: drive for drive in drives}
        try:
            self._bus = can.Bus(**settings.bus, ignore_config=True)
        except (can.CanError, OSError, TypeError, ValueError) as error:
            raise settings.place.error(
                f"the CAN bus fails ({error})",
                "Check `interface` and `channel`, and that it is up.",
            ) from None
        self.outbox = Outbox(self._drives, self._send)

    def receive(self, now: float) -> None:
        """Give each drive the frames that have come from it."""
        for _ in range(_MOST_FRAMES):
            try:
                message = self._bus.recv(0)
            except (self._can.CanError, OSError):
                return
            except (ValueError, IndexError):  # A garbled line from a serial adapter.
                continue
            if message is None:
                return
            if message.is_extended_id or message.is_error_frame or message.is_remote_frame:
                continue
            node, command = divmod(message.arbitration_id, COMMANDS_PER_NODE)
            if node in self._drives:
                self._drives[node].receive(now, command, bytes(message.data))

    def request_until(
        self,
        frames: Callable[[Drive], list[Frame]],
        is_done: Callable[[Drive], bool],
        patience: float,
    ) -> list[Drive]:
        """Resend each drive its frames until the drive is done. This call blocks.

        Return the drives that are still not done after `patience` seconds.
        """
        start = time.perf_counter()
        asked_at = dict.fromkeys(self._drives, start - _RETRY_TIME)
        while True:
            now = time.perf_counter()
            self.receive(now)
            waiting = [drive for drive in self._drives.values() if not is_done(drive)]
            if not waiting or now - start > patience:
                return waiting
            for drive in waiting:
                if self.outbox.has_requests(drive.node):
                    asked_at[drive.node] = now
                elif now - asked_at[drive.node] >= _RETRY_TIME:
                    self.outbox.request(drive.node, frames(drive))
                    asked_at[drive.node] = now
            self.outbox.send_round()
            time.sleep(PAUSE)

    def close(self) -> None:
        self.outbox.close()
        with contextlib.suppress(self._can.CanError, OSError):
            self._bus.shutdown()

    def _send(self, node: int, frame: Frame) -> str | None:
        """Send one frame, and return None or the reason why the bus refused it."""
        message = self._can.Message(
            arbitration_id=COMMANDS_PER_NODE * node + frame.command,
            data=frame.data,
            is_extended_id=False,
        )
        try:
            self._bus.send(message, _SEND_TIMEOUT)
        except (self._can.CanError, OSError) as error:
            return str(error) or type(error).__name__
        return None
