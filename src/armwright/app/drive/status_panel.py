"""The card with the E-stop, Start and Motors off, and all that the supervisor reports."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from nicegui import ui
from nicegui.events import GenericEventArguments

from armwright.app.components.connection import MAX_MESSAGE_AGE, age_of
from armwright.app.components.widgets import box, button, estop_button
from armwright.app.drive.drive_session import DriveSession
from armwright.app.drive.gauges import JointGauges, tool_text
from armwright.app.drive.limit_warnings import clearance_texts, obstacle_texts, warnings_in_order
from armwright.app.drive.settings import MODES
from armwright.app.drive.stick_gauges import StickGauges
from armwright.app.threads import run_in_new_thread
from armwright.mechanics.obstacle_sweep import ObstacleSweep
from armwright.runtime import Config, Status

_STATE_LABELS = {"estop": "E-STOP", "silent": "NO ANSWER"}
# A click is sent only over a healthy connection. It carries its time, the page's count of E-stops,
# and the files that have unsaved text.
_STAMPED_CLICK = """(event) => {
  if (!window.connection.isReady()) return;
  const presses = Number(event.target.closest("button").dataset.presses);
  emit({ sent: window.connection.now(), presses, unsaved: window.drafts.unsavedNames() });
}"""


class StatusPanel:
    """The buttons that start and stop the arm, and the supervisor's state and readings.

    `start` starts the arm that the page has chosen. It is called with the names of the files that
    have unsaved typing.
    """

    def __init__(
        self, drive_session: DriveSession, start: Callable[[list[str]], Awaitable[None]]
    ) -> None:
        self._drive_session = drive_session
        self._start_arm = start
        self._config: Config | None = None
        with box("card switches"):
            self._build_switches()
        with box("card readings"):
            self._build_readings()

    def show_arm(self, config: Config | None) -> None:
        """Build the gauges for an arm, or remove them for None."""
        self._config = config
        self._readings.visible = bool(config)
        self._joints.clear()
        self._stick.clear()
        if not config:
            return
        with self._joints:
            self._joint_gauges = JointGauges(config)
        with self._stick:
            ui.label().bind_text_from(
                self._drive_session, "joystick", lambda note: f"Joystick: {note}." if note else ""
            )
            self._stick_gauges = StickGauges(config)

    def refresh(self, *, is_loading: bool) -> None:
        """Show the present state. `is_loading` is whether this page is loading an arm to start."""
        drive_session = self._drive_session
        status = drive_session.status
        state = "starting" if is_loading and drive_session.state == "off" else drive_session.state
        self._state.text = _STATE_LABELS.get(state, state.upper())
        self._state.classes(replace=f"state {state}")
        self._start.enabled = state in ("off", "crashed") and not drive_session.is_latched
        self._motors_off.enabled = drive_session.can_stop
        self._clear.enabled = drive_session.can_clear
        if self._clear.props.get("data-presses") != drive_session.estop_count:
            self._clear.props["data-presses"] = drive_session.estop_count
            self._clear.update()
        self._alarm.text = drive_session.alarm_text
        self._refusal.text = drive_session.refusal
        self._messages.text = "\n".join(drive_session.messages)
        if status:
            self._readings.classes(remove="stale")
        else:
            self._readings.classes("stale")
        if status and drive_session.run and self._config is drive_session.run.teleop.config:
            self._slow.text = drive_session.run.timing.warning
            self._show_status(self._config, drive_session.run.sweep, status)
        else:
            self._holder.text = "The motors are off." if state == "off" else ""
            self._limits.text = ""
            self._slow.text = ""

    def _build_switches(self) -> None:
        with box("bar stops"):
            estop_button().classes("estop")
            self._clear = button("Clear").classes("clear")
            self._clear.on("click", self._on_clear, js_handler=_STAMPED_CLICK)
        with box("bar status"):
            self._state = ui.label().props("role=status")
            ui.label("UNKNOWN").classes("unknown")
            ui.space()
            self._start = button("Start", icon="play_arrow")
            self._start.on("click", self._on_start, js_handler=_STAMPED_CLICK)
            self._motors_off = button("Motors off", self._on_motors_off, "power_settings_new")
        with box("notes"):
            self._alarm = ui.label().classes("trouble").props("role=alert")
            self._refusal = ui.label().classes("refusal").props("role=alert")
            self._limits = ui.label().classes("limits")
            self._holder = ui.label().classes("soft")

    def _build_readings(self) -> None:
        with box("stack live") as self._readings:
            self._joints = box("scroll joints")
            self._tool = ui.label().classes("figures")
            self._clearance = ui.label().classes("soft")
            self._obstacles = ui.label().classes("soft")
        self._slow = ui.label().classes("too-slow")
        with ui.tabs().props("dense no-caps align=left active-color=primary") as self._tabs:
            ui.tab("Messages")
            ui.tab("Joystick")
        with box("console grow").bind_visibility_from(self._tabs, "value", value="Messages"):
            self._messages = ui.label().classes("output lines")
        self._stick = box("scroll grow").bind_visibility_from(self._tabs, "value", value="Joystick")
        self._tabs.value = "Messages"
        self._readings.visible = False

    async def _on_start(self, event: GenericEventArguments) -> None:
        if age_of(event.args) > MAX_MESSAGE_AGE:
            self._drive_session.ignore_late("Start")
        else:
            await self._start_arm(event.args.get("unsaved", []))

    def _on_clear(self, event: GenericEventArguments) -> None:
        """Clear the latch, unless the press is late or an E-stop overtook it in transit."""
        if (
            age_of(event.args) > MAX_MESSAGE_AGE
            or event.args["presses"] != self._drive_session.estop_count
        ):
            self._drive_session.ignore_late("Clear")
        else:
            self._drive_session.clear()

    async def _on_motors_off(self) -> None:
        await run_in_new_thread(self._drive_session.stop)

    def _show_status(self, config: Config, sweep: ObstacleSweep | None, status: Status) -> None:
        arm = f"'{config.arm.name}' on {config.driver.type}"
        if status.holder:
            self._holder.text = f"{arm} · {MODES[status.mode]} mode · control: {status.holder}"
        else:
            self._holder.text = f"{arm} · nobody has control"
        self._joint_gauges.show(status)
        self._tool.text = tool_text(config, status)
        self._clearance.text, near_collision = clearance_texts(config, status.q)
        self._obstacles.text, near_obstacle = obstacle_texts(config, sweep, status.q)
        self._obstacles.visible = sweep is not None
        near = f"{near_obstacle} {near_collision}".strip()
        warnings = warnings_in_order(config, status, near, is_slow=bool(self._slow.text))
        self._limits.text = " ".join(warnings)
        if self._tabs.value == "Joystick":
            self._stick_gauges.show(status)
