"""The gate's progress, verdict and report for the chosen file, and the button that opens them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from nicegui import ui

from armwright.app.drive.cockpit import Cockpit
from armwright.app.drive.gate_runs import ROVER, GateRuns
from armwright.app.parts.verdict import Report, Verdict
from armwright.app.parts.widgets import box, button, dialog_bar
from armwright.app.reports import StoredReport, find_report
from armwright.app.urgent import in_own_thread
from armwright.app.workspace import Workspace


class _Found(NamedTuple):
    report: StoredReport | None
    change: str  # Why the report is out of date, if it is.
    changed_since_start: str  # A file of the running arm that differs now, if one does.
    error: str  # Why the latest run gave no verdict, unless that has been mended.
    error_change: str  # What has changed since that error.

    @property
    def is_current(self) -> bool:
        return bool(self.report and not self.change)


class GateDialog:
    """`chosen` gives the name of the file that the page has chosen."""

    def __init__(
        self, space: Workspace, cockpit: Cockpit, gates: GateRuns, chosen: Callable[[], str]
    ) -> None:
        self._space = space
        self._cockpit = cockpit
        self._gates = gates
        self._chosen = chosen
        self._opener = button("No report", self._open, "description").classes("gate-report")
        with ui.dialog() as self._dialog, box("card dialog"):
            self._title = ui.label().classes("title")
            self._verdict = Verdict()
            self._report = Report()
            dialog_bar(cockpit, self._dialog, "Close")
        self.reset()
        ui.timer(0.4, self._refresh)

    def reset(self) -> None:
        """Forget what is shown, since another file has been chosen."""
        self._dialog.close()
        self._verdict.show_progress("looking for the report", 0)
        self._report.show(None)
        self._show_opener("No report", "")
        self._opener.disable()

    async def run(self) -> None:
        name = self._chosen()
        found = await in_own_thread(self._look_up, name)
        self._gates.start(name, is_repeat=found.is_current)
        self._verdict.show_progress("starting", 0)
        await self._open()

    async def _open(self) -> None:
        await self._refresh()
        self._dialog.open()

    async def _refresh(self) -> None:
        name = self._chosen()
        job = self._gates.job(name)
        was_running = bool(job and job.is_running)
        found = await in_own_thread(self._look_up, name)
        if name != self._chosen() or job is not self._gates.job(name):
            return
        self._title.text = f"The gate for {name or ROVER}"
        self._opener.enabled = bool(found.report or job)
        if job and was_running:
            self._show_opener("Gate is running", "")
            self._verdict.show_progress(job.stage, job.share)
            self._report.show(None)
        elif found.error:
            self._show_opener("No verdict", "fail")
            self._verdict.show_error(found.error, found.error_change)
            self._report.show(None)
        elif found.report:
            self._show_verdict(found.report, found)
            self._report.show(
                found.report if self._dialog.value else None,
                is_current=found.is_current and not found.changed_since_start,
            )
        else:
            self._show_opener("No report", "")
            self._verdict.show_note("This file has no report. Run the gate.")
            self._report.show(None)

    def _look_up(self, name: str) -> _Found:
        report = find_report(self._space, "gate", name)
        change = report.change(self._space) if report else ""
        job = self._gates.job(name)
        has_error = self._gates.has_error(name, report, is_current=bool(report and not change))
        return _Found(
            report=report,
            change=change,
            changed_since_start=self._cockpit.changed_since_start(self._space),
            error=job.failure.message if has_error and job and job.failure else "",
            error_change=job.change() if has_error and job else "",
        )

    def _show_verdict(self, report: StoredReport, found: _Found) -> None:
        if found.change or not report.judgement:
            self._show_opener("Report: out of date", "outdated")
            self._verdict.show_report(report, found.change)
        elif found.changed_since_start:
            self._show_opener("Report: not of the running arm", "outdated")
            self._verdict.show_void(
                report.judgement,
                f"This is not the running arm's verdict: {found.changed_since_start} has changed "
                "since Start.",
            )
        else:
            word = report.judgement.word
            self._show_opener(f"Report: {word}", word.lower())
            self._verdict.show_report(report, "")

    def _show_opener(self, text: str, kind: str) -> None:
        self._opener.text = text
        self._opener.classes(replace=f"gate-report {kind}")
