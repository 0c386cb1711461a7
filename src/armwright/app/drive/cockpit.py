"""The arm that the app drives. It outlives a page, and stops by its own rules without one."""

from __future__ import annotations

import collections
import contextlib
import threading

from armwright.runtime import ClearEStop, Config, EStop, Event, Teleop, TeleopError


class Cockpit:
    """`name` is the file that it was started with, or empty for the simulated rover."""

    def __init__(self) -> None:
        self.teleop: Teleop | None = None
        self.name, self.joystick = "", ""
        self.messages: collections.deque[str] = collections.deque(maxlen=100)
        self._lock, self._wants_stop = threading.Lock(), False

    @property
    def is_armed(self) -> bool:
        return self.teleop is not None and self.teleop.is_running

    def start(self, name: str, config: Config) -> None:
        """It waits for the drives."""
        with self._lock:
            if self.is_armed:
                return
            self._wants_stop = False
            teleop = Teleop(config)
            self._buttons = teleop.client("app")
            self.teleop, self.name = teleop, name
            if self._wants_stop:
                self.estop()
            threading.Thread(target=self._listen, args=(teleop,), daemon=True).start()

    def stop(self) -> None:
        with self._lock, contextlib.suppress(TeleopError):
            if self.teleop:
                self.teleop.close()

    def estop(self) -> None:
        self._wants_stop = True
        if self.is_armed:
            self._buttons.send(EStop())
            self._buttons.send(EStop(False))

    def clear(self) -> None:
        if self.is_armed:
            self._buttons.send(ClearEStop())

    def _listen(self, teleop: Teleop) -> None:
        statuses, start = teleop.statuses(), teleop.status.time

        def note(events: tuple[Event, ...]) -> None:
            for event in events:
                self.joystick = event.text if event.kind == "joystick" else self.joystick
                who = f"{event.source}: " if event.source else ""
                if event.kind != "control":
                    self.messages.append(f"{max(event.time - start, 0):6.1f} s  {who}{event.text}")

        self.messages.append(f"Armed '{teleop.config.arm.name}' on {teleop.config.driver.type}.")
        note(teleop.first_events)
        for status in statuses:
            note(status.events)
        self.messages.append("The motors are off.")
