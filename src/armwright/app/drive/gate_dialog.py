"""The gate's progress, verdict and report for the chosen file, and the button that opens them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from nicegui import ui

from armwright.app.components.verdict import ReportFrame, VerdictBox
from armwright.app.components.widgets import box, button, dialog_bar
from armwright.app.drive.drive_session import DriveSession
from armwright.app.drive.gate_runs import ROVER_LABEL, GateRuns
from armwright.app.reports import StoredReport, find_report
from armwright.app.threads import run_in_new_thread
from armwright.app.workspace import Workspace

_REFRESH_PERIOD = 0.4  # Seconds.


class _GateState(NamedTuple):
    """The state of one file's gate: its report, its latest error, and whether they are current."""

    report: StoredReport | None
    change: str  # Why the report is out of date, if it is.
    changed_since_start: str  # A file of the running arm that differs now, if one does.
    error: str  # Why the latest run gave no verdict, unless that has been fixed.
    error_change: str  # What has changed since that error.

    @property
    def is_current(self) -> bool:
        return bool(self.report and not self.change)


class GateDialog:
    """A dialog with the gate's progress, verdict and report, and the button that opens it.

    `chosen` returns the name of the file that the page has chosen.
    """

    def __init__(
        self,
        workspace: Workspace,
        drive_session: DriveSession,
        gates: GateRuns,
        chosen: Callable[[], str],
    ) -> None:
        self._workspace = workspace
        self._drive_session = drive_session
        self._gates = gates
        self._chosen = chosen
        self._report_button = button("No report", self._open, "description").classes("gate-report")
        with ui.dialog() as self._dialog, box("card dialog"):
            self._title = ui.label().classes("title")
            self._verdict_box = VerdictBox()
            self._report = ReportFrame()
            dialog_bar(drive_session, self._dialog, "Close")
        self.reset()
        ui.timer(_REFRESH_PERIOD, self._refresh)

    def reset(self) -> None:
        """Forget what is shown, since another file has been chosen."""
        self._dialog.close()
        self._verdict_box.show_progress("looking for the report", 0)
        self._report.show(None)
        self._label_report_button("No report", "")
        self._report_button.disable()

    async def run(self) -> None:
        """Start the gate on the chosen file, and open the dialog."""
        name = self._chosen()
        state = await run_in_new_thread(self._look_up, name)
        self._gates.start(name, is_repeat=state.is_current)
        self._verdict_box.show_progress("starting", 0)
        await self._open()

    async def _open(self) -> None:
        await self._refresh()
        self._dialog.open()

    async def _refresh(self) -> None:
        name = self._chosen()
        job = self._gates.job(name)
        was_running = bool(job and job.is_running)
        state = await run_in_new_thread(self._look_up, name)
        if name != self._chosen() or job is not self._gates.job(name):
            return
        self._title.text = f"The gate for {name or ROVER_LABEL}"
        self._report_button.enabled = bool(state.report or job)
        if job and was_running:
            self._label_report_button("Gate is running", "")
            self._verdict_box.show_progress(job.stage, job.fraction)
            self._report.show(None)
        elif state.error:
            self._label_report_button("No verdict", "fail")
            self._verdict_box.show_error(state.error, state.error_change)
            self._report.show(None)
        elif state.report:
            self._show_verdict(state.report, state)
            self._report.show(
                state.report if self._dialog.value else None,
                is_current=state.is_current and not state.changed_since_start,
            )
        else:
            self._label_report_button("No report", "")
            self._verdict_box.show_note("This file has no report. Run the gate.")
            self._report.show(None)

    def _look_up(self, name: str) -> _GateState:
        """Find the state of a file's gate. This may read large files, so call it in a thread."""
        report = find_report(self._workspace, "gate", name)
        change = report.change(self._workspace) if report else ""
        job = self._gates.job(name)
        has_error = self._gates.has_error(name, report, is_current=bool(report and not change))
        error = ""
        error_change = ""
        if has_error and job:
            error = job.failure.message if job.failure else ""
            error_change = job.change()
        return _GateState(
            report=report,
            change=change,
            changed_since_start=self._drive_session.changed_since_start(self._workspace),
            error=error,
            error_change=error_change,
        )

    def _show_verdict(self, report: StoredReport, state: _GateState) -> None:
        if state.change or not report.verdict:
            self._label_report_button("Report: out of date", "outdated")
            self._verdict_box.show_report(report, state.change)
        elif state.changed_since_start:
            self._label_report_button("Report: not of the running arm", "outdated")
            self._verdict_box.show_struck_out(
                report.verdict,
                f"This is not the running arm's verdict: {state.changed_since_start} has changed "
                "since Start.",
            )
        else:
            word = report.verdict.word
            self._label_report_button(f"Report: {word}", word.lower())
            self._verdict_box.show_report(report, "")

    def _label_report_button(self, text: str, kind: str) -> None:
        self._report_button.text = text
        self._report_button.classes(replace=f"gate-report {kind}")
