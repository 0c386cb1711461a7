"""The arm that the app drives. It outlives a page, and the supervisor stops it without one."""

from __future__ import annotations

import collections
import contextlib
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from armwright.app.components.drawing import Drawing
from armwright.app.drive.checksums import first_changed
from armwright.app.drive.recent_timing import RecentTiming
from armwright.app.workspace import Workspace
from armwright.mechanics.obstacle_sweep import ObstacleSweep
from armwright.runtime import (
    ClearEStop,
    Client,
    Config,
    EStop,
    Event,
    Status,
    Teleop,
    TeleopError,
)
from armwright.runtime.surroundings import obstacles_of

_STATUS_TIMEOUT = 1.0  # Seconds without a status, after which the supervisor counts as hung.
# The time-out after Motors off is longer, since the loop sends no status while it brakes.
_STOPPING_STATUS_TIMEOUT = 3.0
_REFUSAL_TIME = 4.0  # Seconds for which a refusal is shown.

_Phase = Literal["off", "starting", "arming", "on", "stopping"]


@dataclass(frozen=True, eq=False)
class TeleopRun:
    """One run of teleoperation, from Start until the motors are off.

    Attributes:
        name: The teleoperation file, which is empty for the simulated rover.
        teleop: The running supervisor.
        client: The input through which the app sends E-stop and Clear.
        drawing: The arm, for the 3D view.
        sweep: The distances to the obstacles, for the event loop alone. It is None with no
            obstacles.
        timing: Whether the loop keeps its rate.
        digests: The checksums of the files that the run was started from.
    """

    name: str
    teleop: Teleop
    client: Client
    drawing: Drawing
    sweep: ObstacleSweep | None
    timing: RecentTiming
    digests: Mapping[str, str]


class DriveSession:
    """Starts and stops the arm for all pages, and keeps a latch from one run to the next.

    Attributes:
        run: The present run, or else the last.
        name: The file of the arm that is starting or running, or that ran last.
        estop_count: How often a page's E-stop has been pressed.
        crash: Why the last run ended, if nobody asked it to.
        joystick: The supervisor's latest note about the joystick.
        messages: The latest lines for the Messages tab.
    """

    def __init__(self) -> None:
        self.run: TeleopRun | None = None
        self.name = ""
        self.estop_count = 0
        self.crash = ""
        self.joystick = ""
        self.messages: collections.deque[str] = collections.deque(maxlen=100)
        self._phase: _Phase = "off"
        self._is_estopped = False
        self._fault = ""  # The causes of a fault that is yet to be cleared.
        self._last_status_time = 0.0
        self._status_timeout = _STATUS_TIMEOUT
        self._refusal = ""
        self._refusal_expiry = 0.0
        self._seen_press_ids: collections.deque[str] = collections.deque(maxlen=100)
        self._listener: threading.Thread | None = None
        self._start_stop_lock = threading.Lock()  # Held for the whole of a start or a stop.
        self._latch_lock = threading.Lock()  # Keeps an E-stop from racing a change of phase.

    @property
    def may_have_power(self) -> bool:
        return self._phase != "off"

    @property
    def is_latched(self) -> bool:
        """Whether an E-stop or a fault is yet to be cleared. While one is, no arm starts."""
        return self._is_estopped or bool(self._fault)

    @property
    def can_clear(self) -> bool:
        return self._phase in ("off", "on") and self.state in ("estop", "fault", "crashed")

    @property
    def can_stop(self) -> bool:
        return self._phase not in ("off", "stopping")

    @property
    def status(self) -> Status | None:
        """The supervisor's latest status, or None unless the motors are on."""
        return self.run.teleop.status if self.run and self._phase == "on" else None

    @property
    def state(self) -> str:
        """A state of the supervisor, or else off, starting, stopping, crashed or silent."""
        if self._is_silent:
            return "silent"
        if status := self.status:
            return status.state
        if self._phase == "stopping":
            return "stopping"
        if self.crash:
            return "crashed"
        if self.is_latched:
            return "estop" if self._is_estopped else "fault"
        return "off" if self._phase == "off" else "starting"

    @property
    def alarm_text(self) -> str:
        """What has stopped the arm, in whole sentences. It is empty if all is well."""
        if self._is_silent:
            return "The supervisor does not answer, so no E-stop reaches it. Use the wired one."
        if status := self.status:
            if not status.latched:
                return ""
            kind = "The E-stop" if status.state == "estop" else "A fault"
            return f"{kind} has latched: {'; '.join(status.errors)}."
        if not self.is_latched:
            return self.crash
        kind = "The E-stop" if self._is_estopped else "A fault"
        if self.crash:
            text = f"{self.crash} {kind} has latched."
        elif self._phase == "arming":
            text = f"{kind} has latched. The drives were being armed, and will hold the arm still."
        elif self._phase in ("off", "starting"):
            text = f"{kind} has latched, and the motors are off."
        else:
            text = f"{kind} has latched."
        return f"{text} The fault was: {self._fault}." if self._fault else text

    @property
    def refusal(self) -> str:
        """Why a press or a command has just been refused, if one has."""
        return self._refusal if time.perf_counter() < self._refusal_expiry else ""

    @property
    def _is_silent(self) -> bool:
        """Whether the supervisor has sent no status for so long that it counts as hung."""
        silence = time.perf_counter() - self._last_status_time
        return self._phase in ("on", "stopping") and silence > self._status_timeout

    def changed_since_start(self, workspace: Workspace) -> str:
        """Return a file of the running arm that has changed since Start, or "". It may be slow."""
        run = self.run
        if not run or self._phase not in ("on", "stopping"):
            return ""
        return first_changed(workspace, run.name, run.digests)

    def ignore_late(self, button: str) -> None:
        """Tell the user that a press of this button arrived too late to be obeyed."""
        text = f"{button} came late, and was ignored. Press it again."
        self.messages.append(text)
        self._show_refusal(text)

    def start(self, name: str, config: Config, digests: Mapping[str, str]) -> None:
        """Start teleoperation, and block until the drives are armed.

        It does nothing while an arm runs or starts, or anything is latched.
        """
        if not self._start_stop_lock.acquire(blocking=False):
            return
        try:
            if self._phase == "off" and not self.is_latched:
                self._arm(name, config, digests)
        finally:
            self._start_stop_lock.release()

    def stop(self) -> None:
        """Brake the arm, and block until its motors are off."""
        with self._start_stop_lock:
            with self._latch_lock:
                if self._phase != "on":
                    return
                if not self._is_silent:
                    self._status_timeout = _STOPPING_STATUS_TIMEOUT
                self._phase = "stopping"
            if self.run and self._listener:
                with contextlib.suppress(TeleopError):  # The listener reports it.
                    self.run.teleop.close()
                self._listener.join()

    def estop(self, press: str) -> None:
        """Latch the E-stop. `press` identifies the press, which may arrive more than once."""
        with self._latch_lock:
            if press in self._seen_press_ids:
                return
            self._seen_press_ids.append(press)
            self.estop_count += 1
            self._is_estopped = True
            if self.run and self._phase == "on":
                _press_and_release(self.run.client)

    def clear(self) -> None:
        """Ask the supervisor to clear its latch or, with the motors off, clear the session's."""
        with self._latch_lock:
            if self.run and self._phase == "on":
                self.run.client.send(ClearEStop())
            elif self._phase == "off":
                self._is_estopped = False
                self._fault = ""
                self.crash = ""

    def _arm(self, name: str, config: Config, digests: Mapping[str, str]) -> None:
        """Start the supervisor. An E-stop during the start cancels it, or latches."""
        self.name = name
        self.crash = ""
        self._phase = "starting"
        try:
            drawing = _compiled_drawing(config)
            sweep = ObstacleSweep(config.arm) if obstacles_of(config.arm) else None
            with self._latch_lock:
                if self._is_estopped:
                    self.messages.append("The E-stop cancelled the start.")
                    self._phase = "off"
                    return
                self._phase = "arming"
            teleop = Teleop(config)
        except BaseException:
            self._phase = "off"
            raise
        timing = RecentTiming(config.safety.rate)
        run = TeleopRun(
            name=name,
            teleop=teleop,
            client=teleop.client("app"),
            drawing=drawing,
            sweep=sweep,
            timing=timing,
            digests=digests,
        )
        with self._latch_lock:
            if self._is_estopped:  # The E-stop was pressed while the drives were being armed.
                _press_and_release(run.client)
            self.run = run
            self._last_status_time = time.perf_counter()
            self._status_timeout = _STATUS_TIMEOUT
            self._phase = "on"
        self._listener = threading.Thread(target=self._listen, args=(run,), daemon=True)
        self._listener.start()

    def _listen(self, run: TeleopRun) -> None:
        """Follow the supervisor's statuses until it ends. This runs in its own thread."""
        teleop = run.teleop
        statuses = teleop.statuses()
        start = teleop.status.time
        self.messages.append(f"Armed '{teleop.config.arm.name}' on {teleop.config.driver.type}.")
        self._log_events(teleop.first_events, start)
        for status in statuses:
            self._last_status_time = time.perf_counter()
            run.timing.add(status.time, status.timing)
            self._log_events(status.events, start)
            self._follow_latch(status)
        self._finish(teleop)

    def _follow_latch(self, status: Status) -> None:
        """Copy the supervisor's latch, so that it outlasts the run."""
        if status.state == "estop":
            self._is_estopped = True
        elif status.latched:
            self._fault = "; ".join(status.errors)
        elif any(event.kind == "cleared" for event in status.events):
            self._is_estopped = False
            self._fault = ""

    def _log_events(self, events: tuple[Event, ...], start: float) -> None:
        """Add events to the messages, with their times counted from `start`."""
        for event in events:
            if event.kind == "joystick":
                self.joystick = event.text
            elif event.kind in ("rejected", "not_cleared"):
                self._show_refusal(f"{event.text[:1].upper()}{event.text[1:]}.")
            elif event.kind == "cleared":
                self._show_refusal("")
            if event.kind != "control":
                who = f"{event.source}: " if event.source else ""
                self.messages.append(f"{max(event.time - start, 0):6.1f} s  {who}{event.text}")

    def _show_refusal(self, text: str) -> None:
        self._refusal = text
        self._refusal_expiry = time.perf_counter() + _REFUSAL_TIME

    def _finish(self, teleop: Teleop) -> None:
        """Close a run that has ended, and distinguish a crash from a requested stop."""
        crash = ""
        try:
            teleop.close()
        except TeleopError as error:
            crash = (
                f"The supervisor crashed: {str(error).rstrip('.')}. The motors may not have been "
                "turned off, and then only the drives' own time-out cuts their power."
            )
        with self._latch_lock:
            if not crash and self._phase == "on":
                crash = "Another program ended the supervisor. It braked and turned the motors off."
            self.crash = crash
            self.messages.append(crash or "The motors are off.")
            self._phase = "off"


def _press_and_release(client: Client) -> None:
    """Press and release the E-stop, which stays latched until it is cleared."""
    client.send(EStop())
    client.send(EStop(False))


def _compiled_drawing(config: Config) -> Drawing:
    """Compile a page's kernels now, so that compiling never delays an E-stop."""
    drawing = Drawing(config.arm)
    config.arm.pose(drawing.home)
    return drawing
