"""A page's connection to the app: its heartbeat, its E-stop, and the age of its messages."""

from __future__ import annotations

import re
import time
from typing import TypedDict

from nicegui import ui
from nicegui.events import GenericEventArguments

from armwright.app.drive.drive_session import DriveSession

MAX_MESSAGE_AGE = 1.0
"""A press that is older than this on arrival, in seconds, can't start the arm or clear a stop."""

_SPACE_KEY = b"""<script>addEventListener("keydown", (event) => {
  if (event.code === "Space" && !event.repeat) parent.postMessage("space", "*");
}, true)</script>"""


class Stamped(TypedDict):
    """A message from a page, whose `sent` is the time of `connection.now()` in the browser."""

    sent: float


class Connection(ui.element, component="connection.js"):
    """The element on every page that takes its E-stops, and answers its pings with the time."""

    def __init__(self, drive_session: DriveSession, *, is_drive_page: bool) -> None:
        super().__init__()
        self._drive_session = drive_session
        self._is_drive_page = is_drive_page
        self.props["driving"] = self._is_driving
        self.on("ping", self._answer)
        self.on("estop", self._stop)

    @property
    def _is_driving(self) -> bool:
        return self._is_drive_page or self._drive_session.may_have_power

    def _answer(self, event: GenericEventArguments) -> None:
        self.run_method("answered", event.args, time.perf_counter(), self._is_driving)

    def _stop(self, event: GenericEventArguments) -> None:
        self._drive_session.estop(str(event.args))
        self.run_method("delivered", event.args)


def age_of(message: Stamped) -> float:
    """Return the seconds since a page sent this message."""
    return time.perf_counter() - float(message["sent"])


def with_space_key(report: bytes) -> bytes:
    """Make a report forward Space to its parent page, which gets no key events from the frame."""
    head = re.search(rb"<head>", report[:2000], re.IGNORECASE)
    place = head.end() if head else len(report)
    return report[:place] + _SPACE_KEY + report[place:]
