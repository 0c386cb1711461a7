"""The Drive page, where a user chooses an arm, starts it, and drives it."""

from __future__ import annotations

from nicegui import run, ui

from armwright.app.components.file_list import FileList
from armwright.app.components.file_menu import FileMenu
from armwright.app.components.view import ArmView
from armwright.app.components.widgets import FIELD_PROPS, box, button, showing_errors
from armwright.app.drive.checksums import load_with_digests
from armwright.app.drive.controls import DriveControls
from armwright.app.drive.drive_session import DriveSession, TeleopRun
from armwright.app.drive.file_check import FileChecker
from armwright.app.drive.file_dialog import FileDialog
from armwright.app.drive.gate_dialog import GateDialog
from armwright.app.drive.gate_runs import ROVER_LABEL, GateRuns
from armwright.app.drive.settings import DriveSettings
from armwright.app.drive.status_panel import StatusPanel
from armwright.app.threads import run_in_new_thread
from armwright.app.workspace import Workspace
from armwright.examples.catalog import example_files
from armwright.runtime import TeleopError
from armwright.runtime.drivers.driver_types import SIMULATED

_REFRESH_PERIOD = 0.05  # Seconds.
_FILE_CHECK_PERIOD = 0.4  # Seconds between two checks of the running arm's files.


class DrivePage:
    """The Drive page of one tab. The first visit starts the chosen arm, if it is simulated."""

    def __init__(
        self,
        workspace: Workspace,
        drive_session: DriveSession,
        settings: DriveSettings,
        gates: GateRuns,
        checker: FileChecker,
    ) -> None:
        self._workspace = workspace
        self._drive_session = drive_session
        self._shown_run: TeleopRun | None = None
        self._is_loading = False
        with box("card stage"):
            self._build_bar(gates)
            self._view = ArmView()
            self._hint = ui.label("The arm shows here once it has started.").classes("empty")
        with box("card drive-controls"):
            self._controls = DriveControls(drive_session, settings)
        with box("side"):
            self._panel = StatusPanel(drive_session, self._start_if_saved)
        self._file_dialog = FileDialog(workspace, drive_session, checker)
        self._refresh()
        ui.timer(_REFRESH_PERIOD, self._refresh)
        ui.timer(_FILE_CHECK_PERIOD, self._check_files)
        if not drive_session.run:
            ui.timer(0, lambda: self._start(only_simulated=True), once=True)

    @property
    def _chosen(self) -> str:
        """The file's name, which is empty for the simulated rover."""
        return str(self._choice.value or "")

    def _build_bar(self, gates: GateRuns) -> None:
        name = self._workspace.opened("teleop") or ""
        with box("bar wrapping"):
            self._choice = FileList({}, label="Arm").props(FIELD_PROPS).classes("arm-choice")
            self._choose(name if self._workspace.has(name) else "")
            self._choice.on_value_change(self._on_choice)
            self._choice.on("popup-show", lambda: self._choose(self._chosen))
            self._new = button("New", self._make_file, "add")
            self._edit = button("Edit", self._edit_file, "edit")
            self._file_menu = FileMenu(
                self._workspace,
                self._drive_session,
                chosen=lambda: self._chosen,
                choose=self._reopen,
                starter=_starter,
            )
            button("Run the gate", self._run_gate, "fact_check")
            self._gate = GateDialog(
                self._workspace, self._drive_session, gates, lambda: self._chosen
            )
        self._problem = ui.label().classes("problem")
        self._changed = ui.label().classes("changed").props("role=alert")

    def _choose(self, name: str) -> None:
        files = sorted({*self._workspace.files("teleop"), name} - {""})
        self._choice.set_options({"": ROVER_LABEL} | {file: file for file in files}, value=name)

    def _reopen(self, name: str | None) -> None:
        self._choose(name or "")

    def _on_choice(self) -> None:
        self._workspace.remember("teleop", self._chosen)
        self._problem.text = ""
        self._gate.reset()

    def _make_file(self) -> None:
        if self._file_dialog.is_open:  # This is the second click of a double click.
            return
        with showing_errors(self._workspace, self._problem):
            free = self._workspace.free_name("arm", ".yaml")
            self._choose(self._workspace.add(free, example_files("teleop")[0].read_bytes()))
            self._file_dialog.open(self._chosen)

    def _edit_file(self) -> None:
        with showing_errors(self._workspace, self._problem):
            if not self._chosen:
                self._choose(self._workspace.add_example("teleop"))
            self._file_dialog.open(self._chosen)

    async def _run_gate(self) -> None:
        with showing_errors(self._workspace, self._problem):
            await self._file_dialog.save()
            await self._gate.run()

    async def _start_if_saved(self, unsaved: list[str]) -> None:
        """Start the arm, unless its file is among those with unsaved typing.

        The arm must not start under limits other than those that the user last saw.
        """
        if self._chosen in unsaved:
            self._problem.text = (
                f"The arm did not start, since what you typed in {self._chosen} is not saved yet."
            )
        else:
            await self._start()

    async def _start(self, *, only_simulated: bool = False) -> None:
        """Load the chosen file, and start its arm.

        Real motors are armed only by the button, so any other start passes `only_simulated`.
        """
        if self._is_loading or self._drive_session.may_have_power:
            return
        name = self._chosen
        last_run = self._drive_session.run
        estop_count = self._drive_session.estop_count
        self._is_loading = True
        with showing_errors(self._workspace, self._problem):
            try:
                loaded = await run.io_bound(load_with_digests, self._workspace, name)
                if (
                    not loaded or self._drive_session.run is not last_run
                ):  # Another tab was quicker.
                    return
                if (
                    self._drive_session.estop_count != estop_count
                ):  # An E-stop cancels it, even if cleared since.
                    return
                config, digests = loaded
                if not only_simulated or config.driver.type in SIMULATED:
                    await run_in_new_thread(self._drive_session.start, name, config, digests)
            except TeleopError as error:
                self._problem.text = f"The arm did not start: {error}. See the terminal."
            finally:
                self._is_loading = False

    async def _check_files(self) -> None:
        """Warn if a file of the running arm has changed since Start."""
        if changed := await run_in_new_thread(
            self._drive_session.changed_since_start, self._workspace
        ):
            self._changed.text = (
                f"{changed} has changed since Start, and the arm still runs the old version. "
                "To use the new one, press Motors off and then Start."
            )
        else:
            self._changed.text = ""

    def _refresh(self) -> None:
        drive_session = self._drive_session
        if (
            drive_session.may_have_power and self._chosen != drive_session.name
        ):  # Another tab started it.
            self._choose(drive_session.name)
        for element in (self._choice, self._new, self._edit, self._file_menu.button):
            element.enabled = not (drive_session.may_have_power or self._is_loading)
        chosen_run = (
            drive_session.run
            if drive_session.run and drive_session.run.name == self._chosen
            else None
        )
        if chosen_run is not self._shown_run:
            self._show_run(chosen_run)
        self._view.visible = bool(chosen_run)
        self._hint.visible = not chosen_run
        self._controls.refresh()
        self._panel.refresh(is_loading=self._is_loading)
        if chosen_run:
            self._view.pose(chosen_run.teleop.status.q.round(5))

    def _show_run(self, shown: TeleopRun | None) -> None:
        self._shown_run = shown
        config = shown.teleop.config if shown else None
        self._controls.show_arm(config)
        self._panel.show_arm(config)
        if shown:
            self._view.show(shown.drawing, shown.teleop.status.q)


def _starter(name: str) -> bytes | None:
    """Return the text that New makes. Every file of this page can start again from it."""
    return example_files("teleop")[0].read_bytes() if name else None
